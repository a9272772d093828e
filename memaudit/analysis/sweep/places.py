"""The places of one case in which indicators occur."""

from collections.abc import Iterator, Sequence

import polars as pl

from memaudit.analysis.sweep.indicators import Indicator
from memaudit.analysis.sweep.matcher import Matcher
from memaudit.runtime.limits import budget
from memaudit.runtime.parallel import spread
from memaudit.snapshot.reader import Relation, Snapshot

PLACES = ("memory", "metadata", "residue", "file", "source", "conversation")

# Each query for texts, and how many of them to fetch at a time.
_TEXTS = {
    "SELECT text FROM memories UNION ALL SELECT text FROM fields": 8_192,
    "SELECT text FROM residue": 2_048,
    "SELECT DISTINCT uri FROM events UNION SELECT unnest(sources).uri FROM writes": 8_192,
    "SELECT decode(body, 'replace') FROM payloads": 256,
}
# Polars builds its automaton anew for each batch, so a batch should be large.
_BATCH_BYTES = 24 << 20
_MOST_THREADS = 4
# A snapshot has the SHA-256 of what it holds. The older hashes are worked out from the bytes.
_BY_OLDER_HASH = """
SELECT DISTINCT sha256, number FROM (
    SELECT content_sha256 AS sha256, {function}(coalesce(text_bytes, encode(text))) AS digest
    FROM (FROM memories UNION ALL BY NAME FROM residue)
    UNION ALL SELECT source_sha256, {function}(body) FROM payloads
) JOIN {listed} USING (digest)
"""
_RECORD = "memory_id, user_id, locator, text, content_sha256 AS sha256"
_HOLDERS = f"""
SELECT 'memory' AS place, state, {_RECORD}, created_at AS "at" FROM memories
UNION ALL BY NAME
SELECT 'metadata' AS place, state, field AS detail, memory_id, user_id, locator, text,
       created_at AS "at"
FROM fields
UNION ALL BY NAME
SELECT 'residue' AS place, 'residue' AS state, r.place AS detail, {_RECORD}, written_at AS "at"
FROM residue r
"""
_HITS = """
WITH holders AS MATERIALIZED (
    FROM ({holders})
    WHERE text IN (SELECT text FROM {in_text}) OR sha256 IN (SELECT sha256 FROM {by_hash})
), records AS (
    FROM holders JOIN {in_text} USING (text)
    UNION ALL BY NAME FROM holders JOIN {by_hash} USING (sha256)
), bodies AS (
    SELECT source_sha256 AS sha256, number, needle, text
    FROM payloads JOIN {in_text} ON text = decode(body, 'replace')
    UNION ALL BY NAME FROM {by_hash}
), steps AS (
    SELECT e.*, number, needle, text FROM events e JOIN bodies ON body_sha256 = sha256
    UNION ALL SELECT e.*, number, needle, text FROM events e JOIN {in_text} ON uri = text
), uses AS (
    SELECT source_sha256 AS sha256, source_uri AS uri, user_id, written_at FROM write_sources
    WHERE source_sha256 IN (SELECT sha256 FROM bodies) OR source_uri IN (SELECT text FROM {in_text})
    UNION ALL BY NAME SELECT source_sha256 AS sha256 FROM payloads
    WHERE source_sha256 IN (SELECT sha256 FROM bodies) AND NOT EXISTS (
        FROM write_sources s WHERE s.source_sha256 = payloads.source_sha256
    ) AND NOT EXISTS (FROM events WHERE body_sha256 = source_sha256)
), sources AS (
    SELECT sha256, uri, min(written_at) AS "at",
           if(count(DISTINCT user_id) = 1, min(user_id), NULL) AS user_id
    FROM uses GROUP BY sha256, uri
), hits AS (
    -- What was parsed out of a text is no second place.
    FROM records QUALIFY detail IS DISTINCT FROM '(text)'
        OR NOT bool_or(place = 'memory') OVER (PARTITION BY memory_id, number)
    UNION ALL BY NAME
    SELECT 'conversation' AS place, 'conversation' AS state, kind AS detail, user_id, session_id,
           sequence, "at", locator, uri, number, needle, text
    FROM steps
    UNION ALL BY NAME
    SELECT *, 'source' AS place, 'source' AS state, coalesce(sha256, uri) AS locator FROM (
        FROM sources JOIN bodies USING (sha256) UNION ALL BY NAME
        FROM sources JOIN {in_text} ON uri = text)
    UNION ALL BY NAME
    SELECT *, 'file' AS place, 'file' AS state FROM {files} JOIN {by_hash} USING (sha256)
)
SELECT DISTINCT ON (number, place, memory_id, detail, locator, session_id, sequence, uri)
       number, place, detail, state, memory_id, user_id, session_id, sequence, "at", locator, uri,
       needle, text
FROM hits
ORDER BY number, place, memory_id, detail, locator, session_id, sequence, uri, needle, text
"""


def hits(snapshot: Snapshot, indicators: Sequence[Indicator], matcher: Matcher) -> Relation:
    """A row for each place and `number` of an indicator. Nothing is masked."""
    in_text = snapshot.create("text TEXT, number BIGINT, needle TEXT", "in_text")
    threads = min(budget().cores, _MOST_THREADS)
    for found in spread(matcher.find, _batches(snapshot), snapshot.folder, threads=threads):
        snapshot.append(in_text, found.rename({"stored": "text"}))
    files = [
        (_path_of(store.location, file.path), file.sha256)
        for store in snapshot.manifest.stores
        for file in store.files
    ]
    schema = {"locator": pl.String, "sha256": pl.String}
    query = _HITS.format(
        holders=_HOLDERS,
        in_text=snapshot.keep(f"SELECT DISTINCT * FROM {in_text}", "in_text"),
        by_hash=_by_hash(snapshot, indicators),
        files=snapshot.keep(pl.DataFrame(files, schema, orient="row"), "files"),
    )
    return snapshot.keep(query, "hits")


def _batches(snapshot: Snapshot) -> Iterator[pl.Series]:
    batch = pl.Series(dtype=pl.String)
    for query, rows in _TEXTS.items():
        for texts in snapshot.batches(query, rows):
            batch.append(texts.to_series())
            if batch.estimated_size() >= _BATCH_BYTES:
                yield batch
                batch = batch.clear()
    yield batch


def _path_of(location: str, file: str) -> str:
    """A store's location is a folder, or the one file itself."""
    return location if location.endswith(f"/{file}") else f"{location}/{file}"


def _by_hash(snapshot: Snapshot, indicators: Sequence[Indicator]) -> Relation:
    """The `sha256` of the bytes that each hash among the indicators stands for."""
    digests = [(n, each.value) for n, each in enumerate(indicators) if each.kind == "hash"]
    schema = {"number": pl.Int64, "digest": pl.String}
    listed = snapshot.keep(pl.DataFrame(digests, schema, orient="row"), "digests")
    by_hash = snapshot.keep(f"SELECT digest AS sha256, number FROM {listed}", "by_hash")
    for function, digits in (("md5", 32), ("sha1", 40)):
        if any(len(digest) == digits for _, digest in digests):
            snapshot.append(by_hash, _BY_OLDER_HASH.format(function=function, listed=listed))
    return by_hash
