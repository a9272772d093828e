"""A graph's objects as Graphiti dumps them, in one list for each type."""

from collections import defaultdict
from typing import Any

from memaudit.connectors.files.json_store import Document, JsonStore, Node
from memaudit.connectors.ingest.records import strings_in
from memaudit.systems.graphiti import LIVE_GRAPH, SYSTEM

_LISTS = {"episodes", "nodes", "edges", "entities", "communities"}
_SIGNS = (b'"source_node_uuid"', b'"entity_edges"', b'"summary"', b'"valid_at"')


def _fits(keys: set[str], head: bytes) -> bool:
    has_ids = b'"uuid"' in head and b'"group_id"' in head
    return bool(keys & _LISTS) and has_ids and any(sign in head for sign in _SIGNS)


def _take(document: Document) -> None:
    """An object is known by its fields, since no export has fixed names for the lists."""
    root = document.root
    nodes = [node for key in root.fields for node in root.each(key) if node.text("uuid")]
    document.derivations += _derivations(nodes)
    for node in nodes:
        for key in [key for key in node.fields if key.endswith("_embedding")]:
            if not any(strings_in(node.fields[key])):
                del node.fields[key]
        fields: dict[str, Any] = {
            "key": node.text("uuid"),
            "user_id": node.text("group_id") or None,
            "created_at": node.fields.get("created_at"),
        }
        if "fact" in node.fields:
            document.take_item(node, "fact", kind="fact", **fields)
        elif node.text("summary").strip():
            extra = {key: value for key, value in node.fields.items() if key != "summary"}
            document.take_text(node, "summary", kind="summary", extra=extra, **fields)
            node.fields.clear()
        else:
            document.take_item(node, "content", kind="episode", tier="episodic", **fields)


def _derivations(nodes: list[Node]) -> list[dict[str, str]]:
    """A fact comes from the episodes that it cites, and a summary from each fact that it quotes."""
    summaries = defaultdict(str, {n.text("uuid"): n.text("summary").casefold() for n in nodes})
    episodes = {node.text("uuid") for node in nodes if "content" in node.fields}
    pairs = set()
    for edge in nodes:
        if fact := edge.text("fact").casefold().strip(" ."):
            key, ends = edge.text("uuid"), map(edge.text, ("source_node_uuid", "target_node_uuid"))
            cited = episodes.intersection(strings_in(edge.fields.get("episodes")))
            pairs |= {(episode, key) for episode in cited}
            pairs |= {(key, end) for end in ends if fact in summaries[end]}
    return [{"parent_id": parent, "child_id": child} for parent, child in sorted(pairs)]


_STORE = JsonStore(SYSTEM.name, _fits, _take, lacks=(LIVE_GRAPH,))
claim, read = _STORE.claim, _STORE.read
