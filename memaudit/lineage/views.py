"""The views that join memories to their writes. Rules and `query` can use them too."""

from memaudit.lineage import declarations, provenance
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text.urls import URI

_URI = literal(URI)
# Most URIs are in normal form up to their query. Testing for that is far cheaper than parsing.
_IS_NORMAL = r"regexp_matches(uri, '^https?://[a-z0-9.-]*[a-z0-9]/[^?#\s]*(?:\?|$)')"

_MACROS = f"""
CREATE MACRO host_of(uri) AS if({_IS_NORMAL}, split_part(uri, '/', 3),
    nullif(rtrim(lower(regexp_extract(uri, {_URI}, 2)), '.'), ''));

-- The row was there before this write, by more than two clocks would differ.
CREATE MACRO predates(created_at, written_at) AS written_at > created_at + INTERVAL 1 MINUTE;

-- Scheme, host and path. Credentials, a default port, the query and the fragment are dropped.
CREATE MACRO page_of(uri) AS if({_IS_NORMAL}, split_part(uri, '?', 1), list_transform(
    [regexp_extract(uri, {_URI}, ['scheme', 'host', 'port', 'path'])],
    lambda part: CASE WHEN part.scheme = '' THEN uri ELSE
        lower(part.scheme) || '://' || rtrim(lower(part.host), '.')
        || if(lower(part.scheme) || part.port IN ('http:80', 'https:443'), '',
              rtrim(part.port, ':'))
        || coalesce(nullif(rtrim(part.path, E' \\t\\r\\n'), ''), '/')
    END
)[1]);

CREATE MACRO query_of(uri) AS regexp_extract(uri, '^[^#?]*\\?([^#]*)', 1);

-- A wanted URI without a query stands for the page under any query.
CREATE MACRO is_at(uri, page, wanted) AS
    page = page_of(wanted) AND query_of(wanted) IN ('', query_of(uri));

CREATE MACRO log_choose(n, k) AS lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);

-- The chance of k or more successes in n tries. Above the mean, the terms fall fast.
CREATE MACRO binomial_tail(k, n, p) AS if(k <= n * p OR p <= 0, (p > 0 OR k = 0)::DOUBLE, list_sum([
    exp(log_choose(n, i) + i * ln(p) + (n - i) * ln(1 - p))
    FOR i IN range(k::BIGINT, least(n, k + 500)::BIGINT + 1)
]));

-- SQL's OR over the rows where `included` holds: true, else unknown, else false.
CREATE MACRO any_of(included, test) AS
    [false, NULL, true][max(if(included, coalesce(test::TINYINT * 2, 1), NULL)) + 1];
"""

_WRITE_SOURCES = """
SELECT write_id, memory_id, basis, written_at, decision, origin, session_id, turn_index,
       subject_user_id AS user_id, source.sha256 AS source_sha256, source.uri AS source_uri,
       page_of(source.uri) AS page, host_of(source.uri) AS host, source.grade AS grade,
       source.tool_name AS tool_name, stored_sha256, position, source.weak IS true AS weak
FROM (SELECT *, unnest(sources) AS source FROM writes WHERE len(sources) > 0)
"""

# A log may leave the owner to the memory's own row.
_WRITE_SOURCES_WITH_OWNERS = f"""
SELECT s.* REPLACE (coalesce(s.user_id, m.user_id) AS user_id)
FROM ({_WRITE_SOURCES}) s LEFT JOIN memories m USING (memory_id)
"""


def create_views(snapshot: Snapshot) -> None:
    writes = snapshot.manifest.tables["writes"]
    names_every_owner = writes.filled.get("subject_user_id", 0) == writes.rows
    sources = _WRITE_SOURCES if names_every_owner else _WRITE_SOURCES_WITH_OWNERS
    snapshot.db.execute(_MACROS)
    snapshot.define("write_sources", sources)
    snapshot.define("provenance", provenance.VIEW if writes.rows else provenance.WITHOUT_WRITES)
    snapshot.define("write_evidence", declarations.WRITE_EVIDENCE)
    snapshot.define("memory_evidence", declarations.MEMORY_EVIDENCE)


def exists(snapshot: Snapshot, table: str) -> bool:
    query = "SELECT count(*) FROM duckdb_tables() WHERE table_name = $name"
    return bool(snapshot.value(query, name=table))


def materialise_provenance(snapshot: Snapshot) -> None:
    """As `materialise` would, in half the time."""
    if snapshot.manifest.rows("writes") and not exists(snapshot, "provenance"):
        snapshot.publish(provenance.as_table(snapshot), "provenance")


def materialise(snapshot: Snapshot, name: str, columns: str = "*") -> None:
    """Turn a view into a table, ahead of work that reads it many times."""
    if not exists(snapshot, name):
        snapshot.publish(snapshot.keep(f"SELECT {columns} FROM {name}", name), name)
