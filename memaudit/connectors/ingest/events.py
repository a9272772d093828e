"""What a conversation reader yields: one event for each step of a session."""

import json
import re
from datetime import datetime
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

from memaudit.connectors.ingest.json_fields import encoded, text_of
from memaudit.connectors.ingest.records import strings_in

Kind = Literal["user", "assistant", "system", "tool_call", "tool_result", "state"]

_ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)
_URL = re.compile(r"https?://[^\s\"'`<>|;)\\]+")
_WHOLE_URL = re.compile(r"\s*(?i:https?)://\S+\s*")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:[/\\]")
_URL_KEY = re.compile(r"(?i).*(?:url|uri|link|href)s?")


class Event(NamedTuple):
    """A reader fills in what its record has. The rest is derived when the records are merged."""

    session_id: str
    kind: Kind
    body: str
    locator: str
    at: datetime | None = None
    user_id: str | None = None
    tenant_id: str | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None
    # A result that names none takes its call's.
    uri: str | None = None
    # Sorts a session's events, if the record does not hold them in order.
    order: int | None = None
    # Of the events of one session and kind that share a key, only the first is kept.
    key: str | None = None
    # A result that only acknowledges its call or repeats the store, and so is never a source.
    is_echo: bool = False
    # Rows of `writes` that were made from the conversation as it stood after this step. A record
    # that knows this gives a list for every step, and then no write is tied to it by time.
    write_ids: list[str] | None = None
    # For a subagent's step, the call that started it, whose result relays what it found.
    parent_call_id: str | None = None


def as_body(value: Any) -> str:
    """Text stays as it is. All else is JSON, spelled alike whichever record it came from."""
    if isinstance(value, str):
        return value
    return _ENCODER.encode(value)


def uri_of(arguments: Any) -> str | None:
    """What a call fetched or read, if its arguments name exactly one thing."""
    given = arguments if isinstance(arguments, dict) else {"input": arguments}
    urls = _urls_in(given)
    if urls:
        return urls.pop() if len(urls) == 1 else None
    return file_uri(text_of(given.get("file_path") or given.get("path")))


def _urls_in(given: dict[Any, Any]) -> set[str]:
    named = [value for key, value in given.items() if _URL_KEY.fullmatch(str(key))]
    if named and (urls := set(strings_in(named))):
        return urls
    if not (texts := [text for text in strings_in(given) if "://" in text]):
        return set()
    commands = " ".join(strings_in([given.get("command"), given.get("cmd")]))
    whole = {text.strip() for text in texts if _WHOLE_URL.fullmatch(text)}
    return whole or set(_URL.findall(commands))


def file_uri(path: str) -> str | None:
    if not _ABSOLUTE.match(path):
        return None
    return "file:///" + quote(encoded(path.replace("\\", "/").lstrip("/")), safe="/:")
