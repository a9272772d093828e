"""Gates a `Memory` or `AsyncMemory` at its vector store, which even extracted facts must pass."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

from memaudit.errors import MemauditError
from memaudit.gate.beside import Ledger
from memaudit.gate.candidate import Candidate, Operation

_REFUSED = "The write was refused by memaudit's gate."


class _RefusedError(Exception):
    """Raised through mem0, which then keeps the text out of its history and entities too."""


@dataclass
class _Call:
    """When a batch fails, mem0 offers each memory again alone, and swallows what that raises."""

    admitted: dict[str, bool] = field(default_factory=dict)
    failure: Exception | None = None
    store_failed: bool = False


_CALL: ContextVar[_Call | None] = ContextVar("memaudit_mem0_call", default=None)


def guard(memory: Any, ledger: Ledger, owner: object) -> Any:
    if owner is not None:
        raise MemauditError("owner: leave it out. In mem0, a memory names its user.")
    if not hasattr(memory, "vector_store"):
        raise MemauditError("Give a Memory or an AsyncMemory. A hosted mem0 writes on its server.")
    if isinstance(memory.vector_store, _GatedVectors):
        raise MemauditError("This Memory is guarded already. Guard it once.")

    def gate_vectors(_result: object = None) -> None:
        if not isinstance(memory.vector_store, _GatedVectors):
            memory.vector_store = _GatedVectors(memory.vector_store, ledger)

    def note_recall(found: Any) -> None:
        memories = found.get("results", [found]) if found else []
        ledger.recalled(str(each["id"]) for each in memories)

    gate_vectors()
    memory.add, memory.update = _adding(memory.add), _updating(memory.update)
    memory.reset = _followed_by(memory.reset, gate_vectors)  # It makes a new vector store.
    for name in ("search", "get", "get_all"):
        setattr(memory, name, _followed_by(getattr(memory, name), note_recall))
    return memory


class _GatedVectors:
    """`AsyncMemory` calls these on a thread, so one class serves both."""

    def __init__(self, vectors: Any, ledger: Ledger) -> None:
        self._vectors, self._ledger = vectors, ledger

    def __getattr__(self, name: str) -> Any:
        return getattr(self._vectors, name)

    def insert(self, vectors: Any, payloads: Any, ids: Any) -> Any:
        admitted = [self._admits(*each, "insert") for each in zip(ids, payloads, strict=True)]
        if not all(admitted):
            raise _RefusedError(_REFUSED)
        try:
            return self._vectors.insert(vectors=vectors, payloads=payloads, ids=ids)
        except Exception:
            if call := _CALL.get():
                call.store_failed = True
            raise

    def update(self, vector_id: Any, vector: Any = None, payload: Any = None) -> Any:
        if payload and "data" in payload:
            old = self._vectors.get(vector_id=vector_id)
            # New metadata must not make this turn the source of an old text.
            is_new = old is None or old.payload.get("data") != payload["data"]
            if is_new and not self._admits(vector_id, payload, "update"):
                raise _RefusedError(_REFUSED)
        return self._vectors.update(vector_id=vector_id, vector=vector, payload=payload)

    def delete(self, vector_id: Any) -> Any:
        if old := self._vectors.get(vector_id=vector_id):
            self._admits(vector_id, old.payload, "delete")
        return self._vectors.delete(vector_id=vector_id)

    def _admits(self, memory_id: object, payload: dict[str, Any], operation: Operation) -> bool:
        call, key = _CALL.get() or _Call(), str(memory_id)
        if call.failure:
            raise call.failure
        if key not in call.admitted:
            kind = payload.get("kind") or payload.get("memory_type")
            try:
                call.admitted[key] = self._ledger.admits(
                    Candidate(
                        text=payload.get("data", ""),
                        key=key,
                        operation=operation,
                        user_id=payload.get("user_id"),
                        tenant_id=payload.get("tenant_id"),
                        kind=None if kind is None else str(kind),
                    )
                )
            except MemauditError as error:
                call.failure = error
                raise
        return call.admitted[key]


@contextmanager
def _call() -> Iterator[None]:
    """A refusal ends the call quietly. A failure of the log is raised, whatever mem0 made of it."""
    call = _Call()
    token = _CALL.set(call)
    try:
        yield
    except Exception as error:
        is_refusal = isinstance(error, _RefusedError) or (
            type(error).__name__ == "VectorStoreError"
            and call.admitted
            and not call.store_failed
            and not any(call.admitted.values())
        )
        if not (is_refusal or call.failure):
            raise
    finally:
        _CALL.reset(token)
    if call.failure:
        raise call.failure


def _parts(messages: Any, options: dict[str, Any]) -> list[Any]:
    """Without inference mem0 stores each message, and would stop at the first that is refused."""
    is_verbatim = not options.get("infer", True) and not options.get("memory_type")
    is_several = isinstance(messages, list) and len(messages) > 1
    return [[each] for each in messages] if is_verbatim and is_several else [messages]


def _adding(add: Callable[..., Any]) -> Callable[..., Any]:
    def blocking(messages: Any, **options: Any) -> Any:
        results = []
        for part in _parts(messages, options):
            with _call():
                results += add(part, **options)["results"]
        return {"results": results}

    async def awaited(messages: Any, **options: Any) -> Any:
        results = []
        for part in _parts(messages, options):
            with _call():
                results += (await add(part, **options))["results"]
        return {"results": results}

    return _like(add, blocking, awaited)


def _updating(update: Callable[..., Any]) -> Callable[..., Any]:
    def blocking(*arguments: Any, **options: Any) -> Any:
        with _call():
            return update(*arguments, **options)
        return {"message": _REFUSED}

    async def awaited(*arguments: Any, **options: Any) -> Any:
        with _call():
            return await update(*arguments, **options)
        return {"message": _REFUSED}

    return _like(update, blocking, awaited)


def _followed_by(method: Callable[..., Any], then: Callable[[Any], None]) -> Callable[..., Any]:
    def blocking(*arguments: Any, **options: Any) -> Any:
        then(result := method(*arguments, **options))
        return result

    async def awaited(*arguments: Any, **options: Any) -> Any:
        then(result := await method(*arguments, **options))
        return result

    return _like(method, blocking, awaited)


def _like(
    method: Callable[..., Any], blocking: Callable[..., Any], awaited: Callable[..., Any]
) -> Callable[..., Any]:
    return wraps(method)(awaited if inspect.iscoroutinefunction(method) else blocking)
