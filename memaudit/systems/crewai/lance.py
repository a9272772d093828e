"""Reads a LanceDB table from a private copy, so that its client never sees the original."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.discovery import files_matching
from memaudit.connectors.locate.place import Place
from memaudit.errors import MemauditError, first_line
from memaudit.snapshot.manifest import HashedFile, Store, sha256_of
from memaudit.systems.crewai import SYSTEM
from memaudit.systems.crewai.recipe import LanceRecipe

_NEEDS_EXTRA = (
    "reading CrewAI's LanceDB store needs the `lancedb` extra. "
    "In the checkout, run: pip install '.[lancedb]'"
)
_SIGNS = (b"categories_str", b"metadata_str")
# A manifest can name data in an object store, which the client would go and fetch.
_REMOTE = re.compile(rb"(?i)(?:s3|ddb|gs|az|abfss?|oss|cos|tos|hf)://")
_OLD_VERSIONS = 100
_OWN = ("id", "content", "created_at")


def find(place: Place) -> list[Place]:
    tables = {
        manifest.parent.parent: None
        for manifest in files_matching(place, "*.lance/_versions/*.manifest")
    }
    return [place.workspace.place(table) for table in tables if _is_crewais(table)]


def read(place: Place, intake: Intake) -> None:
    assert place.path is not None
    folder = place.path.resolve()
    container = str(folder) if folder.name in intake.recipes else folder.name
    intake.recipes[container] = LanceRecipe(location=str(folder)).stored()
    with tempfile.TemporaryDirectory(dir=place.workspace.scratch) as scratch:
        copy = Path(scratch, "table.lance")
        files = list(_copied(folder, copy))
        store = Store(location=str(folder), system=SYSTEM.name, driver="lancedb", files=files)
        intake.stores.append(store)
        try:
            import lancedb
        except ImportError:
            intake.unread(folder, _NEEDS_EXTRA, loadable=True)
            return
        if any(map(_REMOTE.search, _manifests(copy))):
            intake.unread(folder, "a LanceDB table that refers to remote data", loadable=True)
            return
        try:
            table = lancedb.connect(scratch).open_table(copy.stem)
            live = _read_live(table, container, intake)
            _read_deleted(table, live, container, intake)
        except Exception as error:  # Damage can make the client panic, with a private type.
            cause = first_line(error).replace(scratch.lstrip("/"), "")
            intake.problem("memories", container, f"LanceDB cannot read the table: {cause}")


def _is_crewais(table: Path) -> bool:
    """By its columns or, since damage can hide those, by its usual name."""
    is_named = table.name == "memories.lance"
    return is_named or any(all(sign in each for sign in _SIGNS) for each in _manifests(table))


def _manifests(table: Path) -> Iterator[bytes]:
    for path in sorted(table.glob("_versions/*.manifest")):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                yield file.read(MAX_RECORD_BYTES)


def _copied(folder: Path, copy: Path) -> Iterator[HashedFile]:
    """Manifests come first: files never change, so all that one names is there by then."""
    for pattern in ("_versions/*", "**/*"):
        for path in sorted(folder.glob(pattern)):
            name = path.relative_to(folder)
            is_late = pattern == "**/*" and name.parts[0] == "_versions"
            if path.is_file() and path.resolve() == path and not is_late:
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                try:
                    shutil.copyfile(path, copy / name)
                except OSError as error:
                    raise MemauditError(f"{path} could not be copied: {error.strerror}.") from None
                size, sha256 = (copy / name).stat().st_size, sha256_of(copy / name)
                yield HashedFile(path=name.as_posix(), size=size, sha256=sha256)


def _rows(table: Any, name: str) -> Iterator[pl.DataFrame]:
    """Every column but the vectors, under the snapshot's names."""
    wanted = [each.name for each in table.schema if not pa.types.is_fixed_size_list(each.type)]
    if missing := set(_OWN) - set(wanted):
        raise ValueError(f"it has no column {min(missing)}")
    key, done = pl.col("id").cast(pl.String), 0
    for batch in table.search().select(wanted).limit(None).to_batches():
        yield pl.DataFrame(batch).select(
            memory_id=key,
            native_key=pl.concat_list(pl.struct(type=pl.lit("text"), value=key)),
            text=pl.col("content").cast(pl.String),
            # CrewAI writes UTC, and leaves the zone out.
            created_at=pl.col("created_at").cast(pl.String).str.replace(r"T[\d:.]+$", "${0}Z"),
            extra=pl.struct(pl.exclude(_OWN)).struct.json_encode(),
            locator=f"{name} row " + (pl.int_range(pl.len()) + done + 1).cast(pl.String),
        )
        done += len(batch)


def _read_live(table: Any, container: str, intake: Intake) -> set[int]:
    """Returns the hashes of its rows."""
    seen: set[int] = set()
    for rows in _rows(table, container):
        is_large = rows["text"].str.len_bytes().fill_null(0) > MAX_RECORD_BYTES
        intake.flag("memories", rows.filter(is_large), TOO_LARGE, "lost")
        kept = rows.filter(~is_large).with_columns(native_id="memory_id")
        intake.add("memories", kept.with_columns(container=pl.lit(container)))
        seen.update(_hashes(rows))
    return seen


def _read_deleted(table: Any, seen: set[int], container: str, intake: Intake) -> None:
    """CrewAI updates by a delete and an add, so old text is in the versions before a shrinking."""
    sizes = sorted(
        (each["version"], int(each["metadata"].get("total_rows", 0)))
        for each in table.list_versions()
    )
    versions = [version for (version, size), (_, later) in pairwise(sizes) if later < size]
    if len(versions) > _OLD_VERSIONS:
        reason = "old versions of the table, which CrewAI does not search"
        count = len(versions) - _OLD_VERSIONS
        intake.unread(f"{container}: _versions", reason, loadable=False, count=count)
    for version in versions[-_OLD_VERSIONS:]:
        table.checkout(version)
        for rows in _rows(table, f"{container} version {version}"):
            hashes = _hashes(rows)
            old = rows.filter(pl.Series([each not in seen for each in hashes], dtype=pl.Boolean))
            old = old.filter(pl.col("text") != "").rename({"created_at": "written_at"})
            intake.add("residue", old.drop("native_key").with_columns(place=pl.lit("old versions")))
            seen.update(hashes)


def _hashes(rows: pl.DataFrame) -> list[int]:
    return rows.select("memory_id", "text").hash_rows().to_list()
