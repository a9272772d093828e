"""Replays one thread's checkpoints and writes, subgraphs included, as events."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from memaudit.connectors.history.spool import Span
from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.intake import Effect, Intake
from memaudit.connectors.ingest.json_fields import instant, object_of
from memaudit.connectors.ingest.records import TOO_DEEP, BadRecordError
from memaudit.systems.langgraph.channels import Channels
from memaudit.systems.langgraph.metadata import Metadata, best_id, ids_in, metadata_of
from memaudit.systems.langgraph.serde import Decoder

# Channels that only say which node runs next.
TRIGGERS = ("branch:", "start:", "join:")
_INPUT, _SENDS = "__start__", "__pregel_tasks"
_SAID = re.compile(r"(?i)(?:user_?)?(?:input|question|query|prompt|messages?|request)|user_?text")


class Row(NamedTuple):
    """Of any of the three tables. A blob's `id` is its version; a write's, its checkpoint's."""

    thread: str
    table: Literal["blob", "checkpoint", "write"]
    namespace: str
    id: str
    parent: str | None
    channel: str
    serialiser: str | None
    value: Span | None
    metadata: Span | None
    locator: str


@dataclass
class _Step:
    """A checkpoint, with the writes that followed it and that no checkpoint has taken up yet."""

    where: Event
    writes: list[tuple[str, Any, str]] = field(default_factory=list)


class Thread:
    def __init__(
        self, name: str, fetch: Callable[[Span | None], bytes], decoder: Decoder, intake: Intake
    ) -> None:
        self._fetch, self._decoder, self._intake = fetch, decoder, intake
        self._where = Event(name, "state", "", "", order=0)
        self._channels = Channels()
        self._steps: dict[tuple[str, str | None], _Step] = {}
        self._blobs: dict[tuple[str, str, str], Row] = {}
        self._unread_blobs: dict[tuple[str, str, str], Row] = {}
        self._settings: str | None = None

    def events(self, rows: Iterable[Row]) -> Iterator[Event]:
        """`rows` are the blobs, then each checkpoint in order of time, followed by its writes."""
        for row in rows:
            if row.table == "checkpoint":
                yield from self._listing(row.locator, self._checkpoint(row))
            elif row.table == "write":
                self._hold(row)
            else:
                key = row.namespace, row.channel, row.id
                self._blobs[key] = self._unread_blobs[key] = row
        for row in self._unread_blobs.values():  # Their checkpoints are gone.
            yield from self._listing(row.locator, self._blob(row))
        for step in self._steps.values():
            for channel, value, locator in step.writes:
                where = step.where._replace(locator=locator)
                yield from self._listing(locator, self._channels.stored(channel, value, where))

    def _listing(self, locator: str, events: Iterator[Event]) -> Iterator[Event]:
        try:
            yield from events
        except BadRecordError as error:
            self._intake.problem("events", locator, str(error))
        except RecursionError:
            self._intake.problem("events", locator, TOO_DEEP)

    def _decoded(self, row: Row) -> Any:
        return self._decoder.decode(row.serialiser, self._fetch(row.value))

    def _hold(self, row: Row) -> None:
        key = row.namespace, row.id
        step = self._steps.get(key) or self._steps.setdefault(key, _Step(self._where))
        try:
            value = self._decoded(row)
        except BadRecordError as error:
            self._intake.problem("events", row.locator, str(error))
            return
        if row.channel == _SENDS and isinstance(value, list) and len(value) > 1:
            sent = value[1] if isinstance(value[1], dict) else {_SENDS: value[1]}
            sent = {**sent, **object_of(sent.get("state"))}
            step.writes += [
                (str(name), each, row.locator)
                for name, each in sent.items()
                if name != "__type" and not (name == "state" and isinstance(each, dict))
            ]
        else:
            step.writes.append((row.channel, value, row.locator))

    def _checkpoint(self, row: Row) -> Iterator[Event]:
        parent = self._steps.get((row.namespace, row.parent)) if row.parent else None
        step = self._steps[row.namespace, row.id] = _Step(self._where)
        metadata = self._metadata(row)
        if row.parent and not parent:
            # Pruning is common, and harmless unless a channel keeps only its writes.
            effect: Effect = "partial" if metadata.has_deltas else "notice"
            reason = "the checkpoint's parent is missing, so earlier steps bear this one's time"
            self._intake.problem("events", row.locator, reason, effect)
        try:
            checkpoint = self._decoded(row)
            if not (isinstance(checkpoint, dict) and checkpoint.keys() & {"channel_values", "ts"}):
                raise BadRecordError("the value is not a checkpoint")
        except BadRecordError as error:
            self._intake.problem("events", row.locator, str(error))
            checkpoint = {}
        values = object_of(checkpoint.get("channel_values"))
        step.where = self._where = where = self._placed(row, checkpoint, metadata, values)
        if metadata.settings and metadata.settings != self._settings:
            self._settings = metadata.settings
            yield where._replace(body=metadata.settings, tool_name="metadata")
        stored = set(values)
        for blob in self._blobs_of(row, checkpoint, stored) if self._blobs else ():
            try:
                values[blob.channel] = self._decoded(blob)
            except BadRecordError as error:
                self._intake.problem("events", blob.locator, str(error))
        if parent and parent.writes:
            # New input may come days after the writes of an interrupted run.
            made = where if metadata.is_next_step else parent.where
            yield from self._taken_up(parent, stored, made)
        for channel, value in values.items():
            if channel == _INPUT:
                yield from self._input(row, step, value)
            elif not (str(channel).startswith(TRIGGERS) or channel in (_SENDS, value)):
                events = self._channels.stored(str(channel), value, where)
                yield from self._listing(row.locator, events)

    def _metadata(self, row: Row) -> Metadata:
        try:
            return metadata_of(self._fetch(row.metadata))
        except BadRecordError as error:
            self._intake.problem("events", row.locator, f"metadata: {error}", "partial")
            return Metadata()

    def _placed(
        self, row: Row, checkpoint: dict[str, Any], metadata: Metadata, values: dict[str, Any]
    ) -> Event:
        last = self._where
        ids = ids_in(object_of(values.get(_INPUT))) | ids_in(values) | metadata.ids
        return Event(
            last.session_id,
            "state",
            "",
            row.locator,
            instant(checkpoint.get("ts")) or last.at,
            best_id(ids, "user") or last.user_id,
            best_id(ids, "tenant") or last.tenant_id,
            order=len(self._steps),
        )

    def _blobs_of(self, row: Row, checkpoint: dict[str, Any], stored: set[str]) -> Iterator[Row]:
        """Those that changed. The names of all that hold a value are added to `stored`."""
        for channel, version in object_of(checkpoint.get("channel_versions")).items():
            key = row.namespace, channel, str(version)
            if key in self._blobs:
                stored.add(channel)
            if blob := self._unread_blobs.pop(key, None):
                yield blob

    def _blob(self, row: Row) -> Iterator[Event]:
        where = self._where._replace(locator=row.locator)
        yield from self._channels.stored(row.channel, self._decoded(row), where)

    def _taken_up(self, parent: _Step, stored: set[str], where: Event) -> Iterator[Event]:
        writes, parent.writes = parent.writes, []
        for channel, value, locator in writes:
            if channel in stored:
                events = self._channels.merged(value, where)
            elif locator == parent.where.locator or channel.startswith("__"):
                events = self._channels.stored(channel, value, where._replace(locator=locator))
            else:
                events = self._channels.appended(channel, value, where._replace(locator=locator))
            yield from self._listing(locator, events)

    def _input(self, row: Row, step: _Step, value: Any) -> Iterator[Event]:
        for name, each in (value if isinstance(value, dict) else {"input": value}).items():
            if each and isinstance(each, str) and not row.namespace and _SAID.fullmatch(str(name)):
                yield self._channels.said(str(name), each, step.where)
            else:
                step.writes.append((str(name), each, row.locator))
