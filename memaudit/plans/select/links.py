"""What the conversations add to a plan: what followed its rows, and what shares their source."""

from memaudit.plans.select.taint import descendants
from memaudit.snapshot.reader import Relation, Snapshot

# The links that account for the text that a memory has today.
ACCOUNTING = """(
    SELECT l.*, coalesce(page_of(uri), source_sha256) AS source_key, state
    FROM (FROM links WHERE support <> 'weak') l
    JOIN writes w USING (memory_id, basis, position) JOIN memories m USING (memory_id)
    WHERE (stored_sha256 = content_sha256) IS NOT false
)"""

_PICKED = "'named', 'by_rule', 'matches_text', 'in_cluster'"
_REVOKED = f"{_PICKED}, 'in_session', 'from_source', 'inferred_included', 'derived'"
_AWAITING_OPT_IN = "'inferred_source', 'inferred_session'"

# What a session wrote after it loaded a memory, unless the user or a tool result accounts for it.
_WRITTEN_AFTER_A_LOAD = """
WITH unexplained AS (
    SELECT memory_id, w.session_id, written_at, step FROM writes w LEFT JOIN (
        SELECT memory_id, basis, position, min(sequence) AS step,
               bool_or(support <> 'weak') AS is_explained
        FROM links GROUP BY ALL
    ) USING (memory_id, basis, position)
    WHERE decision = 'admit' AND is_explained IS NOT true AND origin IS DISTINCT FROM 'user_turn'
      AND NOT list_contains(coalesce([s.grade FOR s IN sources], []), 'recorded')
)
SELECT r.memory_id AS parent_id, w.memory_id AS child_id
FROM recalls r JOIN unexplained w USING (session_id)
WHERE r.memory_id <> w.memory_id AND coalesce(r.sequence <= step, recalled_at <= written_at, true)
"""


def followers(
    snapshot: Snapshot, reasons: Relation, filtered: Relation, *, include_inferred: bool
) -> Relation:
    """The memories that conversations wrote after loading an affected one, at any remove."""
    parents = snapshot.keep(
        f"SELECT parent_id, memory_id AS child_id FROM {ACCOUNTING} WHERE parent_id NOT NULL",
        "inferred_edges",
    )
    any_edges = snapshot.keep(
        f"FROM {parents} UNION FROM ({_WRITTEN_AFTER_A_LOAD}) "
        "UNION SELECT parent_id, child_id FROM derivations",
        "possible_edges",
    )
    roots = f"""
        SELECT memory_id FROM {reasons} ANTI JOIN {filtered} USING (memory_id)
        WHERE code IN ({_REVOKED}, {_AWAITING_OPT_IN})
        """
    query = f"""
        SELECT memory_id, $inferred AS code FROM ({descendants(parents, roots)})
        UNION ALL SELECT memory_id, 'after_recall' FROM ({descendants(any_edges, roots)})
        """
    inferred = "inferred_derived_included" if include_inferred else "inferred_derived"
    return snapshot.keep(query, "followers", inferred=inferred)


def likely_sources(snapshot: Snapshot, reasons: Relation, filtered: Relation) -> Relation:
    """Each `source_key` that accounts for some `targets` picked by their text, a rule or an id."""
    query = f"""
        SELECT source_key, min(page_of(uri)) AS page, count(DISTINCT memory_id) AS targets
        FROM {ACCOUNTING} ANTI JOIN {filtered} USING (memory_id)
        WHERE kind = 'tool_result' AND state = 'live'
          AND memory_id IN (SELECT memory_id FROM {reasons} WHERE code IN ({_PICKED}))
        GROUP BY source_key
        """
    return snapshot.keep(query, "likely_sources")


def same_source(likely: Relation) -> str:
    """SQL for the live memories that one of the `likely` sources accounts for."""
    return f"""
        SELECT DISTINCT memory_id, source_key FROM {ACCOUNTING}
        SEMI JOIN {likely} USING (source_key)
        WHERE kind = 'tool_result' AND state = 'live'
        """
