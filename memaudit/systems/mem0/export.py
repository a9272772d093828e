"""What `get_all` returned, saved as JSON: {"results": [...]} or the bare list."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from memaudit.connectors.coverage.pages import page_of
from memaudit.connectors.drivers.base import MAX_RECORD_BYTES
from memaudit.connectors.drivers.exports.json_records import unescaped
from memaudit.connectors.locate.place import Place
from memaudit.connectors.vectors.points import Points
from memaudit.snapshot.manifest import HashedFile, Store, sha256_of
from memaudit.systems.mem0.recipe import Mem0ExportRecipe
from memaudit.text.encoding import encoding_of

_OPENING = re.compile(r'\s*(\{\s*"results"\s*:\s*)?\[\s*')
_SEPARATOR = re.compile(r"[\s,]*")
_NEXT_RECORD = re.compile(r'\{\s*"(?:id|memory|hash)"\s*:')
_HEAD, _FIRST_WINDOW, _LONGEST_TOKEN = 2**20, 2**12, 16


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of a repeated key the last value wins. The others are kept too, to be scanned."""
    members: dict[str, Any] = {}
    for number, (key, value) in enumerate(pairs):
        if key in members:
            members[f"{key} (overridden at {number})"] = members[key]
        members[key] = value
    return members


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_members)


def find(places: Sequence[Place], beside: Sequence[Place]) -> list[Place]:
    """The exports that were given, and those next to a history in a folder that was."""
    given = [place.folder.resolve() for place in places if place.folder]
    folders = {place.path.resolve().parent for place in beside if place.path}
    neighbours = [
        places[0].workspace.place(path)
        for folder in sorted(folders)
        if any(map(folder.is_relative_to, given))
        for path in sorted(folder.glob("*.json"))
        if not path.is_symlink()
    ]
    return list(filter(is_export, [*places, *neighbours]))


def is_export(place: Place) -> bool:
    if not (place.path and place.path.is_file()):
        return False
    with _open(place.path) as file:
        head = file.read(_HEAD)
    if opening := _OPENING.match(head):
        with suppress(ValueError, RecursionError):
            first, _ = _DECODER.raw_decode(head, opening.end())
            return isinstance(first, dict) and {"id", "memory", "hash"} <= first.keys()
    return False


def load(place: Place, points: Points) -> None:
    assert place.path is not None
    path, location = place.path, str(place.path.absolute())
    recipe = Mem0ExportRecipe(path=location)
    collection = points.new_collection([path.name], recipe)
    points.db.execute(f"UPDATE collections SET role = 'managed' WHERE collection = {collection}")
    with _open(path) as file:
        reader = _Reader(file, path.name, points)
        points.add_decoded(collection, reader.rows())
    hashed = HashedFile(
        path=path.name, size=path.stat().st_size, sha256=sha256_of(path), encoding=file.encoding
    )
    points.intake.stores.append(
        Store(location=location, system="mem0", driver="json", files=[hashed])
    )
    records = points.number(f"SELECT count(*) FROM points WHERE collection = {collection}")
    points.intake.pages += page_of(location, records, reader.envelope)
    if records in (20, 100):
        points.intake.notices.append(
            f"{path.name} has as many records as get_all returns by default, so it may lack some."
        )


def _open(path: Path) -> TextIO:
    with path.open("rb") as file:
        encoding = encoding_of(file.read(_FIRST_WINDOW))
    return path.open(encoding=encoding, errors="replace", newline="")


class _Reader:
    """Walks the list with a window of text that always reaches past the largest record."""

    def __init__(self, file: TextIO, name: str, points: Points) -> None:
        self._file, self._name, self._points = file, name, points
        self._text, self._at, self._is_at_end = "", 0, False
        self.envelope: dict[str, Any] = {}

    def rows(self) -> Iterator[dict[str, Any]]:
        self._skip(_SEPARATOR)
        opening = self._skip(_OPENING)
        number = 0
        while self._skip(_SEPARATOR) and self._text[self._at : self._at + 1] not in ("", "]"):
            number += 1
            locator = f"{self._name} record {number}"
            try:
                item = self._decode()
            except (ValueError, RecursionError):
                self._pass_damage(locator)
            else:
                yield _row(item) | {"locator": locator}
        self._finish(is_wrapped=bool(opening and opening[1]))

    def _decode(self) -> Any:
        """From a window that grows, since the decoder counts all the lines above an error."""
        size = _FIRST_WINDOW
        while True:
            window = self._text[self._at : self._at + size]
            try:
                item, length = _DECODER.raw_decode(window)
            except json.JSONDecodeError as error:
                is_at_edge = error.pos > size - _LONGEST_TOKEN or "Unterminated" in error.msg
                if len(window) < size or not is_at_edge:
                    raise
                size *= 8
            else:
                self._at += length
                return item

    def _skip(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if not self._is_at_end and len(self._text) - self._at <= MAX_RECORD_BYTES:
            more = self._file.read(2 * MAX_RECORD_BYTES)
            self._text, self._at, self._is_at_end = self._text[self._at :] + more, 0, not more
        if match := pattern.match(self._text, self._at):
            self._at = match.end()
        return match

    def _pass_damage(self, locator: str) -> None:
        limit = min(self._at + MAX_RECORD_BYTES, len(self._text))
        following = _NEXT_RECORD.search(self._text, self._at + 1, limit)
        start, self._at = self._at, following.start() if following else limit
        reason = "the record is not valid JSON, or is over the limits of size and depth"
        self._points.unparsed(locator, reason, _unescaped(self._text[start : self._at]))

    def _finish(self, *, is_wrapped: bool) -> None:
        rest, locator = self._text[self._at :], f"{self._name} after its last record"
        try:
            document = _DECODER.decode(('{"results": [' if is_wrapped else "[") + rest)
        except (ValueError, RecursionError):
            reason = "the file is cut short, or goes on after its end"
            self._points.unparsed(locator, reason, _unescaped(rest))
        else:
            self.envelope = document if is_wrapped else {}
            if len(document) > 1:  # With a graph store, `relations` follows.
                text = _unescaped(_unescaped(rest))  # A string there may be JSON in its turn.
                row = {"place": "rest of the export", "text": text, "locator": locator}
                self._points.intake.add_records("residue", [row])
        while rest := self._file.read(MAX_RECORD_BYTES):
            self._points.unparsed(locator, "the file goes on after its end", _unescaped(rest))


def _unescaped(text: str) -> str:
    return unescaped(text.encode()).decode()


def _row(item: Any) -> dict[str, Any]:
    """The record as the vector store holds it."""
    if not isinstance(item, dict):
        return {"id": None, "payload": item}
    key = item.pop("id", None)
    if "memory" in item:
        text = item.pop("memory")
        item = _members([*item.items(), ("data", text)])
    return {"id": key, "payload": item}
