"""The records that a rule's example has beside its store: a trace, and a log of recalls."""

import json
from datetime import datetime
from typing import Any

from memaudit.policy.schema.rule import ExampleRow


def trace_line(row: ExampleRow, number: int, at: datetime) -> str:
    """OTLP JSON, under the GenAI conventions: the user speaks, a tool answers, the row is saved."""
    messages = [{"role": "user", "parts": [{"type": "text", "content": row.said}]}]
    if row.uri or row.body:
        messages += _tool_use("fetch", {"url": row.uri} if row.uri else {}, row.body or "")
    messages += _tool_use("save", {"text": row.text}, "ok")
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": f"conversation-{number}",
        "user.id": row.user,
        "gen_ai.input.messages": json.dumps(messages),
    }
    span = {
        "traceId": f"{number + 1:032x}",
        "spanId": f"{number + 1:016x}",
        "name": "chat",
        **dict.fromkeys(("startTimeUnixNano", "endTimeUnixNano"), f"{at.timestamp() * 1e9:.0f}"),
        "attributes": [
            {"key": key, "value": {"stringValue": value}}
            for key, value in attributes.items()
            if value
        ],
    }
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}) + "\n"


def recall_line(memory_id: str, session_id: str, at: datetime) -> str:
    recall = {"at": at.isoformat(), "session_id": session_id, "memory_ids": [memory_id]}
    return json.dumps(recall) + "\n"


def _tool_use(name: str, arguments: dict[str, str], result: str) -> list[dict[str, Any]]:
    call = {"type": "tool_call", "id": name, "name": name, "arguments": arguments}
    response = {"type": "tool_call_response", "id": name, "response": result}
    return [{"role": "assistant", "parts": [call]}, {"role": "tool", "parts": [response]}]
