"""A Polars, pandas or Arrow table from the caller's memory, read as an export without a file."""

from pathlib import Path
from typing import Any, Protocol

import polars as pl
import pyarrow as pa

from memaudit.connectors.drivers.exports.arrow_cells import as_records, rows_at_once
from memaudit.connectors.drivers.exports.export import Export, distinct_names
from memaudit.errors import MemauditError, first_line


class Frame(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


def as_arrow(frame: Frame) -> pa.Table:
    if isinstance(frame, pl.DataFrame) and (names := frame.select(pl.selectors.object()).columns):
        # Arrow would be handed their addresses, and the rules would pass them.
        raise MemauditError(f"The column {names[0]} holds Python objects. Cast it to text.")
    try:
        if any(getattr(getattr(frame, "index", None), "names", ())):
            # Arrow would otherwise drop a pandas index of consecutive ids.
            return pa.Table.from_pandas(frame, preserve_index=True)
        return pa.table(frame)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        cause = "; ".join(map(str, error.args)).partition("\n")[0] or first_line(error)
        raise MemauditError(f"Cannot read the table: {cause}. Give each column one type.") from None


def open_frame(rows: pa.Table, name: str, scratch: Path) -> Export:
    export = Export(Path(name), scratch)
    export.driver, export.location = "arrow", f"<{name}>"
    names = distinct_names(rows.column_names)
    export.declare(name, names)
    first = 1
    for batch in (
        rows.to_batches(rows_at_once(rows.schema, len(rows), rows.nbytes)) if names else ()
    ):
        export.keep(name, as_records(batch, names, first))
        first += len(batch)
    return export
