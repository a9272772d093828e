"""Traces and observations, as the API and the UI spell them, or in the blob export's snake case."""

from collections.abc import Iterator
from typing import Any

from memaudit.connectors.history.spans.reader import TraceFormat
from memaudit.connectors.history.spans.span import (
    SESSION_KEYS,
    TENANT_KEYS,
    USER_KEYS,
    Span,
    SpanKind,
    first_id,
    microseconds,
    unpacked,
)
from memaudit.connectors.ingest.json_fields import object_of, objects_in, text_of
from memaudit.connectors.ingest.records import BadRecordError

_WRAPPERS = ("data", "traces", "observations")
_KINDS: dict[str, SpanKind] = {"GENERATION": "model", "TOOL": "tool", "RETRIEVER": "retriever"}


def _spans_in(record: dict[str, Any], trace: str | None = None) -> Iterator[Span | BadRecordError]:
    if isinstance(record.get("trace"), dict):  # A download of one trace.
        yield from _spans_in(record["trace"])
    span_id = first_id(record, ("id",))
    trace_id = first_id(record, ("traceId", "trace_id"))
    if span_id and trace_id:
        parent = first_id(record, ("parentObservationId", "parent_observation_id"))
        yield _span(record, trace_id, span_id, parent or trace)
    elif span_id and "timestamp" in record:
        yield _span(record, span_id, span_id, None)
        trace = span_id if record.get("input") else None
    elif record.keys().isdisjoint(_WRAPPERS):
        yield BadRecordError("the record is neither a trace nor an observation")
    for key in _WRAPPERS:
        for inner in objects_in(record.get(key)):
            yield from _spans_in(inner, trace)


def _span(record: dict[str, Any], trace_id: str, span_id: str, parent_id: str | None) -> Span:
    metadata = object_of(unpacked(record.get("metadata")))
    kind = text_of(record.get("type")).upper()
    has_text = kind != "EMBEDDING"
    return Span(
        *(trace_id, span_id, parent_id, _KINDS.get(kind, "chain"), text_of(record.get("name"))),
        start=microseconds(first_id(record, ("startTime", "start_time", "timestamp"))),
        end=microseconds(first_id(record, ("endTime", "end_time"))),
        input=record.get("input") if has_text else None,
        output=record.get("output") if has_text else None,
        session_id=first_id(record, ("sessionId", "session_id"))
        or first_id(metadata, SESSION_KEYS),
        user_id=first_id(record, ("userId", "user_id")) or first_id(metadata, USER_KEYS),
        tenant_id=first_id(metadata, TENANT_KEYS),
    )


_FORMAT = TraceFormat(
    system="langfuse",
    wrappers=_WRAPPERS,
    signs=(
        {"id", "traceId", "type", "startTime"},
        {"id", "trace_id", "type", "start_time", "parent_observation_id"},
        {"id", "timestamp", "sessionId", "input", "output", "tags"},
        {"id", "timestamp", "session_id", "input", "output", "project_id"},
        {"id", "timestamp", "bookmarked", "public"},
        {"id", "timestamp", "htmlPath"},
    ),
    spans_in=_spans_in,
)
claim, read = _FORMAT.claim, _FORMAT.read
