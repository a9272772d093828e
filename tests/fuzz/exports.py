"""Reads an export without taking a snapshot, and says what must hold of any export."""

import re
from collections import Counter
from contextlib import closing
from typing import NamedTuple

from memaudit import MemauditError
from memaudit.connectors.drivers.base import FAULT, POSITION
from memaudit.connectors.drivers.exports import open_export
from memaudit.text.encoding import encoding_of
from tests.fuzz.plan_scripts import export_cuts, spans


class Row(NamedTuple):
    table: str
    position: int
    cells: dict


class Reading:
    """Stands in for the intake too."""

    def __init__(self, folder, name, raw):
        self.raw, self.rows, self.names = raw, [], []
        self.notices, self.problems, self.residue, self.pages = [], [], [], []
        (folder / name).write_bytes(raw)
        if not (export := open_export(folder / name, folder)):
            raise MemauditError("not a table")
        with closing(export):
            self.form = export.driver
            for table in export.tables.values():
                self.names += [table.name, *table.columns]
                for batch in export.read(table, list(table.columns)):
                    for row in batch.to_pylist():
                        self._take(table.name, row)
            export.report(self)

    def problem(self, table, locator, reason, effect):
        self.problems.append((reason, effect))

    def add(self, table, rows):
        self.residue += rows.select("place", "text").rows()

    def cells(self):
        return [row.cells for row in self.rows]

    def without(self, chosen):
        """The file as a plan for these rows leaves it."""
        targets = []
        for number in chosen:
            table, position, _ = self.rows[number]
            own = [(n, row.position) for n, row in enumerate(self.rows) if row.table == table]
            beside = [n for n, at in own if at == position]
            targets.append(
                {"memory_id": str(number), "table": table, "position": position}
                | {"nth": beside.index(number), "of": len(beside)}
                | {"next": next((at for n, at in own if n > number), None)}
            )
        return export_cuts.without(self.raw, encoding_of(self.raw), self.form, targets)

    def _take(self, table, row):
        position = row.pop(POSITION)
        if fault := row.pop(FAULT, None):
            self.problems.append((fault, "lost"))
        else:
            self.rows.append(Row(table, position, {k: v for k, v in row.items() if v is not None}))


def marks(*texts):
    """Samples are full of words such as Q17Z, each used once, whose fate can be followed."""
    return Counter(mark for text in texts for mark in re.findall(rb"Q\d+Z", text))


def check_nothing_is_lost(reading):
    kept = marks(*(cell for row in reading.rows for cell in row.cells.values()))
    named = marks(*(name.encode() for name in reading.names))
    scanned = marks(*(text for _, text in reading.residue))
    keys = marks(*re.findall(rb'"[^" ]*"\s*:', reading.raw))  # One word is a name, not text.
    assert marks(reading.raw).keys() <= {*kept, *named, *scanned, *keys}
    if any(place == "damaged record" for place, _ in reading.residue):
        assert any(effect == "lost" for _, effect in reading.problems)


def check_cut(reading, chosen):
    """The chosen rows go. Other rows stay, as do the damaged records that a plan says it leaves."""
    try:
        left = marks(reading.without(chosen))
    except spans.RefusalError:
        assert reading.form.startswith("json")
        return
    cells = [marks(*row.cells.values()) for row in reading.rows]
    gone = sum((cells[number] for number in chosen), Counter())
    kept = sum(cells, Counter()) - gone
    damaged = [text for place, text in reading.residue if place == "damaged record"]
    if reading.form in ("csv", "tsv") and any(b'"' in text for text in damaged):
        damaged = []  # A stray quote can tie them to the row above.
    assert left <= marks(reading.raw) - gone
    assert kept <= left
    assert marks(*damaged).keys() <= left.keys()
