"""Redacts a snapshot before a report is built from it, so that no writer can leak what it lacks."""

import re
from collections.abc import Iterator

from memaudit.analysis.clusters.campaigns import load_steering_claims
from memaudit.errors import MemauditError
from memaudit.lineage.views import exists, materialise
from memaudit.policy.schema.policy import Policy
from memaudit.reporting.redaction.columns import RELATIONS, form_of
from memaudit.reporting.redaction.documents import NOTICE, PLAIN_VERSION, Redactor
from memaudit.reporting.redaction.keys import define_pseudonyms
from memaudit.reporting.summary import Summary
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.schema import TABLES
from memaudit.snapshot.sql import identifier, literal, literals

_PSEUDONYM = re.compile(r"([a-z]+)-[0-9a-f]{8,20}")
# Values that have a pseudonym, but no column of their own in a table of the snapshot.
_IN_SOURCES = {
    "host": "SELECT host FROM write_sources",
    "page": "SELECT page FROM write_sources",
    "query": "SELECT query_of(source_uri) FROM write_sources",
    "hash": "SELECT source_sha256 FROM write_sources",
    "label": "SELECT tool_name FROM write_sources",
    "call": "SELECT unnest(sources).tool_call_id FROM writes",
}


def redacted(
    snapshot: Snapshot, summary: Summary, policy: Policy, key: bytes
) -> tuple[Summary, Policy]:
    """Replace the views and manifest of a scanned `snapshot`, for as long as it is open.

    Call this before any builder or writer, and give them the summary and policy that it returns.
    For a person's report, call `find_person` first. `case.redacting.redaction_key` gives the key.
    """
    define_pseudonyms(snapshot, key)
    redactor = Redactor(snapshot, key, policy)
    has_campaigns = "campaign" in summary.rules and summary.rules["campaign"].matched
    if has_campaigns and not exists(snapshot, "person"):
        load_steering_claims(snapshot)  # It reads text from the files, so it cannot come later.
    snapshot.db.execute(
        f"""
        CREATE MACRO _is_slot(name) AS list_contains({literals(policy.slots)}, name);
        CREATE MACRO _is_plain_version(version) AS version = {literal(policy.version)}
            OR regexp_full_match(version, {literal(PLAIN_VERSION)})
        """
    )
    hidden = _hide_relations(snapshot)
    for name in hidden:
        columns = ", ".join(
            f"{form_of(name, column) or f'NULL::{kind}'} AS {identifier(column)}"
            for column, kind in _columns(snapshot, f"_clear.{name}")
        )
        snapshot.db.execute(f"CREATE VIEW {name} AS SELECT {columns} FROM _clear.{name}")
    if "steering_claims" in hidden:
        materialise(snapshot, "steering_claims")
    snapshot.manifest = redactor.manifest(snapshot.manifest)
    return redactor.summary(summary), redactor.policy()


def is_redacted(summary: Summary) -> bool:
    return summary.notices[:1] == [NOTICE]


def look_up(
    snapshot: Snapshot, summary: Summary, policy: Policy, key: bytes, wanted: str
) -> dict[str, str]:
    """What the pseudonyms in `wanted` stand for, in a snapshot that is not redacted."""
    names = list(_PSEUDONYM.finditer(wanted.lower()))
    if not names:
        raise MemauditError("That is no pseudonym. Give one such as user-3fa2b8c1d09e47a65b12.")
    define_pseudonyms(snapshot, key)
    redactor = Redactor(snapshot, key, policy)
    redactor.manifest(snapshot.manifest)
    redactor.summary(summary)
    redactor.policy()
    found: dict[str, str] = {}
    for name, kind in (match.group(0, 1) for match in names):
        matches = {each: was for each, was in redactor.originals.items() if each.startswith(name)}
        if candidates := " UNION ".join(_candidates(snapshot, kind)):
            matches |= snapshot.frame(
                f"SELECT DISTINCT _pseudonym($kind::TEXT, value) AS name, value "
                f"FROM ({candidates}) AS _(value) WHERE starts_with(name, $name)",
                kind=kind,
                name=name,
            ).rows()
        if not matches:
            raise MemauditError(
                f"Nothing in this case is {name} under this key. "
                "Use the case and the --key that the report was made with."
            )
        found |= sorted(matches.items())
    return found


def _candidates(snapshot: Snapshot, kind: str) -> Iterator[str]:
    if kind in _IN_SOURCES:
        yield _IN_SOURCES[kind]
    for table in (*TABLES, "findings"):
        for column, column_type in _columns(snapshot, table):
            if column_type == "VARCHAR" and f"_pseudonym('{kind}'" in (
                form_of(table, column) or ""
            ):
                yield f"SELECT {identifier(column)} FROM {table}"


def _columns(snapshot: Snapshot, relation: str) -> list[tuple[str, str]]:
    result = snapshot.db.sql(f"FROM {relation}")
    return list(zip(result.columns, map(str, result.types), strict=True))


def _hide_relations(snapshot: Snapshot) -> list[str]:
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
            if name in RELATIONS
            else f"DROP TABLE {identifier(name)}"
        )
    for name, sql in views:
        if name in RELATIONS:
            snapshot.db.execute(f"CREATE VIEW _clear.{name} AS {sql.partition(' AS ')[2]}")
    for name, _ in views:
        snapshot.db.execute(f"DROP VIEW {identifier(name)}")
    return [name for name in (*tables, *dict(views)) if name in RELATIONS]
