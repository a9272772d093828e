"""Finds the files of a tracing format, and turns their spans into events."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from operator import attrgetter
from typing import Any

from memaudit.connectors.drivers.exports.nested_records import has_fields, read_records
from memaudit.connectors.history.spans.conversation import Conversation, Sighting
from memaudit.connectors.history.spans.span import EPOCH, Span
from memaudit.connectors.history.spans.steps import StepFinder
from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.ingest.records import BadRecordError
from memaudit.connectors.locate.discovery import exports_in
from memaudit.connectors.locate.place import Place
from memaudit.text.wording import some_of

# The parent of a span that another service started. It is not expected in the record.
REMOTE = "remote"


@dataclass(frozen=True)
class TraceFormat:
    """`signs` are sets of field names, any of which gives the format away.

    `spans_in` takes a record or a wrapper of records, and yields an error for each that is no span.
    """

    system: str
    wrappers: tuple[str, ...]
    signs: tuple[set[str], ...]
    spans_in: Callable[[dict[str, Any]], Iterable[Span | BadRecordError]]

    def claim(self, places: Sequence[Place]) -> list[Place]:
        files = (file for place in places for file in exports_in(place))
        return [
            file for file in files if file.path and has_fields(file.path, self.signs, self.wrappers)
        ]

    def read(self, places: Sequence[Place], intake: Intake) -> None:
        """The files are one record, since a trace may go on in the next."""
        scratch = places[0].workspace.scratch
        with tempfile.TemporaryFile(dir=scratch) as bodies:
            traces = _Traces(StepFinder(bodies))
            for path in filter(None, (place.path for place in places)):
                for locator, record in read_records(
                    path, self.wrappers, scratch, intake, self.system
                ):
                    for span in self.spans_in(record):
                        if isinstance(span, Span):
                            traces.add(span, locator)
                        else:
                            intake.problem("events", locator, str(span))
            for locator, reason in traces.gaps():
                intake.problem("events", locator, reason, "partial")
            if traces.is_silent():
                intake.notices.append(
                    f"The spans in {some_of([place.name for place in places])} hold no messages. "
                    "The application may not have been set to record their content."
                )
            intake.add_events(traces.events())


@dataclass(slots=True)
class _Trace:
    locator: str
    session_id: str | None = None
    # Under None are those of spans that name no session.
    sightings: dict[str | None, list[Sighting]] = field(default_factory=dict)
    owners: dict[str | None, tuple[str | None, str | None]] = field(default_factory=dict)
    span_ids: set[str] = field(default_factory=set)
    parent_ids: set[str | None] = field(default_factory=set)


class _Traces:
    def __init__(self, finder: StepFinder) -> None:
        self._finder = finder
        self._traces: dict[str, _Trace] = {}

    def add(self, span: Span, locator: str) -> None:
        trace = self._traces.get(span.trace_id)
        if trace is None:
            trace = self._traces[span.trace_id] = _Trace(locator)
        if span.span_id in trace.span_ids and span.kind == "tool":
            return  # Exported twice. Other spans' repeats fall away by themselves.
        trace.span_ids.add(span.span_id)
        trace.parent_ids.add(span.parent_id)
        session = span.session_id
        if session and not (trace.session_id and span.parent_id):
            trace.session_id = session
        if span.user_id or span.tenant_id:
            user, tenant = trace.owners.get(session, (None, None))
            trace.owners[session] = (user or span.user_id, tenant or span.tenant_id)
        took = self._finder.of(span, is_output=False)
        gave = self._finder.of(span, is_output=True)
        if not (took or gave):
            return
        found = trace.sightings.setdefault(session, [])
        kind, locator = span.kind, f"{locator}, span {span.span_id}"
        start = span.start or 0
        end = max(span.end or 0, start)
        # At one instant, what ends comes before what starts, and a parent encloses its children.
        ending = (end, 0 if end > start else 2, -start)
        if kind == "tool":
            found.append(Sighting(ending, end or None, kind, True, gave, took, locator))
            return
        if took:
            starting = (start, 1, -end if span.parent_id else -(2**63))
            found.append(Sighting(starting, span.start, kind, False, took, (), locator))
        if gave:
            ending = ending if span.end or span.parent_id else (2**63, 0, 0)
            shown = took if kind == "model" else ()
            found.append(Sighting(ending, span.end, kind, True, gave, shown, locator))

    def is_silent(self) -> bool:
        return not any(trace.sightings for trace in self._traces.values())

    def gaps(self) -> Iterator[tuple[str, str]]:
        for trace_id, trace in self._traces.items():
            if trace.sightings and trace.parent_ids - trace.span_ids - {None, REMOTE, trace_id}:
                yield f"{trace.locator}, trace {trace_id}", "a span's parent is not in the record"

    def events(self) -> Iterator[Event]:
        sessions: dict[str, list[list[Sighting]]] = defaultdict(list)
        owners: dict[str, tuple[str | None, str | None]] = {}
        for trace_id, trace in self._traces.items():
            default = trace.session_id or trace_id
            parts: dict[str, list[Sighting]] = defaultdict(list)
            for session, sightings in trace.sightings.items():
                parts[session or default] += sightings
            for session_id, sightings in parts.items():
                sessions[session_id].append(sorted(sightings, key=attrgetter("rank")))
            for session, owner in trace.owners.items():
                owners.setdefault(session or default, owner)
        for session_id, traces in sessions.items():
            user, tenant = owners.get(session_id, (None, None))
            traces.sort(key=lambda sightings: sightings[0].rank)
            for step, seen in Conversation(traces).steps():
                yield Event(
                    *(session_id, step.kind, self._finder.body(step), seen.locator),
                    at=EPOCH + timedelta(microseconds=seen.at) if seen.at else None,
                    user_id=user,
                    tenant_id=tenant,
                    tool_name=step.tool_name,
                    tool_call_id=step.tool_call_id,
                    uri=step.uri,
                )
