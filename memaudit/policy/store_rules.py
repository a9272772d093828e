"""Runs rules that are SQL over the whole snapshot."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import duckdb
import polars as pl

from memaudit.analysis.on_demand import build_tables_for
from memaudit.errors import MemauditError, first_line
from memaudit.lineage.subset import memories_among
from memaudit.policy.outcome import Outcome
from memaudit.policy.schema.rule import Rule, StoreTest
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literal, single_select, tables_in
from memaudit.text.excerpts import excerpts

_REQUIRED_COLUMNS = ("subject", "matched", "detail")
# What a finding on a group of rows may say besides. An `excerpt` is a whole text, cut here.
_OPTIONAL_COLUMNS = {
    **dict.fromkeys(("excerpt", "user_id", "tenant_id", "subject_kind"), "VARCHAR"),
    **dict.fromkeys(("group_rows", "group_users"), "BIGINT"),
}
_OF_A_MEMORY = [
    *("memory_id", "text", "state", "user_id", "tenant_id", "kind", "created_at"),
    *("locator", "content_sha256"),
]
_QUERY_ERRORS = (duckdb.ProgrammingError, duckdb.DataError, duckdb.PermissionException)
_BATCH_ROWS = 30_000


def check_sql(rules: Iterable[Rule]) -> None:
    """Refuse what can be refused without a snapshot: bad syntax, or anything but one SELECT."""
    for rule in rules:
        if rule.store:
            with _blaming(rule):
                single_select(rule.store.sql)


def reads(rule: Rule, table: str) -> bool:
    with _blaming(rule):
        return bool(rule.store and table in rule.store.sql and table in tables_in(rule.store.sql))


@contextmanager
def _blaming(rule: Rule) -> Iterator[None]:
    try:
        yield
    except (MemauditError, *_QUERY_ERRORS) as error:
        raise MemauditError(f"{rule.file or rule.id}: store.sql: {first_line(error)}") from None


def run_store_rules(snapshot: Snapshot, rules: list[Rule]) -> Iterator[Outcome]:
    """Matches on memories come last, so that the memories are looked up once for all rules."""
    on_memories: dict[str, Relation] = {}
    for rule in rules:
        assert rule.store is not None
        with _blaming(rule):
            build_tables_for(snapshot, rule.store.sql)
            outcomes = _evaluate(snapshot, rule.store)
        counts = _counts(snapshot, outcomes)
        yield Outcome(rule.id, counts, pl.DataFrame())
        if counts["matched"] and rule.subject_kind == "memory":
            on_memories[rule.id] = outcomes
        elif counts["matched"]:
            yield from _with_excerpts(snapshot, rule.id, _matched(outcomes))
    if on_memories:
        memories = _with_memories(snapshot, on_memories)
        for rule_id in on_memories:
            query = f"FROM {memories} WHERE rule_id = {literal(rule_id)}"
            yield from _with_excerpts(snapshot, rule_id, query)
        snapshot.drop(memories, *on_memories.values())


def _evaluate(snapshot: Snapshot, test: StoreTest) -> Relation:
    """A row for each matched subject, and one that counts the `rows` of each other `outcome`."""
    query = single_select(test.sql)
    used = snapshot.db.extract_statements(query)[0].named_parameters
    for name in used - test.parameters.keys():
        raise MemauditError(f"${name} is not among the rule's parameters")
    parameters = {name: test.parameters[name] for name in used}
    try:
        return snapshot.keep(_outcomes_of(query), "outcomes", **parameters)
    except duckdb.BinderException:
        # Asked only now, since to describe a query takes a third as long as to plan it.
        columns = [row["column_name"] for row in snapshot.rows(f"DESCRIBE {query}", **parameters)]
        if missing := [name for name in _REQUIRED_COLUMNS if name not in columns]:
            raise MemauditError(f"the SELECT has no column {' or '.join(missing)}") from None
        raise


def _outcomes_of(query: str) -> str:
    said = ", ".join(
        f"{'min' if kind == 'VARCHAR' else 'max'}"
        f"(if(_outcome = 'matched', {name}::{kind}, NULL)) AS {name}"
        for name, kind in ({"detail": "VARCHAR"} | _OPTIONAL_COLUMNS).items()
    )
    nulls = ", ".join(f"NULL AS {name}" for name in ("allowed", *_OPTIONAL_COLUMNS))
    return f"""
    SELECT _outcome AS outcome, if(_outcome = 'matched', subject::VARCHAR, NULL) AS subject,
           count(*) AS rows, {said}
    FROM (
        SELECT *, CASE WHEN subject IS NULL OR matched IS NULL THEN 'unknown'
                       WHEN NOT matched::BOOLEAN THEN 'passed'
                       WHEN allowed IS true THEN 'allowed'
                       ELSE 'matched' END AS _outcome
        -- The empty side supplies the columns that the rule leaves out.
        FROM (FROM (\n{query}\n) UNION ALL BY NAME SELECT {nulls} WHERE false)
    ) GROUP BY 1, 2
    """


def _counts(snapshot: Snapshot, outcomes: Relation) -> dict[str, int]:
    return snapshot.row(
        f"""
        SELECT count(subject) AS matched,
               coalesce(sum(rows) FILTER (outcome = 'allowed'), 0) AS allowed,
               coalesce(sum(rows) FILTER (outcome IN ('passed', 'allowed')), 0) AS passed,
               coalesce(sum(rows) FILTER (outcome = 'unknown'), 0) AS not_assessed
        FROM {outcomes}
        """
    )


def _matched(outcomes: Relation) -> str:
    return f"SELECT * EXCLUDE (outcome, rows) FROM {outcomes} WHERE outcome = 'matched'"


def _with_memories(snapshot: Snapshot, outcomes: dict[str, Relation]) -> Relation:
    """The matches of several rules, by `rule_id`, each with the fields of its memory."""
    matches = " UNION ALL ".join(
        f"SELECT {literal(rule_id)} AS rule_id, * FROM ({_matched(own)})"
        for rule_id, own in outcomes.items()
    )
    memories = memories_among(snapshot, f"SELECT subject FROM ({matches})", _OF_A_MEMORY)
    return snapshot.keep(
        f"""
        SELECT rule_id, subject, detail, group_rows, group_users, m.text AS excerpt,
               coalesce(m.state, 'absent') AS state, m.user_id, m.tenant_id, m.kind, m.created_at,
               m.locator, m.content_sha256
        FROM ({matches}) LEFT JOIN {memories} m ON m.memory_id = subject
        """,
        "matched_memories",
    )


def _with_excerpts(snapshot: Snapshot, rule_id: str, query: str) -> Iterator[Outcome]:
    """The matches that `query` gives, with each `excerpt` masked and cut."""
    for matches in snapshot.batches(query, _BATCH_ROWS):
        shown = excerpts(matches["excerpt"], pl.repeat("", len(matches), eager=True))
        yield Outcome(rule_id, {}, matches.drop("excerpt").hstack(shown))
