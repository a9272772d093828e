"""Runs, as the API and the SDK give them, and as the bulk export's Parquet holds them."""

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

_WRAPPERS = ("runs", "child_runs")
_KINDS: dict[str, SpanKind] = {"llm": "model", "tool": "tool", "retriever": "retriever"}


def _spans_in(run: dict[str, Any], trace_id: str | None = None) -> Iterator[Span | BadRecordError]:
    if run_id := first_id(run, ("id", "run_id")):
        parent_id = first_id(run, ("parent_run_id",))
        trace_id = first_id(run, ("trace_id",)) or trace_id or parent_id or run_id
        yield _span(run, trace_id, run_id, parent_id)
    elif run.keys().isdisjoint(_WRAPPERS):
        yield BadRecordError("the record is not a run: it has no id")
    for key in _WRAPPERS:
        for inner in objects_in(run.get(key)):
            yield from _spans_in(inner, trace_id)


def _span(run: dict[str, Any], trace_id: str, run_id: str, parent_id: str | None) -> Span:
    """A run's own `session_id` and `tenant_id` are its LangSmith project and workspace."""
    extra = object_of(unpacked(run.get("extra")))
    metadata = object_of(unpacked(extra.get("metadata") or run.get("metadata")))
    kind = text_of(run.get("run_type")).lower()
    has_text = kind != "embedding"
    return Span(
        *(trace_id, run_id, parent_id, _KINDS.get(kind, "chain"), text_of(run.get("name"))),
        start=microseconds(run.get("start_time")),
        end=microseconds(run.get("end_time")),
        input=run.get("inputs") if has_text else None,
        output=run.get("outputs") if has_text else None,
        session_id=first_id(metadata, SESSION_KEYS) or first_id(run, ("thread_id",)),
        user_id=first_id(metadata, (*USER_KEYS, "langgraph_auth_user_id")),
        tenant_id=first_id(metadata, TENANT_KEYS),
        tool_call_id=first_id(extra, ("tool_call_id",)),
    )


_FORMAT = TraceFormat(
    system="langsmith",
    wrappers=_WRAPPERS,
    signs=({"run_type", "start_time"}, {"run_type", "inputs"}, {"dotted_order", "trace_id"}),
    spans_in=_spans_in,
)
claim, read = _FORMAT.claim, _FORMAT.read
