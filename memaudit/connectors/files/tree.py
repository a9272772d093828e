"""The one walk over the given folders, which discovery, every system and the coverage sweep share.

A home may hold a million files, so paths stay strings, and no file is asked for its status.
"""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memaudit.errors import MemauditError
from memaudit.snapshot.manifest import MANIFEST, read_manifest
from memaudit.text.globs import Globs

# Other people's code, and caches. They can be huge, and hold no agent's memory.
VENDORED = frozenset(
    {
        *(".git", ".hg", ".svn", "node_modules", "site-packages", ".venv", "venv", ".tox"),
        *("__pycache__", ".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
        *(".npm", ".rustup", ".m2", ".gradle"),
    }
)


class Listing(NamedTuple):
    """`names` has a `/` around each plain file's name. `others` are links, devices and pipes."""

    real: str
    names: bytes
    folders: tuple[str, ...]
    others: tuple[str, ...]
    is_case: bool = False
    error: OSError | None = None

    @property
    def files(self) -> list[str]:
        return os.fsdecode(self.names).split("/")[1:-1]

    @property
    def size(self) -> int:
        return self.names.count(b"/") - 1 + len(self.others)

    @property
    def is_repository(self) -> bool:
        return ".git" in self.folders or b"/.git/" in self.names


class Tree:
    """Lists each folder once, when it is first needed."""

    def __init__(self) -> None:
        self._listings: dict[str, Listing] = {}

    def listing(self, real: str) -> Listing:
        return self._listings.get(real) or self._listings.setdefault(real, _listed(real))

    def walk(
        self,
        start: Path,
        globs: Globs | None = None,
        *,
        known_as: str | None = None,
        leave: Collection[Path] = (),
        enters: Callable[[str, Listing], bool] | None = None,
        on_error: Callable[[Path, OSError], None] = lambda folder, error: None,
    ) -> Iterator[Path]:
        """The files that fit, and all links and devices, in order. A link is not entered.

        Globs and `enters` see paths that begin with `known_as`, by default the folder's own name.
        `leave` has real paths.
        """
        left, real = set(map(str, leave)), os.path.realpath(start)
        top = Path(real).name if known_as is None else known_as
        is_open = globs is None or bool(globs.leads_to(top))
        heads = globs.heads if globs else set()
        pending = [(top, self.listing(real), is_open)]
        while pending:
            folder, listing, is_open = pending.pop()
            names = listing.others
            if listing.error:
                on_error(Path(start, folder[len(top) + 1 :]), listing.error)
            elif globs is None:
                names = (*names, *listing.files)
            elif is_open or globs.may_name(listing.names):
                fitting = (name for name in listing.files if globs.fits(f"{folder}/{name}"))
                names = (*names, *fitting)
            for name in sorted(names) if names else ():
                path = f"{listing.real}{os.sep}{name}"
                if (os.path.realpath(path) if name in listing.others else path) not in left:
                    yield Path(start, folder[len(top) + 1 :], name)
            for name in reversed(listing.folders):
                path, inner = f"{listing.real}{os.sep}{name}", f"{folder}/{name}"
                if name in VENDORED or path in left or (below := self.listing(path)).is_case:
                    continue
                if enters is None or enters(inner, below):
                    opens = is_open or (name.lower() in heads and globs and globs.opens(inner))
                    pending.append((inner, below, bool(opens)))


def _listed(real: str) -> Listing:
    try:
        with os.scandir(real) as listing:
            entries = list(listing)
        files = [each.name for each in entries if each.is_file(follow_symlinks=False)]
        folders, others = [], []
        for each in entries if len(files) < len(entries) else ():
            if each.is_dir(follow_symlinks=False):
                folders.append(each.name)
            elif not each.is_file(follow_symlinks=False):
                others.append(each.name)
    except OSError as error:
        return Listing(real, b"/", (), (), error=error)
    names = os.fsencode("/".join(["", *files, ""]))
    has_case = "snapshot" in folders and is_case(real)
    return Listing(real, names, tuple(sorted(folders)), tuple(others), has_case)


def is_case(folder: str | Path) -> bool:
    """Judged by content: other programs have folders called snapshot and cache too."""
    if not os.path.isdir(f"{folder}/snapshot"):  # noqa: PTH112
        return False
    manifest = Path(folder, "snapshot", MANIFEST)
    with suppress(OSError, MemauditError):
        if manifest.is_file() and read_manifest(manifest.parent):
            return True
    return is_unfinished_case(folder)


def is_unfinished_case(folder: str | Path) -> bool:
    return os.path.isfile(f"{folder}/cache/acquiring")  # noqa: PTH113
