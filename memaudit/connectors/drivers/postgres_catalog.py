"""Reads foreign keys, inheritance, triggers and rules from the PostgreSQL catalogue."""

import json
from typing import Any

from memaudit.connectors.drivers.adbc import Session
from memaudit.connectors.drivers.base import Table
from memaudit.connectors.drivers.triggers import with_effects
from memaudit.snapshot.table_shape import ForeignKey, Traits, Trigger


def _path(oid: str) -> str:
    return f"(pg_identify_object_as_address('pg_class'::regclass, {oid}, 0)).object_names"


_FOREIGN_KEYS = f"""
SELECT json_build_object(
  'name', k.conname, 'definition', pg_get_constraintdef(k.oid),
  'table', {_path("k.conrelid")}, 'parent', {_path("k.confrelid")},
  'is_partitioned', (SELECT bool_or(relkind = 'p') FROM pg_class
                     WHERE oid IN (k.conrelid, k.confrelid)),
  'columns', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = k.conrelid
                   AND attnum = ANY (k.conkey) ORDER BY array_position(k.conkey, attnum)),
  'references', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = k.confrelid
                      AND attnum = ANY (k.confkey) ORDER BY array_position(k.confkey, attnum)),
  'on_delete', CASE k.confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL'
                                  WHEN 'd' THEN 'SET DEFAULT' ELSE 'RESTRICT' END)::text AS item
FROM pg_constraint k WHERE k.contype = 'f' AND k.conparentid = 0 ORDER BY k.conname, k.conrelid
"""
_DESCENT = f"""
WITH RECURSIVE descent AS (
  SELECT inhparent AS above, inhrelid AS below FROM pg_inherits
  UNION SELECT above, inhrelid FROM descent JOIN pg_inherits ON inhparent = below)
SELECT json_build_object('above', {_path("above")}, 'below', {_path("below")},
  'is_partition', c.relispartition, 'is_top', NOT a.relispartition)::text AS item
FROM descent JOIN pg_class c ON c.oid = below JOIN pg_class a ON a.oid = above
WHERE c.relkind IN ('r', 'p', 'f') ORDER BY above, below
"""
# A trigger in C, such as moddatetime, names the column that it sets in its first argument.
_TRIGGERS = f"""
SELECT json_build_object('name', g.tgname, 'table', {_path("g.tgrelid")}, 'type', g.tgtype,
  'of', ARRAY(SELECT attname FROM pg_attribute
              WHERE attrelid = g.tgrelid AND attnum = ANY (g.tgattr)),
  'body', CASE WHEN g.tgqual IS NULL THEN '' ELSE 'WHEN;' END || CASE WHEN l.lanispl THEN p.prosrc
    ELSE 'NEW."' || split_part(encode(g.tgargs, 'escape'), chr(92), 1) || '" =' END)::text AS item
FROM pg_trigger g JOIN pg_proc p ON p.oid = g.tgfoid JOIN pg_language l ON l.oid = p.prolang
WHERE NOT g.tgisinternal AND g.tgenabled IN ('O', 'A')
  AND coalesce(to_jsonb(g) ->> 'tgparentid', '0') = '0'
UNION ALL
SELECT json_build_object('name', rulename, 'table', {_path("ev_class")}, 'of', '{{}}'::text[],
  'type', CASE ev_type WHEN '2' THEN 16 WHEN '3' THEN 4 ELSE 8 END, 'is_instead', is_instead,
  'body', pg_get_ruledef(oid))::text
FROM pg_rewrite WHERE ev_type <> '1' AND ev_enabled IN ('O', 'A')
ORDER BY 1
"""
_BEFORE_EACH_ROW = 3
_EVENTS = {4: "INSERT", 8: "DELETE", 16: "UPDATE"}


class Catalog:
    """A partition counts as part of the table that it divides."""

    def __init__(self, session: Session) -> None:
        self._keys, self._descent, self._triggers = (
            [json.loads(row["item"]) for row in session.rows(query)]
            for query in (_FOREIGN_KEYS, _DESCENT, _TRIGGERS)
        )
        self._wholes = {
            tuple(each["below"]): each["above"]
            for each in self._descent
            if each["is_partition"] and each["is_top"]
        }

    def foreign_keys(self) -> list[ForeignKey]:
        return [ForeignKey(**key | {"parent": self._whole(key["parent"])}) for key in self._keys]

    def traits(self, table: Table) -> Traits:
        path = list(table.path)
        below = [each for each in self._descent if each["above"] == path]
        return Traits(
            heirs=[each["below"] for each in below if not each["is_partition"]],
            triggers=[
                _trigger(t, table) for t in self._triggers if self._whole(t["table"]) == path
            ],
        )

    def _whole(self, path: list[str]) -> list[str]:
        return list(self._wholes.get(tuple(path), path))


def _trigger(found: dict[str, Any], table: Table) -> Trigger:
    events = [event for bit, event in _EVENTS.items() if found["type"] & bit]
    trigger = Trigger(name=found["name"], table=found["table"], events=events, of=found["of"])
    before = found["type"] & _BEFORE_EACH_ROW == _BEFORE_EACH_ROW
    trigger = with_effects(trigger, found["body"], table.columns, before=before)
    if "is_instead" in found:
        return trigger.model_copy(update={"kind": "rule", "cancels": found["is_instead"]})
    return trigger
