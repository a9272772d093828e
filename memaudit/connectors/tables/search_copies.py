"""Reads what a search table would return, and no live memory has, as retrievable residue."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl

from memaudit.connectors.drivers.base import POSITION, Database
from memaudit.connectors.ingest.columns import as_text
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.tables.search_tables import SearchTable

# Batches of the named columns of the named table.
Reader = Callable[[str, Sequence[str]], Iterator[pl.DataFrame]]


def read_copies(
    database: Database, search: SearchTable, read: Reader, live: pl.Series, intake: Intake
) -> None:
    """`live` holds the hashes of the live memories' texts."""
    table, source = search.table, search.source
    database.mark_opened(table)
    indexed = _indexed_rows(database, search, read)
    ids = [search.id_column] if search.id_column in source.columns else []
    for raw in read(source.name, [*search.texts, *filter(None, ids)]):
        if indexed is not None:
            raw = raw.filter(pl.col(POSITION).is_in(indexed.implode()))
        texts = [as_text(raw[name]) for name in search.texts]
        is_copy_of_live = pl.any_horizontal(text.hash().is_in(live.implode()) for text in texts)
        rows = raw.select(
            memory_id=as_text(raw[ids[0]]) if ids and ids[0] else pl.lit(None, pl.String),
            place=pl.lit(table.name),
            retrieved_by=pl.lit("full-text search" if search.is_full_text else "search"),
            locator=pl.concat_str(pl.lit(f"{table.name} row "), POSITION),
        )
        for text in texts:
            found = rows.with_columns(text=text).filter(~is_copy_of_live, pl.col("text") != "")
            intake.add("residue", found)


def _indexed_rows(database: Database, search: SearchTable, read: Reader) -> pl.Series | None:
    """An index of another table's text returns only the rows that it was told of."""
    sizes = database.tables.get(f"{search.table.name}_docsize")
    if search.source == search.table or sizes is None or search.source.details.is_view:
        return None
    batches = [batch[POSITION] for batch in read(sizes.name, list(sizes.primary_key))]
    return pl.concat([pl.Series(dtype=pl.Int64), *batches])
