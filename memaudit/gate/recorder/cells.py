"""Converts Python values to bind parameters, and stored bytes to a snapshot's text."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from typing import Any
from uuid import UUID

from memaudit.errors import MemauditError, first_line
from memaudit.gate.recorder.catalog import Column
from memaudit.gate.recorder.database import Database, SqlExpression, TypedText, decoded
from memaudit.store.values import path_steps

_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE]\+?\d+)?")
# Types that a cast to their bare name neither cuts nor misses.
_CAST = re.compile(r"(?!uuid$|bit$)[a-z0-9_ .]+")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?P<gap>[T ])[\d:]+(?P<fraction>\.\d+)?(?P<zone>Z|\s*[+-].+)?")


def parameter(db: Database, column: Column, value: object) -> object:
    """Typed as the column is: MySQL would find the key 'abc' equal to the number 0."""
    typed = _typed(db, column, value)
    is_parsed = db.driver.needs_casts and isinstance(typed, str) and not column.is_text
    if is_parsed and _CAST.fullmatch(column.type):
        typed = TypedText(typed)
        typed.type = column.type
    return typed


def _typed(db: Database, column: Column, value: object) -> object:
    if value is None or isinstance(value, SqlExpression):
        return value
    if isinstance(value, Mapping | list | tuple):
        is_array = db.dialect == "postgres" and column.type.endswith("]")
        return list(value) if is_array else as_json(value, column.name)
    try:
        if column.type == "uuid" and db.dialect != "sqlite":
            return str(UUID(str(value)))
        if column.is_integer and isinstance(value, str) and db.dialect != "sqlite":
            return int(value)
    except ValueError:
        raise MemauditError(f"{column.name}: give a value of the type {column.type}.") from None
    if isinstance(value, UUID):
        return value.bytes if column.is_bytes else str(value)
    if isinstance(value, str) and column.is_bytes and db.dialect != "sqlite":
        return value.encode()
    if isinstance(value, Decimal | date) or (column.is_text and type(value) is int):
        return str(value)
    return value


def instant(db: Database, column: Column, at: datetime, zone: tzinfo, like: str = "") -> object:
    """`like` is a timestamp from the table. Its format is kept, so that times still sort."""
    utc, local = at.astimezone(UTC), at.astimezone(zone).replace(tzinfo=None)
    if db.dialect == "mysql" and column.type == "timestamp":
        in_session = "CONVERT_TZ(%s, '+00:00', @@session.time_zone)"
        return SqlExpression(in_session, utc.replace(tzinfo=None))
    if db.dialect != "sqlite" and not (column.is_number or column.is_text):
        return utc if column.type.endswith("with time zone") else local
    if (column.is_number and not like) or _NUMBER.fullmatch(like):
        number = _epoch(utc, float(like) if _NUMBER.fullmatch(like) else 0)
        is_whole = column.is_integer or like.isdigit()
        return parameter(db, column, int(number) if is_whole else number)
    if not (shape := _ISO.fullmatch(like)):
        return utc.isoformat(timespec="microseconds")
    digits = len(shape["fraction"] or ".") - 1
    precision = {0: "seconds", 3: "milliseconds"}.get(digits, "microseconds")
    spelled = (utc if shape["zone"] else local).isoformat(shape["gap"], precision)
    return spelled.replace("+00:00", "Z") if shape["zone"] == "Z" else spelled


def _epoch(at: datetime, like: float) -> float:
    """In the unit of `like`. For real dates the units' ranges are disjoint."""
    if 2.44e6 < like < 2.5e6:
        return at.timestamp() / 86_400 + 2_440_587.5
    return at.timestamp() * 1000.0 ** sum(like >= limit for limit in (1e11, 1e14, 1e17))


def as_text(value: object) -> str | None:
    r"""UTF-8 as it is. Other bytes become \x and their hex, as in a snapshot."""
    if not isinstance(value, bytes):
        return None if value is None else str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return rf"\x{value.hex()}"


def as_json(value: object, name: str) -> str:
    try:
        plain = dict(value) if isinstance(value, Mapping) else value
        return json.dumps(plain, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise MemauditError(f"{name}: {first_line(error)}. Give what JSON can hold.") from None


def at_path(document: bytes | None, path: str) -> bytes | None:
    try:
        value: Any = json.loads(decoded(document))
        for step in path_steps(path):
            value = value[step]
    except (ValueError, LookupError, TypeError):
        return None
    if value is None:
        return None
    return (value if isinstance(value, str) else json.dumps(value)).encode(errors="replace")


def with_path(document: object, path: str, value: object, name: str) -> str:
    """The JSON text of `document` with `value` set at `path`."""
    try:
        given = document if isinstance(document, str | bytes) else as_json(document, name)
        root: dict[str | int, Any] = {"$": json.loads(given)}
        steps: list[str | int] = ["$", *path_steps(path)]
        holder: Any = root
        for step in steps[:-1]:
            if isinstance(step, str) and holder.get(step) is None:
                holder[step] = {}
            holder = holder[step]
        holder[steps[-1]] = value
    except (ValueError, LookupError, TypeError, AttributeError):
        raise MemauditError(f"{name}: give JSON in `columns` that has room for {path}.") from None
    return as_json(root["$"], name)
