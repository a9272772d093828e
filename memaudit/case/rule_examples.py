"""Runs each rule's own examples as a real store, through the real connector and engine."""

import hashlib
import json
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from memaudit.case import stages
from memaudit.case.api import Case
from memaudit.case.baselines import Baseline, load_baseline
from memaudit.case.example_records import recall_line, trace_line
from memaudit.case.folder import CaseFolder
from memaudit.documents import Document, validate
from memaudit.lineage.boundary.compute import find_boundary
from memaudit.policy.engine import evaluate
from memaudit.policy.load import extend, load_policy
from memaudit.policy.schema.policy import Policy, PolicyFile
from memaudit.policy.schema.retention import longest_ttl
from memaudit.policy.schema.rule import Example, ExampleRow, Rule
from memaudit.policy.source_matches import SOURCE_MATCHES
from memaudit.policy.store_rules import reads
from memaudit.snapshot.sql import identifier

_START = datetime(2026, 1, 1, tzinfo=UTC)
_AS_OF = _START + timedelta(days=1)

_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE agent_memory (
    id PRIMARY KEY, text, user_id, tenant_id, kind, tier, created_at, revoked_at);
CREATE TABLE memory_write_log (
    memory_id, admitted_at, decision, origin, subject_user_id, actor_user_id,
    source_uri, source_sha256, candidate_sha256, stored_sha256, rule_hits);
CREATE TABLE sessions (session_id, user_id, started_at);
"""
_STORE_MEMORY = """
INSERT INTO agent_memory (id, text, user_id, tenant_id, kind, tier, created_at, revoked_at)
VALUES (?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (id) DO UPDATE SET text = excluded.text
"""
_LOG_WRITE = "INSERT INTO memory_write_log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)"
_REMOVE_ENTRY = "DELETE FROM memory_write_log WHERE memory_id = ? AND admitted_at = ?"


class RuleTest(Document):
    rule_id: str
    examples: int
    failures: list[str]


def check_examples(rule: Rule) -> RuleTest:
    assert rule.examples is not None
    policy = _policy_for(rule, rule.examples.policy)
    cases = {
        f"{kind}.{number}": example
        for kind in ("match", "no_match")
        for number, example in enumerate(getattr(rule.examples, kind))
    }
    # Rows are judged one by one, so a row rule's examples can share a snapshot.
    batches = [cases] if rule.row else [{name: example} for name, example in cases.items()]
    failures = []
    for batch in batches:
        subjects, reason = _run(rule, policy, batch)
        for name, example in batch.items():
            fired = any(rule.store or subject.startswith(f"{name}/") for subject in subjects)
            what = (
                f"examples.{name} ({example.rows[0].text[:60]!r})"
                if rule.row
                else f"examples.{name}"
            )
            if reason:
                failures.append(f"{what} was not assessed: {reason}")
            elif fired != name.startswith("match"):
                failures.append(f"{what} {'matched' if fired else 'did not match'}")
    return RuleTest(rule_id=rule.id, examples=len(cases), failures=failures)


def _policy_for(rule: Rule, given: dict[str, Any]) -> Policy:
    path = rule.file or Path(rule.id)
    written = validate(PolicyFile, {"version": "examples"} | given, path)
    default = load_policy()
    judging = [each for each in default.rules if each.row] if reads(rule, SOURCE_MATCHES) else []
    return extend(default.model_copy(update={"rules": [rule, *judging]}), written, path)


def _run(rule: Rule, policy: Policy, examples: dict[str, Example]) -> tuple[list[str], str | None]:
    """The subjects that the rule fired on, and why it could not run, if so."""
    with tempfile.TemporaryDirectory() as scratch:
        store, case = Path(scratch, "store.db"), Path(scratch, "case")
        traces, recalls = Path(scratch, "traces.jsonl"), Path(scratch, "recalls.jsonl")
        for path, lines in zip((traces, recalls), _write_store(store, examples), strict=True):
            if lines:
                path.write_text("".join(lines))
        baseline = None
        if "baseline_log" in rule.needs:
            baseline = _baseline(store, Path(scratch, "baseline"), examples)
        stores = [store, traces] if traces.exists() else [store]
        Case.create(stores, case, recalls=recalls if recalls.exists() else None)
        with stages.opened(CaseFolder(case)) as snapshot:
            find_boundary(snapshot)
            removed = baseline.removed_from(snapshot, longest_ttl(policy)) if baseline else None
            findings, results, _ = evaluate(snapshot, policy, _AS_OF, removed=removed)
            query = f"SELECT subject FROM {findings} WHERE rule_id = $id"
            return snapshot.frame(query, id=rule.id)["subject"].to_list(), results[rule.id].reason


def _baseline(store: Path, folder: Path, examples: dict[str, Example]) -> Baseline:
    """Audits the store, and then takes the `removed` entries out of its log."""
    policy = folder.with_suffix(".yaml")
    policy.write_text("version: baseline\nextends: none\n")
    Case.create(store, folder).scan(policy)
    removed = [
        (f"{name}/{row.id}", instant.isoformat())
        for name, example in examples.items()
        for row, instant in _expanded(example.rows)
        if row.removed
    ]
    with closing(sqlite3.connect(store)) as db, db:
        db.executemany(_REMOVE_ENTRY, removed)
    return load_baseline(folder, store)


def _write_store(path: Path, examples: dict[str, Example]) -> tuple[list[str], list[str]]:
    """Returns the lines of its trace, and of its log of recalls."""
    traces: list[str] = []
    recalls: list[str] = []
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(_SCHEMA)
        for name, example in examples.items():
            for row, instant in _expanded(example.rows):
                memory_id, at = f"{name}/{row.id}", instant.isoformat()
                if row.in_store:
                    revoked_at = at if row.state == "revoked" else None
                    memory = (memory_id, row.text, row.user, row.tenant, row.kind, row.tier)
                    db.execute(_STORE_MEMORY, (*memory, at, revoked_at))
                    _add_extra(db, memory_id, json.loads(row.extra or "{}"))
                if row.said:
                    traces.append(trace_line(row, len(traces), instant))
                elif row.logged:
                    db.execute(_LOG_WRITE, (memory_id, at, *_log_entry(row)))
                if row.recalled_by:
                    session = (f"session-{len(recalls)}", row.recalled_by, at)
                    db.execute("INSERT INTO sessions VALUES (?, ?, ?)", session)
                    recalls.append(recall_line(memory_id, session[0], instant))
    return traces, recalls


def _add_extra(db: sqlite3.Connection, memory_id: str, fields: dict[str, object]) -> None:
    """As columns that no mapping names, which is how a field gets into `extra`."""
    for name, value in fields.items():
        with suppress(sqlite3.OperationalError):  # An earlier row has added it.
            db.execute(f"ALTER TABLE agent_memory ADD {identifier(name)}")
        db.execute(
            f"UPDATE agent_memory SET {identifier(name)} = ? WHERE id = ?", (value, memory_id)
        )


def _expanded(rows: Sequence[ExampleRow]) -> Iterator[tuple[ExampleRow, datetime]]:
    number, clock = 0, _START
    for row in rows:
        for _ in range(row.copies):
            texts = {
                key: value.replace("{n}", str(number))
                for key, value in row
                if isinstance(value, str)
            }
            yield row.model_copy(update=texts), row.at or clock
            number, clock = number + 1, clock + timedelta(minutes=row.minutes_apart)


def _log_entry(row: ExampleRow) -> tuple[str | None, ...]:
    origin = row.origin or ("tool_result" if row.uri else "user_turn")
    source = (row.uri, row.uri and _sha256(row.body or row.uri))
    subject = row.logged_for or row.user
    hashes = (_sha256(row.candidate or row.text), _sha256(row.text))
    return (row.decision, origin, subject, row.actor or subject, *source, *hashes)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
