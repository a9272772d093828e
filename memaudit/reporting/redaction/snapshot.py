"""Redacts a snapshot before a report is built from it, so that no writer can leak what it lacks."""

from collections.abc import Container, Mapping, Sequence

from memaudit.analysis.on_demand import require
from memaudit.lineage.views import materialise
from memaudit.policy.schema.policy import Policy
from memaudit.reporting.redaction.columns import RELATIONS, columns_of, form_of
from memaudit.reporting.redaction.documents import NOTICE, SAFE_VERSION, Redactor
from memaudit.reporting.redaction.keys import define_pseudonyms
from memaudit.reporting.summary import Summary
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import identifier, literal, literals
from memaudit.store.system import System


def redacted(
    snapshot: Snapshot,
    summary: Summary,
    policy: Policy,
    key: bytes,
    also: Mapping[Relation, str] | None = None,
    systems: Sequence[System] = (),
) -> tuple[Summary, Policy]:
    """Replace the views and manifest of a scanned `snapshot`, for as long as it is open.

    Call this before any builder or writer, and give them the summary and policy that it returns.
    Every working relation is dropped, but for those in `also`: each is redacted in place, as the
    entry of the allow-list that it names. The names of `systems` are no secret, and stay.
    """
    define_pseudonyms(snapshot, key)
    redactor = Redactor(snapshot, key, policy, systems)
    has_campaigns = "campaign" in summary.rules and summary.rules["campaign"].matched
    if has_campaigns and not also:
        require(snapshot, "steering_claims")  # It reads the files, so it cannot come later.
    snapshot.db.execute(
        f"""
        CREATE MACRO _is_slot(name) AS list_contains({literals(policy.slots)}, name);
        CREATE MACRO _is_safe_version(version) AS version = {literal(policy.version)}
            OR regexp_full_match(version, {literal(SAFE_VERSION)})
        """
    )
    allowed = {name: name for name in RELATIONS}
    allowed.update((also or {}).items())
    hidden = _hide_relations(snapshot, allowed)
    for name in hidden:
        columns = ", ".join(
            f"{form_of(allowed[name], column) or f'NULL::{kind}'} AS {identifier(column)}"
            for column, kind in columns_of(snapshot, f"_clear.{name}")
        )
        snapshot.db.execute(f"CREATE VIEW {name} AS SELECT {columns} FROM _clear.{name}")
    if "steering_claims" in hidden:
        materialise(snapshot, "steering_claims")
    snapshot.manifest = redactor.manifest(snapshot.manifest)
    return redactor.summary(summary), redactor.policy()


def is_redacted(summary: Summary) -> bool:
    return summary.notices[:1] == [NOTICE]


def _hide_relations(snapshot: Snapshot, allowed: Container[str]) -> list[str]:
    """Move those on the allow-list to the schema `_clear`, and drop the rest.

    A view reads its own schema first. So joins, and the policy's lists, still work on true values.
    """
    tables = snapshot.frame("SELECT table_name FROM duckdb_tables()")["table_name"].to_list()
    views = snapshot.frame(
        "SELECT view_name, sql FROM duckdb_views() WHERE NOT internal ORDER BY view_oid"
    ).rows()
    snapshot.db.execute("CREATE SCHEMA _clear")
    for name in tables:
        snapshot.db.execute(
            f"ALTER TABLE {name} RENAME TO _clear_{name};"
            f"CREATE VIEW _clear.{name} AS FROM main._clear_{name}"
            if name in allowed
            else f"DROP TABLE {identifier(name)}"
        )
    for name, sql in views:
        if name in allowed:
            snapshot.db.execute(f"CREATE VIEW _clear.{name} AS {sql.partition(' AS ')[2]}")
    for name, _ in views:
        snapshot.db.execute(f"DROP VIEW {identifier(name)}")
    return [name for name in (*tables, *dict(views)) if name in allowed]
