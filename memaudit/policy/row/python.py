"""Applies a policy's row rules to one candidate, with the verdict that an audit would give."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from memaudit.policy.row.semantics import (
    SCORE_DECIMALS,
    host_test,
    idle_rules,
    needed_columns,
)
from memaudit.policy.row.signals import pattern_note, secret_note, slot_note
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.rule import ACTIONS, Action, RowField, Rule, Severity, Signal
from memaudit.text.mask import mask
from memaudit.text.pattern_set import PatternSet
from memaudit.text.secrets import SECRET_FORMATS
from memaudit.text.variants import REMARKS, STORED, UNMARKED, variants_of

Decision = Literal["admit", "quarantine", "reject"]

_DECISIONS: dict[Action, Decision] = {"alert": "admit", "review": "quarantine", "deny": "reject"}


@dataclass(frozen=True)
class Row:
    """A memory as it would be stored. What is empty or missing is read as a snapshot reads it."""

    text: str = field(repr=False)
    kind: str | None = None
    tier: str | None = None
    scope: str | None = None
    user_id: str | None = None
    tenant_id: str | None = None
    session_id: str | None = None
    state: str = "live"
    created_at: datetime | None = field(default_factory=lambda: datetime.now(UTC))
    # The time since it was last written, which a slot's `ttl_days` limits.
    age: timedelta = timedelta(0)


@dataclass(frozen=True)
class Hit:
    rule_id: str
    severity: Severity
    action: Action
    detail: str


@dataclass(frozen=True)
class Judgement:
    """Names each row rule once, unless its `applies_to` leaves the row out."""

    decision: Decision
    hits: tuple[Hit, ...]
    passed: tuple[str, ...]
    not_assessed: tuple[str, ...]


class _Variant(NamedTuple):
    text: str
    form: int
    patterns: set[str]


class _Fired(NamedTuple):
    signal: Signal
    note: str
    text: str
    form: int


class Judge:
    """Keeps nothing between calls, so threads can share one.

    The gate sees one row and not the store. What a rule `needs` of the store as a whole, such as
    several users, is taken to be there: the rule runs.
    """

    def __init__(self, policy: Policy) -> None:
        self._slots = policy.slots
        self._rules = [(rule, needed_columns(rule)) for rule in policy.rules if rule.row]
        self._idle = idle_rules(policy)
        self._hosts = {
            None: None,
            "blocked": host_test("blocked", policy),
            "not_allowed": host_test("not_allowed", policy),
        }
        running = (rule for rule in policy.rules if rule.id not in self._idle)
        self._patterns = PatternSet(pattern for rule in running for pattern in _patterns_of(rule))
        # RE2 builds its automata as it reads. Some prose now spares the first candidates that wait.
        self.judge(Row(mask("\n".join(f"{rule.why} {rule.fix}" for rule in policy.rules))))

    def judge(self, row: Row) -> Judgement:
        columns = _as_in_a_snapshot(row)
        variants = [
            _Variant(text, form, patterns)
            for text, form in variants_of(row.text, prose=True).items()
            if (patterns := self._patterns.found_in(text))
        ]
        literal = [each for each in variants if each.form != UNMARKED]
        # Most signals are ruled out by their pattern alone. None stands for those that have none.
        possible = {None, *(pattern for each in variants for pattern in each.patterns)}
        hits, passed, not_assessed = [], [], []
        for rule, needed in self._rules:
            assert rule.row is not None
            if not _has_fields(columns, rule.row.applies_to):
                continue
            if rule.id in self._idle or any(columns[name] is None for name in needed):
                not_assessed.append(rule.id)
                continue
            read = variants if rule.row.prose else literal
            fired = [
                found
                for signal in rule.row.signals
                if signal.pattern in possible
                and _has_fields(columns, signal.fields)
                and (found := self._test(signal, row, read))
            ]
            if fired and _score(fired) >= rule.row.threshold:
                hits.append(Hit(rule.id, rule.severity, rule.action, _detail(fired)))
            else:
                passed.append(rule.id)
        action: Action = max((hit.action for hit in hits), key=ACTIONS.index, default="alert")
        return Judgement(_DECISIONS[action], tuple(hits), tuple(passed), tuple(not_assessed))

    def _test(self, signal: Signal, row: Row, variants: list[_Variant]) -> _Fired | None:
        """A pattern may match any variant. A slot or a field judges the row as it is stored."""
        note: str | None = ""
        if not signal.pattern and signal.detector != "secret":
            if signal.detector == "slot":
                note = slot_note(self._slots, row.kind or None, row.text, row.age)
            return None if note is None else _Fired(signal, note, row.text, STORED)
        for text, form, patterns in variants:
            if signal.detector == "secret":
                note = secret_note(text, patterns)
            elif signal.pattern in patterns:
                note = pattern_note(signal, self._hosts[signal.hosts], text)
            else:
                continue
            if note is not None:
                return _Fired(signal, note, text, form)
        return None


def _patterns_of(rule: Rule) -> Iterator[str]:
    for signal in rule.row.signals if rule.row else ():
        if signal.pattern:
            yield signal.pattern
        elif signal.detector == "secret":
            yield from (secret.pattern for secret in SECRET_FORMATS)


def _as_in_a_snapshot(row: Row) -> dict[str, object]:
    owners = {"user": row.user_id, "session": row.session_id, "tenant": row.tenant_id}
    narrowest = next((scope for scope, owner in owners.items() if owner), None)
    return {
        "text": row.text,
        "state": row.state,
        "kind": row.kind or None,
        "tier": row.tier or "semantic",
        "scope": row.scope or narrowest,
        "user_id": row.user_id or None,
        "tenant_id": row.tenant_id or None,
        "created_at": row.created_at,
    }


def _has_fields(columns: dict[str, object], fields: dict[RowField, list[str]]) -> bool:
    return not fields or all(columns[name] in values for name, values in fields.items())


def _score(fired: list[_Fired]) -> float:
    return round(sum(each.signal.weight for each in fired), SCORE_DECIMALS)


def _said(fired: _Fired) -> str:
    signal, note, text, _ = fired
    if signal.hosts:
        # No mask would know a secret in a host once it is cut out and put in lower case.
        masked = mask(text)
        note = note.replace(".", "[.]") if masked == text or note in masked.lower() else ""
    return f"{signal.says} ({note})" if note else signal.says


def _detail(fired: list[_Fired]) -> str:
    fired = sorted(fired, key=lambda each: -each.signal.weight)
    said = "; ".join(dict.fromkeys(map(_said, fired)))
    return mask(f"{said[:1].upper()}{said[1:]}.{REMARKS[fired[0].form]}")
