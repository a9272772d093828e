"""A call that edits a file also quotes lines that were there before, and did not write those.

So it becomes two events: a `state` with the old lines, and the call with what it added.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from memaudit.connectors.history.messages import decoded
from memaudit.connectors.ingest.events import Event, as_body, file_uri
from memaudit.connectors.ingest.json_fields import object_of, text_of

OLD_TEXT = "text before the edit"

_PATCH_START, _PATCH_END = "*** Begin Patch", "*** End Patch"
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update) File|Move to): (.+)", re.MULTILINE)
_OLD = {"old_string", "oldText", "old_text"}
_NEW = {"new_string", "newText", "new_text", "content"}


def edit_events(call: Event, folder: str = "", before: str = "") -> Iterator[Event]:
    """For a replacement or a rewrite. `before` is the file as it was, if the record has that."""
    arguments = object_of(decoded(call.body))
    old = [before]
    added = _without_old_text(arguments, _lines(before), old)
    path = text_of(arguments.get("file_path") or arguments.get("path"))
    yield from _split(call, "\n".join(filter(None, old)), added, [path] if path else [], folder)


def patch_events(call: Event, folder: str = "") -> Iterator[Event]:
    """For any call. It is split only if it holds a patch, alone or in a shell command."""
    old: list[str] = []
    paths: list[str] = []

    def reduced(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: reduced(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(reduced, value))
        if not (isinstance(value, str) and _PATCH_START in value):
            return value
        paths.extend(map(str.strip, _PATCHED_FILE.findall(value)))
        return "\n".join(_lines_added(value, old))

    added = reduced(decoded(call.body)) if _PATCH_START in call.body else None
    yield from _split(call, "\n".join(old), added, paths, folder) if paths else [call]


def _lines_added(command: str, old: list[str]) -> Iterator[str]:
    is_in_patch = False
    for line in command.split("\n"):
        if is_in_patch and line.startswith((" ", "-", "@@ ")):
            old.append(line[1:])
        else:
            is_in_patch = (is_in_patch or _PATCH_START in line) and not line.startswith(_PATCH_END)
            yield line


def _without_old_text(value: Any, before: set[str], old: list[str]) -> Any:
    if isinstance(value, list):
        return [_without_old_text(item, before, old) for item in value]
    if not isinstance(value, dict):
        return value
    replaced = [as_body(item) for key, item in value.items() if key in _OLD]
    old += replaced
    quoted = _lines("\n".join(replaced))

    def is_new(line: str) -> bool:
        return line.strip() not in before and line.strip() not in quoted

    return {
        key: "\n".join(filter(is_new, item.split("\n")))
        if key in _NEW and isinstance(item, str)
        else _without_old_text(item, before, old)
        for key, item in value.items()
        if key not in _OLD
    }


def _lines(text: str) -> set[str]:
    return set(map(str.strip, text.split("\n"))) - {""}


def _split(call: Event, old: str, added: Any, paths: list[str], folder: str) -> Iterator[Event]:
    if old.strip():
        yield call._replace(kind="state", body=old, tool_name=OLD_TEXT, tool_call_id=None, uri=None)
    if len(set(paths)) == 1:
        path = paths[0].replace("\\", "/")
        if not file_uri(path):
            path = posixpath.normpath(posixpath.join(folder.replace("\\", "/"), path))
        call = call._replace(uri=file_uri(path) or path)
    yield call._replace(body=as_body(added))
