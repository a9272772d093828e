"""An agent's home folder, where memory lies beside credentials and other programs' files."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from memaudit.connectors.files.folder import Folder, TextFile
from memaudit.connectors.ingest.intake import Intake
from memaudit.snapshot.manifest import Store

_CREDENTIALS = (".env", ".netrc")


class AgentFolder(Folder):
    """One of the `roots` that are read together. If there are several, names say which."""

    def __init__(
        self, root: Path, roots: Sequence[Path], intake: Intake, credentials: Iterable[str]
    ) -> None:
        super().__init__(root, intake)
        self._credentials = {*_CREDENTIALS, *credentials}
        common = os.path.commonpath([each.resolve() for each in roots])
        self._below = root.resolve().relative_to(common)
        self._followed: set[Path] = set()

    def name(self, path: Path) -> str:
        name = (self._below / path.relative_to(self.root)).as_posix()
        return os.fsencode(name).decode(errors="backslashreplace")

    def files(self, start: Path) -> Iterator[Path]:
        """As `walk`, but skills are often installed as links, and those are entered."""
        for path in self.walk(start):
            if not is_folder(path):
                yield path
            elif self.is_safe(path) and path.resolve() not in self._followed:
                if is_file(path / "SKILL.md"):
                    self._followed.add(path.resolve())
                    yield from self.files(path)
                elif not path.resolve().is_relative_to(start.resolve()):
                    self.skip(path, "a link to a folder was not followed", "lost")

    def text(self, path: Path, *, is_settings: bool = False) -> TextFile | None:
        if not self.is_safe(path):
            return None
        target = path.resolve()
        if target.name in self._credentials and not is_settings:
            self.skip(path, "a credentials file was not read", "notice")
            return None
        # Staying inside a home is not enough: keys are there too.
        if path.is_symlink() and target.suffix not in (path.suffix or ".md", ".md"):
            self.skip(path, "a link to another kind of file was not followed", "lost")
            return None
        return super().text(path)

    def as_store(self, system: str) -> Store:
        location = str(self.root.absolute())
        return Store(location=location, system=system, driver="files", files=self.hashed)


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises where access is denied.)


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113


def subfolders(folder: Path) -> list[Path]:
    """Empty for a folder that cannot be listed."""
    try:
        return sorted(path for path in folder.iterdir() if is_folder(path))
    except OSError:
        return []


def opening(path: Path, size: int) -> bytes:
    """For recognising a file: its first bytes, or none if it is not a plain one."""
    try:
        if path.is_symlink() or not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""
