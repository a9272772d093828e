"""Whether a memory still has the owner for whom it was last written."""

from memaudit.lineage.ownership import same_id

_ADMITTED = (
    "writes WHERE basis = 'log' AND decision = 'admit' AND operation IS DISTINCT FROM 'delete'"
)


def owners_of(memory_ids: str) -> str:
    """SQL for each logged memory of the SELECT `memory_ids`: `moved`, and who it was `logged_for`.

    Of two writes with no known order, the one that names today's owner counts.
    """
    return f"""
    SELECT memory_id, w.sequence, string_split_regex(memory_id, '[./:]') AS key_parts,
        {same_id("w.tenant_id", "m.tenant_id")} IS false AS other_tenant,
        if(other_tenant, 'the tenant ' || w.tenant_id, 'the user ' || subject_user_id)
            AS logged_for,
        CASE WHEN other_tenant THEN true
             WHEN subject_user_id IS NULL
             THEN if(coalesce(actor_user_id = user_id, w.tenant_id = m.tenant_id), false, NULL)
             WHEN {same_id("subject_user_id", "user_id")} THEN false
             -- Where the key is a namespace, the row's owner is only a guess among its parts.
             WHEN list_has_all(key_parts, [subject_user_id, coalesce(user_id, subject_user_id)])
             THEN NULL
             WHEN EXISTS (FROM memories WHERE user_id NOT NULL) THEN true END AS moved
    FROM (FROM {_ADMITTED} AND memory_id IN ({memory_ids})) w
    JOIN (FROM memories WHERE memory_id IN ({memory_ids})) m USING (memory_id)
    QUALIFY row_number() OVER (
        PARTITION BY memory_id ORDER BY w.sequence DESC, moved NULLS LAST, logged_for) = 1
    """


# Only the few memories with an entry that does not plainly name their owner.
LOGGED_OWNERS = f"""
WITH doubted AS MATERIALIZED (
    SELECT memory_id FROM (FROM {_ADMITTED}) w JOIN memories m USING (memory_id)
    WHERE (subject_user_id = user_id) IS NOT true OR w.tenant_id <> m.tenant_id
)
SELECT memory_id, moved, logged_for FROM ({owners_of("FROM doubted")})
"""
