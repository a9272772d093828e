"""The sources that a plan watches for new writes. They are kept as digests, not as text."""

from collections.abc import Sequence

from memaudit.lineage.clusters import cluster_id_sql
from memaudit.plans.select.selection import Selection
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literal, literals

_SPELLINGS = {
    "sha256": ["source_sha256"],
    "uri": ["page || '?'", "page || '?' || query_of(source_uri)"],
    "host": ["host"],
}


def watchlist_of(snapshot: Snapshot, selection: Selection) -> Relation:
    """`kind` and `digest`: every selected hash, and a URI or a host where the plan went by it."""
    selectors, writes = selection.selectors, selection.source_writes

    def given(kind: str) -> str:
        return f"(SELECT unnest({literals(each.value for each in selectors if each.kind == kind)}))"

    sources = [
        f"SELECT 'sha256', source_sha256 FROM {writes} WHERE NOT weak",
        f"SELECT 'sha256', sha256 FROM {given('source')} t(sha256)",
        f"SELECT 'uri', page_of(uri) || '?' || query_of(uri) FROM {given('uri')} t(uri)",
        f"SELECT 'host', host FROM {given('host')} t(host)",
        # One target is too little to go by.
        f"SELECT if(page IS NULL, 'sha256', 'uri'), coalesce(page || '?', source_key) "
        f"FROM {selection.likely_sources} WHERE targets > 1",
    ]
    kinds = {each.kind for each in selectors}
    for kind, column, end in (("uri", "page", "?"), ("host", "host", "")):
        if "cluster" in kinds:
            sources.append(
                f"SELECT '{kind}', {column} || {literal(end)} FROM {writes} "
                f"WHERE {cluster_id_sql(kind)} IN {given('cluster')}"
            )
        if "rule" in kinds:
            sources.append(
                f"SELECT '{kind}', subject || {literal(end)} FROM findings "
                f"WHERE subject_kind = '{kind}' AND rule_id IN {given('rule')} AND NOT suppressed"
            )
    query = f"""
        SELECT kind, sha256(kind || ':' || value) AS digest
        FROM ({" UNION ".join(sources)}) t(kind, value) WHERE value NOT NULL
        """
    return snapshot.keep(query, "watchlist")


def watched_writes(writes: Relation, watchlist: Relation, kinds: Sequence[str]) -> str:
    """SQL for those of `writes` that were admitted from a watched source, each with a `digest`."""
    conditions = [
        f"sha256('{kind}:' || {spelling}) IN (SELECT digest FROM {watchlist})"
        for kind, spellings in _SPELLINGS.items()
        if kind in kinds
        for spelling in spellings
    ]
    # Ids rebuilt from a transcript can shift between snapshots, so only a log's are in the digest.
    return f"""(
        SELECT *, sha256(to_json([source_sha256, source_uri, if(basis = 'log', memory_id, NULL),
                                  if(basis = 'log', stored_sha256, NULL)])::VARCHAR) AS digest
        FROM {writes}
        WHERE decision = 'admit' AND ({" OR ".join(conditions) or "false"})
    )"""
