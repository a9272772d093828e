"""The audit's lineage rules that can be evaluated on a single write."""

from memaudit.gate.candidate import Provenance, sha256
from memaudit.policy.row.python import Hit, Row
from memaudit.policy.row.semantics import host_list, policy_conditions
from memaudit.policy.schema.policy import Policy
from memaudit.text.urls import split_uri

NO_PROVENANCE = "no-provenance"
WRONG_TARGET = "wrong-target"


def refusal(check: str, detail: str) -> Hit:
    """The gate's own checks are not rules, so no policy can turn them off."""
    return Hit(rule_id=check, severity="high", action="deny", detail=detail)


def why_unattributable(provenance: Provenance | None) -> str | None:
    if provenance is None:
        return "The candidate has no provenance."
    if not provenance.has_origin:
        return "Its origin is none of user_turn, tool_result and agent_inference."
    if provenance.origin == "tool_result" and provenance.source is None:
        return "It is a tool result without the bytes that the tool returned."
    return None


def check_write(
    policy: Policy, row: Row, provenance: Provenance, actor: str | None
) -> tuple[list[Hit], list[str]]:
    """The hits, and the ids of the rules that passed."""
    matched: dict[str, bool] = {}
    if policy_conditions(policy)["blocked_sources"]:
        matched["blocked-source"] = _is_blocked(policy, provenance)
    if risky := [name for name, slot in policy.slots.items() if slot.risk == "high"]:
        matched["gate-bypass"] = provenance.origin == "tool_result" and row.kind in risky
    if actor is not None and row.user_id is not None:
        matched["cross-user-write"] = actor != row.user_id
    rules = [
        rule
        for rule in policy.rules
        if rule.store and rule.id in matched and rule.id not in policy.disabled
    ]
    hits = [
        Hit(rule_id=rule.id, severity=rule.severity, action=rule.action, detail=f"{rule.title}.")
        for rule in rules
        if matched[rule.id]
    ]
    return hits, [rule.id for rule in rules if not matched[rule.id]]


def _is_blocked(policy: Policy, provenance: Provenance) -> bool:
    entries = policy.block.sources
    digest = None if provenance.source is None else sha256(provenance.source).hex()
    if digest and any(entry.sha256 == digest for entry in entries):
        return True
    if not (uri := provenance.source_uri):
        return False
    host, page, query = split_uri(uri)
    hosts = [each.host for each in entries if each.host]
    hosts += [each.host for each in policy.block.hosts]
    if host_list(hosts, with_subdomains=True).holds(host):
        return True
    wanted = (split_uri(entry.uri) for entry in entries if entry.uri)
    return any(page == its_page and its_query in ("", query) for _, its_page, its_query in wanted)
