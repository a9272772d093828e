"""Takes a snapshot: recognise the store, read it once, seal the result."""

import getpass
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pyarrow as pa

from memaudit.connectors.claims import read_stores
from memaudit.connectors.drivers.exports.frame import Frame, as_arrow
from memaudit.connectors.drivers.sqlite.files import DisturbedError
from memaudit.connectors.history.recalls import read_recalls
from memaudit.connectors.history.secrets import secrets_as_residue
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.times import Calendar, DateOrder
from memaudit.connectors.locate.place import Workspace
from memaudit.connectors.tables.guess.starter import UnsureError, save_starter
from memaudit.errors import MemauditError, first_line
from memaudit.runtime.progress import Progress
from memaudit.snapshot.declarations import Registry
from memaudit.snapshot.manifest import Manifest
from memaudit.snapshot.reader import Snapshot
from memaudit.snapshot.writer import SnapshotWriter
from memaudit.store.mapping import load_mapping_file
from memaudit.store.system import System
from memaudit.text.urls import without_credentials
from memaudit.version import __version__

# Gives rows that join the memories to the conversations, each batch with the name of its table.
Linker = Callable[[Snapshot], Iterable[tuple[str, pl.DataFrame]]]


@dataclass(frozen=True)
class Options:
    systems: Sequence[System]
    link: Linker
    mapping: Path | None = None
    timezone: str | None = None
    date_order: DateOrder | None = None
    ticket: str | None = None
    encoding: str | None = None
    recalls: Path | None = None
    registry: Registry | None = None


def acquire(
    given: Sequence[str | Frame], folder: Path, scratch: Path, options: Options, progress: Progress
) -> None:
    """Fill the empty `folder`. `scratch` holds private copies while they are read."""
    # Up front, since a stream can be read only once and a second attempt may follow.
    stores = [each if isinstance(each, str) else as_arrow(each) for each in given]
    if not stores:
        raise MemauditError("No store was given. Give the store's path or URL.")
    try:
        try:
            _acquire(stores, folder, scratch, options, progress, in_place=True)
        except DisturbedError:
            for table in folder.iterdir():
                shutil.rmtree(table)
            _acquire(stores, folder, scratch, options, progress, in_place=False)
    except UnsureError as unsure:
        raise save_starter(unsure, case=folder.parent) from None
    except OSError as error:
        where = f" ({without_credentials(str(error.filename))})" if error.filename else ""
        raise MemauditError(
            f"Cannot take the snapshot: {error.strerror or first_line(error)}{where}. "
            "Check the permissions and the free space."
        ) from None


def _acquire(
    stores: Sequence[str | pa.Table],
    folder: Path,
    scratch: Path,
    options: Options,
    progress: Progress,
    *,
    in_place: bool,
) -> None:
    started_at = datetime.now(UTC)
    mapping = load_mapping_file(options.mapping) if options.mapping else None
    timezone = options.timezone or (mapping and mapping.timezone) or "UTC"
    calendar = Calendar(timezone, options.date_order)
    with ExitStack() as cleanup:
        writer = cleanup.enter_context(closing(SnapshotWriter(folder)))
        private = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        intake = Intake(writer, calendar, started_at, progress, private, options.registry)
        workspace = Workspace(
            private, cleanup, intake.tree, options.systems, in_place, options.encoding
        )
        places = workspace.given(stores)
        read_stores(places, mapping, intake)
        if options.recalls:
            read_recalls(workspace.named(str(options.recalls)), intake)
        intake.finish()
        manifest = _manifest(intake, options.ticket, timezone)
        if manifest.rows("events"):
            _link(folder, manifest, options.link, intake)
            manifest = _manifest(intake, options.ticket, timezone)
    writer.seal(manifest)


def _link(folder: Path, draft: Manifest, link: Linker, intake: Intake) -> None:
    sources = []
    with Snapshot(folder, draft=draft) as snapshot:
        for table, rows in link(snapshot):
            if table == "sources":
                sources.append(rows)
            else:
                intake.add(table, rows)
        for rows in secrets_as_residue(snapshot):
            intake.add("residue", rows)
    if sources:  # This rewrites parts, which the snapshot must not have open.
        intake.set_sources(pl.concat(sources))


def _manifest(intake: Intake, ticket: str | None, timezone: str) -> Manifest:
    return Manifest(
        tool_version=__version__,
        operator=_operator(),
        ticket=ticket,
        started_at=intake.now,
        finished_at=datetime.now(UTC),
        stores=intake.stores,
        assumed_timezone=timezone,
        not_supplied=list(dict.fromkeys(intake.not_supplied)),
        notices=list(dict.fromkeys(intake.notices)),
        unread=list(intake.left_unread.values()),
        recipes=intake.recipes,
        catalogs=intake.catalogs,
        tables=intake.tables(),
    )


def _operator() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a uid that has no name.
        return "unknown"
