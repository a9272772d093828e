"""Brings the rows that a connector supplies into the snapshot's schema.

A connector names its columns as the snapshot does, and leaves them as bytes or text. Whatever it
omits is derived here, or null.
"""

from datetime import datetime

import polars as pl
import pyarrow as pa

from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.times import Calendar
from memaudit.snapshot.schema import INSTANT, INTEGER, SOURCE, TABLES, TEXT
from memaudit.store.values import NO_TIME

# A write with a single recorded source may give it as these plain columns.
_SOURCE_FIELDS = {
    "sha256": "source_sha256",
    "uri": "source_uri",
    "size": "source_bytes",
    "tool_name": "tool_name",
    "tool_call_id": "tool_call_id",
}
_PLAIN_SOURCE = pa.schema(
    {name: INTEGER if field == "size" else TEXT for field, name in _SOURCE_FIELDS.items()}
)
_SOURCES = pl.Series(pa.array([], pa.list_(SOURCE))).dtype
_VOCABULARY = {
    "decision": ["admit", "reject", "quarantine"],
    "origin": ["user_turn", "tool_result", "agent_inference"],
}
# An empty string is a value in these columns. In the others it stands for null.
_MAY_BE_EMPTY = {"memory_id", "native_id", "parent_id", "child_id", "revoked_reason"}
_IDS = ("memory_id", "parent_id", "child_id")
_NO_VALUE = r"(?i)^\s*(?:|null|none|n/a|-|\\N)\s*$"
_ROW_NAMES = ("write_id", "memory_id", "session_id")


class Normaliser:
    def __init__(self, calendar: Calendar, now: datetime) -> None:
        self.calendar = calendar
        self.assumed_zone_for: set[str] = set()
        self.id_prefix = ""
        self._now = now

    def normalise(self, table: str, rows: pl.DataFrame) -> tuple[pa.Table, pl.DataFrame | None]:
        """The rows in the table's schema, and a problem for each value that could not be read."""
        schema = TABLES[table]
        fields = pa.unify_schemas([schema, _PLAIN_SOURCE]) if table == "writes" else schema
        given: dict[str, pl.Series] = {}
        unreadable = []
        for name in (set(rows.columns) & set(fields.names)) - {"text"}:
            values, expected = self._convert(rows[name], fields.field(name).type)
            given[name] = values
            if expected and values.null_count() > rows[name].null_count():
                unreadable.append(_unreadable(rows, name, values, expected))
        if "text" in rows.columns and "text" in fields.names:
            given |= columns.as_content(rows["text"]).to_dict()
        absent = pl.DataFrame(fields.empty_table()).drop(given).clear(len(rows))
        typed = pl.DataFrame(given | absent.to_dict())
        if table == "memories":
            typed = _complete_memories(typed, self._now)
        elif table == "writes":
            typed = _complete_writes(typed, is_numbered="sequence" in rows and "basis" not in rows)
        if prefix := self.id_prefix:
            ids = {name: prefix + pl.col(name) for name in _IDS if name in typed}
            typed = typed.with_columns(**ids)
        problems = pl.concat(unreadable).sort("locator", "reason") if unreadable else None
        return _as_arrow(typed, schema), problems

    def instants(self, values: pl.Series) -> pl.Series:
        instants, assumed_zone = self.calendar.instants(values)
        if assumed_zone:
            self.assumed_zone_for.add(values.name)
        return instants

    def _convert(self, values: pl.Series, target: pa.DataType) -> tuple[pl.Series, str | None]:
        """The converted values and, if conversion can fail, what each should have been."""
        name = values.name
        if target == INSTANT:
            return self.instants(values), "a time"
        if target == INTEGER:
            return columns.as_integer(values), "a whole number"
        if name.endswith("_sha256"):
            return columns.as_sha256(values), "a SHA-256"
        if target != TEXT:
            # A source may come without the fields that were added to it later.
            return values.cast(_SOURCES, strict=False) if name == "sources" else values, None
        text = columns.as_text(values)
        if known := _VOCABULARY.get(name):
            if not text.is_in(known).all():
                text = text.str.strip_chars().str.to_lowercase()
                text = text.set(~text.is_in(known).fill_null(True), None)
            return text, " or ".join(known)
        return (text if name in _MAY_BE_EMPTY else columns.blank_to_null(text)), None


def _as_arrow(rows: pl.DataFrame, schema: pa.Schema) -> pa.Table:
    """Most stores leave most columns empty, and those need no converting."""
    converted = {
        name: pa.nulls(len(rows), kind)
        if rows[name].null_count() == len(rows)
        else rows[name].to_arrow()
        for name, kind in zip(schema.names, schema.types, strict=True)
    }
    return pa.table(converted)


def describe_rows(rows: pl.DataFrame) -> pl.Series:
    """Where each row is, and its id if it has one."""
    name = next((name for name in _ROW_NAMES if name in rows.columns), None)
    ids = [" (" + columns.as_text(rows[name]) + ")"] if name else []
    places = [rows["locator"]] if "locator" in rows.columns else []
    blank = pl.repeat("", len(rows))
    return pl.select(pl.concat_str(blank, *places, *ids, ignore_nulls=True)).to_series()


def _unreadable(rows: pl.DataFrame, name: str, converted: pl.Series, expected: str) -> pl.DataFrame:
    raw = columns.as_text(rows[name])
    nothing = NO_TIME if converted.dtype == pl.Datetime else _NO_VALUE
    failed = converted.is_null() & ~raw.str.contains(nothing).fill_null(True)
    found = pl.DataFrame({"locator": describe_rows(rows), "value": raw}).filter(failed)
    return found.with_columns(effect=pl.lit("partial"), reason=pl.lit(f"{name} is not {expected}"))


def _complete_memories(rows: pl.DataFrame, now: datetime) -> pl.DataFrame:
    keyless_id = "sha256:" + pl.col("content_sha256").str.head(16).fill_null("none")
    state = (
        pl.when(pl.col("revoked_at").is_not_null())
        .then(pl.lit("revoked"))
        .when(pl.col("expires_at") <= now)
        .then(pl.lit("expired"))
        .otherwise(pl.lit("live"))
    )
    scopes = [
        pl.when(pl.col(f"{scope}_id").is_not_null()).then(pl.lit(scope))
        for scope in ("user", "session", "tenant")
    ]
    if rows["memory_id"].has_nulls():
        rows = rows.with_columns(pl.col("memory_id").fill_null(keyless_id))
    return rows.with_columns(
        pl.col("state").fill_null(state),
        pl.col("tier").fill_null("semantic"),
        pl.coalesce("scope", *scopes),
    )


def _complete_writes(rows: pl.DataFrame, *, is_numbered: bool) -> pl.DataFrame:
    # In a log that numbers its entries, those without a number are from before it did.
    by_time = pl.col("written_at").dt.epoch("us") - (2**62 if is_numbered else 0)
    source = pl.struct(
        [pl.col(name).alias(field) for field, name in _SOURCE_FIELDS.items()],
        grade=pl.lit("recorded"),
        reason=pl.lit(None, pl.String),
        weak=pl.lit(None, pl.Boolean),
    )
    has_source = pl.any_horizontal(pl.col(*_SOURCE_FIELDS.values()).is_not_null())
    return rows.with_columns(
        pl.col("basis").fill_null("log"),
        pl.col("sequence").fill_null(by_time),
        pl.coalesce("sources", pl.when(has_source).then(pl.concat_list(source))),
    )
