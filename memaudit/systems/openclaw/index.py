"""OpenClaw's database: overlapping chunks of the memory files, and where each came from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from memaudit.connectors.files.entries import Record
from memaudit.connectors.ingest import columns
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.records import text_key
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_rows
from memaudit.snapshot.manifest import Recipe

_CHUNKS = "memory_index_chunks"
_ORIGINS = {"owner": "user_turn", "agent": "agent_inference"}
_UNTRUSTED = {"grade": "inferred", "reason": "OpenClaw classes the text around it as untrusted"}


def is_index(place: Place) -> bool:
    return place.has_table(_CHUNKS, "id", "path", "text")


class Index:
    """It is as small as the Markdown that it mirrors, so it is held in memory."""

    def __init__(self, databases: Sequence[Place], intake: Intake) -> None:
        self._intake = intake
        self.chunks: list[Record] = []
        self._by_file: dict[str, list[Record]] = defaultdict(list)
        self._origins: dict[str, list[Record]] = defaultdict(list)
        self._current: dict[str, set[str]] = defaultdict(set)
        for place in databases:
            self._load(place)

    def origin_of(self, file: str, text: bytes, entry_key: str | None) -> Record | None:
        """The fields of a write. A class or a session counts only if all the evidence agrees."""
        wanted = text.decode(errors="replace")
        path = self._indexed_path(file)
        self._current[path].update(_lines(wanted))
        covering = [chunk for chunk in self._by_file[path] if wanted in (chunk["text"] or "")]
        recorded = self._origins.get(entry_key or "", [])
        classes = {row["origin_class"] for row in covering + recorded} - {None}
        if not classes:
            return None
        return {
            "basis": "history",
            "operation": "add",
            "decision": "admit",
            "sequence": 0,
            "origin": _ORIGINS.get(_only(classes)),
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
                if line not in self._current[chunk["path"]]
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

    def _indexed_path(self, file: str) -> str:
        """The index names a file from the workspace; a record may name it from the home."""
        first, _, rest = file.partition("/")
        return rest if first.startswith("workspace") and rest else file

    def _load(self, place: Place) -> None:
        assert place.database is not None
        provenance = {
            row["chunk_id"]: row
            for row in self._rows(
                place, "memory_index_chunk_provenance", "chunk_id", "origin_class", "observed_at"
            )
        }
        for chunk in self._rows(place, _CHUNKS, "id", "path", "start_line", "text", "updated_at"):
            chunk |= provenance.get(chunk["id"], {"origin_class": None, "observed_at": None})
            self.chunks.append(chunk)
            self._by_file[chunk["path"]].append(chunk)
        for row in self._rows(
            place, "memory_entry_origins", "entry_key", "session_id", "origin_class", "observed_at"
        ):
            self._origins[row["entry_key"]].append(row)
        if "transcript_events" in place.database.tables:
            self._intake.notices.append("OpenClaw's transcripts (transcript_events) were not read.")
        self._intake.note_database(place.database, "openclaw")

    def _rows(self, place: Place, table: str, *names: str) -> Iterator[Record]:
        present = [name for name in names if place.has_table(table, name)]
        if place.database and present:
            for raw in read_rows(place.database, table, present, self._intake, "residue"):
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
