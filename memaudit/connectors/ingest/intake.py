"""The sink for a connector's rows. Every row is kept, or listed as a problem."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import polars as pl

from memaudit.connectors.coverage import fields
from memaudit.connectors.coverage.pages import Page, missing_pages
from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE, Database
from memaudit.connectors.files.tree import Tree
from memaudit.connectors.ingest import declarations, records
from memaudit.connectors.ingest.duplicates import rename_duplicates
from memaudit.connectors.ingest.event_log import EventLog
from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.field_log import FieldLog
from memaudit.connectors.ingest.normalise import Normaliser, describe_rows
from memaudit.connectors.ingest.times import Calendar
from memaudit.runtime.progress import Progress
from memaudit.snapshot.catalog import Catalog
from memaudit.snapshot.declarations import Registry
from memaudit.snapshot.manifest import Recipe, Store, TableRecord, Unread
from memaudit.snapshot.writer import SnapshotWriter

# lost: the row was not kept. partial: kept without one value. notice: kept whole.
Effect = Literal["lost", "partial", "notice"]


class Intake:
    def __init__(
        self,
        writer: SnapshotWriter,
        calendar: Calendar,
        now: datetime,
        progress: Progress,
        scratch: Path,
        registry: Registry | None = None,
    ) -> None:
        self.progress = progress
        self.now = now
        self.stores: list[Store] = []
        self.recipes: dict[str, Recipe] = {}
        self.not_supplied: list[str] = []
        self.notices: list[str] = []
        # The real paths of the files that were read, or listed as problems.
        self.files_seen: set[str] = set()
        self.tree = Tree()
        self.pages: list[Page] = []
        self.catalogs: list[Catalog] = []
        self.left_unread: dict[str, Unread] = {}
        self._writer = writer
        self._registry = registry
        self._normaliser = Normaliser(calendar, now)
        self._events = EventLog(scratch)
        self._fields = FieldLog(writer.tables["fields"])
        self._lost: Counter[str] = Counter()
        self._single_problems: list[dict[str, str]] = []

    def add(self, table: str, rows: pl.DataFrame) -> None:
        """Keep `rows`, whose columns are named as in the snapshot's `table`.

        `extra` may be a struct of bytes, with a member for each column.
        """
        if rows.is_empty():
            return
        if table == "writes" and "position" not in rows.columns:
            rows = rows.with_row_index("position", self._writer.tables[table].rows)
        normalised, problems = self._normaliser.normalise(table, rows)
        self._writer.tables[table].append(normalised)
        if problems is not None:
            self._list(table, problems)
        if table == "memories":
            self._fields.add(normalised, rows.get_column("extra", default=None))
        if table == "writes":
            self._add_evidence(declarations.bindings(rows, normalised, self._registry))

    def add_records(self, table: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """`add` for rows that are built one by one. `extra` may be given as a dict."""
        for batch in records.batches(rows):
            self.add(table, batch)

    def add_events(self, events: Iterable[Event]) -> None:
        """Keep the steps of one conversation record. Those that another record has too are one."""
        for bodies in self._events.add(self._within_limit(events)):
            self.add("payloads", bodies)

    @contextmanager
    def ids_under(self, store: str) -> Iterator[None]:
        """Put a store's name before the memory ids that are added meanwhile, in every table."""
        self._normaliser.id_prefix = f"{store}:"
        yield
        self._normaliser.id_prefix = ""

    @property
    def id_prefix(self) -> str:
        return self._normaliser.id_prefix

    def instants(self, values: pl.Series) -> pl.Series:
        """Times in any spelling, for a reader that needs them before it delivers its rows."""
        return self._normaliser.instants(values)

    def set_sources(self, writes: pl.DataFrame) -> None:
        """Give `sources` to writes that were kept without, by their `basis` and `position`."""
        table, key = self._writer.tables["writes"], ["basis", "position"]
        table.close_part()
        for path in table.paths:
            kept = pl.read_parquet(path, columns=[*key, "sources"], glob=False)
            if not kept.join(writes, on=key, how="semi").is_empty():
                sources = kept.update(writes, on=key)["sources"]
                table.replace_column(path, "sources", sources.to_arrow())

    def live_texts(self, container: str) -> pl.Series:
        """Polars' hashes of the texts of the live memories that were kept from `container`."""
        table = self._writer.tables["memories"]
        table.close_part()
        if not table.paths:
            return pl.Series(dtype=pl.UInt64)
        rows = pl.scan_parquet(table.paths, glob=False).filter(container=container, state="live")
        return rows.select(pl.col("text").drop_nulls().hash()).collect().to_series()

    def note_database(self, database: Database, system: str) -> None:
        """Record in the manifest that this was read, and as what."""
        if any((each.location, each.system) == (database.location, system) for each in self.stores):
            return  # By the system's other reader.
        files = database.files()
        if database.driver == "sqlite" and not files:
            self.notices.append(
                "The store was being written to. It was read in one transaction, "
                "but its files have no hashes."
            )
        self.stores.append(
            Store(location=database.location, system=system, driver=database.driver, files=files)
        )

    def lose(self, table: str, rows: pl.DataFrame, reasons: pl.Series) -> None:
        """List rows that could not be read."""
        lost = pl.DataFrame({"locator": describe_rows(rows), "reason": reasons})
        self._list(table, lost.with_columns(effect=pl.lit("lost")))

    def flag(self, table: str, rows: pl.DataFrame, reason: str, effect: Effect) -> None:
        """List rows that have one fault in common."""
        if not rows.is_empty():
            found = pl.DataFrame({"locator": describe_rows(rows)})
            self._list(table, found.with_columns(reason=pl.lit(reason), effect=pl.lit(effect)))

    def problem(self, table: str, locator: str, reason: str, effect: Effect = "lost") -> None:
        self._lost[table] += effect == "lost"
        row = {"table_name": table, "locator": locator, "reason": reason, "effect": effect}
        self._single_problems.append(row)

    def unread(self, place: str | Path, reason: str, *, loadable: bool, count: int = 1) -> None:
        """List a file, folder or table that was given and is not read. The first reason stands.

        `loadable` says that an agent may take text from it, which makes the audit incomplete.
        """
        name = str(place).encode(errors="backslashreplace").decode()
        known = self.left_unread.get(name)
        if known is None or loadable > known.loadable:
            self.left_unread[name] = Unread(
                place=name, reason=reason, loadable=loadable, count=count
            )

    def finish(self) -> None:
        """Call once, when every store has been read."""
        for events in self._events.merged():
            self.add("events", events)
        self.add_records("problems", self._single_problems)
        self._fields.finish()
        self._list("memories", rename_duplicates(self._writer.tables["memories"], self._fields))
        for (container, field), count in self._fields.closed.items():
            self.unread(f"{container}: {field}", fields.CLOSED, loadable=True, count=count)
        if reason := missing_pages(self.pages):
            self.unread(self.pages[-1].location, reason, loadable=True)
        if assumed := self._normaliser.assumed_zone_for:
            self.notices.append(
                f"Times without a zone ({', '.join(sorted(assumed))}) were read as "
                f"{self._normaliser.calendar.timezone}. Set another with --timezone."
            )
        if self._registry:
            bound = self.tables()["evidence"].filled.get("registry_sha256", 0)
            self.notices += declarations.registry_notices(self._registry, bound)

    def tables(self) -> dict[str, TableRecord]:
        return {name: each.record(self._lost[name]) for name, each in self._writer.tables.items()}

    def _within_limit(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if len(event.body) > MAX_RECORD_BYTES:
                self.problem("events", event.locator, TOO_LARGE)
            else:
                yield event

    def _add_evidence(self, bindings: pl.DataFrame | None) -> None:
        if bindings is None:
            return
        self._writer.tables["evidence"].append(bindings.to_arrow())
        for (fault,), alike in bindings.drop_nulls("fault").group_by("fault", maintain_order=True):
            self.flag("writes", alike, fault, "notice")

    def _list(self, table: str, problems: pl.DataFrame) -> None:
        if not problems.is_empty():
            self._lost[table] += int((problems["effect"] == "lost").sum())
            self.add("problems", problems.with_columns(table_name=pl.lit(table)))
