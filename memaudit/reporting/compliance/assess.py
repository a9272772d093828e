"""Tests one control: runs its query, and says what the counts amount to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from memaudit.plans.recheck.models import Recheck
from memaudit.policy.row.semantics import policy_conditions
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.retention import ASSUMED_TTL_DAYS, GRACE_DAYS, longest_ttl
from memaudit.policy.schema.rule import CONDITIONS
from memaudit.reporting.compliance import queries, revocations
from memaudit.reporting.compliance.controls import Control, Need
from memaudit.reporting.compliance.models import (
    ControlResult,
    Evidence,
    Outcome,
    PolicyException,
    Status,
)
from memaudit.reporting.compliance.register import numbers_by_status
from memaudit.reporting.summary import Summary
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literal
from memaudit.text.wording import counted, when

_WORST_FIRST = ("failed", "accepted", "not assessed", "passed")
_DECIDING = ("review", "deny")
# No log is older, and no earlier time can be written.
_LONGEST_DAYS = 365_000

_NOTHING_COUNTS = "'not assessed: an input is missing' AS result"
_NO_PASS_COUNTS = "if(result LIKE 'passed%', 'not assessed: tested only in part', result) AS result"


@dataclass(frozen=True)
class Assessor:
    snapshot: Snapshot
    summary: Summary
    policy: Policy
    period: queries.Period
    register: Sequence[PolicyException]
    rechecks: Sequence[Recheck]

    def assess(self, control: Control) -> ControlResult:
        missing = [why for need in control.needs if (why := self._lacks(need))]
        doubts = list(self._doubts(control))
        if control.sql is None:
            query, evidence = None, revocations.evidence_of(self.rechecks)
        else:
            counted_as = _NOTHING_COUNTS if missing else _NO_PASS_COUNTS if doubts else "result"
            query = self._query(control, control.sql, counted_as)
            evidence = self._evidence(query)
        counts: Counter[Outcome] = Counter()
        for row in evidence:
            counts[row.outcome] += row.items
        status, reason = _judge(control, counts, missing, doubts)
        notes = list(self._notes(control))
        if status == "fail" and doubts:
            notes.insert(0, f"Tested only in part: {'; '.join(doubts)}.")
        return ControlResult(
            **control.model_dump(include={"id", "title", "objective", "unit", "limit"}),
            relevant_to=control.relevant_to,
            status=status,
            reason=reason,
            denominator=counts.total(),
            passed=counts["passed"],
            failed=counts["failed"],
            accepted=counts["accepted"],
            not_assessed=counts["not assessed"],
            unreadable=self.summary.problems.unreadable,
            evidence=evidence,
            notes=notes,
            query=query,
            command='memaudit query CASE "QUERY"' if query else revocations.COMMAND,
        )

    def _query(self, control: Control, sql: str, counted_as: str) -> str:
        is_deciding = control.rules == "deciding"
        named = f"({', '.join(map(literal, _DECIDING if is_deciding else control.rules))})"
        values = numbers_by_status(self.register) | {
            "rules": named,
            # From the snapshot's own time: a later --as-of would age the log for nothing.
            "kept_since": queries.instant(
                self.snapshot.manifest.started_at - timedelta(days=self._kept_days)
            ),
        }
        findings = f"{'action' if is_deciding else 'rule_id'} IN {named}"
        return queries.control_query(sql, self.period, findings, values, counted_as)

    def _evidence(self, query: str) -> list[Evidence]:
        evidence = []
        for row in self.snapshot.rows(query):
            outcome, why = row["result"].split(": ", 1)
            rule = self.summary.rules.get(why.removeprefix("suppressed ").partition(",")[0])
            evidence.append(
                Evidence(
                    outcome=outcome,
                    why=why,
                    rule_title=rule.title if rule else None,
                    items=row["items"],
                    examples=row["examples"] or [],
                )
            )
        return sorted(evidence, key=lambda each: _WORST_FIRST.index(each.outcome))

    @property
    def _kept_days(self) -> float:
        return min((longest_ttl(self.policy) or ASSUMED_TTL_DAYS) + GRACE_DAYS, _LONGEST_DAYS)

    def _lacks(self, need: Need) -> str | None:
        match need:
            case "write_log":
                has_log = self.snapshot.value("SELECT EXISTS (FROM writes WHERE basis = 'log')")
                return None if has_log else CONDITIONS[need]
            case "writes.policy_version":
                supplied = self.snapshot.manifest.supplies("writes", "policy_version")
                return None if supplied else "no write names the policy that admitted it"
            case "ttl":
                return None if longest_ttl(self.policy) else "the policy gives no slot a ttl_days"
            case "plans":
                return None if self.rechecks else "no plan was given with --plan"

    def _rules(self, control: Control) -> list[str]:
        if control.rules != "deciding":
            return control.rules
        # A rule such as blocked-host has nothing to say under a policy that blocks no host.
        idle = {need for need, holds in policy_conditions(self.policy).items() if not holds}
        return [
            rule.id
            for rule in self.policy.rules
            if rule.action in _DECIDING
            and rule.subject_kind == "memory"
            and idle.isdisjoint(rule.needs)
        ]

    def _doubts(self, control: Control) -> Iterator[str]:
        """What rules out a pass. A failure that is found all the same stands."""
        yield from filter(None, map(self._lacks, control.needs_to_pass))
        rules = self._rules(control)
        if control.rules == "deciding" and not rules:
            yield "no rule of the policy can refuse a memory"
        unassessed: dict[str | None, list[str]] = {}
        for rule_id in rules:
            if (result := self.summary.rules.get(rule_id)) is None:
                unassessed.setdefault("not in the policy", []).append(rule_id)
            elif result.status == "not_assessed":
                unassessed.setdefault(result.reason, []).append(rule_id)
        for why, ids in unassessed.items():
            others = f" and {counted(len(ids) - 1, 'other')}" if ids[1:] else ""
            yield f"the rule {ids[0]}{others} could not be applied ({why})"
        if control.sql is None and not all(map(revocations.is_conclusive, self.rechecks)):
            yield "a plan has no targets, or may not be of this whole store"

    def _notes(self, control: Control) -> Iterator[str]:
        if control.sql is None:
            yield from revocations.notes_on(self.rechecks)
        elif "$kept_since" in control.sql:
            assumed = "" if longest_ttl(self.policy) else ", assuming a TTL of a year"
            first = self.summary.boundary.first_logged_write
            oldest = f" The oldest entry is of {when(first)}." if first else ""
            yield (
                f"Entries are due for {self._kept_days:,g} days{assumed}.{oldest} "
                "The whole store is tested, whatever the period."
            )
        for rule_id in self._rules(control):
            if (result := self.summary.rules.get(rule_id)) and result.allowed:
                yield f"The policy's allowances exempt {result.allowed:,} from {rule_id}."


def _judge(
    control: Control, counts: Counter[Outcome], missing: list[str], doubts: list[str]
) -> tuple[Status, str]:
    whole = counted(counts.total(), control.unit)
    if missing:
        return "not assessed", _sentence(missing)
    if counts["failed"]:
        return "fail", f"{counts['failed']:,} of {whole} failed."
    if not counts.total():
        return "not assessed", control.if_none or f"There is no {control.unit} to test."
    if doubts:
        return "not assessed", _sentence(doubts)
    if not counts["passed"]:
        return "not assessed", control.if_none or f"No {control.unit} could be shown to pass."
    return "pass", f"{counts['passed']:,} of {whole} passed."


def _sentence(causes: list[str]) -> str:
    text = "; ".join(causes)
    return f"{text[0].upper()}{text[1:]}."
