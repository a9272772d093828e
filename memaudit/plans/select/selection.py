"""Decides, row by row, what a plan revokes, lists for review or leaves.

Each step gives reasons: pairs of a `memory_id` and a `code` of `REASONS`. The strongest wins.
"""

from collections.abc import Sequence
from typing import NamedTuple

from memaudit.lineage.subset import Subset
from memaudit.lineage.text_matches import possible_text_matches
from memaudit.plans.models import REASONS, Disposition, Selector, codes_for
from memaudit.plans.select import leads, links, taint
from memaudit.plans.select.filters import filtered_out
from memaudit.plans.select.request import Request
from memaudit.plans.select.selectors import Members, resolve_selectors
from memaudit.policy.schema.policy import Policy
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literals
from memaudit.text.columns import mask_column


class Selection(NamedTuple):
    selectors: list[Selector]  # Not masked.
    source_writes: Relation  # The writes from the selected sources, admitted or not.
    page_writes: Relation  # Those from any version of their pages.
    rows: Relation  # Every memory that the plan speaks of, with its `code`.
    targets: Relation  # Those of `rows` that it revokes.
    subset: Subset  # Holds all of `rows`, and the memories of `source_writes`.
    text_matches: Relation  # No memory outside it can have the text of a target.
    likely_sources: Relation  # What accounts for the targets that no source selected.


def is_for(disposition: Disposition) -> str:
    """SQL: the row's `code` is a reason to revoke, to review or to leave it."""
    return f"list_contains({literals(codes_for(disposition))}, code)"


def select_rows(
    snapshot: Snapshot, request: Request, members: Members, policy: Policy | None
) -> Selection:
    """`policy` is that of the last scan, if the request needs one and there was one."""
    resolved = resolve_selectors(snapshot, request, members, policy)
    selectors, source_writes, page_writes, chosen = resolved
    filtered = filtered_out(snapshot, request.filters)
    subset = Subset(snapshot)
    if request.sessions:
        chosen = _settle_sessions(snapshot, subset, chosen, request)
    later = leads.later_writes(snapshot, source_writes)
    edges = snapshot.keep("SELECT parent_id, child_id FROM derivations", "edges")
    _prefetch(subset, edges, [source_writes, chosen], later)

    outcomes = taint.source_outcomes(
        snapshot, subset, source_writes, include_inferred=request.include_inferred
    )
    reasons = snapshot.keep(
        f"SELECT memory_id, code FROM {outcomes} UNION FROM {chosen}", "reasons"
    )
    if snapshot.manifest.rows("derivations"):
        every_root = taint.taint_roots(subset, source_writes, outcomes, chosen)
        roots = snapshot.keep(
            f"FROM ({every_root}) ANTI JOIN {filtered} USING (memory_id)", "roots"
        )
        derived = taint.derived_rows(snapshot, subset, edges, roots, outcomes)
        snapshot.append(reasons, f"FROM {derived}")
    if snapshot.manifest.rows("recalls"):
        later_rows = links.followers(
            snapshot, reasons, filtered, include_inferred=request.include_inferred
        )
        snapshot.append(reasons, f"FROM {later_rows}")
    likely = links.likely_sources(snapshot, reasons, filtered)
    if snapshot.manifest.rows("links"):
        siblings = f"SELECT memory_id, 'same_source' AS code FROM ({links.same_source(likely)})"
        snapshot.append(reasons, siblings)
    snapshot.append(reasons, f"FROM {leads.same_session(snapshot, subset, later)}")
    text_matches = _matches_of_targets(snapshot, subset, reasons)
    snapshot.append(reasons, f"FROM {leads.similar_text(snapshot, subset, text_matches, outcomes)}")

    rows = _decide(snapshot, subset, reasons, chosen, filtered)
    snapshot.drop(outcomes, reasons)
    targets = snapshot.view(f"FROM {rows} WHERE {is_for('revoke')}", "targets")
    return Selection(
        selectors, source_writes, page_writes, rows, targets, subset, text_matches, likely
    )


def _settle_sessions(
    snapshot: Snapshot, subset: Subset, chosen: Relation, request: Request
) -> Relation:
    """A row that a session wrote to is its row only while it holds that session's text."""
    histories = subset.histories(f"SELECT memory_id FROM {chosen} WHERE code = 'in_session'")
    is_selected = f"list_contains({literals(request.sessions)}, session_id)"
    query = f"""
        SELECT memory_id, CASE WHEN code <> 'in_session' THEN code
            WHEN memory_id IN (
                SELECT memory_id FROM {histories} GROUP BY memory_id
                HAVING bool_or(is_current AND {is_selected}) IS NOT true AND count(session_id) > 0
            ) THEN 'session_overwritten'
            WHEN memory_id IN (
                SELECT memory_id FROM {subset.writes} WHERE {is_selected} GROUP BY memory_id
                HAVING bool_and(grade IS NOT DISTINCT FROM 'inferred')
                EXCEPT SELECT memory_id FROM {subset.memories} WHERE {is_selected}
            ) THEN $inferred
            ELSE code END AS code
        FROM {chosen}
        """
    inferred = "inferred_included" if request.include_inferred else "inferred_session"
    return snapshot.keep(query, "chosen", inferred=inferred)


def _prefetch(subset: Subset, edges: Relation, roots: Sequence[Relation], later: Relation) -> None:
    """Read in one pass what the steps would ask for one by one."""
    named = " UNION ALL ".join(f"SELECT memory_id FROM {each}" for each in roots)
    derived = taint.descendants(edges, named)
    subset.extend(f"{named} UNION ALL SELECT memory_id FROM {later} UNION ALL ({derived})")


def _matches_of_targets(snapshot: Snapshot, subset: Subset, reasons: Relation) -> Relation:
    revoked = f"SELECT memory_id FROM {reasons} WHERE {is_for('revoke')}"
    subset.extend(revoked)
    texts = f"SELECT text FROM {subset.memories} WHERE memory_id IN ({revoked})"
    return possible_text_matches(snapshot, texts)


def _decide(
    snapshot: Snapshot, subset: Subset, reasons: Relation, chosen: Relation, filtered: Relation
) -> Relation:
    """Each memory with its strongest reason, or with the reason why that cannot be acted on."""
    suffixed = snapshot.keep(
        "SELECT memory_id, native_id FROM memories "
        "WHERE contains(memory_id, '#') AND memory_id <> native_id",
        "suffixed",
    )
    strongest = _strongest(snapshot, reasons, suffixed, filtered)
    subset.extend(f"SELECT memory_id FROM {strongest}")
    exports = [name for name, each in snapshot.manifest.recipes.items() if each.kind == "export"]
    query = f"""
        WITH shared_keys AS (
            SELECT container, native_id FROM memories
            WHERE native_id IN (SELECT native_id FROM {suffixed})
            GROUP BY container, native_id HAVING count(*) > 1
        )
        SELECT m.*, CASE
            WHEN state = 'revoked' AND code <> 'spared' THEN 'already_revoked'
            WHEN {is_for("revoke")} AND memory_id IN (SELECT memory_id FROM {filtered})
                THEN 'undated'
            -- An export's script finds a row by its position, so one chosen outright needs no key.
            WHEN list_contains($exports::TEXT[], container)
                AND memory_id IN (SELECT memory_id FROM {chosen}) THEN code
            WHEN {is_for("revoke")} AND (
                native_id IS NULL
                OR (container, native_id) IN (SELECT (container, native_id) FROM shared_keys)
            ) THEN 'no_unique_key'
            ELSE code END AS code
        FROM {strongest} JOIN {subset.memories} m USING (memory_id)
        """
    rows = snapshot.keep(query, "selected", exports=exports)
    snapshot.drop(strongest)
    _withhold_secret_keys(snapshot, rows)
    return rows


def _strongest(
    snapshot: Snapshot, reasons: Relation, suffixed: Relation, filtered: Relation
) -> Relation:
    query = f"""
        SELECT memory_id, arg_min(code, list_position({literals(REASONS)}, code)) AS code
        FROM (
            FROM {reasons}
            UNION ALL
            -- The log cannot say which row with one id it means. Only the first is joined to it.
            SELECT memory_id, 'no_unique_key' FROM {suffixed}
            WHERE regexp_replace(memory_id, '#+[0-9]+$', '') IN (SELECT memory_id FROM {reasons})
              AND NOT suffix(memory_id, native_id)
        ) ANTI JOIN (FROM {filtered} WHERE NOT undated) USING (memory_id)
        GROUP BY memory_id
        """
    return snapshot.keep(query, "strongest")


def _withhold_secret_keys(snapshot: Snapshot, rows: Relation) -> None:
    """A script would have to spell out the key, so such a row is left to a person."""
    ids = snapshot.frame(f"SELECT memory_id FROM {rows} WHERE {is_for('revoke')}")
    secret = ids.filter(mask_column(ids["memory_id"]) != ids["memory_id"])
    with snapshot.temporary(secret, "secret_keys") as keys:
        snapshot.db.execute(
            f"UPDATE {rows} SET code = 'secret_in_key' WHERE memory_id IN (FROM {keys})"
        )
