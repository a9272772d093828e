"""Walks the transcripts: who wrote which memory, after seeing what, and who loaded it."""

import hashlib
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES
from memaudit.connectors.files.entries import Record
from memaudit.connectors.files.homes import AgentFolder
from memaudit.connectors.history.transcripts import (
    Call,
    Conversation,
    History,
    Moment,
    Seen,
    file_uri,
    uri_of,
)
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import encoded, instant, object_of, objects_in, text_of
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.snapshot.manifest import HashedFile
from memaudit.systems.claude_code.edits import WRITING_TOOLS, Editor, Target
from memaudit.systems.claude_code.layout import Layout
from memaudit.systems.claude_code.memory_files import texts

# Their results only say that the call was carried out.
_ACKNOWLEDGING = {*WRITING_TOOLS, "NotebookEdit", "TodoWrite", "TaskCreate", "TaskUpdate"}
_LOOKS_AT_MEMORY = re.compile(
    r"(?:(?:cat|ls|head|tail|mkdir)(?: -\w+)* )?[^\s;|&]*/\.claude/projects/[^\s/]+/memory[^\s;|&]*"
)
_LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)


class Transcripts:
    def __init__(
        self, layout: Layout, folder: AgentFolder, history: History, intake: Intake
    ) -> None:
        self.history = history
        self.layout = layout
        self.recorded_calls: set[str] = set()
        self._folder = folder
        self._intake = intake
        self._sessions: dict[str, Record] = {}

    def read(self) -> int:
        """Returns how many there were."""
        config = self.layout.config
        starts = [config / "projects"] if config else self.layout.projects
        paths = [
            path
            for start in starts
            for path in self._folder.walk(start)
            if path.suffix == ".jsonl" and self._folder.name(path) not in self._intake.recipes
        ]
        for done, path in enumerate(paths, 1):
            if self._folder.is_safe(path) and not path.is_dir():
                try:
                    self._read(path)
                except PermissionError as error:
                    self._folder.skip(path, f"it could not be read: {error.strerror}", "lost")
            self._intake.progress("transcripts", done, len(paths))
        for session in self._sessions.values():
            self.history.add("sessions", session)
        return len(paths)

    def target(self, recorded: Any) -> Target | None:
        """The memory or instruction file that a transcript's path names, if it does."""
        self.layout.learn_home(text_of(recorded))
        path = self.layout.local(text_of(recorded))
        kind = self.layout.kind(path) if path else None
        return Target(self._folder.name(path), kind) if path and kind else None

    def is_stored(self, target: Target) -> bool:
        """Instructions that the store does not hold, such as a deleted clone's, can be sources."""
        return target.kind in ("topic", "index") or target.name in self._intake.recipes

    def _read(self, path: Path) -> None:
        reader, name = _Reader(self), self._folder.name(path)
        session_id = Path(name).stem
        for number, raw in enumerate(self._lines(path), 1):
            if not raw.strip():
                continue
            locator = f"{name}:{number}"
            try:
                line = parse_json(raw.removeprefix(b"\xef\xbb\xbf"))
                if not isinstance(line, dict):
                    raise BadRecordError("the record is not a JSON object")
            except BadRecordError as error:
                moment = Moment(session_id, None, None, locator)
                self.history.unparsed(raw[:MAX_RECORD_BYTES].strip(), str(error), moment)
                continue
            session_id = text_of(line.get("sessionId")) or session_id
            at = instant(line.get("timestamp"))
            self._note_session(session_id, at, line)
            reader.take(line, Moment(session_id, reader.turn, at, locator))
        reader.finish()

    def _lines(self, path: Path) -> Iterator[bytes]:
        """Of a line over the limit only the start is held, and that is enough to refuse it."""
        sha256, size, is_start = hashlib.sha256(), 0, True
        with path.open("rb") as file:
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


class _Reader:
    """Follows one transcript. A subagent has its own, as it has its own context."""

    def __init__(self, transcripts: Transcripts) -> None:
        self.turn = 0
        self._transcripts = transcripts
        self._history = transcripts.history
        self._conversation = Conversation(self._history)
        self._editor = Editor(self._history, self._conversation)
        self._waiting: dict[str, tuple[Call, Target | None, Seen]] = {}

    def take(self, line: Record, moment: Moment) -> None:
        self._attached(object_of(line.get("attachment")), moment)
        content = object_of(line.get("message")).get("content", line.get("content"))
        blocks = objects_in(content)
        results = [block for block in blocks if block.get("type") == "tool_result"]
        if line.get("type") == "user" and not results and not line.get("isMeta"):
            self.turn += 1
        self._history.keep_secrets(_text_in(content), moment)
        for block in blocks:
            if block.get("type") == "tool_use":
                self._called(block, moment)
        for block in results:
            details = object_of(line.get("toolUseResult")) if len(results) == 1 else {}
            self._answered(block, details, moment)

    def finish(self) -> None:
        for call, target, seen in self._waiting.values():
            if target and call.tool in WRITING_TOOLS:
                self._editor.record(call, target, seen, None, {})

    def _called(self, block: Record, moment: Moment) -> None:
        arguments = object_of(block.get("input"))
        call = Call(text_of(block.get("id")), text_of(block.get("name")), arguments, moment)
        self._history.keep_secrets(arguments, moment)
        target = self._transcripts.target(arguments.get("file_path"))
        seen: Seen = []
        if target and call.tool in WRITING_TOOLS:
            # A resumed or forked conversation starts with a copy of the earlier one.
            key = f"{call.id} {moment.at} {target.name}"
            target = None if key in self._transcripts.recorded_calls else target
            self._transcripts.recorded_calls.add(key)
            seen = self._conversation.so_far()
        self._waiting[call.id] = call, target, seen

    def _answered(self, block: Record, details: Record, moment: Moment) -> None:
        call_id, shown = text_of(block.get("tool_use_id")), _text_in(block.get("content"))
        call, target, seen = self._waiting.pop(call_id, (Call(call_id, "", {}, moment), None, []))
        failed, file = bool(block.get("is_error")), object_of(details.get("file"))
        if target and call.tool in WRITING_TOOLS:
            decision = "reject" if failed else "admit"
            self._editor.record(
                call, target, seen, decision, {"error": shown} if failed else details
            )
        elif target and call.tool == "Read" and self._transcripts.is_stored(target):
            if not failed:
                is_whole = "content" in file and not {"offset", "limit"} & call.arguments.keys()
                content = text_of(file.get("content")) or _LINE_NUMBER.sub("", shown)
                self._loaded(target, content, moment, is_whole=is_whole)
        elif call.tool not in _ACKNOWLEDGING and not _looks_at_memory(call):
            # Without its line numbers, so that the hash is the file's own.
            body = text_of(file.get("content")) or shown
            self._conversation.saw(call, body, uri_of(call.arguments))

    def _attached(self, attachment: Record, moment: Moment) -> None:
        inner = object_of(attachment.get("content"))
        files = [*objects_in(attachment.get("files")), *objects_in(attachment.get("memories"))]
        files += filter(None, (inner, object_of(inner.get("file"))))
        paths = [text_of(file.get("path") or file.get("filePath")) for file in files]
        for path in paths:
            self._transcripts.layout.learn_home(path)
        for path, file in zip(paths, files, strict=True):
            content = text_of(file.get("content"))
            if target := self._transcripts.target(path):
                self._loaded(target, content, moment, is_whole=True)
            elif attachment.get("type") == "file":
                self._conversation.saw(Call("", "attachment", {}, moment), content, file_uri(path))

    def _loaded(self, target: Target, content: str, moment: Moment, *, is_whole: bool) -> None:
        if is_whole:
            self._editor.known[target.name] = content
        for memory_id, text in texts(*target, content).items():
            if is_whole:
                self._history.old_text(memory_id, encoded(text), "transcript (as loaded)", moment)
            if is_whole or memory_id in self._history.live:
                self._history.recall(memory_id, moment)


def _looks_at_memory(call: Call) -> bool:
    subject = text_of(call.arguments.get("command") or call.arguments.get("path"))
    return len(subject) < 1000 and _LOOKS_AT_MEMORY.fullmatch(subject) is not None


def _text_in(content: Any) -> str:
    parts = (text_of(block.get("text")) for block in objects_in(content))
    return text_of(content) or "\n".join(filter(None, parts))
