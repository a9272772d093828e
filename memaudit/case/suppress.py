"""Adds an entry to a policy's suppressions, and leaves the rest of the file as it was written."""

import shutil
from datetime import date
from pathlib import Path
from typing import Any

import yaml

from memaudit.case import stages
from memaudit.case.folder import CaseFolder
from memaudit.documents import read_yaml, validate
from memaudit.errors import MemauditError
from memaudit.policy.load import load_suppressions
from memaudit.policy.schema.policy import PolicyFile
from memaudit.policy.schema.suppression import Suppression
from memaudit.snapshot.failures import explained
from memaudit.snapshot.scratch import scratch_folder

_NEW_FILE = "format: 1\nsuppressions:\n"


def suppress(
    case: CaseFolder, finding_id: str, policy: Path, *, reason: str, owner: str, expires: date
) -> Suppression:
    named = validate(PolicyFile, read_yaml(policy), policy).suppressions
    if named is None:
        raise MemauditError(
            f"{policy} names no file for suppressions. Add `suppressions: suppressions.yaml` to it."
        )
    path = policy.parent / named
    case.check_output(path)
    with stages.scanned(case) as scan:
        if expires < scan.summary.as_of.date():
            raise MemauditError(f"{expires} is before the case's as-of time. Give a later day.")
        found = scan.snapshot.rows(
            "SELECT finding_id AS finding, rule_id, group_rows AS rows, group_users AS users "
            "FROM findings WHERE finding_id = lower(trim($id))",
            id=finding_id,
        )
        if not found:
            raise MemauditError(
                f"{case.path} has no finding {finding_id}. Copy its whole id from the report."
            )
        rule_id = found[0].pop("rule_id")
        given = {"reason": reason, "owner": owner, "expires": expires}
        entry = validate(Suppression, found[0] | given, path)
        _save(path, entry, rule_id)
    return entry


def _save(path: Path, entry: Suppression, rule_id: str) -> None:
    """The edited text is read back, and replaces the file only if it says just what it should."""
    wanted = {each.finding: each for each in (load_suppressions(path) if path.exists() else [])}
    wanted[entry.finding] = entry
    target = path.resolve()
    with explained(path), scratch_folder(target.parent) as scratch:
        draft = scratch / path.name
        try:
            text = path.read_bytes().decode() if path.exists() else _NEW_FILE
            draft.write_bytes(_edited(text, entry, rule_id).encode())
            is_sound = load_suppressions(draft) == list(wanted.values())
        except (MemauditError, UnicodeError):
            is_sound = False
        if not is_sound:
            by_hand = ", ".join(f"{key}: {value}" for key, value in _fields(entry).items())
            raise MemauditError(f"Cannot edit {path} safely. Put this in by hand: {{{by_hand}}}")
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(target)


def _edited(text: str, entry: Suppression, rule_id: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    text += "" if text.endswith("\n") else newline
    top: Any = yaml.compose(text, yaml.BaseLoader)
    listed = _values(top).get("suppressions")
    if listed is None:
        return _edited(f"{text}suppressions:{newline}", entry, rule_id)
    items = listed.value if isinstance(listed, yaml.SequenceNode) else []
    for item in items:
        if _values(item)["finding"].value.lower() == entry.finding:
            return _renewed(text, item, entry, newline)
    start, end = listed.start_mark.index, listed.end_mark.index
    if not items and start < end:  # `[]` or `null`
        return _edited(text[:start].rstrip(" ") + text[end:], entry, rule_id)
    lines = [f"{key}: {value}" for key, value in _fields(entry).items()]
    lines[0] += f"  # {rule_id}"
    indent = " " * (listed.start_mark.column if items else 2)
    if items and text[start] != "-":  # A list that is not indented starts after its dash.
        indent = " " * top.start_mark.column
    block = f"{indent}- " + f"{newline}{indent}  ".join(lines) + newline
    at = text.rfind("\n", 0, end) + 1 if items else text.index("\n", end) + 1
    return text[:at] + block + text[at:]


def _renewed(text: str, item: Any, entry: Suppression, newline: str) -> str:
    nodes, fields = _values(item), _fields(entry)
    between = ", " if item.flow_style else newline + " " * item.value[0][0].start_mark.column
    edits = []
    for key, value in fields.items():
        if node := nodes.get(key):
            old = text[node.start_mark.index : node.end_mark.index].rstrip()
            edits.append((node.start_mark.index, node.start_mark.index + len(old), value))
        else:
            at = item.value[-1][0].start_mark.index
            edits.append((at, at, f"{key}: {value}{between}"))
    for start, end, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _values(mapping: Any) -> dict[str, Any]:
    return {key.value: value for key, value in mapping.value}


def _fields(entry: Suppression) -> dict[str, str]:
    """Each value as one line of YAML."""
    return {
        key: yaml.dump(value, default_style='"', allow_unicode=True, width=2**30).strip()
        if isinstance(value, str)
        else str(value)
        for key, value in entry.model_dump(exclude_none=True).items()
    }
