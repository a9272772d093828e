"""Tables whose rows are dicts. Redis and MongoDB have no schema, so a sample gives the columns."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from memaudit.connectors.drivers import base
from memaudit.connectors.drivers.base import FAULT, POSITION, Table, type_column
from memaudit.connectors.ingest.records import TOO_DEEP
from memaudit.errors import MemauditError
from memaudit.store.nosql_rows import ID, OTHER, Fields, cell

SAMPLED = 1000
_MAX_COLUMNS = 200
_BATCH_ROWS, _BATCH_BYTES = 5000, 16 * 2**20


class Records(base.Database):
    """A row that cannot be read has its reason under FAULT."""

    notices: list[str]

    @abstractmethod
    def records(self, table: Table) -> Iterator[Fields]: ...

    def count(self, table: Table) -> int | None:
        return None

    def read(
        self, table: Table, columns: Sequence[str], typed: Sequence[str] = ()
    ) -> Iterator[pa.Table]:
        rows: list[dict[str, Any]] = []
        size = 0
        for position, record in enumerate(self.records(table), 1):
            row = _cells(record, table, columns)
            size += sum(len(each) for each in row.values() if each)
            rows.append(row | {POSITION: position})
            if len(rows) >= _BATCH_ROWS or size >= _BATCH_BYTES:
                yield _batch(rows, columns, typed)
                rows, size = [], 0
        if rows:
            yield _batch(rows, columns, typed)


def table_of(name: str, path: tuple[str, ...], sample: Iterable[Fields]) -> Table:
    seen = Counter(field for record in sample for field in record if _may_be_column(field))
    names = sorted(field for field, _ in seen.most_common(_MAX_COLUMNS))
    return Table(name, path, dict.fromkeys([ID, *names, OTHER], "text"), (ID,))


def missing_extra(server: str, extra: str) -> MemauditError:
    return MemauditError(
        f"Reading {server} needs the `{extra}` extra. "
        f"In the checkout, run: pip install '.[{extra}]'"
    )


def _may_be_column(field: str) -> bool:
    return field.isprintable() and 0 < len(field) <= 100 and field != OTHER


def _cells(record: Fields, table: Table, columns: Sequence[str]) -> dict[str, Any]:
    fault = record.get(FAULT)
    if not fault:
        other = {k: v for k, v in record.items() if k not in table.columns or k == OTHER}
        try:
            cells = {
                name: cell((other or None) if name == OTHER else record.get(name))
                for name in columns
            }
        except RecursionError:
            fault = TOO_DEEP
        else:
            if sum(len(each) for each in cells.values() if each) <= base.MAX_RECORD_BYTES:
                return cells
            fault = base.TOO_LARGE
    return {ID: cell(record.get(ID)), FAULT: fault}


def _batch(rows: list[dict[str, Any]], columns: Sequence[str], typed: Sequence[str]) -> pa.Table:
    types = dict.fromkeys(columns, pa.binary()) | {POSITION: pa.int64(), FAULT: pa.string()}
    batch = pa.Table.from_pylist(rows, pa.schema(types))
    for name in typed:
        batch = batch.append_column(type_column(name), pa.repeat("text", len(rows)))
    return batch
