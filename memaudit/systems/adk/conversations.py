"""ADK's events: as one JSON document each, or in the older schema's columns."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from memaudit.connectors.drivers.base import Database, Table
from memaudit.connectors.history.messages import events_of, text_in
from memaudit.connectors.history.spool import Span, Spool
from memaudit.connectors.ingest import columns, records
from memaudit.connectors.ingest.events import Event, as_body
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.json_fields import instant, object_of
from memaudit.connectors.ingest.records import BadRecordError, parse_json
from memaudit.connectors.locate.place import Place
from memaudit.snapshot.sql import literal
from memaudit.systems.adk.state import document_of, memories, memory_id, state_tables, with_text

_EVENT = {"app_name", "user_id", "session_id", "invocation_id", "timestamp"}
_SESSION = {"app_name", "user_id", "id", "state", "create_time"}
_OWNER = {"app": "app_name", "owner": "user_id"}
_METADATA = ("grounding_metadata", "custom_metadata")
_LARGE = ("event_data", "actions", "content", *_METADATA)
# In a pickle, an empty dict that the next field's name follows.
_NO_DELTA = re.compile(rb"state_delta\x94\}\x94\x8c\x0eartifact_delta")
_PICKLED = "the event's changes of state are pickled, and unpickling them could run code"

# A session's id need only be unique for its user. Its final state comes after its events.
_ROWS = f"""
WITH everything AS (
    SELECT *, false AS is_final, {{events}} AS source FROM events
    UNION ALL BY NAME SELECT *, true AS is_final, {{sessions}} AS source FROM sessions
), shared AS (SELECT session FROM everything GROUP BY ALL HAVING count(DISTINCT (app, owner)) > 1)
SELECT coalesce(if(session IN (FROM shared), concat_ws('/', app, owner, session), session), ''),
       coalesce(app, ''), owner, source || ' row ' || position, stamp, author, state,
       {", ".join(_LARGE)}
FROM everything ORDER BY 1, is_final, try_cast(stamp AS DOUBLE), stamp, position
"""


def claim(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if place.database and _event_tables(place.database)]


def tables(place: Place) -> list[str]:
    assert place.database is not None
    return [
        table.name
        for events in _event_tables(place.database)
        for table in (
            events,
            _beside(place.database, events, "sessions", _SESSION),
            _beside(place.database, events, "adk_internal_metadata", set()),
        )
        if table
    ]


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        database = place.database
        assert database is not None
        database.hold([database.tables[name] for name in tables(place)])
        for events in _event_tables(database):
            with Spool(place.workspace.scratch, intake) as spool:
                reader = _Reader(database, events, spool, intake)
                intake.add_events(reader.events())
                reader.add_history()
            for table in (events, _beside(database, events, "sessions", _SESSION)):
                database.note_keys(table, "events", user_id="user_id")
        intake.note_database(database, "adk")


def _event_tables(database: Database) -> list[Table]:
    return [
        table
        for table in database.tables.values()
        if table.path[-1] == "events"
        and table.columns.keys() >= _EVENT
        and table.columns.keys() & {"event_data", "actions"}
    ]


def _beside(database: Database, table: Table, name: str, wanted: set[str]) -> Table | None:
    path = (*table.path[:-1], name)
    found = (each for each in database.tables.values() if each.path == path)
    return next((each for each in found if each.columns.keys() >= wanted), None)


class _Reader:
    def __init__(self, database: Database, table: Table, spool: Spool, intake: Intake) -> None:
        self._database, self._table, self._spool, self._intake = database, table, spool, intake
        self._writes: list[dict[str, Any]] = []
        self._session, self._session_state = "", dict[str, Any]()

    def events(self) -> Iterator[Event]:
        for session, app, user, locator, stamp, author, state, *spans in self._rows():
            if session != self._session:
                self._session, self._session_state = session, {}
            where = Event(session, "state", "", locator, instant(stamp), user)
            try:
                if state:
                    # A session's initial state is in no event, and nothing dates the rest.
                    yield from self._changed(self._object(state), where._replace(at=None))
                else:
                    yield from self._event(self._fields(author, spans, locator), app, where)
            except BadRecordError as error:
                self._intake.problem("events", locator, str(error))

    def add_history(self) -> None:
        """Each change of a `user:` or `app:` key is a write. A value that is gone is residue."""
        current = pl.DataFrame(schema={"memory_id": pl.Binary, "text": pl.String})
        for table in state_tables(self._database) if self._writes else ():
            if table.name in self._database.use.claimed:
                for rows in memories(self._database, table, self._intake, lambda *_: None):
                    current = current.vstack(rows.select(current.columns))
        self._writes.sort(key=lambda write: str(write["written_at"] or ""))
        for rows in map(with_text, records.batches(self._writes)):
            digests = columns.as_content(rows["text"].cast(pl.Binary))["content_sha256"]
            self._intake.add("writes", rows.with_columns(stored_sha256=digests))
            gone = rows.filter(operation=b"update").join(current, on=current.columns, how="anti")
            place = pl.lit(f"{self._table.name} (earlier value)")
            self._intake.add("residue", gone.with_columns(user_id="subject_user_id", place=place))

    def _rows(self) -> Iterator[tuple[Any, ...]]:
        database, events = self._database, self._table
        sessions = _beside(database, events, "sessions", _SESSION)
        text = _OWNER | {"session": "session_id", "stamp": "timestamp", "author": "author"}
        self._spool.stage("events", database, events, text, {name: name for name in _LARGE})
        text = _OWNER | {"session": "id"}
        self._spool.stage("sessions", database, sessions, text, {"state": "state"})
        names = {"events": events.name, "sessions": sessions.name if sessions else ""}
        return self._spool.rows(_ROWS.format(**{k: literal(v) for k, v in names.items()}))

    def _object(self, span: Span | None) -> dict[str, Any]:
        value = parse_json(self._spool.value(span) or b"null")
        if not (value is None or isinstance(value, dict)):
            raise BadRecordError("the value is not a JSON object")
        return value or {}

    def _fields(self, author: str, spans: list[Span | None], locator: str) -> dict[str, Any]:
        whole, pickled, *older = spans
        if whole:
            return self._object(whole)
        if (actions := self._spool.value(pickled)) and not _NO_DELTA.search(actions):
            self._intake.problem("events", locator, _PICKLED, "partial")
        return dict(zip(_LARGE[2:], map(self._object, older), strict=True), author=author)

    def _event(self, fields: dict[str, Any], app: str, where: Event) -> Iterator[Event]:
        where = where._replace(at=instant(fields.get("timestamp")) or where.at)
        actions = object_of(fields.get("actions"))
        speaker = where._replace(kind="user" if fields.get("author") == "user" else "assistant")
        steps = list(events_of(object_of(fields.get("content")), speaker))
        summary = object_of(object_of(actions.get("compaction")).get("compacted_content"))
        if text := text_in(summary.get("parts")):
            steps.append(where._replace(kind="system", body=text))
        steps += [
            where._replace(body=as_body(fields[name]), tool_name=name)
            for name in _METADATA
            if fields.get(name)
        ]
        delta = object_of(actions.get("state_delta") or actions.get("stateDelta"))
        if kept := {key: each for key, each in delta.items() if key.startswith(("user:", "app:"))}:
            # A callback may change state and say nothing.
            steps = steps or [where._replace(body=as_body(list(kept)), tool_name="state_delta")]
            steps[-1] = steps[-1]._replace(write_ids=self._note_writes(kept, steps, app, where))
        yield from steps
        yield from self._changed({k: v for k, v in delta.items() if k not in kept}, where)

    def _changed(self, state: dict[str, Any], where: Event) -> Iterator[Event]:
        for key, value in state.items():
            if value not in (None, "", [], {}, self._session_state.get(key)):
                yield where._replace(body=as_body(value), tool_name=key)
            self._session_state[key] = value

    def _note_writes(
        self, delta: dict[str, Any], steps: list[Event], app: str, where: Event
    ) -> list[str]:
        """The changes come with the result of the call that made them, or of several calls."""
        calls = [step.tool_call_id for step in steps if step.kind == "tool_result"]
        write_id = (calls[0] if len(calls) == 1 else None) or where.locator
        self._writes += [
            {
                "write_id": write_id,
                "memory_id": memory_id(self._table, app, where.user_id or "", key),
                "basis": "history",
                "written_at": where.at,
                "operation": "delete" if value is None else "update",
                "decision": "admit",
                "subject_user_id": where.user_id if key.startswith("user:") else None,
                "actor_user_id": where.user_id,
                "session_id": where.session_id,
                "locator": where.locator,
                "document": document_of(key, json.dumps(value, ensure_ascii=False)),
            }
            for key, value in delta.items()
        ]
        return [write_id]
