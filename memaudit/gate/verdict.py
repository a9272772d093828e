"""What the policy says of a write, and how the log spells that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memaudit.gate.candidate import Candidate, sha256
from memaudit.gate.recorder.write_log import Entry, provenance_entry
from memaudit.gate.write_checks import (
    NO_PROVENANCE,
    WRONG_TARGET,
    check_write,
    refusal,
    why_unattributable,
)
from memaudit.policy.row.python import Decision, Hit, Judge, Row
from memaudit.policy.schema.policy import Policy
from memaudit.store.write_log import DELETE_MARK, SHADOW_MARK

Fields = Mapping[str, str | None]


@dataclass(frozen=True)
class Verdict:
    hits: Sequence[Hit]
    passed: Sequence[str] = ()
    in_shadow: bool = False

    @property
    def enforced(self) -> Decision:
        actions = {hit.action for hit in self.hits}
        return "reject" if "deny" in actions else "quarantine" if "review" in actions else "admit"

    @property
    def decision(self) -> Decision:
        """Even in shadow, an update is not made to a row that is missing or someone else's."""
        is_waived = self.in_shadow and all(hit.rule_id != WRONG_TARGET for hit in self.hits)
        return "admit" if is_waived else self.enforced

    @property
    def waived(self) -> Decision | None:
        return None if self.enforced == self.decision else self.enforced


class Assessor:
    def __init__(self, policy: Policy, *, in_shadow: bool) -> None:
        self._policy, self._judge, self.in_shadow = policy, Judge(policy), in_shadow

    def verdict(
        self, candidates: Sequence[Candidate], fields: Fields, actor: str | None
    ) -> Verdict:
        """`candidates` are one write, once for each of its sources."""
        for candidate in candidates:
            if fault := why_unattributable(candidate.provenance):
                return Verdict([refusal(NO_PROVENANCE, fault)], in_shadow=self.in_shadow)
        if candidates[0].operation == "delete":
            return Verdict([])
        row = Row(
            text=candidates[0].text,
            kind=fields["kind"],
            tier=fields["tier"],
            scope=fields["scope"],
            user_id=fields["user_id"],
            tenant_id=fields["tenant_id"],
            session_id=fields.get("session_id"),
        )
        judged = self._judge.judge(row)
        hits, passed = {hit.rule_id: hit for hit in judged.hits}, list(judged.passed)
        for candidate in candidates:
            assert candidate.provenance is not None
            more, clear = check_write(self._policy, row, candidate.provenance, actor)
            hits |= {hit.rule_id: hit for hit in more}
            passed += clear
        passed = [rule_id for rule_id in dict.fromkeys(passed) if rule_id not in hits]
        return Verdict(list(hits.values()), passed, self.in_shadow)


def log_entry(
    candidate: Candidate, fields: Fields, verdict: Verdict, decision: Decision, named: str | None
) -> Entry:
    checks = [f"{hit.rule_id}:{hit.action}" for hit in verdict.hits]
    checks += [f"{rule_id}:pass" for rule_id in verdict.passed]
    if verdict.waived:
        checks.append(f"{SHADOW_MARK}:{verdict.waived}")
    if why_unattributable(candidate.provenance) and decision == "admit":
        # Let through in shadow. The log admits nothing without an origin, so this stays a gap.
        decision, named = "reject", None
    is_delete = candidate.operation == "delete"
    digest = sha256("" if is_delete else candidate.text)
    return provenance_entry(candidate.provenance) | {
        "memory_id": named,
        "operation": None if is_delete else candidate.operation,
        "subject_user_id": fields["user_id"],
        "tenant_id": fields["tenant_id"],
        "slot": fields["kind"],
        "candidate_sha256": digest,
        "stored_sha256": digest if decision == "admit" else None,
        "decision": decision,
        "rule_hits": [*checks, DELETE_MARK] if is_delete else checks,
    }
