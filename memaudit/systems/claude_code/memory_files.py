"""The records in a file, whether it is read from disk or rebuilt from a transcript."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from memaudit.connectors.files.entries import Record, blocks, cut_up, whole
from memaudit.connectors.files.folder import TextFile
from memaudit.connectors.ingest.json_fields import encoded, instant
from memaudit.connectors.ingest.records import text_key
from memaudit.store.file_rules import FileRule

INDEX = "MEMORY.md"
FRONT_MATTER = "#front-matter"

_FENCED = re.compile(rb"---[ \t]*\r?\n(.*?)^---[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"([ \t]*)([\w-]+):(.*)")
# Exact forms only, so that no sentence can hide under one of these keys.
_BOOKKEEPING = re.compile(
    rb"metadata:|node_type: memory|type: (?:user|feedback|project|reference)"
    rb"""|originSessionId: ["']?[0-9a-f-]{36}["']?|modified: ["']?[0-9TZ:.+-]{10,35}["']?|"""
)
_LINK = re.compile(r"\]\(<?(?:\./)?([^()<>#\n]+)|\[\[([^\[\]|#\n]+)")


def records(file: TextFile, kind: str) -> Iterator[Record]:
    return _topic(file) if kind == "topic" else blocks(file, kind)


def texts(name: str, kind: str, rule: FileRule | None, content: str | None) -> dict[str, bytes]:
    """By memory id, what a file with this content would hold."""
    if content is None:
        return {}
    file = TextFile(name, encoded(content.removeprefix("\ufeff")), datetime.fromtimestamp(0, UTC))
    found = cut_up(file, rule.entries, rule.keys) if rule else records(file, kind)
    return {record["memory_id"]: record["text"] for record in found}


def linked_from(index: bytes) -> set[str]:
    links = _LINK.findall(index.decode(errors="replace"))
    return {unquote(path.strip()) or f"{name.removesuffix('.md')}.md" for path, name in links}


def index_options(index: TextFile) -> dict[str, dict[str, Any]]:
    """By topic, fields of its recipe: the lines about it alone, and whether it shares others."""
    own: dict[str, list[int]] = {}
    shared: set[str] = set()
    topic, depth = None, 0
    for number, line in enumerate(index.content.split(b"\n"), 1):
        links = {link for link in linked_from(line) if "://" not in link}
        indent = len(line) - len(line.lstrip())
        if links or indent <= depth or not line.strip():  # Otherwise it continues the line above.
            topic, depth = min(links) if len(links) == 1 else None, indent
            shared |= set() if topic else links
        if topic:
            own.setdefault(topic, []).append(number)
    options: dict[str, dict[str, Any]] = {
        topic: {"index_name": index.name, "index_lines": lines} for topic, lines in own.items()
    }
    for topic in shared:
        options.setdefault(topic, {})["shares_index_line"] = True
    return options


def added_front_matter(file: TextFile) -> dict[int, bytes]:
    """By line. The agent reads the front matter too, so what it adds to the body is a record."""
    if not (fenced := _FENCED.match(file.content)):
        return {}
    stem, body = PurePosixPath(file.name).stem.encode(), file.content[fenced.end() :].strip()
    repeats = {b"name: " + stem, b"name: " + body, b"description: " + body}
    return {
        number: line.rstrip()
        for number, line in enumerate(fenced[1].split(b"\n"), 2)
        if line.strip() not in repeats and not _BOOKKEEPING.fullmatch(line.strip())
    }


def _topic(file: TextFile) -> Iterator[Record]:
    fenced = _FENCED.match(file.content)
    front, rest = (fenced[1], file.content[fenced.end() :]) if fenced else (b"", file.content)
    body, fields = rest.strip(), _fields(front)
    line = file.content.count(b"\n", 0, len(file.content) - len(rest.lstrip())) + 1
    record = whole(file, "topic", text=body, locator=f"{file.name}:{line}")
    if modified := instant(fields.get("metadata.modified", fields.get("modified"))):
        record["updated_at"] = modified
    yield record | {"extra": record["extra"] | {"front_matter": fields}}
    if added := added_front_matter(file):
        yield record | {
            "memory_id": file.name + FRONT_MATTER,
            "native_id": file.name + FRONT_MATTER,
            "native_key": text_key(file.name, FRONT_MATTER[1:]),
            "kind": FRONT_MATTER[1:],
            "text": b"\n".join(added.values()),
            "locator": f"{file.name}:2",
        }


def _fields(front: bytes) -> dict[str, str]:
    """Read line by line: what a model wrote need not be valid YAML, or safe to expand."""
    values: dict[str, list[str]] = {}
    parent = key = ""
    for line in front.decode(errors="replace").split("\n"):
        if field := _FIELD.match(line):
            indent, name, line = field.groups()
            parent = parent if indent else name
            key = f"{parent}.{name}" if indent else name
        if line.strip():
            values.setdefault(key, []).append(line.strip())
    return {key: _unquoted(" ".join(lines)) for key, lines in values.items()}


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
