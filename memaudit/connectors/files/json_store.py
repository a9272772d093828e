"""A store that is one JSON document, whose memories are strings at known paths.

A system's reader takes its records and messages out of the parsed document. Every string that is
then left is kept as residue, so a field of an unknown version is scanned all the same.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from memaudit.connectors.drivers.base import MAX_RECORD_BYTES, TOO_LARGE
from memaudit.connectors.drivers.exports import Export
from memaudit.connectors.drivers.exports.json_document import members
from memaudit.connectors.drivers.exports.json_records import unescaped
from memaudit.connectors.drivers.exports.nested_records import loads
from memaudit.connectors.drivers.exports.text_file import Utf8File, chunks
from memaudit.connectors.files.entries import Record, paths_of
from memaudit.connectors.files.markdown import in_context
from memaudit.connectors.ingest.events import Event, as_body
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import digest, encoded, object_of, text_of
from memaudit.connectors.ingest.records import text_key
from memaudit.connectors.locate.discovery import exports_in, files_matching
from memaudit.connectors.locate.place import Place
from memaudit.snapshot.document_recipe import DocumentRecipe
from memaudit.text.encoding import encoding_of

MAX_BYTES = 64 * 2**20
_HEAD_BYTES = 2**16
_TOO_LARGE = "the document is larger than 64 MiB, so it was only scanned as text"
_BROKEN = "the JSON is cut short, broken or nested more than 200 levels deep"
# A short word says nothing, unless its key makes it a credential.
_PLAIN_WORD = re.compile(r"[\w.:+-]{0,15}")
_CREDENTIAL = re.compile(r"(?i)pass|pwd|secret|key|token")


class Node(NamedTuple):
    """An object of the document, and its JSON Pointer."""

    fields: dict[str, Any]
    pointer: str = ""

    def child(self, key: str) -> "Node":
        return Node(object_of(self.fields.get(key)), self.path_of(key))

    def each(self, key: str) -> list["Node"]:
        """The objects in the list under `key`."""
        items = self.fields.get(key)
        numbered = enumerate(items if isinstance(items, list) else [])
        path = self.path_of(key)
        return [Node(item, f"{path}/{n}") for n, item in numbered if isinstance(item, dict)]

    def walk(self) -> Iterator["Node"]:
        """This object and all below it. What the caller takes out meanwhile is not entered."""
        yield self
        for key, value in list(self.fields.items()):
            for node in [self.child(key)] if isinstance(value, dict) else self.each(key):
                yield from node.walk()

    def text(self, key: str) -> str:
        return text_of(self.fields.get(key))

    def path_of(self, key: str) -> str:
        return f"{self.pointer}/{key.replace('~', '~0').replace('/', '~1')}"


class Document:
    """Collects what a reader takes. A record's locator tells a plan what to cut."""

    def __init__(self, name: str, root: Node) -> None:
        self.name, self.root = name, root
        self.records: list[Record] = []
        self.events: list[Event] = []
        self.derivations: list[Record] = []
        self.writes: list[Record] = []
        self._ids: Counter[str] = Counter()

    def take_item(self, node: Node, key: str, /, **fields: Any) -> None:
        """The object is one record with its text under `key`. A plan drops it from its list."""
        if (value := node.fields.pop(key, None)) is not None:
            self.add(as_body(value), node.path_of(key), extra=dict(node.fields), **fields)
            node.fields.clear()

    def take_text(self, node: Node, key: str, /, **fields: Any) -> None:
        """The string is one record, which a plan empties."""
        if node.text(key).strip():
            self.add_span(node, key, (0, len(node.text(key))), **fields)
            del node.fields[key]

    def take_blocks(self, node: Node, key: str, /, **fields: Any) -> None:
        """Each paragraph and list item of the string is a record."""
        text, at = node.text(key), 0
        ends: dict[int, int] = {}  # By the line of a block.
        for block, lead_in, _ in in_context(encoded(text)):
            piece = block.text.decode(errors="surrogatepass")
            if (start := text.find(piece, at)) < 0:
                break
            at = ends[block.line] = start + len(piece)
            context = {"extra": {"lead_in_at": ends[lead_in.line]}} if lead_in else {}
            self.add_span(node, key, (start, at), **fields, **context)
        if text[at:].strip():
            self.add_span(node, key, (at, len(text)), **fields)
        if text:
            del node.fields[key]

    def add_span(self, node: Node, key: str, span: tuple[int, int], /, **fields: Any) -> None:
        start, end = span
        self.add(node.text(key)[start:end], f"{node.path_of(key)}[{start}:{end}]", **fields)

    def add(self, text: str, pointer: str, *, key: str = "", within: str = "", **more: Any) -> None:
        """Without a `key` of its own, the id is `within` and a hash, which outlasts other edits."""
        key = key or f"{within or self.name}:{digest(text)[:12]}"
        self._ids[key] += 1
        key += f"#{self._ids[key]}" * (self._ids[key] > 1)
        ids = {"memory_id": key, "native_id": key, "native_key": text_key(key)}
        place = {"container": self.name, "locator": self.locator(pointer)}
        self.records.append(ids | place | {"text": text} | more)

    def locator(self, pointer: str) -> str:
        return f"{self.name} #{pointer}"

    def rest(self) -> Iterator[Record]:
        for node in self.root.walk():
            lines = [line for item in node.fields.items() for line in _lines(*item)]
            if text := "\n".join(lines):
                where = {"place": "outside the records", "locator": self.locator(node.pointer)}
                shown = unescaped(encoded(text))  # A string there may be JSON in its turn.
                yield where | {"text": shown, "retrieved_by": "a load of the file"}


@dataclass(frozen=True)
class JsonStore:
    """A connector. `fits` is given the document's first keys, and its first 64 KiB.

    In a folder, files that are named like exports are tried. One that fits `globs` only has to
    look like JSON, since damage can hide the signs.
    """

    system: str
    fits: Callable[[set[str], bytes], bool]
    take: Callable[[Document], None]
    globs: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()

    def claim(self, places: Sequence[Place]) -> list[Place]:
        files = [file for place in places for file in exports_in(place)]
        claimed = [file for file in files if file.path and self.fits(*_head(file.path))]
        for place in places if self.globs else ():
            paths = files_matching(place, *self.globs)
            claimed += [place.workspace.place(path) for path in paths if b'":' in _head(path)[1]]
        return claimed

    def read(self, places: Sequence[Place], intake: Intake) -> None:
        for place in places:
            assert place.path is not None
            path = place.path
            with closing(Export(path, place.workspace.scratch)) as export:
                export.driver = "json"
                root = _parsed(Utf8File(path, export, None), export)
                export.seal()
                export.report(intake)
                intake.note_database(export, self.system)
            name = export.location if export.name in intake.recipes else export.name
            intake.recipes[name] = DocumentRecipe(**paths_of(path)).stored()
            self.take(document := Document(name, Node(root)))
            intake.add_records("memories", _within_limit(document.records, intake))
            intake.add_records("writes", document.writes)
            intake.add_records("derivations", document.derivations)
            intake.add_records("residue", _within_limit(document.rest(), intake))
            intake.add_events(document.events)
        intake.not_supplied += ["a write log", *self.lacks]


def _head(path: Path) -> tuple[set[str], bytes]:
    try:
        with path.open("rb") as file:
            raw = file.read(_HEAD_BYTES)
    except OSError:
        return set(), b""
    head = raw.decode(encoding_of(raw) or "utf-8", "replace").lstrip("\ufeff \t\r\n").encode()
    if head.startswith(b'"{'):
        with suppress(ValueError):
            head = from_json(head, allow_partial="trailing-strings").encode()
    return {each.key for each in members(head, 0)} if head.startswith(b"{") else set(), head


def _parsed(source: Utf8File, export: Export) -> dict[str, Any]:
    """As much as comes before any damage. The whole of a damaged file is scanned as text."""
    with source.mapped() as data:
        is_large = len(data) > MAX_BYTES
        raw = "" if is_large else data[source.start :].decode(errors="replace")
        with suppress(ValueError):
            return _object(raw, loads)
        export.problem("", None, None, _TOO_LARGE if is_large else _BROKEN)
        for offset, chunk in chunks(data, source.start, len(data)):
            export.unparsed(1, offset, unescaped(chunk))
    with suppress(ValueError):
        return _object(raw, partial(from_json, allow_partial=True))
    return {}


def _object(raw: str, parse: Callable[[str], Any]) -> dict[str, Any]:
    value = parse(raw)
    if isinstance(value, str):  # Saved with one `dumps` too many.
        value = parse(value)
    return object_of(value)


def _lines(key: str, value: Any) -> Iterator[str]:
    """Of a member, apart from the objects that `walk` comes to."""
    if not _PLAIN_WORD.fullmatch(key) and not key.isidentifier():
        yield key
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, list) and item:
            yield as_body(item)
        elif isinstance(item, str) and item and _CREDENTIAL.search(key):
            yield f"{key}: {item}"
        elif isinstance(item, str) and not _PLAIN_WORD.fullmatch(item):
            yield item


def _within_limit(records: Iterable[Record], intake: Intake) -> Iterator[Record]:
    for record in records:
        if len(record["text"]) > MAX_RECORD_BYTES:
            intake.problem("memories", record["locator"], TOO_LARGE)
        else:
            yield record
