"""The application's memory table, read and written as its mapping describes it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo
from uuid import uuid4

from memaudit.documents import did_you_mean
from memaudit.errors import MemauditError
from memaudit.gate.candidate import Candidate, Id, Key
from memaudit.gate.recorder import cells
from memaudit.gate.recorder.catalog import Column, Table, as_read
from memaudit.gate.recorder.database import Database, decoded
from memaudit.store.mapping import Origin, Section
from memaudit.store.values import REVOKED_STATES, UNSET

JUDGED = ("text", "user_id", "tenant_id", "kind", "tier", "scope")
_TIMES = ("created_at", "updated_at", "expires_at")
_STATE = ("revoked_at", "revoked_reason", "deleted", "state")
_UNSET = re.compile(UNSET)

Cells = dict[str, object]


@dataclass(frozen=True)
class Stored:
    """A row as a snapshot would see it. `cells` has the bytes of each mapped column."""

    memory_id: str
    content: bytes | None
    fields: dict[str, str | None]
    cells: dict[str, bytes | None]

    @property
    def is_revoked(self) -> bool:
        """A flag that is not understood counts as set, so that no update revives the row."""
        flags = (self.fields.get(name) or "" for name in ("revoked_at", "deleted"))
        state = (self.fields.get("state") or "").strip().lower()
        return state in REVOKED_STATES or not all(map(_UNSET.fullmatch, flags))


class Memories:
    def __init__(
        self, db: Database, table: Table, section: Section, zone: tzinfo, *, is_strict: bool
    ) -> None:
        self.table, self._zone = table, zone
        if any(each.column is None or each.path for each in section.key):
            raise MemauditError("memories.key: the gate needs a key of whole columns. Map one.")
        self._key = [self._column(str(each.column)) for each in section.key] or table.primary_key
        if not self._key:
            raise MemauditError(f"{table.name} has no primary key. Name a key in the mapping.")
        self._fields: dict[str, list[Origin]] = {}
        for field, origins in section.columns.items():
            for origin in origins:
                if origin.column is None:
                    self._fields.setdefault(field, []).append(origin)
                elif is_strict or field == "text" or table.column(origin.column):
                    resolved = origin.model_copy(
                        update={"column": self._column(origin.column).name}
                    )
                    self._fields.setdefault(field, []).append(resolved)
        self._time_like = self._sample_times(db)

    def maps(self, field: str) -> bool:
        return field in self._fields

    def constant(self, field: str) -> str | None:
        return next((each.value for each in self._fields.get(field, []) if each.value), None)

    def as_stored(self, db: Database, field: str, value: object) -> str | None:
        """The value as the table will store it: a UUID in lower case, for one."""
        if column := self._whole(field):
            value = cells.parameter(db, column, value)
        return cells.as_text(value)

    def row(self, db: Database, candidate: Candidate, now: datetime, old: Stored | None) -> Cells:
        """What to write, but for the key. An update leaves alone what the candidate does."""
        row = {self._column(name).name: value for name, value in candidate.columns.items()}
        for field in (*JUDGED, *_STATE):
            if (column := self._whole(field)) and column.name in row:
                if field in JUDGED:
                    raise MemauditError(f"columns: give {column.name} as the candidate's {field}.")
                if old:
                    raise MemauditError(f"columns: an update cannot set {column.name}. Omit it.")
        given: Cells = {field: getattr(candidate, field) for field in (*JUDGED, "expires_at")}
        for field in ("tier", "scope", "expires_at"):
            if given[field] is not None and field not in self._fields:
                raise MemauditError(f"{field}: no column of {self.table.name} is mapped to it.")
        implied: Cells = {"updated_at": now}
        if old is None:
            session = candidate.provenance and candidate.provenance.session_id
            implied |= {"created_at": now, "session_id": session}
        for field, value in (implied | given).items():
            origin = self._fields.get(field, [None])[0]
            if value is None or origin is None or (name := origin.column) is None:
                continue
            if origin.path:
                document = row.get(name, old and old.cells[name])
                plain = value.isoformat() if isinstance(value, datetime) else cells.as_text(value)
                row[name] = cells.with_path(document, origin.path, plain, name)
            elif field in given or name not in row:
                row[name] = value
        return {name: self._parameter(db, name, value) for name, value in row.items()}

    def key(self, db: Database, candidate: Candidate) -> Cells:
        """The key's columns. One that is None is for the database to generate."""
        known = {self._column(name).name: value for name, value in candidate.columns.items()}
        for field in JUDGED:
            if column := self._whole(field):
                known[column.name] = getattr(candidate, field)
        names = [column.name for column in self._key]
        key = {name: self._parameter(db, name, known.get(name)) for name in names}
        if candidate.key is not None:
            parts = candidate.key if isinstance(candidate.key, tuple) else (candidate.key,)
            if len(parts) != len(names) or not all(isinstance(part, Id) for part in parts):
                raise MemauditError(f"key: give a value for each of ({', '.join(names)}).")
            for name, part in zip(names, parts, strict=True):
                part_given, key[name] = key[name], self._parameter(db, name, part)
                if candidate.operation == "insert" and part_given not in (None, key[name]):
                    raise MemauditError(f"key: the candidate has another {name}. Make them agree.")
        missing = [column for column in self._key if key[column.name] is None]
        if not missing:
            return key
        column = missing[0]
        if len(missing) == 1 and candidate.operation == "insert" and column.name not in known:
            if column.is_generated:
                return key
            if not column.is_number:
                return key | {column.name: cells.parameter(db, column, uuid4())}
        raise MemauditError(f"key: give a value for each of ({', '.join(names)}).")

    def find(self, db: Database, key: Cells, *, lock: bool = False) -> Stored | None:
        mapped = (each.column for origins in self._fields.values() for each in origins)
        names = list(dict.fromkeys([*key, *filter(None, mapped)]))
        selected = ", ".join(as_read(db, self.table.columns[name]) for name in names)
        where, parameters = db.equalities(key, " AND ")
        query = f"SELECT {selected} FROM {self.table.sql} WHERE {where} LIMIT 2"
        rows = db.rows(query + (db.for_update if lock else ""), parameters)
        if len(rows) > 1:
            raise MemauditError(f"Several rows of {self.table.name} have this key. Make it unique.")
        if not rows:
            return None
        found = dict(zip(names, rows[0], strict=True))
        fields = {field: _value(origins, found) for field, origins in self._fields.items()}
        texts = {field: cells.as_text(value) for field, value in fields.items()}
        return Stored(memory_id({name: found[name] for name in key}), fields["text"], texts, found)

    def insert(self, db: Database, key: Cells, row: Cells) -> Cells:
        """Returns the key, with the part that the database generated."""
        column = next((each for each in self._key if key[each.name] is None), None)
        values = {name: v for name, v in (row | key).items() if not column or name != column.name}
        made = db.insert(self.table.sql, values, returning=as_read(db, column) if column else None)
        if column is None or made is None:
            return key
        if column.is_integer and made.lstrip(b"-").isdigit():
            return key | {column.name: int(made)}
        return key | {column.name: made if column.is_bytes else decoded(made)}

    def update(self, db: Database, key: Cells, row: Cells) -> None:
        changes, values = db.equalities({n: v for n, v in row.items() if n not in key}, ", ")
        where, parameters = db.equalities(key, " AND ")
        db.run(f"UPDATE {self.table.sql} SET {changes} WHERE {where}", values + parameters)

    def _parameter(self, db: Database, name: str, value: object) -> object:
        column = self.table.columns[name]
        if isinstance(value, datetime) and value.tzinfo:
            return cells.instant(db, column, value, self._zone, self._time_like.get(name, ""))
        return cells.parameter(db, column, value)

    def _sample_times(self, db: Database) -> dict[str, str]:
        """A column with no timestamp yet takes the format of another of its type."""
        columns = [column for field in _TIMES if (column := self._whole(field))]
        columns = [c for c in columns if db.dialect == "sqlite" or c.is_number or c.is_text]
        if not columns:
            return {}
        selected = ", ".join(as_read(db, column) for column in columns)
        by_name: dict[str, str] = {}
        by_type: dict[str, str] = {}
        for row in db.rows(f"SELECT {selected} FROM {self.table.sql} LIMIT 20"):
            for column, cell in zip(columns, map(decoded, row), strict=True):
                if not _UNSET.fullmatch(cell):
                    by_name[column.name] = by_type[column.type] = cell
        return {c.name: by_name.get(c.name) or by_type.get(c.type, "") for c in columns}

    def _whole(self, field: str) -> Column | None:
        origin = self._fields.get(field, [None])[0]
        return self._column(origin.column) if origin and origin.column and not origin.path else None

    def _column(self, name: str) -> Column:
        if column := self.table.column(name):
            return column
        hint = did_you_mean(name, self.table.columns)
        raise MemauditError(
            f"{self.table.name} has no column {name}{hint}. Check `columns` and the mapping."
        )


def memory_id(key: Mapping[str, object]) -> str:
    """A snapshot's id for this key."""
    parts = [cells.as_text(part) or "" for part in key.values()]
    if len(parts) == 1:
        return parts[0]
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts)


def public_key(key: Cells) -> Key:
    parts = tuple(part for part in key.values() if isinstance(part, Id))
    return parts if len(parts) > 1 else parts[0]


def _value(origins: list[Origin], found: dict[str, bytes | None]) -> bytes | None:
    """Of several origins, the first with a value wins."""
    values = []
    for origin in origins:
        cell = found[origin.column] if origin.column else str(origin.value).encode()
        values.append(cells.at_path(cell, origin.path) if origin.path else cell)
    return next((each for each in values if each and each.strip()), values[0])
