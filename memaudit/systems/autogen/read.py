"""What `save_state` and `dump_component` return. Teams nest, so a part may lie at any depth."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from memaudit.connectors.files.json_store import Document, JsonStore, Node
from memaudit.connectors.history import messages
from memaudit.connectors.ingest.events import Event, Kind, as_body
from memaudit.connectors.ingest.json_fields import digest, instant, objects_in
from memaudit.systems.autogen import SYSTEM

_STATES = {"llm_context", "agent_states", "inner_team_state"}
_STATE_SIGN = re.compile(rb'"type"\s*:\s*"\w+(?:State|Message)"')
_COMPONENT_SIGN = re.compile(rb'"provider"\s*:\s*"autogen_[\w.]*ListMemory"')
_RECALLED = re.compile(r"\s*Relevant memory content[^\n]*:\n")
_NUMBER = re.compile(r"^\d+\. ", re.MULTILINE)
_CALLS = ("AssistantMessage", "ToolCallRequestEvent")
_RESULTS = ("FunctionExecutionResultMessage", "ToolCallExecutionEvent")


def _fits(keys: set[str], head: bytes) -> bool:
    if keys & _STATES:
        return bool(_STATE_SIGN.search(head))
    return "provider" in keys and bool(_COMPONENT_SIGN.search(head))


def _take(document: Document) -> None:
    for node in document.root.walk():
        for item in node.each("memory_contents"):
            document.take_item(item, "content", kind="memory")
        if node.text("type") == "MagenticOneOrchestratorState":
            for key in ("facts", "plan"):
                document.take_blocks(node, key, kind=key, tier="working")
        context = node.child("llm_context").each("messages")
        for message in context:
            _take_recalled(document, message)
        # Each agent has its own view of the team's thread, and so is a session.
        for listed in (context, node.each("message_thread"), node.each("message_buffer")):
            for message in listed:
                session = f"{document.name}{message.pointer.rpartition('/')[0]}"
                document.events += _events(message, session, document.locator(message.pointer))
                message.fields.clear()


def _take_recalled(document: Document, message: Node) -> None:
    """Each turn adds its memories to the context, where they outlive the memory itself."""
    text = message.text("content")
    if message.text("type") != "SystemMessage" or not (heading := _RECALLED.match(text)):
        return
    numbers = [found.span() for found in _NUMBER.finditer(text, heading.end())]
    for (_, start), (end, _) in pairwise([*numbers, (len(text), 0)]):
        if size := len(text[start:end].rstrip()):
            span = start, start + size
            document.add_span(message, "content", span, kind="recalled", tier="working")
            # With a write of its own, the copy is no rival to the original as what a call wrote.
            key, sha256 = document.records[-1]["memory_id"], digest(text[start : start + size])
            write = {"memory_id": key, "write_id": key, "stored_sha256": sha256}
            document.writes.append(write | {"basis": "transcript", "decision": "admit"})


def _events(message: Node, session: str, locator: str) -> Iterator[Event]:
    kind, content = message.text("type"), message.fields.get("content")
    where = Event(session, "state", "", locator, instant(message.text("created_at")))
    if thought := message.text("thought"):
        yield where._replace(kind="assistant", body=thought)
    if kind in _CALLS + _RESULTS and (parts := objects_in(content)):
        step = messages.call_event if kind in _CALLS else messages.result_event
        yield from (step(part, where) for part in parts)
    elif body := _body(content, message):
        yield where._replace(kind=_speaker(kind, message.text("source")), body=body)


def _body(content: Any, message: Node) -> str:
    if isinstance(content, list):  # An image is an object with nothing but its `data`.
        content = [p for p in content if not (isinstance(p, dict) and p.keys() == {"data"})]
    return as_body(message.fields) if content is None else messages.text_in(content)


def _speaker(kind: str, source: str) -> Kind:
    """Another agent's words come as a UserMessage too, and must not pass for the user's."""
    if kind == "SystemMessage":
        return "system"
    if not kind.endswith("Message"):
        return "state"
    return "user" if source.lower() in ("user", "user_proxy") else "assistant"


_STORE = JsonStore(SYSTEM.name, _fits, _take)
claim, read = _STORE.claim, _STORE.read
