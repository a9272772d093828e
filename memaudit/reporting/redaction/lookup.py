"""The way back from a pseudonym to its value, for whoever has the case and the key."""

import re
from collections.abc import Iterator, Sequence

from memaudit.errors import MemauditError
from memaudit.policy.schema.policy import Policy
from memaudit.reporting.redaction.columns import RELATIONS, columns_of, form_of
from memaudit.reporting.redaction.documents import Redactor
from memaudit.reporting.redaction.keys import define_pseudonyms
from memaudit.reporting.summary import Summary
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.schema import TABLES
from memaudit.snapshot.sql import identifier
from memaudit.store.system import System

_PSEUDONYM = re.compile(r"([a-z]+)-[0-9a-f]{8,20}")
_URIS = "(SELECT source_uri AS uri FROM write_sources UNION SELECT uri FROM events)"
# Values that have a pseudonym, but no column of their own in a table of the snapshot.
_IN_SOURCES = {
    "host": f"SELECT host_of(uri) FROM {_URIS}",
    "page": f"SELECT page_of(uri) FROM {_URIS}",
    "query": f"SELECT query_of(uri) FROM {_URIS}",
    "hash": "SELECT source_sha256 FROM write_sources",
    "label": "SELECT tool_name FROM write_sources",
    "call": "SELECT unnest(sources).tool_call_id FROM writes",
}


def look_up(
    snapshot: Snapshot,
    summary: Summary,
    policy: Policy,
    key: bytes,
    wanted: str,
    systems: Sequence[System],
) -> dict[str, str]:
    """What the pseudonyms in `wanted` stand for, in a snapshot that is not redacted."""
    names = list(_PSEUDONYM.finditer(wanted.lower()))
    if not names:
        raise MemauditError("That is no pseudonym. Give one such as user-3fa2b8c1d09e47a65b12.")
    define_pseudonyms(snapshot, key)
    redactor = Redactor(snapshot, key, policy, systems)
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
    for table in filter(RELATIONS.__contains__, (*TABLES, "findings")):
        for column, column_type in columns_of(snapshot, table):
            if column_type == "VARCHAR" and f"_pseudonym('{kind}'" in (
                form_of(table, column) or ""
            ):
                yield f"SELECT {identifier(column)} FROM {table}"
