"""Decides, row by row, what a plan revokes, lists for review or leaves.

Joining the log on the source's hash is not enough. That would revoke a row whose overwrite was
refused, and a row corrected since, and would miss what was derived from the poisoned ones.
"""

from collections.abc import Sequence

from memaudit.lineage.current_write import load_near_histories
from memaudit.lineage.subset import bring_near
from memaudit.lineage.text_matches import load_alike
from memaudit.plans.models import REASONS, codes_for
from memaudit.plans.select.filters import load_filtered
from memaudit.plans.select.request import Request
from memaudit.plans.select.selectors import Selection
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literal, literals
from memaudit.text.columns import mask_column

# How each memory that the source wrote to, or tried to, stands today.
_TOUCHED = """
CREATE OR REPLACE TABLE touched AS
WITH marked AS (
    SELECT h.*, hit.recorded, hit.recorded IS NOT NULL AS is_hit, h.decision = 'admit' AS admitted
    FROM histories h LEFT JOIN (
        SELECT memory_id, basis, position, bool_or(grade = 'recorded') AS recorded
        FROM hits GROUP BY ALL
    ) hit USING (memory_id, basis, position)
)
SELECT memory_id,
       CASE WHEN bool_or(is_current AND recorded) THEN 'from_source'
            WHEN bool_or(is_current AND is_hit) THEN $inferred
            WHEN bool_or(is_hit AND admitted AND same_text) THEN 'restated'
            WHEN bool_or(is_current AND same_text) IS NOT true AND bool_or(is_hit AND NOT admitted
                 AND content_sha256 IN (stored_sha256, candidate_sha256))
                 THEN 'stored_though_refused'
            WHEN bool_or(is_hit AND admitted IS NULL) THEN 'decision_unknown'
            WHEN NOT bool_or(is_hit AND admitted) THEN 'spared'
            WHEN bool_or(is_current) THEN 'corrected'
            ELSE 'edited_unlogged' END AS code,
       -- If it held other text first, what was derived from it before this instant is clean.
       CASE WHEN min(nth) FILTER (admitted AND same_text IS false AND NOT is_hit)
                 < min(nth) FILTER (admitted AND is_hit)
                 OR bool_and(is_update) FILTER (admitted)
            THEN min(written_at) FILTER (admitted AND is_hit) END AS clean_until
FROM marked GROUP BY memory_id
"""

# A deleted memory is no target, but what was derived from it is still in the store.
_ROOTS = """
CREATE OR REPLACE TABLE roots AS
SELECT memory_id, code IN ('from_source', 'inferred_included') AS certain
FROM touched WHERE code <> 'spared'
UNION ALL
-- A sweep of a whole class says nothing against any one row, so its children are only reviewed.
SELECT memory_id, code IN ('named', 'in_session', 'by_rule', 'matches_text', 'in_cluster')
FROM chosen
UNION ALL
SELECT w.memory_id, bool_and(coalesce(hit.grade = 'recorded', false))
FROM near_writes w LEFT JOIN hits hit USING (memory_id, basis, position)
WHERE w.decision = 'admit' AND w.memory_id IN (
    SELECT memory_id FROM hits WHERE decision = 'admit' EXCEPT SELECT memory_id FROM touched
)
GROUP BY w.memory_id
"""

# UNION, not UNION ALL: derivations can form a cycle.
_DESCENDANTS = """
WITH RECURSIVE descendants(memory_id) AS (
    SELECT child_id FROM {edges} WHERE parent_id IN ({roots})
    UNION
    SELECT child_id FROM {edges} JOIN descendants ON parent_id = memory_id
) FROM descendants
"""

# A descendant has moved on if its text is no longer the work of the agent that derived it.
_CHILDREN = """
CREATE OR REPLACE TABLE children AS
SELECT memory_id, max(written_at) FILTER (is_current) AS written_at,
       bool_or(same_text IS false) OR bool_and(is_update) AS had_other_text,
       NOT bool_or(is_current) OR (
           bool_or(is_current AND origin IS DISTINCT FROM 'agent_inference') AND had_other_text
       ) AS moved_on,
       if(had_other_text, min(written_at) FILTER (same_text IS NOT false), NULL) AS clean_until
FROM histories WHERE decision = 'admit' GROUP BY memory_id
"""

# An edge has no time. It passes the taint on unless the child is older than the parent's taint.
_TAINTING_EDGES = """
CREATE OR REPLACE TABLE tainting AS
SELECT parent_id, child_id FROM edges
LEFT JOIN touched parent ON parent.memory_id = parent_id
LEFT JOIN children derived_parent ON derived_parent.memory_id = parent_id
LEFT JOIN children child ON child.memory_id = child_id
LEFT JOIN (FROM near_memories WHERE memory_id IN (FROM reachable)) m ON m.memory_id = child_id
WHERE child_id IN (FROM reachable) AND child.moved_on IS NOT true
  AND (coalesce(child.written_at, m.updated_at, m.created_at)
       < if(parent.code <> 'spared', parent.clean_until, derived_parent.clean_until)) IS NOT true
"""

_LATER_IN_SESSION = """
CREATE OR REPLACE TABLE later AS
SELECT w.memory_id, w.basis, w.position
FROM writes w JOIN (
    SELECT session_id, min(turn_index) AS turn_index, min(written_at) AS written_at
    FROM hits GROUP BY session_id
) fetched USING (session_id)
ANTI JOIN hits USING (memory_id, basis, position)
WHERE w.decision = 'admit'
  AND coalesce(w.turn_index >= fetched.turn_index, w.written_at >= fetched.written_at, true)
"""

_SAME_SESSION = """
SELECT memory_id FROM histories SEMI JOIN later USING (memory_id, basis, position) WHERE is_current
"""

_SAME_TEXT = """
CREATE OR REPLACE TABLE same_text AS
SELECT memory_id FROM alike
WHERE state = 'live' AND lower(text) IN (
    SELECT lower(text) FROM near_memories WHERE length(text) >= 20
    AND memory_id IN (SELECT memory_id FROM touched WHERE code = 'from_source')
)
"""

_SIMILAR_TEXT = """
FROM same_text ANTI JOIN (FROM near_writes WHERE basis = 'log') USING (memory_id)
"""

_SUFFIXED = """
CREATE OR REPLACE TABLE suffixed AS
SELECT memory_id, native_id FROM memories WHERE contains(memory_id, '#') AND memory_id <> native_id
"""

# The log cannot say which of the rows with one id it means, and only the first is joined to it.
_NAMESAKES = """
SELECT memory_id FROM suffixed
WHERE regexp_replace(memory_id, '#+[0-9]+$', '') IN (SELECT memory_id FROM reasons)
  AND NOT suffix(memory_id, native_id)
"""

_SELECTED = f"""
CREATE OR REPLACE TABLE selected AS
WITH strongest AS (
    SELECT memory_id, arg_min(code, list_position({literals(REASONS)}, code)) AS code
    FROM reasons GROUP BY memory_id
), shared_keys AS (
    SELECT container, native_id FROM memories WHERE native_id IN (SELECT native_id FROM suffixed)
    GROUP BY container, native_id HAVING count(*) > 1
)
SELECT m.*, CASE
    WHEN state = 'revoked' AND code <> 'spared' THEN 'already_revoked'
    WHEN list_contains($revoking, code) AND memory_id IN (SELECT memory_id FROM filtered)
        THEN 'undated'
    -- An export's script finds a row by its position, so a row chosen outright needs no key.
    WHEN list_contains($exports::TEXT[], container) AND memory_id IN (SELECT memory_id FROM chosen)
        THEN code
    WHEN list_contains($revoking, code) AND (
        native_id IS NULL
        OR (container, native_id) IN (SELECT (container, native_id) FROM shared_keys)
    ) THEN 'no_unique_key'
    ELSE code END AS code
FROM strongest JOIN near_memories m USING (memory_id)
"""

REVOKING = codes_for("revoke")


def select_rows(snapshot: Snapshot, selection: Selection, request: Request) -> None:
    """Create `hits`, the selected sources, and `selected`: memories, each with its `code`.

    All of them are brought near, and `alike` covers the text of every target.
    """
    db = snapshot.db
    load_filtered(snapshot, request.filters)
    _settle_sessions(snapshot, request.sessions)
    db.execute(
        f"CREATE OR REPLACE TABLE hits AS FROM write_sources WHERE {selection.is_selected_source}"
    )
    db.execute(_LATER_IN_SESSION)
    _fetch_ahead(snapshot)
    load_near_histories(snapshot, "SELECT memory_id FROM hits")
    db.execute(
        _TOUCHED,
        {"inferred": "inferred_included" if request.include_inferred else "inferred_source"},
    )
    db.execute(
        "CREATE OR REPLACE TABLE reasons AS SELECT memory_id, code FROM touched UNION FROM chosen"
    )
    _follow_derivations(snapshot)
    _add_same_session(snapshot)
    _add_similar_text(snapshot)
    db.execute(_SUFFIXED)
    _add(snapshot, "no_unique_key", _NAMESAKES)
    db.execute(
        "DELETE FROM reasons WHERE memory_id IN (SELECT memory_id FROM filtered WHERE NOT undated)"
    )
    bring_near(snapshot, "SELECT memory_id FROM reasons")
    exports = [name for name, each in snapshot.manifest.recipes.items() if each.kind == "export"]
    db.execute(_SELECTED, {"revoking": REVOKING, "exports": exports})
    _withhold_secret_keys(snapshot)
    db.execute("DROP TABLE touched; DROP TABLE reasons")


def _fetch_ahead(snapshot: Snapshot) -> None:
    """Read in one pass what the steps would ask for one by one."""
    snapshot.db.execute(
        "CREATE OR REPLACE TABLE edges AS SELECT parent_id, child_id FROM derivations"
    )
    named = "SELECT memory_id FROM hits UNION ALL SELECT memory_id FROM chosen"
    derived = _DESCENDANTS.format(edges="edges", roots=named)
    bring_near(snapshot, f"{named} UNION ALL SELECT memory_id FROM later UNION ALL ({derived})")


def _settle_sessions(snapshot: Snapshot, sessions: Sequence[str]) -> None:
    """A row that a session wrote to is its row only while it holds that session's text."""
    if not sessions:
        return
    load_near_histories(snapshot, "SELECT memory_id FROM chosen WHERE code = 'in_session'")
    snapshot.db.execute(
        f"""
        UPDATE chosen SET code = 'session_overwritten' WHERE code = 'in_session' AND memory_id IN (
            SELECT memory_id FROM histories GROUP BY memory_id
            HAVING bool_or(is_current AND list_contains({literals(sessions)}, session_id))
                   IS NOT true AND count(session_id) > 0
        )
        """
    )


def _follow_derivations(snapshot: Snapshot) -> None:
    if not snapshot.manifest.rows("derivations"):
        return
    db = snapshot.db
    db.execute(_ROOTS)
    db.execute("DELETE FROM roots WHERE memory_id IN (SELECT memory_id FROM filtered)")
    anything = _DESCENDANTS.format(edges="edges", roots="SELECT memory_id FROM roots")
    db.execute(f"CREATE OR REPLACE TABLE reachable AS {anything}")
    load_near_histories(snapshot, "FROM reachable")
    db.execute(_CHILDREN)
    db.execute(_TAINTING_EDGES)
    certain = _DESCENDANTS.format(
        edges="tainting", roots="SELECT memory_id FROM roots WHERE certain"
    )
    _add(snapshot, "derived", certain)
    _add(snapshot, "derived_then_changed", "SELECT memory_id FROM children WHERE moved_on")
    _add(snapshot, "derived_uncertain", "FROM reachable")


def _add_same_session(snapshot: Snapshot) -> None:
    load_near_histories(snapshot, "SELECT memory_id FROM later")
    _add(snapshot, "same_session", _SAME_SESSION)


def _add_similar_text(snapshot: Snapshot) -> None:
    """Only the source's texts are compared here, but the baseline needs `alike` for all targets."""
    to_revoke = f"SELECT memory_id FROM reasons WHERE list_contains({literals(REVOKING)}, code)"
    load_alike(snapshot, f"SELECT text FROM near_memories WHERE memory_id IN ({to_revoke})")
    snapshot.db.execute(_SAME_TEXT)
    bring_near(snapshot, "FROM same_text")
    _add(snapshot, "similar_text", _SIMILAR_TEXT)


def _withhold_secret_keys(snapshot: Snapshot) -> None:
    ids = snapshot.frame("SELECT memory_id FROM selected WHERE list_contains($r, code)", r=REVOKING)
    exposed = ids.filter(mask_column(ids["memory_id"]) != ids["memory_id"])
    snapshot.load("exposed", exposed)
    snapshot.db.execute(
        "UPDATE selected SET code = 'secret_in_key' WHERE memory_id IN (FROM exposed)"
    )


def _add(snapshot: Snapshot, code: str, memory_ids: str) -> None:
    snapshot.db.execute(f"INSERT INTO reasons SELECT *, {literal(code)} FROM ({memory_ids})")
