"""The MCP reference memory server: a knowledge graph in one JSON Lines file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from memaudit.connectors.drivers.base import POSITION
from memaudit.connectors.drivers.exports import Export, open_export
from memaudit.connectors.files.entries import Record, paths_of
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import digest
from memaudit.connectors.ingest.records import (
    BadRecordError,
    joined_id,
    parse_json,
    strings_in,
    text_key,
)
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_rows
from memaudit.errors import MemauditError
from memaudit.systems.mcp_memory.recipe import GraphRecipe

_SIGN = re.compile(rb'(?<!\\)"(?:entityType|relationType)"\s*:')
_OTHER_SIGN = re.compile(rb'(?<!\\)"(?:observations|from)"\s*:')
_ENDS = ("from", "relationType", "to")
_OWN_KEYS = {"type", "name", "entityType", "observations", *_ENDS}
_UNUSED = "outside the records"


def claim(places: Sequence[Place]) -> list[Place]:
    claimed = []
    for place in places:
        inside = sorted(place.folder.glob("*.json*")) if place.folder else []
        files = [each for each in inside if not each.is_symlink()] or filter(None, [place.path])
        claimed += [place.workspace.place(file) for file in files if _is_graph(file)]
    return claimed


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        assert place.path is not None
        export = open_export(place.path, place.workspace.scratch, place.workspace.encoding)
        if export is None:
            raise MemauditError(
                f"{place.name} looks like an MCP memory file, but is not JSON Lines."
            )
        name = place.path.name if len(places) == 1 else place.name
        with closing(export):
            unused: list[Record] = []
            intake.add_records(
                "memories",
                (
                    record
                    for number, line in _lines(export, intake)
                    for record in _records(line, name, number, intake, unused)
                ),
            )
            intake.add_records("residue", unused)
            export.report(intake)
            intake.note_database(export, "mcp-memory")
        intake.recipes[name] = GraphRecipe(**paths_of(place.path)).stored()
    intake.not_supplied += ["a write log", "times, users and history (the server keeps none)"]


def _is_graph(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(65_536)
    return start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{") and bool(
        _SIGN.search(start) and _OTHER_SIGN.search(start)
    )


def _lines(export: Export, intake: Intake) -> Iterator[tuple[int, Record]]:
    for table in export.tables.values():
        for raw in read_rows(export, table.name, list(table.columns), intake):
            cells = [columns.as_content(raw[key])["text"] for key in table.columns]
            for number, *values in zip(raw[POSITION], *cells, strict=True):
                yield number, dict(zip(table.columns, values, strict=True))


def _records(
    line: Record, file: str, number: int, intake: Intake, unused: list[Record]
) -> Iterator[Record]:
    """What the line says that is in none of its records is added to `unused`."""
    extra = {
        key: value for key, value in line.items() if key not in _OWN_KEYS and value is not None
    }
    locator = f"{file}:{number}"

    def record(kind: str, text: str, *key: str) -> Record:
        # The text is the key, but it may be long or hold a secret, so the id has its hash.
        memory_id = joined_id(kind, key[0], digest("\0".join(key))[:12])
        return {
            "memory_id": memory_id,
            "native_id": memory_id,
            "native_key": text_key(*key),
            "container": file,
            "text": text,
            "kind": kind,
            "tier": "semantic" if kind == "observation" else "structured",
            "locator": locator,
            "extra": {"entity": key[0]} | extra,
        }

    ends = [line.get(key) for key in _ENDS]
    if (name := line.get("name")) is not None:
        yield record("entity", f"{name} ({line.get('entityType') or 'no type'})", name)
        observations, is_all = _observations(line.get("observations"))
        for observation in observations:
            yield record("observation", observation, name, observation)
        rest, place = [*ends, None if is_all else line["observations"]], _UNUSED
    elif None not in ends:
        yield record("relation", " ".join(map(str, ends)), *map(str, ends))
        rest, place = [line.get("entityType"), line.get("observations")], _UNUSED
    else:
        intake.problem("memories", locator, "the line is neither an entity nor a relation")
        rest, place = list(line.values()), "unreadable"
    if place == _UNUSED and line.get("type") not in ("entity", "relation"):
        rest.append(line.get("type"))
    if text := "\n".join(filter(None, rest)):
        unused.append({"text": text, "place": place, "locator": locator})


def _observations(cell: str | None) -> tuple[list[str], bool]:
    """The strings, and whether they are all that there is."""
    try:
        listed = parse_json(cell.encode()) if cell else []
    except BadRecordError:  # Edited by hand into a single string.
        return [str(cell)], True
    strings = list(strings_in(listed))
    return strings, strings == listed
