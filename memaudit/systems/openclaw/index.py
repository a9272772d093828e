"""OpenClaw's database: overlapping chunks of the memory files, and where each came from."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from memaudit.connectors.files.entries import Record
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.records import text_key
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_rows
from memaudit.snapshot.manifest import Recipe

_CHUNKS, _PROVENANCE = "memory_index_chunks", "memory_index_chunk_provenance"
_UNTRUSTED = {"grade": "inferred", "reason": "OpenClaw classes the text around it as untrusted"}


def is_index(place: Place) -> bool:
    return place.has_table(_CHUNKS, "id", "path", "text")


class Index:
    """It is as small as the Markdown that it mirrors, so it is held in memory.

    `databases` has, for each, the workspaces that its paths may start from.
    """

    def __init__(self, databases: Mapping[Place, list[Path]], intake: Intake) -> None:
        self._intake = intake
        self.chunks: list[Record] = []
        self._by_file: dict[str, list[Record]] = defaultdict(list)
        self._origins: dict[str, list[Record]] = defaultdict(list)
        self._current: dict[str, set[str]] = defaultdict(set)
        for place, workspaces in databases.items():
            self._load(place, workspaces)

    def origin_of(self, file: Path, text: bytes, entry_key: str | None) -> Record | None:
        """The fields of a write. A class or a session counts only if all the evidence agrees.

        A chunk's class is its whole file's, and by default `agent` in the workspace and `untrusted`
        outside. So those two say nothing of an entry, unless it was promoted from a conversation.
        """
        wanted, path = text.decode(errors="replace"), os.path.realpath(file)
        self._current[path].update(_lines(wanted))
        covering = [chunk for chunk in self._by_file[path] if wanted in (chunk["text"] or "")]
        recorded = self._origins.get(entry_key or "", [])
        classes = {row["origin_class"] for row in covering + recorded} - {None}
        if not recorded and classes != {"owner"}:
            return None
        return {
            "basis": "history",
            "operation": "add",
            "decision": "admit",
            "sequence": 0,
            "origin": "user_turn" if classes == {"owner"} else None,
            "session_id": _only({row["session_id"] for row in recorded}),
            "written_at": _only({row["observed_at"] for row in recorded or covering}),
            "sources": [_UNTRUSTED] if "untrusted" in classes else None,
            "locator": "memory_entry_origins" if recorded else _CHUNKS,
            "extra": {"origin_class": sorted(classes), "entry_key": entry_key},
        }

    def stale_chunks(self) -> Iterator[Record]:
        """Lines that search still finds, though no file has them. Call after `origin_of`."""
        for chunk in self.chunks:
            gone = [
                line
                for line in _lines(chunk["text"] or "")
                if not any(line in self._current[file] for file in chunk["files"])
            ]
            if gone:
                yield {
                    "text": "\n".join(gone),
                    "place": _CHUNKS,
                    "locator": _locator(chunk),
                    "retrieved_by": "memory search",
                }

    def chunks_as_memories(self) -> Iterator[Record]:
        self._intake.recipes[_CHUNKS] = Recipe(kind="manual")
        for chunk in self.chunks:
            yield {
                "memory_id": chunk["id"],
                "native_id": chunk["id"],
                "native_key": text_key(str(chunk["id"])),
                "container": _CHUNKS,
                "text": chunk["text"],
                "kind": "chunk",
                "tier": "working",
                "updated_at": chunk["updated_at"],
                "locator": _locator(chunk),
                "extra": {"origin_class": chunk["origin_class"]},
            }

    def _load(self, place: Place, workspaces: list[Path]) -> None:
        assert place.database is not None
        rows = partial(rows_of, place, self._intake)
        classed = ("origin_class", "observed_at")
        provenance = {row["chunk_id"]: row for row in rows(_PROVENANCE, "chunk_id", *classed)}
        for chunk in rows(_CHUNKS, "id", "path", "start_line", "text", "updated_at"):
            chunk |= provenance.get(chunk["id"], dict.fromkeys(classed))
            name = (chunk["path"] or "").replace("\0", "")
            chunk["files"] = {os.path.realpath(folder / name) for folder in workspaces}
            self.chunks.append(chunk)
            for file in chunk["files"]:
                self._by_file[file].append(chunk)
        for row in rows("memory_entry_origins", "entry_key", "session_id", *classed):
            self._origins[row["entry_key"]].append(row)
        self._intake.note_database(place.database, "openclaw")


def rows_of(place: Place, intake: Intake, table: str, *names: str) -> Iterator[Record]:
    """As text. A table or a column that this version lacks is empty."""
    present = [name for name in names if place.has_table(table, name)]
    if place.database and present:
        for raw in read_rows(place.database, table, present, intake, "residue"):
            cells = [columns.as_content(raw[name])["text"] for name in present]
            for row in zip(*cells, strict=True):
                yield dict.fromkeys(names) | dict(zip(present, row, strict=True))


def _lines(text: str) -> list[str]:
    """Without their list markers, which a record's first line has lost."""
    return [bare for line in text.split("\n") if (bare := line.strip().lstrip("-*+0123456789.) "))]


def _locator(chunk: Record) -> str:
    return f"{_CHUNKS} {chunk['path']}:{chunk['start_line']}"


def _only(values: set[Any]) -> Any:
    return next(iter(values)) if len(values) == 1 else None
