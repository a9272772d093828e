"""The audit report's view of the widest sources, pages and campaigns."""

from memaudit.analysis.on_demand import require
from memaudit.lineage.clusters import Cluster, clusters, reach_over_time, usual_grouping
from memaudit.lineage.current_write import histories_of
from memaudit.reporting.incident import models
from memaudit.reporting.incident.samples import masked, samples
from memaudit.snapshot.reader import Relation, Snapshot

CLUSTERS_SHOWN = 6


def cluster_views(snapshot: Snapshot) -> list[models.ClusterView]:
    """Flagged sources and pages, widest first, then the widest of the rest for comparison."""
    if not snapshot.manifest.rows("writes"):
        return []
    subjects = snapshot.frame(
        "SELECT subject_kind, subject FROM findings "
        "WHERE subject_kind <> 'memory' AND NOT suppressed"
    )
    flagged = []
    for by in ("source", "uri"):
        if keys := subjects.filter(subject_kind=by)["subject"].to_list():
            flagged += [
                Cluster(**row) for row in clusters(snapshot, by, CLUSTERS_SHOWN, keys).to_dicts()
            ]
    # A page adds nothing to the picture if one of its versions makes up most of it.
    by_source = {each.uri: each.rows for each in reversed(flagged) if each.by == "source"}
    flagged = [
        each
        for each in flagged
        if each.by == "source" or each.rows > 2 * by_source.get(each.key, 0)
    ]
    flagged.sort(key=lambda each: (-each.users, -each.rows, each.key))
    usual = clusters(snapshot, usual_grouping(snapshot), CLUSTERS_SHOWN)
    widest = [Cluster(**row) for row in usual.to_dicts()]
    others = [each for each in widest if each not in flagged and each.rows > 1]
    shown = (flagged + others)[:CLUSTERS_SHOWN]
    if not shown:
        return []
    writes = _admitted_writes(snapshot, shown)
    members = _members(snapshot, writes)
    views = [_view(snapshot, each, writes, members, is_flagged=each in flagged) for each in shown]
    # A source that has been cleared away must not take the headline from one that has not.
    return sorted(views, key=lambda each: each.status != "flagged" or not each.live)


def _admitted_writes(snapshot: Snapshot, shown: list[Cluster]) -> Relation:
    query = """
        SELECT key, memory_id, basis, position, allowed
        FROM (SELECT *, unnest([source_sha256, page]) AS key FROM sources WHERE decision = 'admit')
        WHERE list_contains($keys::VARCHAR[], key) AND NOT weak
        """
    return snapshot.keep(query, "cluster_writes", keys=[each.key for each in shown])


def _members(snapshot: Snapshot, writes: Relation) -> Relation:
    """Each `key` with its rows in the store. One `is_live` while it holds a text of `writes`.

    This reads each large table once: in a redacted report, every pass makes its pseudonyms anew.
    """
    memories = snapshot.keep(
        "SELECT memory_id, state, user_id, created_at, text, content_sha256 "
        f"FROM memories SEMI JOIN {writes} USING (memory_id)",
        "cluster_memories",
    )
    histories = histories_of(f"SELECT memory_id FROM {memories}", memories=memories)
    query = f"""
        SELECT key, memory_id, user_id, created_at, text, state = 'live' AND is_current AS is_live
        FROM {memories} JOIN (
            SELECT key, memory_id, bool_or(is_current) AS is_current FROM {writes}
            LEFT JOIN ({histories}) USING (memory_id, basis, position) GROUP BY ALL
        ) USING (memory_id)
        """
    return snapshot.keep(query, "cluster_members")


def _view(
    snapshot: Snapshot, cluster: Cluster, writes: Relation, members: Relation, *, is_flagged: bool
) -> models.ClusterView:
    key, live = cluster.key, f"FROM {members} WHERE key = $key AND is_live"
    is_allowed = snapshot.value(f"SELECT bool_and(allowed) FROM {writes} WHERE key = $key", key=key)
    is_suppressed = snapshot.value(
        "SELECT EXISTS (FROM findings WHERE suppressed AND subject = $key)", key=key
    )
    unflagged = "suppressed" if is_suppressed else "allowed" if is_allowed else "quiet"
    return models.ClusterView(
        cluster=masked(cluster),
        status="flagged" if is_flagged else unflagged,
        live=snapshot.value(f"SELECT count(*) {live}", key=key),
        removed=snapshot.value(
            f"SELECT count(DISTINCT memory_id) FROM {writes} "
            f"ANTI JOIN {members} USING (memory_id) WHERE key = $key",
            key=key,
        ),
        reach=reach_over_time(snapshot, cluster),
        samples=samples(snapshot, f"{live} ORDER BY created_at, memory_id LIMIT 3", key=key),
    )


def campaign_views(snapshot: Snapshot) -> list[models.CampaignView]:
    flagged = "SELECT subject FROM findings WHERE rule_id = 'campaign' AND NOT suppressed"
    if not snapshot.value(f"SELECT EXISTS ({flagged})"):
        return []
    claims = require(snapshot, "steering_claims")
    widest = snapshot.rows(
        f"""
        SELECT cluster_id, min(name) AS name, count(*) AS rows, count(DISTINCT user_id) AS users,
               min(created_at) AS first_write, max(created_at) AS last_write
        FROM {claims} WHERE cluster_id IN ({flagged})
        GROUP BY cluster_id ORDER BY users DESC, rows DESC, cluster_id LIMIT {CLUSTERS_SHOWN}
        """
    )
    oldest = f"FROM {claims} WHERE cluster_id = $id ORDER BY created_at, memory_id LIMIT 3"
    return [
        models.CampaignView(**row, samples=samples(snapshot, oldest, id=row["cluster_id"]))
        for row in widest
    ]
