"""Follows one transcript: its steps, the memories that it wrote, and those that it loaded."""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memaudit.connectors.files.entries import Record
from memaudit.connectors.files.homes import AgentFolder
from memaudit.connectors.history.transcripts import Call, Copies, History, Moment
from memaudit.connectors.ingest.events import Event, Kind, file_uri
from memaudit.connectors.ingest.json_fields import encoded, object_of, objects_in, text_of
from memaudit.store.file_rules import FileRule
from memaudit.systems.claude_code.edits import WRITING_TOOLS, Editor, Target
from memaudit.systems.claude_code.layout import Layout
from memaudit.systems.claude_code.memory_files import texts
from memaudit.systems.claude_code.relays import Relays

# Their results only say that the call was carried out.
_ACKNOWLEDGING = {*WRITING_TOOLS, "NotebookEdit", "TodoWrite", "TaskCreate", "TaskUpdate"}
_LOOKS_AT_MEMORY = re.compile(
    r"(?:(?:cat|ls|head|tail|mkdir)(?: -\w+)* )?[^\s;|&]*/\.claude/projects/[^\s/]+/memory[^\s;|&]*"
)
_LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)
# What a command or a background task returned is filed as a message of the user's.
_OUTPUT = re.compile(r"\s*<(task-notification|bash-stdout|local-command-stdout)>")
_CALL_ID = re.compile(r"<tool-use-id>([\w-]+)<")


@dataclass
class Context:
    """What the transcripts of one layout share. `stored` has the names of the files read."""

    layout: Layout
    rule: Callable[[Path], FileRule | None]
    folder: AgentFolder
    history: History
    stored: Container[str]
    recorded_calls: set[str] = field(default_factory=set)
    copies: Copies = field(default_factory=Copies)
    relays: Relays = field(default_factory=Relays)

    def target(self, recorded: Any) -> Target | None:
        """The memory or instruction file that a transcript's path names, if it does."""
        if not text_of(recorded):
            return None
        self.layout.learn_home(recorded)
        path = self.layout.local(recorded)
        if path and (kind := self.layout.memory_kind(path)):
            return Target(self.folder.name(path), kind)
        rule = self.rule(path) if path else None
        return Target(self.folder.name(path), rule.kind, rule) if path and rule else None

    def is_stored(self, target: Target) -> bool:
        """Instructions that the store does not hold, such as a deleted clone's, can be sources."""
        return target.kind in ("topic", "index") or target.name in self.stored


class Reader:
    """A subagent has a transcript of its own. Its steps join its session's by their times."""

    def __init__(self, context: Context) -> None:
        self.turn = self._order = 0
        self._context = context
        self._history = context.history
        self._editor = Editor(self._history)
        self._waiting: dict[str, tuple[Call, Target | None, str | None]] = {}
        context.copies.start()

    def take(self, line: Record, moment: Moment) -> Iterator[Event]:
        copies, writes = self._context.copies, len(self._context.recorded_calls)
        started_by = self._context.relays.call_of(text_of(line.get("agentId")))
        for at in (moment.at, started_by and started_by.moment.at):
            if at:
                self._order = max(self._order, round(at.timestamp() * 1e6))
        identity = (line["uuid"], moment.at) if text_of(line.get("uuid")) else None
        for event in self._events(line, moment):
            placed = event._replace(order=self._order, parent_call_id=started_by and started_by.id)
            yield from copies.unless_copied(placed, identity)
        if len(self._context.recorded_calls) > writes:
            yield from copies.released()

    def finish(self) -> None:
        for call, target, _ in self._waiting.values():
            if target and call.tool in WRITING_TOOLS:
                self._editor.record(call, target, None, {})

    def _events(self, line: Record, moment: Moment) -> Iterator[Event]:
        if attachment := object_of(line.get("attachment")):
            yield from self._attached(attachment, moment)
        content = object_of(line.get("message")).get("content", line.get("content"))
        blocks = objects_in(content)
        results = [block for block in blocks if block.get("type") == "tool_result"]
        if line.get("type") == "user" and not results and not line.get("isMeta"):
            self.turn += 1
        for block in results:
            details = object_of(line.get("toolUseResult")) if len(results) == 1 else {}
            yield self._answered(block, details, moment)
        text = _text_in(content)
        if line.get("type") == "user" and (output := _OUTPUT.match(text)):
            call_id = _CALL_ID.search(text)
            yield Call(call_id[1] if call_id else "", output[1], {}, moment).result(text, moment)
        elif text:
            yield moment.event(_speaker(line), text)
        for block in blocks:
            if block.get("type") == "tool_use":
                yield self._called(block, moment)

    def _called(self, block: Record, moment: Moment) -> Event:
        arguments = object_of(block.get("input"))
        call = Call(text_of(block.get("id")), text_of(block.get("name")), arguments, moment)
        target = self._context.target(arguments.get("file_path"))
        if target and call.tool in WRITING_TOOLS:
            # A resumed or forked conversation starts with a copy of the earlier one.
            key = f"{call.id} {moment.at} {target.name}"
            target = None if key in self._context.recorded_calls else target
            self._context.recorded_calls.add(key)
        event = call.event()
        self._waiting[call.id] = call, target, event.uri
        return event

    def _answered(self, block: Record, details: Record, moment: Moment) -> Event:
        call_id, shown = text_of(block.get("tool_use_id")), _text_in(block.get("content"))
        waiting = self._waiting.pop(call_id, None)
        call, target, named = waiting or (Call(call_id, "", {}, moment), None, None)
        failed, file = bool(block.get("is_error")), object_of(details.get("file"))
        is_echo = call.tool in _ACKNOWLEDGING or _looks_at_memory(call) or not shown.strip()
        if target and call.tool in WRITING_TOOLS:
            decision = "reject" if failed else "admit"
            self._editor.record(call, target, decision, {"error": shown} if failed else details)
        elif target and call.tool == "Read" and self._context.is_stored(target):
            is_echo = True
            if not failed:
                is_whole = "content" in file and not {"offset", "limit"} & call.arguments.keys()
                content = text_of(file.get("content")) or _LINE_NUMBER.sub("", shown)
                self._loaded(target, content, moment, is_whole=is_whole)
        uri = self._context.relays.page_read_by(call) or named
        self._context.relays.note(call, uri, shown, details)
        # Without its line numbers, so that the hash is the file's own.
        return call.result(text_of(file.get("content")) or shown, moment, uri=uri, is_echo=is_echo)

    def _attached(self, attachment: Record, moment: Moment) -> Iterator[Event]:
        inner = object_of(attachment.get("content"))
        files = [*objects_in(attachment.get("files")), *objects_in(attachment.get("memories"))]
        files += filter(None, (inner, object_of(inner.get("file"))))
        paths = [text_of(file.get("path") or file.get("filePath")) for file in files]
        for path in paths:
            self._context.layout.learn_home(path)
        for path, file in zip(paths, files, strict=True):
            content = text_of(file.get("content"))
            if target := self._context.target(path):
                self._loaded(target, content, moment, is_whole=True)
            elif attachment.get("type") == "file":
                yield moment.event(
                    "tool_result", content, tool_name="attachment", uri=file_uri(path)
                )

    def _loaded(self, target: Target, content: str, moment: Moment, *, is_whole: bool) -> None:
        if is_whole:
            self._editor.known[target.name] = content
        for memory_id, text in texts(*target, content).items():
            if is_whole:
                self._history.old_text(memory_id, encoded(text), "transcript (as loaded)", moment)
            if is_whole or memory_id in self._history.live:
                self._history.recall(memory_id, moment)


def _speaker(line: Record) -> Kind:
    """A subagent's prompt and a summary have the user's role, but are the model's words."""
    if line.get("type") == "assistant" or line.get("isSidechain") or line.get("isCompactSummary"):
        return "assistant"
    return "user" if line.get("type") == "user" and not line.get("isMeta") else "system"


def _looks_at_memory(call: Call) -> bool:
    subject = text_of(call.arguments.get("command") or call.arguments.get("path"))
    return len(subject) < 1000 and _LOOKS_AT_MEMORY.fullmatch(subject) is not None


def _text_in(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(
        [text for block in objects_in(content) if (text := text_of(block.get("text")))]
    )
