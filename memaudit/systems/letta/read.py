"""Both layouts of an agent file: lists of agents and blocks, or one agent with `core_memory`."""

from collections.abc import Iterator

from memaudit.connectors.files.json_store import Document, JsonStore, Node
from memaudit.connectors.history import messages
from memaudit.connectors.ingest.events import Event
from memaudit.connectors.ingest.json_fields import instant, object_of, objects_in, text_of
from memaudit.systems.letta import ARCHIVE, SYSTEM

_SIGNS = (b'"block_ids"', b'"in_context_message_ids"', b'"preserve_on_migration"')


def _fits(keys: set[str], head: bytes) -> bool:
    is_listed = bool(keys & {"agents", "blocks"}) and any(sign in head for sign in _SIGNS)
    return is_listed or {"agent_type", "core_memory"} <= keys


def _take(document: Document) -> None:
    root, name = document.root, document.name
    agents = [root] if "core_memory" in root.fields else root.each("agents")
    inline = [
        each for a in agents for key in ("core_memory", "memory_blocks") for each in a.each(key)
    ]
    for block in (*root.each("blocks"), *inline):
        within, made = f"{name}/{block.text('label')}", block.fields.get("updated_at")
        document.take_blocks(
            block, "value", within=within, kind="block", tier="working", updated_at=made
        )
    for number, agent in enumerate(agents):
        session = f"{name}/{agent.text('id') or agent.text('name') or number}"
        document.take_blocks(agent, "system", within=session, kind="instructions", tier="working")
        document.events += _events(document, agent, session)
    for tool in root.each("tools"):
        document.take_text(tool, "source_code", within=f"{name}/{tool.text('name')}", kind="tool")
    for file in root.each("files"):
        document.take_blocks(file, "content", within=f"{name}/{file.text('id')}", kind="document")
    for skill in root.each("skills"):
        files = skill.child("files")
        for path in list(files.fields):
            document.take_text(files, path, key=f"{name}/{skill.text('name')}/{path}", kind="skill")


def _events(document: Document, agent: Node, session: str) -> Iterator[Event]:
    listed = agent.each("messages")
    if all(instant(node.text("created_at")) for node in listed):
        listed.sort(key=lambda node: instant(node.text("created_at")) or 0)
    for node in listed:
        message, at = node.fields, instant(node.text("created_at"))
        where = Event(session, "state", "", document.locator(node.pointer), at)
        # The content of a message that answers several calls repeats only the first result.
        returns = [
            each for each in objects_in(message.get("tool_returns")) if each.get("func_response")
        ]
        for each in returns:
            result = {"name": message.get("name"), "content": each["func_response"]}
            call = each.get("tool_call_id") or message.get("tool_call_id")
            yield messages.result_event(result | {"tool_call_id": call}, where)
        said = {messages.text_in(each["func_response"]) for each in returns}
        yield from (_unwrapped(e) for e in messages.events_of(message, where) if e.body not in said)
        message.clear()


def _unwrapped(event: Event) -> Event:
    """Letta wraps a user's words in JSON, and sends its own notices under the user's role."""
    packed = object_of(messages.decoded(event.body)) if event.kind == "user" else {}
    if packed.get("type") == "user_message" and text_of(packed.get("message")):
        return event._replace(body=packed["message"])
    is_notice = packed.get("type") in ("heartbeat", "login", "system_alert")
    return event._replace(kind="system") if is_notice else event


_STORE = JsonStore(SYSTEM.name, _fits, _take, globs=("*.af",), lacks=(ARCHIVE,))
claim, read = _STORE.claim, _STORE.read
