"""Where each convention puts a span's messages, tool call, documents and owner."""

from typing import Any

from memaudit.connectors.history.spans.span import (
    SESSION_KEYS,
    TENANT_KEYS,
    USER_KEYS,
    SpanKind,
    first_id,
    unpacked,
)
from memaudit.connectors.ingest.json_fields import object_of, text_of

Attributes = dict[str, Any]

_KIND_KEYS = (
    *("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind"),
    *("llm.request.type", "langfuse.observation.type"),
)
_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("llm", "chat", "text_completion", "generate_content"), "model"),
    **dict.fromkeys(("completion", "generation"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("retriever", "retrieval"), "retriever"),
}
_INPUTS = (
    *("gen_ai.input.messages", "gen_ai.tool.call.arguments", "input.value", "gen_ai.prompt"),
    *("traceloop.entity.input", "langfuse.observation.input"),
)
_OUTPUTS = (
    *("gen_ai.output.messages", "gen_ai.tool.call.result", "gen_ai.retrieval.documents"),
    *("output.value", "gen_ai.completion", "traceloop.entity.output"),
    "langfuse.observation.output",
)
_PROPERTY = "traceloop.association.properties."
_SESSIONS = ("session.id", "gen_ai.conversation.id", *(_PROPERTY + key for key in SESSION_KEYS[:3]))
_USERS = ("user.id", "enduser.id", "gen_ai.user.id", _PROPERTY + "user_id")
_METADATA = ("metadata", "langfuse.observation.metadata")
_TENANTS = ("tenant.id", _PROPERTY + "tenant_id")
_EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
# OpenInference repeats the name of a list's item in each of its keys.
_ITEM_NAMES = {"message", "tool_call", "message_content", "document"}
_MAX_KEY_PARTS = 12


def owners_of(attributes: Attributes) -> tuple[str | None, str | None, str | None]:
    """The session, user and tenant."""
    metadata = object_of(unpacked(_first(attributes, _METADATA)))
    return (
        first_id(attributes, _SESSIONS) or first_id(metadata, SESSION_KEYS),
        first_id(attributes, _USERS) or first_id(metadata, USER_KEYS),
        first_id(attributes, _TENANTS) or first_id(metadata, TENANT_KEYS),
    )


def content_of(
    attributes: Attributes, events: list[tuple[str, Attributes]]
) -> tuple[SpanKind, str | None, Any, Any, str | None]:
    """The span's kind, its tool's name, its input and output, and its tool call's id."""
    took: Any = []
    gave: Any = []
    for name, fields in events:
        if name in _EVENT_ROLES:
            took.append(_event_message(fields, _EVENT_ROLES[name]))
        elif name == "gen_ai.choice":
            gave.append(_event_message(fields, "assistant"))
        elif name.startswith("gen_ai."):
            attributes = fields | attributes
    named = (first_id(attributes, _KIND_KEYS) or "").lower()
    kind = _KINDS.get(named, "model" if not named and "gen_ai.system" in attributes else "chain")
    if kind == "tool":
        name = (
            first_id(attributes, ("tool.name", "gen_ai.tool.name", "traceloop.entity.name")) or ""
        )
        call_id = first_id(attributes, ("gen_ai.tool.call.id", "tool.id", "tool_call.id"))
        took, gave = (next((each.get("content") for each in side), None) for side in (took, gave))
        return (
            kind,
            name,
            _first(attributes, _INPUTS) or took,
            _first(attributes, _OUTPUTS) or gave,
            call_id,
        )
    if kind == "retriever":
        gave = _listed(attributes, "retrieval.documents.")
    elif kind == "model" or not named:
        took = took or _listed(attributes, "llm.input_messages.", "gen_ai.prompt.")
        gave = gave or _listed(attributes, "llm.output_messages.", "gen_ai.completion.")
        took = [{"role": "user"} | each for each in took]
        gave = [{"role": "assistant"} | each for each in gave]
    elif named in ("embedding", "embeddings"):
        return kind, None, None, None, None
    took = took or _first(attributes, _INPUTS)
    if instructions := attributes.get("gen_ai.system_instructions"):
        took = [{"role": "system", "parts": unpacked(instructions)}, unpacked(took)]
    return kind, None, took, gave or _first(attributes, _OUTPUTS), None


def _first(attributes: Attributes, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if value := attributes.get(key):
            return value
    return None


def _event_message(fields: Attributes, role: str) -> Attributes:
    body = object_of(unpacked(fields.get("gen_ai.event.content"))) or fields
    inner = unpacked(body.get("message"))
    message = inner if isinstance(inner, dict) else {"content": inner} | body
    parts = unpacked(message.get("content"))
    is_parts = isinstance(parts, list) and all(isinstance(each, dict) for each in parts)
    return {
        "role": role,
        **message,
        **({"content": parts} if is_parts and role != "tool" else {}),
        "tool_calls": unpacked(message.get("tool_calls")),
    }


def _listed(attributes: Attributes, *prefixes: str) -> list[Attributes]:
    """The objects that were flattened into keys such as `PREFIX.0.tool_calls.1.name`."""
    tree: Attributes = {}
    for key, value in attributes.items():
        if key.startswith(prefixes):
            *path, leaf = key.split(".", _MAX_KEY_PARTS)[2:]
            node = tree
            for part in path:
                if part not in _ITEM_NAMES:
                    part = "parts" if part == "contents" else part
                    if not isinstance(node.get(part), dict):
                        node[part] = {}
                    node = node[part]
            node[leaf] = value
    found = _with_lists(tree)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if all(text_of(key).isdecimal() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=lambda key: (len(key), key))]
    return {key: _with_lists(value) for key, value in node.items()}
