"""What a trigger does, as far as its own text shows. Routines that it calls are not followed."""

import re
from collections.abc import Collection, Sequence

from memaudit.snapshot.table_shape import Trigger

_NAME = r'(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[\w$]+)'
_TABLE = rf"(?:ONLY\s+)?(?:{_NAME}\.)?({_NAME})"
_POLICY = r"(?:\s+OR\s+\w+|\s+IGNORE)?"
_NOT_CODE = re.compile(r"""("[^"]*"|`[^`]*`)|'[^']*'|--[^\n]*|/\*.*?(?:\*/|\Z)""", re.S)
_INSERT = re.compile(rf"(?i)\b(?:INSERT{_POLICY}|REPLACE|MERGE)\s+INTO\s+{_TABLE}")
_DELETE = re.compile(rf"(?i)\b(?:DELETE\s+(?:\w+\s+)?FROM|TRUNCATE(?:\s+TABLE)?)\s+{_TABLE}")
_UPDATE = re.compile(
    rf"(?is)\bUPDATE{_POLICY}\s+{_TABLE}(?:\s+AS)?(?:\s+\w+)?\s+SET\b([^;]*)",
)
_ASSIGNED = re.compile(rf"(?:^|,)\s*({_NAME})\s*=")
_SETS_NEW = re.compile(
    rf"(?i)(?:^|[;,]|\b(?:BEGIN|THEN|ELSE|LOOP|SET))\s*NEW\.({_NAME})\s*:?=|\bINTO\s+NEW\.({_NAME})"
)
_SKIPS_ROW = re.compile(r"(?i)\bRAISE\s*\(\s*IGNORE|\bRETURN\s+NULL\b")
_FAILS = re.compile(r"(?i)\bRAISE\s*(?:\(|EXCEPTION\b|'')|\bSIGNAL\s+SQLSTATE")
_CONDITION = re.compile(r"(?i)\b(?:IF|WHEN|WHERE)\b")


def code_of(sql: str) -> str:
    """Without comments, and with every string empty."""
    return _NOT_CODE.sub(lambda found: found[1] or ("''" if found[0][0] == "'" else " "), sql)


def unquoted(name: str) -> str:
    return name.strip().strip("\"`[]'").lower()


def with_effects(trigger: Trigger, body: str, columns: Collection[str], *, before: bool) -> Trigger:
    """`body` includes any WHEN clause. `before` is whether it runs before each row's change."""
    code, own = code_of(body), trigger.table[-1].lower()
    updates = [(unquoted(table), changes) for table, changes in _UPDATE.findall(code)]
    assigned = [first or second for first, second in _SETS_NEW.findall(code) if before]
    assigned += [
        c for table, changes in updates if table == own for c in _ASSIGNED.findall(changes)
    ]
    always_fails = _FAILS.search(code) and not _CONDITION.search(code)
    effects = {
        "sets": among(columns, assigned),
        "inserts": sorted(set(map(unquoted, _INSERT.findall(code)))),
        "updates": sorted({table for table, _ in updates} - {own}),
        "deletes": sorted(set(map(unquoted, _DELETE.findall(code)))),
        "cancels": bool(always_fails or (before and _SKIPS_ROW.search(code))),
    }
    return trigger.model_copy(update=effects)


def among(columns: Collection[str], names: Sequence[str]) -> list[str]:
    """The columns that `names` mean, spelled as the table spells them."""
    meant = set(map(unquoted, names))
    return [column for column in columns if column.lower() in meant]
