"""Tests one control: runs its query, and says what the counts amount to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memaudit.plans.recheck.models import Recheck
from memaudit.policy.row.semantics import policy_conditions
from memaudit.policy.schema.policy import Policy
from memaudit.policy.schema.retention import kept_days, kept_since, longest_ttl, why_too_short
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
from memaudit.reporting.unread import named
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import literal, literals
from memaudit.text.wording import counted, some_of, when

_WORST_FIRST = ("failed", "accepted", "not assessed", "passed")
_DECIDING = ("review", "deny")
_HIGH = ("high", "critical")
_HOLES_IN_THE_LOG = {
    "log-entries-removed": "entries have been removed from the log",
    "log-silent": "the log has gone silent",
}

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
            query, evidence = None, revocations.evidence_of(self._rechecks(control), control)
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
        match control.rules:
            case "deciding":
                column, wanted = "action", [*_DECIDING]
            case "high":
                column, wanted = "severity", [*_HIGH]
            case ids:
                column, wanted = "rule_id", [*ids, *control.also_fails_on]
        listed = f"({', '.join(map(literal, wanted))})"
        in_sql = (name for name in self.summary.rules if literal(name) in sql)
        values = numbers_by_status(self.register) | {
            "rules": listed,
            "applied": literals(filter(self._is_applied, in_sql)),
            # From the snapshot's own time: a later --as-of would age the log for nothing.
            "kept_since": queries.instant(
                kept_since(self.snapshot.manifest.started_at, longest_ttl(self.policy))
            ),
        }
        findings = f"{column} IN {listed}"
        return queries.control_query(
            sql, self.period, findings, values, counted_as, distinct=control.names_sources
        )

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

    def _is_applied(self, rule_id: str) -> bool:
        return self.summary.rules[rule_id].status != "not_assessed"

    def _why_not_all_memories(self) -> str | None:
        if unread := self.summary.open_unread:
            return f"an agent may load {named(unread)}, which was not read"
        lost = self._lost("IS DISTINCT FROM 'writes'")
        return f"{counted(lost, 'record')} could not be read" if lost else None

    def _why_not_whole_log(self) -> str | None:
        for rule_id, why in _HOLES_IN_THE_LOG.items():
            if (result := self.summary.rules.get(rule_id)) and result.open:
                return why
        lost = self._lost("= 'writes'")
        return f"{counted(lost, 'record')} of the log could not be read" if lost else None

    def _lost(self, table: str) -> int:
        query = f"SELECT count(*) FROM problems WHERE effect = 'lost' AND table_name {table}"
        return self.summary.problems.lost and int(self.snapshot.value(query))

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
            case "all_memories":
                return self._why_not_all_memories()
            case "whole_log":
                return self._why_not_whole_log()
            case "plans":
                return None if self.rechecks else "no plan was given with --plan"
            case "erasures":
                has_one = any(each.erasure for each in self.rechecks)
                return None if has_one else "no plan made with --erase was given with --plan"

    def _rechecks(self, control: Control) -> list[Recheck]:
        return [each for each in self.rechecks if each.erasure or "erasures" not in control.needs]

    def _rules(self, control: Control) -> list[str]:
        if isinstance(control.rules, list):
            return control.rules
        # A rule such as blocked-host has nothing to say under a policy that blocks no host.
        idle = {need for need, holds in policy_conditions(self.policy).items() if not holds}
        rules = [rule for rule in self.policy.rules if idle.isdisjoint(rule.needs)]
        if control.rules == "high":
            return [rule.id for rule in rules if rule.severity in _HIGH]
        return [
            rule.id for rule in rules if rule.action in _DECIDING and rule.subject_kind == "memory"
        ]

    def _doubts(self, control: Control) -> Iterator[str]:
        """What rules out a pass. A failure that is found all the same stands."""
        yield from filter(None, map(self._lacks, control.needs_to_pass))
        rules = self._rules(control)
        if control.rules == "deciding" and not rules:
            yield "no rule of the policy can refuse a memory"
        if control.rules == "high":
            if not any(map(self._is_applied, rules)):
                yield "no rule of high severity could be applied"
            # Few stores supply what every rule needs. A note names those that lack an input.
            rules = [rule_id for rule_id in rules if rule_id in self.policy.disabled]
        unassessed: dict[str | None, list[str]] = {}
        for rule_id in rules:
            if (result := self.summary.rules.get(rule_id)) is None:
                unassessed.setdefault("not in the policy", []).append(rule_id)
            elif result.status == "not_assessed":
                unassessed.setdefault(result.reason, []).append(rule_id)
        for why, ids in unassessed.items():
            others = f" and {counted(len(ids) - 1, 'other')}" if ids[1:] else ""
            yield f"the rule {ids[0]}{others} could not be applied ({why})"
        if control.sql is None and not all(map(revocations.is_conclusive, self._rechecks(control))):
            yield "a plan has no targets, or may not be of this whole store"

    def _notes(self, control: Control) -> Iterator[str]:
        if control.sql is None:
            yield from revocations.notes_on(self._rechecks(control))
        elif "$kept_since" in control.sql:
            assumed = "" if longest_ttl(self.policy) else ", assuming a TTL of a year"
            first = self.summary.boundary.first_logged_write
            oldest = f" The oldest entry is of {when(first)}." if first else ""
            yield (
                f"Entries are due for {kept_days(longest_ttl(self.policy)):,g} days{assumed}."
                f"{oldest} The whole store is tested, whatever the period."
            )
            if short := why_too_short(longest_ttl(self.policy)):
                yield f"Warning: {short}"
        elif control.rules == "high":
            yield from self._notes_on_high(control)
        if self.summary.baseline and "log-entries-removed" in self._rules(control):
            yield f"The log is compared with that of {when(self.summary.baseline.then.as_of)}."
        for rule_id in self._rules(control):
            if (result := self.summary.rules.get(rule_id)) and result.allowed:
                yield f"The policy's allowances exempt {result.allowed:,} from {rule_id}."

    def _notes_on_high(self, control: Control) -> Iterator[str]:
        by_rule = self.snapshot.frame(
            f"SELECT rule_id, count(*) FROM findings WHERE severity IN {_HIGH} AND NOT suppressed "
            "GROUP BY 1 ORDER BY 1"
        ).rows()
        if by_rule:
            yield f"Open findings: {', '.join(f'{rule} ({count:,})' for rule, count in by_rule)}."
        if unapplied := [each for each in self._rules(control) if not self._is_applied(each)]:
            yield f"Rules that could not be applied, and so found nothing: {some_of(unapplied)}."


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
    if counts["not assessed"] and not control.passes_in_part:
        return "not assessed", f"{counts['not assessed']:,} of {whole} could not be tested."
    return "pass", f"{counts['passed']:,} of {whole} passed."


def _sentence(causes: list[str]) -> str:
    text = "; ".join(causes)
    return f"{text[0].upper()}{text[1:]}."
