"""What every tracing format is reduced to."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from memaudit.connectors.drivers.exports.nested_records import loads
from memaudit.connectors.ingest.json_fields import instant
from memaudit.connectors.ingest.records import BadRecordError

SpanKind = Literal["model", "tool", "retriever", "chain"]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# What applications call these in the metadata that they attach to a run.
SESSION_KEYS = ("session_id", "thread_id", "conversation_id", "sessionId", "threadId")
USER_KEYS = ("user_id", "userId", "customer_id", "user")
TENANT_KEYS = ("tenant_id", "tenantId", "org_id", "organization_id")


class Span(NamedTuple):
    """`input` and `output` are text, JSON text or decoded JSON. Times are epoch microseconds."""

    trace_id: str
    span_id: str
    parent_id: str | None
    kind: SpanKind
    name: str
    start: int | None
    end: int | None
    input: Any
    output: Any
    session_id: str | None = None
    user_id: str | None = None
    tenant_id: str | None = None
    tool_call_id: str | None = None


def first_id(fields: Mapping[str, Any], keys: Iterable[str]) -> str | None:
    for key in keys:
        if key in fields and type(value := fields[key]) in (str, int) and value != "":
            return str(value)
    return None


def microseconds(value: Any) -> int | None:
    """From ISO 8601, or from an epoch time in any unit down to nanoseconds."""
    if type(value) is int or (isinstance(value, str) and value.isdecimal() and len(value) < 20):
        if 10**17 <= (number := int(value)) < 10**19:
            return number // 1000
        for limit, nanoseconds in ((10**11, 10**9), (10**14, 10**6), (10**17, 1000)):
            if 0 < number < limit:
                return number * nanoseconds // 1000
        return None
    at = instant(value.strip('"') if isinstance(value, str) else value)
    return (at - EPOCH) // timedelta(microseconds=1) if at else None


def unpacked(value: Any) -> Any:
    """The JSON that a string spells, even if it was encoded twice. Else the value itself."""
    for _ in range(2):
        if not (isinstance(value, str) and value.startswith(("{", "[", '"'))):
            break
        try:
            value = loads(value)
        except BadRecordError:
            break
    return value
