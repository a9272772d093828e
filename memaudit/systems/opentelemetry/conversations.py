"""OTLP JSON, and the spans that the SDK's console exporter prints."""

from collections.abc import Iterator
from typing import Any

from memaudit.connectors.history.spans.reader import REMOTE, TraceFormat
from memaudit.connectors.history.spans.span import Span, first_id, microseconds
from memaudit.connectors.ingest.json_fields import object_of, objects_in, text_of
from memaudit.connectors.ingest.records import BadRecordError
from memaudit.systems.opentelemetry.conventions import content_of, owners_of

_WRAPPERS = (
    *("resourceSpans", "scopeSpans", "spans", "batches", "instrumentationLibrarySpans"),
    *("resource_spans", "scope_spans"),
)
_HAS_REMOTE_PARENT = 0x200


def _spans_in(
    record: dict[str, Any], resource: dict[str, Any] | None = None
) -> Iterator[Span | BadRecordError]:
    if "resource" in record:
        resource = _attributes(object_of(record["resource"]))
    context = object_of(record.get("context")) or record
    if trace_id := first_id(context, ("traceId", "trace_id")):
        yield _span(record, trace_id, first_id(context, ("spanId", "span_id")), resource or {})
    elif lists := [record[key] for key in _WRAPPERS if key in record]:
        for inner in (each for found in lists for each in objects_in(found)):
            yield from _spans_in(inner, resource)
    elif record.keys() - {"resource", "scope", "schemaUrl", "resourceMetrics"}:
        yield BadRecordError("the record is not a span: it has no trace id")


def _span(span: dict[str, Any], trace_id: str, span_id: str | None, shared: dict[str, Any]) -> Span:
    attributes = _attributes(span)
    events = span.get("events") and objects_in(span["events"])
    named = [(text_of(each.get("name")), _attributes(each)) for each in events or ()]
    kind, name, took, gave, call_id = content_of(attributes, named)
    flags = span.get("flags")
    is_remote = isinstance(flags, int) and flags & _HAS_REMOTE_PARENT
    parent = first_id(span, ("parentSpanId", "parent_id", "parent_span_id"))
    return Span(
        trace_id.removeprefix("0x"),
        (span_id or "").removeprefix("0x"),
        REMOTE if is_remote else parent and parent.removeprefix("0x"),
        kind,
        name or text_of(span.get("name")),
        microseconds(first_id(span, ("startTimeUnixNano", "start_time", "start_time_unix_nano"))),
        microseconds(first_id(span, ("endTimeUnixNano", "end_time", "end_time_unix_nano"))),
        took,
        gave,
        *owners_of(shared | attributes),
        call_id,
    )


def _attributes(holder: dict[str, Any], key: str = "attributes") -> dict[str, Any]:
    given: Any = holder.get(key)
    if isinstance(given, dict):
        return given
    try:  # Nearly always, all are strings.
        return {
            each["key"] + "": each["value"].get("stringValue") or _value(each["value"])
            for each in given
        }
    except (TypeError, KeyError, AttributeError):
        return {text_of(each.get("key")): _value(each.get("value")) for each in objects_in(given)}


def _value(typed: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    for kind, value in object_of(typed).items():
        if kind in ("arrayValue", "array_value"):
            return list(map(_value, objects_in(object_of(value).get("values"))))
        if kind in ("kvlistValue", "kvlist_value"):
            return _attributes(object_of(value), "values")
        return value
    return None


_FORMAT = TraceFormat(
    system="opentelemetry",
    wrappers=_WRAPPERS,
    signs=(
        {"resourceSpans"},
        {"resource_spans"},
        {"batches", "resource"},
        {"traceId", "spanId", "startTimeUnixNano"},
        {"name", "context", "kind", "parent_id", "start_time"},
    ),
    spans_in=_spans_in,
)
claim, read = _FORMAT.claim, _FORMAT.read
