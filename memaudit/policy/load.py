"""Reads rule, policy and suppression files, and merges a policy with those that it extends."""

import json
from functools import cache
from pathlib import Path

from memaudit import resources
from memaudit.documents import did_you_mean, read_json, read_yaml, validate
from memaudit.errors import MemauditError
from memaudit.policy.schema.policy import Policy, PolicyFile, Slot
from memaudit.policy.schema.rule import CHECKED_BEFORE, CONDITIONS, ROW_COLUMNS, Rule
from memaudit.policy.schema.suppression import Suppression, SuppressionFile
from memaudit.policy.shorthand import read_rule_file

DEFAULT_POLICY = resources.RULES / "default.yaml"


def load_policy(path: Path | None = None) -> Policy:
    return _default_policy() if path is None else _load(path, ())


def rules_as_written(path: Path | None = None) -> list[Rule]:
    """A policy's rules without its thresholds, which their examples know nothing of."""
    if path and _is_resolved(path):
        raise MemauditError(f"{path} keeps no examples. Give the policy that it was made from.")
    return [_load_rule(rule.file) for rule in load_policy(path).rules if rule.file]


def load_rules(path: Path, context: str | None = None) -> list[Rule]:
    """The rule in a file, or those in a folder and its subfolders."""
    files = sorted(path.rglob("*.y*ml")) if path.is_dir() else [path]
    if not files:
        raise MemauditError(f"{path} holds no rule files (*.yaml).")
    return [_load_rule(file, context) for file in files]


def load_suppressions(path: Path) -> list[Suppression]:
    entries = validate(SuppressionFile, read_yaml(path), path).suppressions or []
    seen = set()
    for entry in entries:
        if entry.finding in seen:
            raise MemauditError(f"{path}: {entry.finding} is suppressed twice. Keep one entry.")
        seen.add(entry.finding)
    return entries


@cache
def _default_policy() -> Policy:
    return _load(DEFAULT_POLICY, ())


def _load(path: Path, extended_by: tuple[Path, ...]) -> Policy:
    if path.resolve() in extended_by:
        raise MemauditError(f"{path}: extends: the policies extend each other in a circle.")
    if _is_resolved(path):
        return load_resolved(path)
    written = validate(PolicyFile, read_yaml(path), path)
    if written.extends == "none":
        base = Policy(version="none")
    elif written.extends == "default":
        base = _default_policy()
    elif (parent := path.parent / written.extends).is_file():
        base = _load(parent, (*extended_by, path.resolve()))
    else:
        raise MemauditError(f"{path}: extends: give default, none or the path of a policy file.")
    return extend(base, written, path)


def _is_resolved(path: Path) -> bool:
    """A policy file may be JSON too, but adjusts rules by their ids and has no list of them."""
    try:
        return isinstance(json.loads(path.read_bytes())["rules"], list)
    except (OSError, ValueError, RecursionError, KeyError, TypeError):
        return False


def load_resolved(path: Path) -> Policy:
    """A case's policy.resolved.json. It holds its rules and suppressions, and names no file."""
    policy = read_json(Policy, path)
    seen = set()
    for rule in policy.rules:
        if rule.id in seen:
            raise MemauditError(f"{path}: rules: there is already a rule {rule.id}.")
        seen.add(rule.id)
        _check_needs(rule, path)
    return policy


def extend(base: Policy, written: PolicyFile, path: Path) -> Policy:
    rules = {rule.id: rule for rule in base.rules}
    context = CHECKED_BEFORE if path == DEFAULT_POLICY else None  # By `memaudit rules test`.
    for included in written.include:
        if not (path.parent / included).exists():
            raise MemauditError(f"{path}: include: {included} does not exist.")
        for rule in load_rules(path.parent / included, context):
            if rule.id in rules:
                raise MemauditError(f"{rule.file}: id: there is already a rule {rule.id}.")
            rules[rule.id] = rule
    for section, named in (("thresholds", written.thresholds), ("rules", written.rules)):
        for rule_id in named.keys() - rules.keys():
            hint = did_you_mean(rule_id, rules)
            raise MemauditError(f"{path}: {section}.{rule_id}: there is no such rule{hint}")
    for rule_id, values in written.thresholds.items():
        rules[rule_id] = _with_thresholds(rules[rule_id], values, path)
    disabled = set(base.disabled)
    for rule_id, change in written.rules.items():
        update = change.model_dump(exclude={"enabled"}, exclude_none=True)
        if change.severity:
            rules[rule_id] = rules[rule_id].at_severity(change.severity)
        rules[rule_id] = rules[rule_id].model_copy(update=update)
        if "enabled" in change.model_fields_set:
            (disabled.discard if change.enabled else disabled.add)(rule_id)
    own = load_suppressions(path.parent / written.suppressions) if written.suppressions else []
    suppressions = {entry.finding: entry for entry in base.suppressions + own}
    return Policy(
        version=written.version,
        slots=base.slots | {name: slot or Slot() for name, slot in written.slots.items()},
        allow=base.allow + written.allow,
        block=base.block + written.block,
        accept_unread=base.accept_unread + written.accept_unread,
        rules=list(rules.values()),
        disabled=sorted(disabled),
        suppressions=[suppressions[finding] for finding in sorted(suppressions)],
    )


def _with_thresholds(rule: Rule, values: dict[str, float], path: Path) -> Rule:
    known = rule.store.parameters if rule.store else {"threshold": 1.0}
    for name, value in values.items():
        where = f"{path}: thresholds.{rule.id}.{name}"
        if name not in known:
            raise MemauditError(f"{where}: the rule's thresholds are: {', '.join(known) or 'none'}")
        if not 0 <= value < float("inf"):
            raise MemauditError(f"{where}: give a number that is not negative")
        if rule.row and value == 0:
            raise MemauditError(f"{where}: give a number above 0")
    if rule.store:
        store = rule.store.model_copy(update={"parameters": known | values})
        return rule.model_copy(update={"store": store})
    return rule.model_copy(update={"row": rule.row and rule.row.model_copy(update=values)})


def _load_rule(path: Path, context: str | None = None) -> Rule:
    rule = validate(Rule, read_rule_file(path), path, context)
    if rule.classifier:
        raise MemauditError(f"{path}: classifier: a model is chosen with --classifier")
    if rule.examples is None:
        raise MemauditError(f"{path}: examples: give some that must match, and some that must not")
    if not path.is_relative_to(resources.RULES):  # The pack's own needs are checked by its tests.
        _check_needs(rule, path)
    return rule.model_copy(update={"file": path})


def _check_needs(rule: Rule, path: Path) -> None:
    known = [*CONDITIONS, *(f"memories.{name}" for name in ROW_COLUMNS)]
    if set(rule.needs) <= set(known):
        return
    # The schema brings Arrow with it, which an application's gate has no other use for.
    from memaudit.snapshot.schema import TABLES

    known += [f"{table}.{name}" for table, schema in TABLES.items() for name in schema.names]
    for need in rule.needs:
        if need not in known:
            hint = did_you_mean(need, known)
            raise MemauditError(
                f"{path}: needs: {need} is neither a table.column nor a condition{hint}"
            )
