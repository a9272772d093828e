"""Replays Hermes's writing calls: `replace` and `remove` name an entry only by a part of it."""

from functools import cached_property
from typing import Any, NamedTuple

from memaudit.connectors.files.entries import Record, entry_id
from memaudit.connectors.history.transcripts import Call, History, Moment
from memaudit.connectors.ingest.json_fields import encoded, objects_in, text_of
from memaudit.systems.hermes.memory_files import entries_in_prompt

WRITING_TOOLS = ("memory", "skill_manage")
_OPERATIONS = {
    **dict.fromkeys(("add", "create"), "add"),
    **dict.fromkeys(("replace", "edit", "patch", "write_file"), "update"),
    **dict.fromkeys(("remove", "delete", "remove_file"), "delete"),
}
_CONTENT_KEYS = ("content", "file_content", "new_string")
SHORTEST_RANDOM_ID = 16


class _Step(NamedTuple):
    position: int
    call: Call
    arguments: Record
    reply: Record
    text: bytes


class Writes:
    def __init__(self, files: dict[str, str], skills: str, history: History) -> None:
        self.users: dict[str | None, str | None] = {}
        self._files = files
        self._skills = skills
        self._history = history
        self._steps: list[_Step] = []
        self._written: set[str] = set()
        self._entries: dict[str, set[bytes]] = {target: set() for target in files}
        self._prompted: dict[tuple[str | None, str], set[bytes]] = {}
        self._sequence = 0

    def note(self, call: Call, position: int, reply: Record) -> None:
        for arguments in objects_in(call.arguments.get("operations")) or [call.arguments]:
            operation = _OPERATIONS.get(text_of(arguments.get("action")))
            said = next(filter(None, map(arguments.get, _CONTENT_KEYS)), None)
            content = text_of(said).strip() if call.tool == "memory" else text_of(said)
            text = b"" if operation == "delete" else encoded(content)
            if operation or text:
                self._steps.append(_Step(position, call, arguments, reply, text))
                self._written.add(entry_id(self._files[_target(call)], text))

    def loaded(self, prompt: str, moment: Moment) -> None:
        """Call after every `note`, which tells where the last entry of a block may end."""
        for target, readings in entries_in_prompt(prompt):
            by_id = {entry_id(self._files[target], each): encoded(each) for each in readings}
            known = [each for each in by_id if each in self._history.live or each in self._written]
            memory_id = known[-1] if known else next(iter(by_id))
            if text := by_id[memory_id]:
                self._history.recall(memory_id, moment)
                self._history.old_text(memory_id, text, "transcript (as loaded)", moment)
                self._prompted.setdefault((moment.session_id, target), set()).add(text)

    def replay(self) -> None:
        first_seen: dict[str, int] = {}
        for step in sorted(self._steps, key=lambda step: step.position):
            # Compressing a conversation copies its latest messages, with their ids.
            is_copy = first_seen.setdefault(step.call.id, step.position) != step.position
            if is_copy and len(step.call.id) >= SHORTEST_RANDOM_ID:
                continue
            if step.call.tool == "memory":
                self._change_memory(step)
            else:
                is_whole = step.arguments.get("action") != "patch"
                skill = self.skill_file(step.call)
                self._write(step, skill, step.text if is_whole and step.text else None)
                if not is_whole:
                    place = "transcript (part of an edit)"
                    self._history.old_text(skill, step.text, place, step.call.moment)

    def skill_file(self, call: Call) -> str:
        name = text_of(call.arguments.get("name")).rpartition("/")[2]
        folder = self._skill_folders.get(name, f"{self._skills}/{name}")
        return f"{folder}/{text_of(call.arguments.get('file_path')) or 'SKILL.md'}"

    @cached_property
    def _skill_folders(self) -> dict[str, str]:
        """Calls name a skill without its category."""
        folders = [
            each.removesuffix("/SKILL.md")
            for each in self._history.live
            if each.startswith(f"{self._skills}/") and each.endswith("/SKILL.md")
        ]
        return {folder.rpartition("/")[2]: folder for folder in folders}

    def _change_memory(self, step: _Step) -> None:
        target, action = _target(step.call), step.arguments.get("action")
        file, entries = self._files[target], self._entries[target]
        is_admitted = _decision(step.reply) == "admit"
        was_there = "already exists" in text_of(step.reply.get("message"))
        is_batch = step.arguments is not step.call.arguments
        if action == "add" and is_admitted and (was_there or (is_batch and step.text in entries)):
            entries.add(step.text)
            return
        old_id = None
        if action in ("replace", "remove"):
            part = encoded(text_of(step.arguments.get("old_text")).strip())
            prompted = self._prompted.get((step.call.moment.session_id, target), set())
            matches = [each for each in entries if part in each] or [
                each for each in prompted if part in each
            ]
            old = matches[0] if part and len(matches) == 1 else None
            old_id = entry_id(file, old) if old else None
            if action == "remove" or (is_admitted and old and old != step.text):
                self._write(step, old_id, None, operation="delete")
            if is_admitted and old:
                entries.discard(old)
            elif is_admitted:
                self._history.old_text(None, part, "transcript (part of an edit)", step.call.moment)
        if step.text:
            self._write(step, entry_id(file, step.text), step.text, replaces=old_id)
            if is_admitted:
                entries.add(step.text)

    def _write(
        self,
        step: _Step,
        memory_id: str | None,
        text: bytes | None,
        replaces: str | None = None,
        **fields: Any,
    ) -> None:
        self._sequence += 1
        extra = {"tool": step.call.tool, "error": step.reply.get("error"), "replaces": replaces}
        row = {
            "operation": _OPERATIONS.get(text_of(step.arguments.get("action"))),
            "decision": _decision(step.reply),
            "sequence": self._sequence,
            "actor_user_id": self.users.get(step.call.moment.session_id),
            "extra": {key: value for key, value in extra.items() if value},
        }
        self._history.write(step.call, memory_id, text, **row | fields)


def _target(call: Call) -> str:
    return "user" if call.arguments.get("target") == "user" else "memory"


def _decision(reply: Record) -> str | None:
    if reply.get("staged"):  # Reported as a success, but it awaits approval.
        return "quarantine"
    if reply.get("success") is True:
        return "admit"
    return "reject" if reply.get("success") is False or "error" in reply else None
