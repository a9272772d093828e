"""Turns one Write or Edit call into a write for each record that it changed."""

from typing import NamedTuple

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES
from memaudit.connectors.files.entries import Record
from memaudit.connectors.history.transcripts import Call, History
from memaudit.connectors.ingest.json_fields import encoded, objects_in, text_of
from memaudit.store.file_rules import FileRule
from memaudit.systems.claude_code.memory_files import texts

WRITING_TOOLS = ("Write", "Edit", "MultiEdit")


class Target(NamedTuple):
    name: str
    kind: str
    rule: FileRule | None = None


class Editor:
    """`known` has each file as this conversation last saw it: not every result repeats it."""

    def __init__(self, history: History) -> None:
        self.known: dict[str, str] = {}
        self._history = history
        self._sequence = 0

    def record(self, call: Call, target: Target, decision: str | None, details: Record) -> None:
        """`decision` is None if the transcript ends before the call's result."""
        before = self._before(target, details)
        edits = objects_in(call.arguments.get("edits")) or [call.arguments]
        if call.tool == "Write":
            # The result has the content as stamped by the program.
            after: str | None = text_of(details.get("content") or call.arguments.get("content"))
        else:
            after = _edited(before, edits)
        if decision == "admit":
            self.known.pop(target.name, None)
            self.known |= {} if after is None else {target.name: after}

        def write(memory_id: str, operation: str, text: bytes | None) -> None:
            # Microseconds order the writes across conversations, but must not run backwards.
            clock = round(call.moment.at.timestamp() * 1e6) if call.moment.at else 0
            self._sequence = max(clock, self._sequence + 1)
            self._history.write(
                call,
                memory_id,
                text,
                operation=operation,
                decision=decision,
                sequence=self._sequence,
                extra={"tool": call.tool} | {k: details[k] for k in ("error",) if k in details},
            )

        if after is None:
            before, after = (
                "\n\n".join(text_of(edit.get(side)) for edit in edits)
                for side in ("old_string", "new_string")
            )
            if target.kind in ("topic", "skill", "script"):
                # Only a fragment is known, so the text that the edit left has no hash.
                write(target.name, "update", None)
                for fragment in (before, after):
                    place = "transcript (part of an edit)"
                    self._history.old_text(target.name, encoded(fragment), place, call.moment)
                return
        old, new = texts(*target, before), texts(*target, after)
        for memory_id, text in old.items():
            if memory_id not in new:
                write(memory_id, "delete", None)
            if new.get(memory_id) != text:
                place = "transcript (replaced or removed)"
                self._history.old_text(memory_id, text, place, call.moment._replace(at=None))
        for memory_id, text in new.items():
            if old.get(memory_id) != text:
                write(memory_id, "update" if memory_id in old else "add", text)

    def _before(self, target: Target, details: Record) -> str | None:
        if isinstance(original := details.get("originalFile"), str):
            return original
        return None if details.get("type") == "create" else self.known.get(target.name)


def _edited(content: str | None, edits: list[Record]) -> str | None:
    """The file after the edits, or None if they do not fit what is known of it."""
    for edit in edits:
        old, new = text_of(edit.get("old_string")), text_of(edit.get("new_string"))
        if not old and not content:
            content = new
            continue
        if content is None or not old or old not in content:
            return None
        count = content.count(old) if edit.get("replace_all") else 1
        if len(content) + count * (len(new) - len(old)) > MAX_RECORD_BYTES:
            return None
        content = content.replace(old, new, count)
    return content
