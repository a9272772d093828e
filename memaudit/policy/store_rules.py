"""Runs rules that are SQL over the whole snapshot."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import duckdb
import polars as pl

from memaudit.analysis.clusters.kinds import load_tables_named_in
from memaudit.errors import MemauditError, first_line
from memaudit.policy.findings.table import RuleResult, add_findings, result_of
from memaudit.policy.row.sql import host_listed
from memaudit.policy.schema.policy import Listing, Policy
from memaudit.policy.schema.rule import Rule, StoreTest
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literal, literals, single_select
from memaudit.text.excerpts import excerpts

_REQUIRED_COLUMNS = ("subject", "matched", "detail")
# What a finding on a group of rows may say besides. An `excerpt` is a whole text, cut here.
_OPTIONAL_COLUMNS = {
    **dict.fromkeys(("excerpt", "user_id", "tenant_id"), "VARCHAR"),
    **dict.fromkeys(("group_rows", "group_users"), "BIGINT"),
}
_QUERY_ERRORS = (duckdb.ProgrammingError, duckdb.DataError, duckdb.PermissionException)

_KEEP_MATCHES = """
INSERT INTO _matches BY NAME
SELECT $rule_id AS rule_id, $kind AS subject_kind, * EXCLUDE (outcome, rows)
FROM _outcomes WHERE outcome = 'matched'
"""
_MATCHED_MEMORIES = """
CREATE OR REPLACE TABLE _matched_memories AS
SELECT rule_id, subject, detail, m.text, coalesce(m.state, 'absent') AS state, m.user_id,
       m.tenant_id, m.kind, m.created_at, m.locator, m.content_sha256, group_rows, group_users
FROM _matches LEFT JOIN memories m ON m.memory_id = subject WHERE subject_kind = 'memory'
"""


def expose_policy(snapshot: Snapshot, policy: Policy) -> None:
    """Create `slots`, `allowed_host()`, and `sources`, which are marked `allowed` or `blocked`."""
    slots = [(name, slot.risk, slot.free_text) for name, slot in policy.slots.items()]
    schema = {"name": pl.String, "risk": pl.String, "free_text": pl.Boolean}
    snapshot.load("slots", pl.DataFrame(slots, schema=schema, orient="row"))
    blocked = _listed(policy.block, [each.host for each in policy.block.hosts], widely=True)
    allowed = host_listed("host", (each.host for each in policy.allow.hosts), with_subdomains=False)
    snapshot.db.execute(
        f"""
        CREATE OR REPLACE MACRO allowed_host(host) AS coalesce({allowed}, false);
        CREATE OR REPLACE VIEW sources AS
        SELECT *, {blocked} AS blocked,
               {_listed(policy.allow, [], widely=False)} AND NOT blocked AS allowed
        FROM write_sources
        """
    )


def _listed(listing: Listing, more_hosts: list[str], *, widely: bool) -> str:
    entries = listing.sources
    hashes = [entry.sha256 for entry in entries if entry.sha256]
    hosts = [entry.host for entry in entries if entry.host] + more_hosts
    tests = [
        f"list_contains({literals(hashes)}, source_sha256)",
        *([host_listed("host", hosts, with_subdomains=widely)] if hosts else []),
        *(f"is_at(source_uri, page, {literal(entry.uri)})" for entry in entries if entry.uri),
    ]
    return f"coalesce({' OR '.join(tests)}, false)"


def check_sql(rules: Iterable[Rule]) -> None:
    """Refuse what can be refused without a snapshot: bad syntax, or anything but one SELECT."""
    for rule in rules:
        if rule.store:
            with _blaming(rule):
                single_select(rule.store.sql)


@contextmanager
def _blaming(rule: Rule) -> Iterator[None]:
    try:
        yield
    except (MemauditError, *_QUERY_ERRORS) as error:
        raise MemauditError(f"{rule.file or rule.id}: store.sql: {first_line(error)}") from None


def run_store_rules(snapshot: Snapshot, rules: list[Rule]) -> dict[str, RuleResult]:
    snapshot.db.execute(
        "CREATE OR REPLACE TABLE _matches "
        "(rule_id TEXT, subject_kind TEXT, subject TEXT, detail TEXT, "
        "excerpt TEXT, user_id TEXT, tenant_id TEXT, group_rows BIGINT, group_users BIGINT)"
    )
    return {rule.id: _run(snapshot, rule) for rule in rules}


def _run(snapshot: Snapshot, rule: Rule) -> RuleResult:
    assert rule.store is not None
    load_tables_named_in(snapshot, rule.store.sql)
    with _blaming(rule):
        _evaluate(snapshot, rule.store)
    counts = snapshot.row(
        """
        SELECT count(subject) AS matched,
               coalesce(sum(rows) FILTER (outcome = 'allowed'), 0) AS allowed,
               coalesce(sum(rows) FILTER (outcome IN ('passed', 'allowed')), 0) AS passed,
               coalesce(sum(rows) FILTER (outcome = 'unknown'), 0) AS not_assessed
        FROM _outcomes
        """
    )
    snapshot.db.execute(_KEEP_MATCHES, {"rule_id": rule.id, "kind": rule.subject_kind})
    return result_of(rule, **counts)


def _evaluate(snapshot: Snapshot, test: StoreTest) -> None:
    """Create `_outcomes`: a row for each finding, and one that counts each other outcome."""
    query = single_select(test.sql)
    used = duckdb.extract_statements(query)[0].named_parameters
    for name in used - test.parameters.keys():
        raise MemauditError(f"${name} is not among the rule's parameters")
    parameters = {name: test.parameters[name] for name in used}
    columns = [row["column_name"] for row in snapshot.rows(f"DESCRIBE {query}", **parameters)]
    if missing := [name for name in _REQUIRED_COLUMNS if name not in columns]:
        raise MemauditError(f"the SELECT has no column {' or '.join(missing)}")
    allowed = "allowed" if "allowed" in columns else "false"
    said = ", ".join(
        f"{'min' if kind == 'VARCHAR' else 'max'}"
        f"(if(_outcome = 'matched', {name}::{kind}, NULL)) AS {name}"
        for name, kind in ({"detail": "VARCHAR"} | _OPTIONAL_COLUMNS).items()
        if name in columns
    )
    snapshot.db.execute(
        f"""
        CREATE OR REPLACE TABLE _outcomes AS
        SELECT _outcome AS outcome, if(_outcome = 'matched', subject::VARCHAR, NULL) AS subject,
               count(*) AS rows, {said}
        FROM (
            SELECT *, CASE WHEN subject IS NULL OR matched IS NULL THEN 'unknown'
                           WHEN NOT matched::BOOLEAN THEN 'passed'
                           WHEN {allowed} IS true THEN 'allowed'
                           ELSE 'matched' END AS _outcome
            FROM (\n{query}\n)
        ) GROUP BY 1, 2
        """,
        parameters,
    )


def record_matches(snapshot: Snapshot, rules: list[Rule]) -> None:
    """Add the findings of rules that have run. The memories are looked up once, for all."""
    if not rules:
        return
    snapshot.db.execute(_MATCHED_MEMORIES)
    for rule in rules:
        own = f"WHERE rule_id = {literal(rule.id)}"
        if rule.subject_kind != "memory":
            query = f"SELECT * EXCLUDE (rule_id, subject_kind) FROM _matches {own}"
            for found in snapshot.batches(query, 30_000):
                shown = excerpts(found["excerpt"], pl.repeat("", len(found), eager=True))
                add_findings(snapshot, rule, found.drop("excerpt").hstack(shown))
            continue
        for found in snapshot.batches(f"FROM _matched_memories {own}", 30_000):
            shown = excerpts(found["text"], pl.repeat("", len(found), eager=True))
            add_findings(snapshot, rule, found.drop("text").hstack(shown))
