"""Gives every finding a path from the root of a repository, and a line, as GitHub requires."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

import polars as pl

from memaudit.reporting.formats import warn
from memaudit.reporting.formats.file_places import FilePlaces
from memaudit.snapshot.homes import homes
from memaudit.snapshot.reader import Snapshot
from memaudit.text.mask import mask
from memaudit.text.urls import short_names

# What has no file in the repository is placed under this folder, which does not exist.
ELSEWHERE = "memory-store"
_HOMES = """
SELECT finding_id, min(container) AS container, min(location) AS location
FROM {kept} JOIN findings USING (finding_id)
JOIN memories ON subject_kind = 'memory' AND memory_id = subject
LEFT JOIN {homes} USING (container)
WHERE findings.state IS DISTINCT FROM 'residue' GROUP BY finding_id
"""


def located(snapshot: Snapshot, findings: pl.DataFrame) -> pl.DataFrame:
    """`findings` with a `uri`, a `line` where it is known, and whether it is `in_repository`."""
    repository = _Repository(snapshot)
    query = _HOMES.format(
        kept=snapshot.keep(findings.select("finding_id"), "kept"),
        homes=snapshot.keep(homes(snapshot.manifest), "homes"),
    )
    findings = findings.hstack(FilePlaces(snapshot.manifest).of(findings).rename({"uri": "file"}))
    findings = findings.join(snapshot.frame(query), "finding_id", "left", maintain_order="left")
    clues = findings.select("file", "container", "location").unique()
    places = pl.DataFrame(
        [repository.place(*each) for each in clues.iter_rows()],
        {"uri": pl.String, "in_repository": pl.Boolean},
        orient="row",
    )
    return findings.join(
        clues.hstack(places), clues.columns, "left", nulls_equal=True, maintain_order="left"
    )


class _Repository:
    """The one that memaudit runs in. If that holds no store, the one that a store is in."""

    def __init__(self, snapshot: Snapshot) -> None:
        stores = snapshot.manifest.stores
        self._names = short_names(store.location for store in stores)
        # By a file's name in the manifest, then by its store. A URL or a pseudonym has no path.
        self._files: dict[str, dict[str, Path]] = {}
        paths: list[Path] = []
        for store in stores:
            if Path(store.location).is_absolute():
                paths.append(top := Path(store.location).resolve())
                for file in store.files:
                    paths.append(path := _path_of(file.path, top))
                    self._files.setdefault(file.path, {})[store.location] = path
        here = _root_of(Path.cwd())
        holding = (
            root
            for root in _roots(here, list(self._names))
            if root and any(path.is_relative_to(root) for path in paths)
        )
        self._root = next(holding, None)
        if self._root and self._root != here:
            warn(f"Paths are relative to {self._root}. Upload the file to that repository.")

    def place(
        self, file: str | None, container: str | None, location: str | None
    ) -> tuple[str, bool]:
        """The file of the record, or else that of its store, such as an SQLite database."""
        if location is None and len(self._names) == 1:
            [location] = self._names
        name = unquote(file) if file else container if container in self._files else None
        copies = self._files.get(name or "", {})
        path = copies.get(location or "") or (next(iter(copies.values()), None))
        if path is None and location:
            whole = self._files.get(Path(location).name, {}).get(location)
            path = whole if whole == Path(location).resolve() else None
        if path and self._root and path.is_relative_to(self._root):
            inside = path.relative_to(self._root).as_posix()
            if mask(inside) == inside:
                return _uri(inside), True
        name = name or self._names.get(location or "", "all")
        parts = [part for part in mask(name).split("/") if part.strip(".")]
        return _uri("/".join([ELSEWHERE, *parts])), False


def _roots(here: Path | None, locations: list[str]) -> Iterator[Path | None]:
    yield here
    yield from (_root_of(Path(each).resolve()) for each in locations if Path(each).is_absolute())
    # Without git on the runner, a checkout has no .git.
    if workspace := os.environ.get("GITHUB_WORKSPACE"):
        yield Path(workspace).resolve()


def _root_of(path: Path) -> Path | None:
    """In a worktree or a submodule, .git is a file."""
    return next((each for each in (path, *path.parents) if os.path.exists(each / ".git")), None)  # noqa: PTH110 (it does not raise)


def _path_of(name: str, store: Path) -> Path:
    """A name may begin with the end of its store's path: that tells several stores apart."""
    readings = [top / name for top in (store, *store.parents) if (top / name).is_relative_to(store)]
    readings = [Path(os.path.normpath(each)) for each in readings]
    return next(filter(os.path.isfile, readings), readings[-1] if readings else Path(name))


def _uri(path: str) -> str:
    return quote(path, errors="surrogateescape")
