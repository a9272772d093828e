"""Finds the columns of one table, and the fields in its JSON columns, by their usual names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from memaudit.connectors.drivers.base import Table
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.connectors.tables.combined import Combined
from memaudit.store import usual_names
from memaudit.store.mapping import Origin, Section
from memaudit.store.usual_names import folded

_SAMPLED_ROWS = 1000
_WRAPPERS = usual_names.WRAPPERS.split()

Names = list[tuple[str, Origin]]


class Columns:
    """Rows are sampled only when asked for `inside`: most tables are none of our business."""

    def __init__(self, database: Combined, table: Table) -> None:
        self.table = table
        self._database = database
        self._whole = [(folded(name), Origin(column=name)) for name in table.columns]
        # A flattened export has columns such as metadata.user_id.
        self._flattened = [
            (folded(rest), Origin(column=name))
            for name in table.columns
            for first, dot, rest in [name.partition(".")]
            if dot and folded(first) in _WRAPPERS
        ]

    def named(self, names: str, *, inside: bool = False) -> list[Origin]:
        """All with one of these names, the likeliest first. A column beats a field in one."""
        found = _matching(names, self._whole) or _matching(names, self._flattened)
        return found or (_matching(names, self._inside) if inside else [])

    def texts(self, *, weak: bool) -> list[Origin]:
        found = self.named(usual_names.TEXT, inside=weak)
        if found or not weak:
            return found
        return self.named(usual_names.WEAK_TEXT) or self.named(usual_names.WEAK_TEXT, inside=True)

    def fields(self, name: str, standard: Section, *, inside: bool) -> dict[str, list[Origin]]:
        """What the table has of a section, by the `standard` names or else the usual ones."""
        usual = usual_names.FIELDS[name]
        given = {"key": standard.key, **standard.columns}
        found = {
            field: self._respelled(given.get(field, []))
            or self.named(usual.get(field, ""), inside=inside)[:1]
            for field in given | usual
        }
        return {field: origins for field, origins in found.items() if origins}

    def _respelled(self, origins: list[Origin]) -> list[Origin]:
        found = []
        for origin in origins:
            column = origin.column or ""
            same = sorted(self.named(folded(column)), key=lambda each: each.column != column)
            if same:
                found.append(Origin(column=same[0].column, path=origin.path))
            elif origin.path:
                found += self.named(folded(column + origin.path))[:1]
        return list(dict.fromkeys(found))

    @cached_property
    def _inside(self) -> Names:
        found: dict[tuple[str, str], str] = {}
        for name, origin in self._whole:
            is_group = name in usual_names.LOG_GROUPS.split()
            if origin.column and (name in _WRAPPERS or name.endswith("metadata") or is_group):
                for raw in self._database.sample(self.table, origin.column, _SAMPLED_ROWS):
                    with suppress(BadRecordError):
                        for path, key in _paths(parse_json(raw or b""), "$"):
                            found[origin.column, path] = (name if is_group else "") + folded(key)
        return [(name, Origin(column=column, path=path)) for (column, path), name in found.items()]


def _matching(names: str, among: Names) -> list[Origin]:
    return [origin for wanted in names.split() for name, origin in among if name == wanted]


def _paths(document: Any, at: str) -> Iterator[tuple[str, str]]:
    for key, value in document.items() if isinstance(document, dict) else ():
        if re.fullmatch(r"[\w -]+", key):
            path = f"{at}.{key}" if key.isidentifier() else f'{at}."{key}"'
            if isinstance(value, dict) and folded(key) in _WRAPPERS:
                yield from _paths(value, path)
            else:
                yield path, key
