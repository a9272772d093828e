"""What only a system can tell from its transcripts: the calls that wrote, old text, and loads.

The steps themselves are events, in which the linker finds the sources of these writes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from memaudit.connectors.files.entries import Record
from memaudit.connectors.ingest.events import Event, Kind, as_body, uri_of
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import digest

_BUFFERED_ROWS, _BUFFERED_BYTES = 20_000, 16 * 2**20


class Moment(NamedTuple):
    """A place in a transcript."""

    session_id: str | None
    turn: int | None
    at: datetime | None
    locator: str

    def event(self, kind: Kind, body: str, **fields: Any) -> Event:
        return Event(self.session_id or "", kind, body, self.locator, self.at, **fields)


class Call(NamedTuple):
    id: str
    tool: str
    arguments: dict[str, Any]
    moment: Moment

    def event(self) -> Event:
        names = {"tool_name": self.tool or None, "tool_call_id": self.id or None}
        arguments = self.arguments
        return self.moment.event("tool_call", as_body(arguments), uri=uri_of(arguments), **names)

    def result(self, body: str, moment: Moment, **fields: Any) -> Event:
        names = {"tool_name": self.tool or None, "tool_call_id": self.id or None}
        return moment.event("tool_result", body, **names, **fields)


class History:
    """Collects the rows that transcripts yield. Give it the live records first; `flush` last."""

    def __init__(self, intake: Intake) -> None:
        self.live: dict[str, str] = {}
        self._intake = intake
        self._rows: defaultdict[str, list[Record]] = defaultdict(list)
        self._buffered_rows = self._buffered_bytes = 0
        self._kept: set[tuple[str | None, ...]] = set()

    def note_live(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            self.live[record["memory_id"]] = digest(record["text"])
            yield record

    def write(self, call: Call, memory_id: str | None, text: bytes | None, **fields: Any) -> None:
        """`text` is what the call meant to leave. Unless that is live, it is residue too."""
        moment, sha256 = call.moment, None if text is None else digest(text)
        is_admitted = fields["decision"] == "admit"
        row = {
            "write_id": call.id,
            "memory_id": memory_id,
            "basis": "transcript",
            "written_at": moment.at,
            "session_id": moment.session_id,
            "turn_index": moment.turn,
            "candidate_sha256": None if is_admitted else sha256,
            "stored_sha256": sha256 if is_admitted else None,
            "locator": moment.locator,
        }
        self.add("writes", row | fields)
        if text:
            what = "replaced or removed" if is_admitted else "not admitted"
            self.old_text(memory_id, text, f"transcript ({what})", moment)

    def old_text(self, memory_id: str | None, text: bytes, place: str, moment: Moment) -> None:
        sha256 = digest(text)
        is_live = self.live.get(memory_id or "") == sha256
        if text and not is_live and self._is_new("old", memory_id, sha256):
            self.residue(text, place, moment, memory_id=memory_id, tier="working")

    def unparsed(self, raw: bytes, reason: str, moment: Moment) -> None:
        self._intake.problem("writes", moment.locator, reason)
        self.residue(raw, "transcript (unparsed)", moment, tier="episodic")

    def residue(self, text: bytes, place: str, moment: Moment, **fields: Any) -> None:
        row = {"text": text, "place": place, "written_at": moment.at, "locator": moment.locator}
        extra = {"session_id": moment.session_id} if moment.session_id else None
        self.add("residue", row | {"extra": extra} | fields, len(text))

    def recall(self, memory_id: str, moment: Moment) -> None:
        row = {"recalled_at": moment.at, "session_id": moment.session_id, "memory_id": memory_id}
        self.add("recalls", row)

    def add(self, table: str, row: Record, size: int = 0) -> None:
        self._rows[table].append(row)
        self._buffered_rows += 1
        self._buffered_bytes += size
        if self._buffered_rows >= _BUFFERED_ROWS or self._buffered_bytes >= _BUFFERED_BYTES:
            self.flush()

    def flush(self) -> None:
        for table, rows in self._rows.items():
            self._intake.add_records(table, rows)
        self._rows.clear()
        self._buffered_rows = self._buffered_bytes = 0

    def _is_new(self, *key: str | None) -> bool:
        is_new = key not in self._kept
        self._kept.add(key)
        return is_new


class Copies:
    """A resumed, forked or compressed conversation begins with a copy of an earlier one's steps.

    They are kept again only if it goes on to write a memory, whose source may be among them.
    """

    def __init__(self) -> None:
        self._first_in: dict[int, str] = {}
        self._held: list[Event] = []

    def start(self) -> None:
        """Call before each conversation."""
        self._held = []

    def unless_copied(self, event: Event, identity: object) -> list[Event]:
        """`identity` is what a copy has in common with the step, or None if nothing tells."""
        if not identity:
            return [event]
        key = hash((identity, event.kind, event.tool_call_id, event.body))
        if key not in self._first_in:
            self._first_in[key] = event.session_id
            return [event]
        if self._first_in[key] != event.session_id:
            self._held.append(event)
        return []

    def released(self) -> list[Event]:
        """Call at a write that is no copy."""
        held, self._held = self._held, []
        return held
