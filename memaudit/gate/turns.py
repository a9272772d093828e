"""The context in which an application says whose turn it is, and what was fetched in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from memaudit.errors import MemauditError
from memaudit.gate.candidate import Candidate, Id, Origin, Outcome, Provenance

_CURRENT: ContextVar["Turn | None"] = ContextVar("memaudit_turn", default=None)


@dataclass(frozen=True)
class Turn:
    """`outcomes` has one for each write that was recorded in the turn, refused or not."""

    provenance: Provenance
    sources: list[Provenance] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)


@contextmanager
def turn(
    user_id: Id | None,
    *,
    session_id: Id | None = None,
    turn_index: int | None = None,
    origin: Origin = "user_turn",
) -> Iterator[Turn]:
    """It follows the code into tasks and `asyncio.to_thread`, as any context variable does."""
    begun = Turn(
        Provenance(
            origin=origin, actor_user_id=user_id, session_id=session_id, turn_index=turn_index
        )
    )
    token = _CURRENT.set(begun)
    try:
        yield begun
    finally:
        _CURRENT.reset(token)


def fetched(
    uri: str | None, source: bytes, *, tool_name: str | None = None, tool_call_id: str | None = None
) -> None:
    """From here to the end of the turn, every write has this among its sources."""
    if (now := current()) is None:
        raise MemauditError("fetched() was called outside a turn. Call it in `with turn(...)`.")
    result = replace(
        now.provenance,
        origin="tool_result",
        source_uri=uri,
        source=source,
        tool_name=tool_name,
        tool_call_id=tool_call_id,
    )
    if not any((each.source_uri, each.source) == (uri, source) for each in now.sources):
        now.sources.append(result)


def current() -> Turn | None:
    return _CURRENT.get()


def per_source(candidate: Candidate) -> list[Candidate]:
    """An entry of the log has one source, so a write that follows several makes several."""
    if candidate.provenance is not None or (now := current()) is None:
        return [candidate]
    return [replace(candidate, provenance=each) for each in now.sources or [now.provenance]]
