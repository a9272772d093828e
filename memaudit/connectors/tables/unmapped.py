"""Lists what a mapping's fields missed in one table, so that a miss never passes for clean."""

import polars as pl

from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.records import TOO_DEEP
from memaudit.connectors.tables.binding import Binding
from memaudit.store.mapping import FIELDS


class UnmappedValues:
    def __init__(self, name: str, binding: Binding, intake: Intake) -> None:
        self._name, self._binding, self._intake = name, binding, intake
        origins = {"key": binding.key, **binding.fields}
        self._json = sorted({o.column or "" for each in origins.values() for o in each if o.path})
        self._unmatched = {field: each[0] for field, each in binding.fields.items() if each[0].path}
        self._rows = self._textless = 0

    def within_limits(self, raw: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
        """The batch without JSON that is too deep to parse, and the rows that had some."""
        is_deep = pl.repeat(False, len(raw), eager=True)
        for column in self._json:
            if len(deep := columns.too_deep(raw[column])):
                raw = raw.with_columns(raw[column].clone().scatter(deep, None))
                is_deep = is_deep.scatter(deep, True)
        return raw, is_deep

    def note(self, raw: pl.DataFrame, rows: pl.DataFrame, is_deep: pl.Series) -> None:
        name, binding, intake = self._name, self._binding, self._intake
        intake.flag(name, rows.filter(is_deep), TOO_DEEP, "partial")
        for field in FIELDS[name][0]:
            origin = next((each for each in binding.fields[field] if each.path), None)
            if origin and origin.column and rows[field].has_nulls():
                missed = rows[field].is_null() & raw[origin.column].is_not_null()
                reason = f"{origin.column} has no {field} at {origin.path}, or is not JSON"
                intake.flag(name, rows.filter(missed & ~is_deep), reason, "partial")
                if field == "text":
                    self._keep(rows.with_columns(text=raw[origin.column]).filter(missed))
        for field in [each for each in self._unmatched if rows[each].is_not_null().any()]:
            del self._unmatched[field]
        self._rows += len(rows)
        if name == "memories":
            self._textless += rows["text"].null_count()
            if binding.key and rows["memory_id"].has_nulls():
                keyless = rows.filter(pl.col("memory_id").is_null())
                intake.flag(name, keyless, "the id is null", "notice")

    def finish(self) -> None:
        table = self._binding.table.name
        for field, origin in self._unmatched.items() if self._rows else ():
            if self._name != "writes" or origin.column not in ("policy", "extractor"):
                self._intake.notices.append(
                    f"No row of {table} has {field} at {origin.path} in {origin.column}."
                )
        if self._textless:
            self._intake.notices.append(
                f"{self._textless:,} of the {self._rows:,} rows of {table} have no text."
            )
        text = self._binding.column("text")
        if text and self._textless == self._rows > 1:
            reason = f"{text} is null in every row: name the text's column in a --mapping file"
            self._intake.problem(self._name, table, reason, "partial")

    def _keep(self, rows: pl.DataFrame) -> None:
        """What could not be parsed is still scanned."""
        kept = {"memory_id", "text", "user_id", "tenant_id", "locator"} & set(rows.columns)
        self._intake.add("residue", rows.select(kept).with_columns(place=pl.lit("unparsed JSON")))
