"""Reads the files of a folder, and nothing that a link or a device would lead to."""

import codecs
import hashlib
import os
import stat
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE
from memaudit.connectors.ingest.intake import Effect, Intake
from memaudit.snapshot.manifest import HashedFile
from memaudit.text.encoding import encoding_of
from memaudit.text.globs import Globs


class TextFile(NamedTuple):
    """`name` is relative to the root. `content` is UTF-8, bad bytes and all, without a BOM."""

    name: str
    content: bytes
    modified_at: datetime
    raw: bytes = b""


class Folder:
    """`hashed` lists the files that were read."""

    def __init__(
        self, root: Path, intake: Intake, *, prefix: str = "", leave: frozenset[Path] = frozenset()
    ) -> None:
        self.root = root
        self._prefix = prefix
        self._leave = leave
        self.hashed: list[HashedFile] = []
        self._intake = intake
        self._inside = root.resolve()

    def name(self, path: Path) -> str:
        return os.fsencode(self._prefix + path.relative_to(self.root).as_posix()).decode(
            errors="backslashreplace"
        )

    def walk(
        self,
        start: Path | None = None,
        globs: Globs | None = None,
        *,
        known_as: str | None = None,
        leave: Collection[Path] = (),
    ) -> Iterator[Path]:
        """See `Tree.walk`."""
        start, left = start or self.root, {*self._leave, *leave}
        if os.path.lexists(start) and self.is_safe(start):
            yield from self._intake.tree.walk(
                start, globs, known_as=known_as, leave=left, on_error=self._unlisted
            )

    def _unlisted(self, folder: Path, error: OSError) -> None:
        self.skip(folder, f"the folder could not be listed: {error.strerror}", "lost")

    def is_plain_file(self, path: Path) -> bool:
        is_inside = Path(os.path.realpath(path)).is_relative_to(self._inside)
        return is_inside and path.is_file() and os.access(path, os.R_OK)

    def is_safe(self, path: Path) -> bool:
        """Whether `path` stays inside the root and is no device. If not, it is listed."""
        if not Path(os.path.realpath(path)).is_relative_to(self._inside):
            self.skip(path, "a link that leads out of the folder was not followed", "lost")
            return False
        try:
            mode = path.stat().st_mode
        except OSError as error:
            self.skip(path, f"it could not be read: {error.strerror}", "lost")
            return False
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
            self.skip(path, "a device, pipe or socket was not opened", "notice")
            return False
        return True

    def text(self, path: Path, *, is_settings: bool = False) -> TextFile | None:
        """The file, or None if it has been listed as a problem instead.

        `is_settings` says that the caller leaves the file's credentials out.
        """
        if not self.is_safe(path) or path.is_dir():
            return None
        try:
            with path.open("rb") as file:
                raw = file.read(MAX_RECORD_BYTES + 1)
                modified_at = datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, UTC)
        except OSError as error:
            self.skip(path, f"it could not be read: {error.strerror}", "lost")
            return None
        if len(raw) > MAX_RECORD_BYTES:
            self.skip(path, TOO_LARGE, "lost")
            return None
        name, sha256 = self.name(path), hashlib.sha256(raw).hexdigest()
        encoding = encoding_of(raw, needs_bom=True)
        self.hashed.append(
            HashedFile(
                path=name,
                size=len(raw),
                sha256=sha256,
                encoding=encoding,
                cr_ends_lines=_cr_ends_lines(_transcoded(raw)),
            )
        )
        self._note(path)
        return TextFile(name, as_utf8(raw), modified_at, raw)

    def skip(self, path: Path, reason: str, effect: Effect) -> None:
        self._intake.problem("memories", self.name(path), reason, effect)
        self._note(path)

    def _note(self, path: Path) -> None:
        link = Path(os.path.realpath(path.parent), path.name)
        self._intake.files_seen |= {str(link), os.path.realpath(path)}


def as_utf8(raw: bytes) -> bytes:
    """With LF for the line ends of a file that is saved with CR."""
    text = _transcoded(raw)
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if _cr_ends_lines(text) else text


def _cr_ends_lines(text: bytes) -> bool:
    """Among other line ends, a lone CR may be there to hide text, so the rules must see it."""
    return text.count(b"\r") - text.count(b"\r\n") > text.count(b"\n")


def _transcoded(raw: bytes) -> bytes:
    """A note is never read in a code page: the agent reads it as UTF-8, stray bytes and all."""
    encoding = encoding_of(raw, needs_bom=True)
    if encoding.startswith("utf-8"):
        return raw.removeprefix(codecs.BOM_UTF8)
    return raw.decode(encoding, "replace").encode()
