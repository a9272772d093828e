"""Memory records from files. An entry has no id of its own, so its file and text are its key."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE
from memaudit.connectors.files.carried import SNIFFED_BYTES, Carried, has_packed_form
from memaudit.connectors.files.folder import Folder, TextFile, as_utf8
from memaudit.connectors.files.homes import opening
from memaudit.connectors.files.markdown import Block, in_context
from memaudit.connectors.files.references import SCRIPT_ENDINGS
from memaudit.connectors.files.settings import Settings, SettingsError
from memaudit.connectors.files.skills import manifest_of
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import digest
from memaudit.connectors.ingest.records import text_key
from memaudit.snapshot.recipes import FileRecipe, SettingsRecipe
from memaudit.store.file_rules import FileRule

Record = dict[str, Any]

_ALWAYS_TEXT = (".md", *SCRIPT_ENDINGS)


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
    def record_of(block: Block, lead_in: Block | None, is_forbidden: bool) -> Record:
        record = entry(file, block.text, block.line, kind, **fields)
        context: Record = {"listed_under": "prohibition"} if is_forbidden else {}
        context |= {"lead_in_at": lead_in.line} if lead_in else {}
        return record | {"extra": record["extra"] | context}

    return _numbered(record_of(*each) for each in in_context(file.content))


def settings(file: TextFile, kinds: Mapping[str, str], **fields: Any) -> list[Record]:
    """`extra.entry` tells a plan where each lies. Raises SettingsError."""
    parsed, records = Settings(file.name, file.content), []
    for kind, each in parsed.entries(kinds):
        if text := each.text:
            record = entry(file, text.encode(), parsed.line_of(each), kind, **fields)
            place = {"keys": each.keys} if parsed.is_json else {"lines": each.lines}
            records.append(record | {"extra": record["extra"] | {"entry": place}})
    return list(_numbered(records))


def cut_up(file: TextFile, layout: str, kinds: Mapping[str, str]) -> Iterable[Record]:
    """The records of an earlier version of a file, which need not be valid."""
    if layout != "settings":
        return [whole(file, "")] if layout == "whole" else blocks(file, "")
    try:
        return settings(file, kinds)
    except SettingsError:
        return []


def _numbered(records: Iterable[Record]) -> Iterator[Record]:
    """A repeated heading is ordinary, unlike a repeated id in a table."""
    repeats: Counter[bytes] = Counter()
    for record in records:
        repeats[record["text"]] += 1
        if (number := repeats[record["text"]]) > 1:
            record["memory_id"] = record["native_id"] = f"{record['memory_id']}#{number}"
        yield record


def paths_of(path: Path) -> dict[str, Any]:
    """A `FileRecipe`'s `path`, and its `real_path` if that leads through a link."""
    given, real = str(path.absolute()), os.path.realpath(path)
    return {"path": given, "real_path": real if real != given else None}


def read_file(
    folder: Folder, intake: Intake, path: Path, kind: str, **fields: Any
) -> Iterator[Record]:
    """A skill's file is one record, since a script cannot lose a paragraph. Others are cut up."""
    layout: Literal["whole", "blocks"] = "whole" if kind == "skill" else "blocks"
    rule = FileRule(globs=["*"], kind=kind, entries=layout)
    return (record | fields for record in read_by_rule(folder, intake, path, rule))


def read_by_rule(
    folder: Folder,
    intake: Intake,
    path: Path,
    rule: FileRule,
    on_read: Callable[[TextFile], None] = lambda file: None,
) -> Iterator[Record]:
    fields: dict[str, Any] = {"tier": rule.tier, "scope": rule.scope}
    is_packed = rule.entries == "whole" and _is_packed(folder, path)
    if is_packed and path.stat().st_size > MAX_RECORD_BYTES:
        intake.unread(path.resolve(), TOO_LARGE, loadable=has_packed_form(_start_of(path)))
        return
    if (file := folder.text(path, is_settings=rule.entries == "settings")) is None:
        return
    manifest = manifest_of(path, folder.root) if rule.kind == "skill" else None
    recipe = FileRecipe(
        layout=rule.entries,
        skill=folder.name(manifest) if manifest else None,
        is_packed=is_packed,
        **paths_of(path),
    )
    if rule.entries == "settings":
        recipe = SettingsRecipe(kinds=rule.keys, **paths_of(path))
        try:
            yield from settings(file, rule.keys, **fields)
        except SettingsError as error:
            folder.skip(path, str(error), "lost")
    elif is_packed and rule.kind == "memory":
        intake.unread(path.resolve(), "an agent's memory that is not text", loadable=True)
    elif is_packed:
        carried = Carried(file.raw)
        if carried.text:
            yield whole(file._replace(content=carried.text), rule.kind, **fields)
        if carried.gap:
            intake.unread(path.resolve(), carried.gap, loadable=True)
        elif not carried.text:
            folder.skip(path, "a binary file was not read", "notice")
    elif rule.entries == "whole":
        is_script = path.suffix.lower() in SCRIPT_ENDINGS or file.content.startswith(b"#!")
        yield whole(file, "script" if rule.kind == "skill" and is_script else rule.kind, **fields)
    else:
        yield from blocks(file, rule.kind, **fields)
    intake.recipes[file.name] = recipe.stored()
    on_read(file)


def _is_packed(folder: Folder, path: Path) -> bool:
    if not folder.is_plain_file(path):
        return False
    start, ending = _start_of(path), path.suffix.lower()
    if ending in _ALWAYS_TEXT or start.startswith(b"#!"):
        # Neither one NUL nor a few first bytes must be enough to hide a script.
        return has_packed_form(start) and b"\0" in start[:16]
    return has_packed_form(start) or ending == ".pb" or b"\0" in as_utf8(start)


def _start_of(path: Path) -> bytes:
    return opening(path.resolve(), SNIFFED_BYTES)
