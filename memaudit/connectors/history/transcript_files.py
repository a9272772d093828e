"""Finds and opens the transcripts of an agent that keeps a file for each conversation."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE
from memaudit.connectors.drivers.exports import Export
from memaudit.connectors.drivers.exports.archives import peek
from memaudit.connectors.drivers.exports.nested_records import Record, json_records
from memaudit.connectors.ingest.events import Event, as_body
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.discovery import files_matching
from memaudit.connectors.locate.place import Place
from memaudit.errors import MemauditError
from memaudit.snapshot.manifest import HashedFile, Store
from memaudit.store.file_rules import NOTE
from memaudit.text.globs import compile_globs
from memaudit.text.wording import some_of

_HEAD_BYTES = 2**18


class Transcript:
    """One file. `name` is its path from the given folder."""

    def __init__(self, place: Place, root: Path, intake: Intake, unknown: Counter[str]) -> None:
        assert place.path is not None
        self.path, self.place, self.intake = place.path, place, intake
        self.name = os.fsencode(os.path.relpath(self.path, root)).decode(errors="backslashreplace")
        self.export = Export(self.path, place.workspace.scratch)
        self.export.name = self.name
        self._unknown = unknown

    def head(self) -> bytes:
        return peek(self.path, _HEAD_BYTES)

    def records(self, *wrappers: str) -> Iterator[Record]:
        """Of JSON or JSON Lines, packed or not. `wrappers` are the keys that may list them."""
        return json_records(self.path, wrappers, self.export)

    def lines(self) -> Iterator[tuple[str, str]]:
        """Of text, each with its locator and without its end."""
        number, is_start = 0, True
        with self.path.open("rb") as file:
            while piece := file.readline(MAX_RECORD_BYTES):
                number += is_start
                if is_start and len(piece) == MAX_RECORD_BYTES:
                    self.export.problem("", number, None, TOO_LARGE)
                elif is_start:
                    line = piece.decode("utf-8-sig", "replace").rstrip("\r\n")
                    yield f"{self.name} line {number}", line
                is_start = piece.endswith(b"\n")
        if not is_start:
            self.export.problem("", number, None, "the file is cut short here", "partial")
        self.export.seal()

    def unknown(self, kind: str, value: object, where: Event) -> Event:
        """A record of a type that the reader does not know can still be searched."""
        self._unknown[kind[:40] or "no type"] += 1
        return where._replace(kind="state", body=as_body(value), tool_name=kind[:40] or None)


@dataclass(frozen=True)
class TranscriptFormat:
    """A file is taken if it lies in one of `places`, even if it is damaged.

    Elsewhere its start must have the `sign`, and in a folder it must also have one of `names`.
    """

    system: str
    sign: re.Pattern[bytes]
    events_in: Callable[[Transcript], Iterable[Event]]
    places: tuple[str, ...] = ()
    names: tuple[str, ...] = ()

    def claim(self, places: Sequence[Place]) -> list[Place]:
        is_placed = compile_globs(self.places).search
        return [
            place.workspace.place(path)
            for place in places
            for path in _candidates(place, (*self.places, *self.names))
            if is_placed(path.absolute().as_posix()) or self.sign.search(peek(path, _HEAD_BYTES))
        ]

    def read(self, places: Sequence[Place], intake: Intake) -> None:
        files: dict[Path, list[HashedFile]] = {}
        unknown: Counter[str] = Counter()
        intake.add_events(self._events(places, intake, files, unknown))
        for root, hashed in files.items():
            self._note_store(str(root.absolute()), hashed, intake)
        if unknown:
            intake.notices.append(
                f"The {self.system} transcripts have records of unknown types, which are kept as "
                f"state and not as steps: {some_of(sorted(unknown))}."
            )

    def _note_store(self, location: str, files: list[HashedFile], intake: Intake) -> None:
        """With the system's memory files there, if any were read."""
        for store in intake.stores:
            if (store.location, store.system, store.driver) == (location, self.system, "files"):
                store.files.extend(files)
                return
        intake.stores.append(
            Store(location=location, system=self.system, driver="files", files=files)
        )

    def _events(
        self,
        places: Sequence[Place],
        intake: Intake,
        files: dict[Path, list[HashedFile]],
        unknown: Counter[str],
    ) -> Iterator[Event]:
        given = [each for each in places[0].workspace.places.values() if each.is_given]
        roots = [each.folder for each in given if each.folder]
        for done, place in enumerate(places, 1):
            path = place.path
            assert path is not None
            root = next(filter(path.is_relative_to, roots), path)
            transcript = Transcript(place, path.parent if root is path else root, intake, unknown)
            try:
                yield from self.events_in(transcript)
                transcript.export.report(intake, {"": "events"})
            except (MemauditError, PermissionError) as error:
                intake.problem("events", transcript.name, str(error))
            finally:
                transcript.export.close()
            files.setdefault(root, []).extend(transcript.export.files())
            intake.progress("transcripts", done, len(places))


def _candidates(place: Place, globs: Sequence[str]) -> Iterator[Path]:
    """No rule reads a conversation, so a file that agents load must not pass for one."""
    if root := place.folder:
        top, found = root.resolve().name, files_matching(place, *globs) if globs else []
        names = {path: Path(top, path.relative_to(root)).as_posix() for path in found}
    elif place.path and place.is_given and place.path.is_file() and not place.database:
        names = {place.path: place.path.name}
    else:
        return
    for path, name in names.items():
        fit = place.workspace.file_rules.fit(name)
        if not fit or fit.rule.kind == NOTE:
            yield path
