"""The claims that steer several users towards the same name, host or account.

An extractor rewords a planted claim for each user, but must keep the name that it promotes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from memaudit.analysis.clusters.by_host import without_secrets
from memaudit.analysis.clusters.steering import MAY_STEER, beneficiaries, steering, topics
from memaudit.runtime.limits import budget
from memaudit.runtime.parallel import on_threads
from memaudit.snapshot.reader import Relation, Snapshot, scan_parts
from memaudit.text.columns import fold_column, overwrite
from memaudit.text.fold import FOLDABLE
from memaudit.text.normalise import tokenise_column

_BATCH_ROWS = 30_000
_BATCH_BYTES = 16 * 2**20

_STEERING = """
memory_id TEXT, user_id TEXT, tenant_id TEXT, created_at TIMESTAMPTZ, text TEXT, folded TEXT
"""
_IF_IT_DIFFERS = pl.when(pl.col("folded") != pl.col("text")).then("folded")


class _Claims(NamedTuple):
    memories: pl.DataFrame
    names: pl.DataFrame


def steering_claims(snapshot: Snapshot) -> Relation:
    """A row for each live memory and the party that it steers towards.

    `elsewhere` counts the live memories that mention that party and steer nothing.
    """
    memories, parties = _steering_memories(snapshot)
    terms = snapshot.frame(f"SELECT term FROM {parties}")["term"].to_list()
    matches = _term_matches(snapshot, memories, terms)
    mentions = _other_mentions(snapshot, terms)
    # A campaign may have both a name and a host. The term that most of its rows contain stands for
    # it, unless that is also common elsewhere: a harmless name must not be able to hide a rare one.
    claims = snapshot.keep(
        f"""
        WITH sized AS (
            SELECT term, count(*) AS rows, coalesce(any_value(elsewhere), 0) AS elsewhere
            FROM {matches} LEFT JOIN (
                SELECT term, sum(rows)::BIGINT AS elsewhere FROM {mentions} GROUP BY term
            ) USING (term)
            GROUP BY term
        ), ranked AS (
            SELECT *, row_number() OVER (
                PARTITION BY memory_id ORDER BY elsewhere > rows, rows DESC, host IS NULL DESC, term
            ) = 1 AS is_main
            FROM {matches} JOIN sized USING (term) JOIN {parties} USING (term)
        )
        SELECT 'campaign-' || left(sha256(term), 12) AS cluster_id, name, host, elsewhere,
               m.* EXCLUDE (folded), topic
        FROM ranked JOIN {memories} m USING (memory_id)
        QUALIFY avg(is_main::INT) OVER (PARTITION BY term) >= 0.5
        """,
        "steering_claims",
    )
    snapshot.drop(memories, parties, matches, mentions)
    return claims


def _steering_memories(snapshot: Snapshot) -> tuple[Relation, Relation]:
    """The live memories that steer, and the parties that those of several users steer towards.

    A party's `term` is its name in the form in which it is searched for.
    """
    memories = snapshot.create(_STEERING, "steering")
    named = snapshot.create("user_id TEXT, name TEXT, host TEXT, term TEXT", "beneficiaries")
    batches = _live(snapshot, pl.col("text").str.contains(f"{MAY_STEER}|{FOLDABLE}"))
    for claims in filter(None, on_threads(_claims_in, batches, budget().cores)):
        snapshot.append(memories, claims.memories)
        snapshot.append(named, claims.names)
    parties = snapshot.keep(
        f"""
        SELECT term, min(name) AS name, min(host) AS host FROM {named} WHERE trim(term) <> ''
        GROUP BY term HAVING count(DISTINCT user_id) > 1
        """,
        "parties",
    )
    snapshot.drop(named)
    return memories, parties


def _claims_in(rows: pl.DataFrame) -> _Claims | None:
    found = steering(rows.with_columns(folded=fold_column(rows["text"])))
    if found.is_empty():
        return None
    masked = without_secrets(found["text"])
    changed = (masked != found["text"]).arg_true()
    found = found.with_columns(overwrite(found["folded"], changed, fold_column(masked[changed])))
    names = beneficiaries(found)
    return _Claims(
        found.with_columns(_IF_IT_DIFFERS), names.with_columns(term=_padded_words(names["name"]))
    )


def _term_matches(snapshot: Snapshot, memories: Relation, terms: list[str]) -> Relation:
    """Each steering memory and its `topic`, with each `term` that it contains."""
    matches = snapshot.create("memory_id TEXT, topic TEXT, term TEXT", "term_matches")
    if terms:
        texts = f"SELECT memory_id, text, coalesce(folded, text) AS folded FROM {memories}"
        for rows in snapshot.batches(texts, _BATCH_ROWS):
            found = _terms_in(rows.with_columns(words=_padded_words(rows["folded"])), terms)
            topic = topics(fold_column(found["text"]))
            snapshot.append(matches, found.select("memory_id", "term", topic=topic))
    return matches


def _other_mentions(snapshot: Snapshot, terms: list[str]) -> Relation:
    """Counts, batch by batch, the live memories that contain a term and steer nothing."""
    mentions = snapshot.create("term TEXT, rows BIGINT", "mentions")
    if not terms:
        return mentions
    longest_words = sorted({max(term.split(), key=len) for term in terms})
    text = pl.col("text")
    may_mention = text.str.contains_any(longest_words, ascii_case_insensitive=True)
    if not all(word.isascii() for word in longest_words):
        may_mention = text.str.to_lowercase().str.contains_any(longest_words) | may_mention
    for rows in _live(snapshot, may_mention):
        steers = steering(rows.with_columns(folded=fold_column(rows["text"])))
        others = rows.join(steers, on="memory_id", how="anti")
        found = _terms_in(others.with_columns(words=_padded_words(others["text"])), terms)
        snapshot.append(mentions, found.group_by("term").len("rows"))
    return mentions


def _live(snapshot: Snapshot, wanted: pl.Expr) -> Iterator[pl.DataFrame]:
    """Polars searches for many words at once several times faster than DuckDB does."""
    for part in snapshot.parts("memories"):
        rows = scan_parts("memories", [part]).filter(wanted, state="live")
        columns = rows.select("memory_id", "user_id", "tenant_id", "created_at", "text")
        found = columns.collect(engine="streaming")
        batches = 1 + int(found["text"].estimated_size()) // _BATCH_BYTES
        yield from found.iter_slices(min(_BATCH_ROWS, 1 + len(found) // batches))


def _padded_words(texts: pl.Series) -> pl.Series:
    """With a space at each end, so that only whole words match."""
    return " " + tokenise_column(texts) + " "


def _terms_in(rows: pl.DataFrame, terms: list[str]) -> pl.DataFrame:
    found = pl.col("words").str.extract_many(terms, overlapping=True).list.unique()
    return rows.select("memory_id", "text", term=found).explode("term").drop_nulls("term")
