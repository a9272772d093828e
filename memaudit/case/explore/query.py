"""Ad hoc SQL on a case, with secrets masked in the result."""

import json
import re

import duckdb
import polars as pl

from memaudit.errors import MemauditError, first_line
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.sql import identifier, single_select
from memaudit.text.columns import mask_column
from memaudit.text.mask import MASK_PREFIX, mask, mask_all
from memaudit.text.secrets import known

_FRAGMENT = 8
_HOLDS_TEXT = re.compile(r"(?i)\b(?:text|extra|body)\b")
# Polars has no type for these.
_AS_TEXT = {
    "interval",
    "uuid",
    "time with time zone",
    "bit",
    "bignum",
    "union",
    "variant",
    "uhugeint",
}


def run_query(snapshot: Snapshot, sql: str, *, show_secrets: bool) -> pl.DataFrame:
    try:
        relation = snapshot.db.sql(single_select(sql))
        columns = [
            f"#{n}{'::VARCHAR' if kind.id in _AS_TEXT else ''} AS {identifier(name)}"
            for n, (name, kind) in enumerate(
                zip(_unique(relation.columns), relation.types, strict=True), 1
            )
        ]
        rows = pl.DataFrame(relation.select(", ".join(columns)).to_arrow_table())
    except duckdb.Error as error:
        raise MemauditError(f"{mask(first_line(error))}.") from None
    if show_secrets:
        return rows
    rows = rows.with_columns(_masked(column) for column in rows)
    texts = [column for column in rows if column.dtype in (pl.String, pl.Binary)]
    if texts and _HOLDS_TEXT.search(sql) and (fragments := _secret_fragments()):
        rows = rows.with_columns(_without_fragments(column, fragments) for column in texts)
    return rows


def _unique(names: list[str]) -> list[str]:
    return [name if name not in names[:n] else f"{name}_{n + 1}" for n, name in enumerate(names)]


def _masked(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return mask_column(column)
    if column.dtype == pl.Binary:
        return column.map_elements(_masked_bytes, pl.Binary)
    if column.dtype.is_nested():
        cells = json.loads(json.dumps(column.to_list(), default=_as_text))
        # A column that held a secret comes back as JSON text, since its type may not fit a mask.
        if (safe := mask_all(cells)) != cells:
            return pl.Series(column.name, [json.dumps(cell) for cell in safe])
    return column


def _as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _masked_bytes(value: bytes) -> bytes:
    return mask(value.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _secret_fragments() -> list[str]:
    """`left(text, 40)` can cut a key short, so that no pattern knows it. Its pieces still match."""
    fragments = {
        value[n : n + _FRAGMENT]
        for secrets in known.in_force()
        for value in secrets.distinctive
        for n in range(len(value) - _FRAGMENT + 1)
    }
    # A password may be built on an ordinary word.
    return sorted(each for each in fragments if not (each.isalpha() and each[1:].islower()))


def _without_fragments(column: pl.Series, fragments: list[str]) -> pl.Series:
    if column.dtype == pl.Binary:
        text = column.map_elements(lambda value: value.decode("latin-1"), pl.String)
        safe = _without_fragments(text, fragments)
        return safe.map_elements(lambda value: value.encode("latin-1"), pl.Binary)
    if not column.str.contains_any(fragments, ascii_case_insensitive=True).any():
        return column
    marker = "\U0010fffd"
    marked = column.str.replace_many(fragments, [marker], ascii_case_insensitive=True)
    # What is left of the word beside a fragment belongs to the secret too.
    return marked.str.replace_all(rf"{marker}\S*", f"{MASK_PREFIX}fragment]")
