"""Memory records from files. An entry has no id of its own, so its file and text are its key."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memaudit.connectors.files.folder import Folder, TextFile, as_utf8
from memaudit.connectors.files.markdown import split_blocks
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import digest
from memaudit.connectors.ingest.records import text_key
from memaudit.snapshot.recipes import FileRecipe
from memaudit.store.system import FileRule

Record = dict[str, Any]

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


def paths_of(path: Path) -> dict[str, Any]:
    """A `FileRecipe`'s `path`, and its `real_path` if that leads through a link."""
    given, real = str(path.absolute()), os.path.realpath(path)
    return {"path": given, "real_path": real if real != given else None}


def read_file(
    folder: Folder, intake: Intake, path: Path, kind: str, **fields: Any
) -> Iterator[Record]:
    """A skill's file is one record, since a script cannot lose a paragraph. Others are cut up."""
    return _read(folder, intake, path, "whole" if kind == "skill" else "blocks", kind, **fields)


def read_by_rule(folder: Folder, intake: Intake, path: Path, rule: FileRule) -> Iterator[Record]:
    return _read(folder, intake, path, rule.entries, rule.kind, tier=rule.tier, scope=rule.scope)


def _read(
    folder: Folder, intake: Intake, path: Path, layout: str, kind: str, **fields: Any
) -> Iterator[Record]:
    if layout == "whole" and _is_binary(folder, path):
        folder.skip(path, "a binary file was not read", "notice")
        return
    if (file := folder.text(path)) is None:
        return
    intake.recipes[file.name] = FileRecipe(layout=layout, **paths_of(path)).stored()
    yield from [whole(file, kind, **fields)] if layout == "whole" else blocks(file, kind, **fields)


def _is_binary(folder: Folder, path: Path) -> bool:
    if path.suffix.lower() in _ALWAYS_TEXT or not folder.is_plain_file(path):
        return False  # One NUL must not be enough to hide a script.
    with path.open("rb") as file:
        return b"\0" in as_utf8(file.read(_SNIFFED_BYTES))
