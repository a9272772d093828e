"""What a checkpoint's metadata and state say of the run, and of whom it served."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from memaudit.connectors.ingest.events import as_body
from memaudit.connectors.ingest.json_fields import object_of
from memaudit.connectors.ingest.records import parse_json
from memaudit.systems.langgraph.serde import Decoder, plain

_BOOKKEEPING = re.compile(
    "source|step|parents|writes|run_id|thread_(?:id|ts)|checkpoint_(?:id|ns|map)|ls_integration"
    "|counters_since_delta_snapshot|langgraph_(?:step|node|triggers|path|checkpoint_ns|request_id)"
)
_ROLES = {
    "user": ("user", "langgraphauthuser", "enduser", "customer", "member", "actor", "owner"),
    "tenant": ("tenant", "org", "organization", "organisation", "workspace"),
}
_ID_KEYS = {role: [f"{each}id" for each in names] + [role] for role, names in _ROLES.items()}
_HOLDERS = ("configurable", "config", "context", "metadata")
_STEP = re.compile(rb'(?<=[{ ,])"step": ?-?\d+(?=[,}])')
_LARGEST_CACHED = 4096


class Metadata(NamedTuple):
    is_next_step: bool = True
    has_deltas: bool = False
    # All but LangGraph's bookkeeping, as JSON: what the application put into the run's config.
    settings: str | None = None
    ids: dict[str, str] = {}


def metadata_of(raw: bytes) -> Metadata:
    """Raises BadRecordError. Within a run, only the number of the step differs."""
    if raw[:1] >= b"\x80":
        return _summarised(plain(Decoder().decode("msgpack", raw)))
    if len(raw) > _LARGEST_CACHED:
        return _summarised(parse_json(raw))
    return _cached(_STEP.sub(b'"step": 0', raw, 1) or b"{}")


@lru_cache(maxsize=64)
def _cached(raw: bytes) -> Metadata:
    return _summarised(parse_json(raw))


def _summarised(found: Any) -> Metadata:
    fields = object_of(found)
    settings = {key: value for key, value in fields.items() if not _BOOKKEEPING.fullmatch(key)}
    return Metadata(
        is_next_step=fields.get("source", "loop") == "loop",
        has_deltas="counters_since_delta_snapshot" in fields,
        settings=as_body(settings) if settings else None,
        ids=ids_in(fields),
    )


def ids_in(fields: dict[Any, Any], depth: int = 2) -> dict[str, str]:
    """The values that may name an owner, by their key in lower case and without punctuation."""
    found: dict[str, str] = {}
    for key, name in _id_keys(tuple(fields)):
        value = fields[key]
        if name in _HOLDERS:
            found = (ids_in(object_of(value), depth - 1) if depth else {}) | found
            continue
        named = value.get("id") if isinstance(value, dict) else value
        if type(named) in (str, int) and named != "":
            found[name] = str(named)
    return found


def best_id(ids: dict[str, str], role: str) -> str | None:
    for key in _ID_KEYS[role]:
        if key in ids:
            return ids[key]
    return None


@lru_cache(maxsize=256)
def _id_keys(keys: tuple[Any, ...]) -> list[tuple[Any, str]]:
    names = ((key, re.sub("[^a-z]", "", str(key).lower())) for key in keys)
    wanted = (*_HOLDERS, *_ID_KEYS["user"], *_ID_KEYS["tenant"])
    return [(key, name) for key, name in names if name in wanted]
