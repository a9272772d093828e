"""Memory records from files. An entry has no id of its own, so its file and text are its key."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memaudit.connectors.files.folder import Folder, TextFile, as_utf8
from memaudit.connectors.files.markdown import split_blocks
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import digest
from memaudit.connectors.ingest.records import text_key
from memaudit.snapshot.manifest import Recipe

Record = dict[str, Any]

_PROSE = r"\.(?:md|mdc|mdx|markdown|txt|text|rst|org)"
# By the path's end; the first that fits gives the kind.
_KINDS = {
    "skill": r"(?:^|/)(?:skills/.+|skill\.md)$",
    "instructions": (
        r"(?:^|/)(?:(?:claude|claude\.local|agents?|gemini|copilot-instructions)\.md"
        r"|\.(?:cursor|windsurf|cline|roo)rules|\.goosehints"
        rf"|\.(?:claude|cursor|windsurf|roo|continue|kiro)/(?:rules|commands|agents|steering)/.+{_PROSE}"
        rf"|\.(?:clinerules|github/instructions)/.+{_PROSE})$"
    ),
    "handoff": rf"(?:^|/)[^/]*hand-?(?:off|over)[^/]*{_PROSE}$|(?:^|/)\.?handoffs?/.+{_PROSE}$",
    "memory": rf"(?:^|/)(?:memory\.md|memory-bank/.+{_PROSE})$",
    "note": rf"{_PROSE}$",
}
_ALWAYS_TEXT = (".md", ".py", ".sh", ".js", ".ts", ".ps1")
_SNIFFED_BYTES = 8192


def entry_id(file_name: str, text: str | bytes) -> str:
    return f"{file_name}:{digest(text)[:12]}"


def entry(file: TextFile, text: str | bytes, line: int, kind: str, **fields: Any) -> Record:
    memory_id = entry_id(file.name, text)
    return {
        "memory_id": memory_id,
        "native_id": memory_id,
        "native_key": text_key(*memory_id.rsplit(":", 1)),
        "container": file.name,
        "text": text,
        "kind": kind,
        "tier": "working",
        "locator": f"{file.name}:{line}",
        # The file's time says little about one entry in it, so it is kept, but not as the entry's.
        "extra": {"file_modified_at": file.modified_at.isoformat()},
    } | fields


def whole(file: TextFile, kind: str, **fields: Any) -> Record:
    key = {"memory_id": file.name, "native_id": file.name, "native_key": text_key(file.name)}
    return entry(file, file.content, 1, kind, **key, updated_at=file.modified_at) | fields


def blocks(file: TextFile, kind: str, **fields: Any) -> Iterator[Record]:
    repeats: Counter[bytes] = Counter()
    for line, text in split_blocks(file.content):
        record = entry(file, text, line, kind, **fields)
        repeats[text] += 1
        # A repeated heading is ordinary, unlike a repeated id in a table.
        if repeats[text] > 1:
            record["memory_id"] = record["native_id"] = f"{record['memory_id']}#{repeats[text]}"
        yield record


def file_recipe(path: Path, layout: str) -> Recipe:
    """`layout` says what a record is in this file: `whole`, `blocks`, or a system's own."""
    options = {"path": str(path.absolute()), "layout": layout}
    if (real := os.path.realpath(path)) != options["path"]:
        options["real_path"] = real
    return Recipe(kind="file", options=options)


def kind_of(path: Path, root: Path) -> str | None:
    # The root's own name counts, as in `.claude` or `skills`; the folders above it do not.
    name = Path(root.resolve().name, path.relative_to(root)).as_posix().lower()
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, name)), None)


def read_file(
    folder: Folder, intake: Intake, path: Path, kind: str, **fields: Any
) -> Iterator[Record]:
    """A skill's file is one record, since a script cannot lose a paragraph. Others are cut up."""
    if kind == "skill" and _is_binary(folder, path):
        folder.skip(path, "a binary file was not read", "notice")
        return
    if (file := folder.text(path)) is None:
        return
    intake.recipes[file.name] = file_recipe(path, "whole" if kind == "skill" else "blocks")
    yield from [whole(file, kind, **fields)] if kind == "skill" else blocks(file, kind, **fields)


def agent_records(folder: Folder, intake: Intake, *, notes: bool) -> Iterator[Record]:
    """From the files that agents load, and with `notes` all other prose."""
    for path in folder.walk():
        kind = kind_of(path, folder.root)
        if path.is_symlink() and path.is_dir():
            folder.is_safe(path)  # One that stays inside is read under its real name.
        elif kind and (notes or kind != "note"):
            yield from read_file(folder, intake, path, kind)
        elif notes and (path.is_symlink() or not path.is_file()):
            folder.skip(path, "a link, device, pipe or socket was not opened", "notice")
        elif notes:
            folder.passed_over.append(path)


def _is_binary(folder: Folder, path: Path) -> bool:
    if path.suffix.lower() in _ALWAYS_TEXT or not folder.is_plain_file(path):
        return False  # One NUL must not be enough to hide a script.
    with path.open("rb") as file:
        return b"\0" in as_utf8(file.read(_SNIFFED_BYTES))
