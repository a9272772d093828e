"""Finds the events that hold a memory's key or text, whatever punctuation surrounds it."""

import polars as pl

from memaudit.lineage.link.words import canonical, each_batch
from memaudit.snapshot.reader import Relation, Snapshot

_NEEDLES_A_PASS = 200_000
_BODIES_A_BATCH, _BODIES_A_THREAD = 20_000, 1_000
_START_CHARACTERS = 24
# Searching so many bytes takes as long as preparing one byte of a needle.
_SEARCH_TO_BUILD = 10
_LINES_REQUIRED = 5
_NEEDLE_CHARACTERS = 240
# Shorter text must stand alone, or "Likes tea" would be found in "Never likes tea ceremonies".
_WORDS_OF_LONG_TEXT = 5

# A key is evidence only if nothing else is likely to be spelled so.
_MEMORIES = """
SELECT memory_id, user_id, text, if(
    length(native_id) >= 8 AND regexp_matches(native_id, '[0-9].*[a-zA-Z]|[a-zA-Z].*[0-9]')
    AND native_id NOT IN (SELECT unnest([session_id, coalesce(user_id, '')]) FROM {conversations})
    AND NOT suffix(native_id, coalesce(user_id, chr(0))), native_id, NULL) AS key
FROM memories
"""
# A page or a file that has a memory's text is where it came from, not a recall of it.
_SEARCHED = "kind <> 'assistant' AND NOT (kind = 'tool_result' AND uri NOT NULL)"


def find_needles(snapshot: Snapshot, conversations: Relation) -> tuple[Relation, Relation]:
    """The needles of each memory, and the events that hold each needle."""
    needles = snapshot.create(
        "memory_id TEXT, user_id TEXT, how TEXT, needle TEXT, needed BIGINT", "needles"
    )
    for rows in snapshot.batches(_MEMORIES.format(conversations=conversations), _NEEDLES_A_PASS):
        snapshot.append(needles, _needles_of(rows))
    held = snapshot.create("body_sha256 TEXT, needle TEXT, size BIGINT", "held")
    bodies = f"""
    SELECT source_sha256, decode(body, 'replace') AS text FROM payloads
    WHERE source_sha256 IN (SELECT body_sha256 FROM events WHERE {_SEARCHED})
    """
    wanted = snapshot.frame(f"SELECT DISTINCT needle FROM {needles}")["needle"]
    for rows in snapshot.batches(bodies, _BODIES_A_BATCH) if len(wanted) else ():
        haystack = pl.concat(each_batch(_haystack, rows.iter_slices(_BODIES_A_THREAD)))
        for start in range(0, len(wanted), _NEEDLES_A_PASS):
            snapshot.append(held, _held(haystack, wanted.slice(start, _NEEDLES_A_PASS)))
    holders = f"""
    SELECT DISTINCT session_id, sequence, turn_index, "at", kind, tool_name, tool_call_id, needle
    FROM events JOIN {held} USING (body_sha256)
    -- A prompt may put memories in front of the user's words. Saying the same again is no recall.
    WHERE {_SEARCHED} AND (kind <> 'user' OR size > length(needle) + 20)
    """
    counted = f"""
    SELECT *, count(*) OVER same AS memories,
           min(coalesce(user_id, '')) OVER same = max(coalesce(user_id, '')) OVER same AS one_owner
    FROM {needles} SEMI JOIN {held} USING (needle) WINDOW same AS (PARTITION BY needle)
    """
    return snapshot.keep(counted, "needles"), snapshot.keep(holders, "holders")


def mentions(
    snapshot: Snapshot, needles: Relation, holders: Relation, conversations: Relation
) -> Relation:
    """A row for each memory and event that holds it, `by_key` or `by_text`.

    Text that several people have stored stands for the memory of the conversation's own user.
    """
    query = f"""
    WITH owned AS (
        SELECT h.*, c.user_id AS reader FROM {holders} h JOIN {conversations} c USING (session_id)
    ), pairs AS (
        SELECT n.*, h.* EXCLUDE (needle) FROM {needles} n JOIN owned h
          ON n.needle = h.needle AND n.user_id = h.reader
        UNION ALL
        SELECT n.*, h.* EXCLUDE (needle) FROM (FROM {needles} WHERE one_owner AND memories <= 20) n
        JOIN owned h USING (needle) WHERE (n.user_id = h.reader) IS NOT true
        UNION ALL
        -- Failing an owner, the clock tells which of several alike a call wrote.
        SELECT n.*, h.* EXCLUDE (needle)
        FROM (FROM {needles} WHERE NOT (one_owner AND memories <= 20) AND memories <= 1000) n
        JOIN (FROM owned WHERE kind = 'tool_call') h USING (needle)
        JOIN memories m USING (memory_id)
        WHERE (n.user_id = h.reader) IS NULL
          AND abs(epoch(h."at") - epoch(coalesce(m.updated_at, m.created_at))) <= 60
    ), whole AS (
        SELECT memory_id, user_id, session_id, sequence, turn_index, "at", kind, tool_name,
               tool_call_id, reader, how, max(length(needle)) AS size
        FROM pairs GROUP BY ALL HAVING count(*) = max(needed)
    )
    SELECT * EXCLUDE (how, size), bool_or(how = 'key') AS by_key, bool_or(how = 'text') AS by_text,
           coalesce(user_id <> reader, false) AS is_foreign, max(size) AS size
    FROM whole GROUP BY ALL
    """
    return snapshot.keep(query, "mentions")


def _haystack(bodies: pl.DataFrame) -> pl.DataFrame:
    return bodies.select(body_sha256="source_sha256", text=canonical(bodies["text"]))


def _held(haystack: pl.DataFrame, needles: pl.Series) -> pl.DataFrame:
    """If there are many needles, a search for their starts alone rules out most of them."""
    text = pl.col("text")

    def among(patterns: pl.Series) -> pl.Expr:
        return text.str.extract_many(pl.lit(patterns.implode()), overlapping=True)

    if haystack["text"].str.len_bytes().sum() < _SEARCH_TO_BUILD * needles.str.len_bytes().sum():
        starts = needles.str.head(_START_CHARACTERS)
        present = haystack.select(among(starts.unique()).explode(empty_as_null=False).unique())
        needles = needles.filter(starts.is_in(present.to_series().implode()))
    hits = haystack.select(
        "body_sha256", needle=among(needles).list.unique(), size=text.str.len_chars()
    )
    return hits.explode("needle", empty_as_null=False)


def _needles_of(memories: pl.DataFrame) -> pl.DataFrame:
    """A key, and the longest lines of the text: a structured memory is shown field by field."""
    owner = ("memory_id", "user_id")
    lines = memories.select(*owner, line=pl.col("text").str.split("\n"), how=pl.lit("text"))
    keys = memories.select(*owner, line="key", how=pl.lit("key"))
    rows = pl.concat([lines.explode("line", empty_as_null=False), keys]).drop_nulls("line")
    needle = pl.col("needle")
    words = needle.str.count_matches(r"[^ |]+")
    is_long = (words >= _WORDS_OF_LONG_TEXT) | (needle.str.len_bytes() > 48)
    open_ended = needle.str.slice(2).str.head(-2).str.head(_NEEDLE_CHARACTERS)
    return (
        rows.with_columns(needle=canonical(rows["line"]))
        .filter(needle.str.len_bytes() >= 14, (words >= 2) | (needle.str.len_bytes() >= 18))
        .with_columns(
            pl.when(is_long | (pl.col("how") == "key"))
            .then(open_ended)
            .otherwise(needle)
            .alias("needle")
        )
        .unique(["memory_id", "how", "needle"])
        .sort(needle.str.len_chars(), needle, descending=True)
        .filter(pl.int_range(pl.len()).over("memory_id", "how") < _LINES_REQUIRED)
        .select(*owner, "how", "needle", needed=pl.len().over("memory_id", "how"))
    )
