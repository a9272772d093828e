"""Finds the transcripts, and reads their lines."""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES
from memaudit.connectors.files.entries import Record
from memaudit.connectors.files.homes import opening
from memaudit.connectors.history.transcripts import Moment
from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import instant, text_of
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.snapshot.manifest import HashedFile
from memaudit.systems.claude_code.steps import Context, Reader

_OPENING_BYTES, _BUFFER_BYTES = 2**16, 2**18


class Transcripts:
    def __init__(self, context: Context, intake: Intake) -> None:
        self._context = context
        self._history, self._layout, self._folder = context.history, context.layout, context.folder
        self._intake = intake
        self._sessions: dict[str, Record] = {}

    def read(self) -> int:
        """Returns how many there were."""
        config = self._layout.config
        starts = [config / "projects"] if config else self._layout.projects
        paths = [
            path
            for start in starts
            for path in self._folder.walk(start)
            if path.suffix == ".jsonl" and self._folder.name(path) not in self._intake.recipes
        ]
        self._intake.add_events(self._events(paths))
        for session in self._sessions.values():
            self._history.add("sessions", session)
        return len(paths)

    def _events(self, paths: list[Path]) -> Iterator[Event]:
        safe = [path for path in paths if self._folder.is_safe(path) and not path.is_dir()]
        for done, path in enumerate(sorted(safe, key=_follows_another), 1):
            try:
                yield from self._read(path)
            except PermissionError as error:
                self._folder.skip(path, f"it could not be read: {error.strerror}", "lost")
            self._intake.progress("transcripts", done, len(safe))

    def _read(self, path: Path) -> Iterator[Event]:
        reader, name = Reader(self._context), self._folder.name(path)
        session_id = Path(name).stem
        for number, raw in enumerate(self._lines(path), 1):
            if raw.isspace():
                continue
            locator = f"{name}:{number}"
            try:
                line = parse_json(raw.removeprefix(b"\xef\xbb\xbf"))
                if not isinstance(line, dict):
                    raise BadRecordError("the record is not a JSON object")
            except BadRecordError as error:
                moment = Moment(session_id, None, None, locator)
                self._history.unparsed(raw[:MAX_RECORD_BYTES].strip(), str(error), moment)
                continue
            session_id = text_of(line.get("sessionId")) or session_id
            at = instant(line.get("timestamp"))
            self._note_session(session_id, at, line)
            yield from reader.take(line, Moment(session_id, reader.turn, at, locator))
        reader.finish()

    def _lines(self, path: Path) -> Iterator[bytes]:
        """Of a line over the limit only the start is held, and that is enough to refuse it."""
        sha256, size, is_start = hashlib.sha256(), 0, True
        with path.open("rb", buffering=_BUFFER_BYTES) as file:
            while piece := file.readline(MAX_RECORD_BYTES + 4):
                sha256.update(piece)
                size += len(piece)
                if is_start:
                    yield piece
                is_start = piece.endswith(b"\n")
        name = self._folder.name(path)
        self._folder.hashed.append(HashedFile(path=name, size=size, sha256=sha256.hexdigest()))

    def _note_session(self, session_id: str, at: datetime | None, line: Record) -> None:
        session = self._sessions.setdefault(session_id, {"session_id": session_id, "extra": {}})
        if at:
            session["started_at"] = min(at, session.get("started_at", at))
            session["ended_at"] = max(at, session.get("ended_at", at))
        for key in ("cwd", "version", "gitBranch"):
            if value := text_of(line.get(key)):
                session["extra"].setdefault(key, value)


def _follows_another(path: Path) -> tuple[bool, bool]:
    """A subagent is read after the call that started it, and a fork after what it copied."""
    return path.name.startswith("agent-"), b'"forkedFrom"' in opening(path, _OPENING_BYTES)
