"""Gates a LangGraph store at `batch` and `abatch`, on which all its other methods are built."""

import asyncio
import json
from collections.abc import Callable, Iterable
from typing import Any

import orjson
from langgraph.store.base import BaseStore, GetOp, PutOp, SearchOp

from memaudit.errors import MemauditError
from memaudit.gate import turns
from memaudit.gate.beside import Ledger
from memaudit.gate.candidate import Candidate, Operation
from memaudit.gate.recorder.memories import memory_id
from memaudit.systems.langgraph.item_text import in_jsonb_order, text_and_kind

Owner = Callable[[tuple[str, ...]], str | None]


def guard(store: Any, ledger: Ledger, owner: Owner | None) -> "GatedStore":
    if not isinstance(store, BaseStore):
        raise MemauditError("Give LangGraph's store, not a graph or a checkpointer.")
    if isinstance(store, GatedStore):
        raise MemauditError("This store is guarded already. Guard it once.")
    return GatedStore(store, ledger, owner or _user_of_the_turn)


class GatedStore(BaseStore):  # type: ignore[misc]
    def __init__(self, store: Any, ledger: Ledger, owner: Owner) -> None:
        self._store, self._ledger, self._owner = store, ledger, owner
        self.supports_ttl, self.ttl_config = store.supports_ttl, store.ttl_config
        is_jsonb = any(".postgres" in each.__module__ for each in type(store).__mro__)
        self._in_stored_order = in_jsonb_order if is_jsonb else dict

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_store"), name)

    def batch(self, ops: Iterable[Any]) -> list[Any]:
        ops = list(ops)
        lookups = _lookups(ops)
        passed = self._passed(ops, self._store.batch(lookups) if lookups else [])
        return self._answers(ops, passed, self._store.batch([ops[nth] for nth in passed]))

    async def abatch(self, ops: Iterable[Any]) -> list[Any]:
        ops = list(ops)
        passed = list(range(len(ops)))
        if lookups := _lookups(ops):
            passed = await asyncio.to_thread(self._passed, ops, await self._store.abatch(lookups))
        return self._answers(ops, passed, await self._store.abatch([ops[nth] for nth in passed]))

    def _passed(self, ops: list[Any], old_items: list[Any]) -> list[int]:
        """The positions of the reads, and of the writes that are admitted."""
        olds = iter(old_items)
        return [
            nth
            for nth, op in enumerate(ops)
            if not isinstance(op, PutOp) or self._admits(op, next(olds))
        ]

    def _admits(self, op: Any, old: Any) -> bool:
        operation: Operation = "delete" if op.value is None else "update" if old else "insert"
        text, kind = "", None
        if op.value is not None:
            stored = orjson.dumps(op.value, option=orjson.OPT_NON_STR_KEYS)
            text, kind = text_and_kind(json.loads(stored, object_pairs_hook=self._in_stored_order))
        return self._ledger.admits(
            Candidate(
                text=text,
                kind=kind,
                key=_memory_id(op),
                operation=operation,
                user_id=self._owner(op.namespace),
            )
        )

    def _answers(self, ops: list[Any], passed: list[int], results: list[Any]) -> list[Any]:
        answers = dict(zip(passed, results, strict=True))
        for nth, found in answers.items():
            if isinstance(ops[nth], GetOp | SearchOp):
                items = found if isinstance(found, list) else filter(None, [found])
                self._ledger.recalled(map(_memory_id, items))
        return [answers.get(nth) for nth in range(len(ops))]


def _lookups(ops: list[Any]) -> list[Any]:
    return [GetOp(op.namespace, op.key, refresh_ttl=False) for op in ops if isinstance(op, PutOp)]


def _memory_id(item: Any) -> str:
    return memory_id({"prefix": ".".join(item.namespace), "key": item.key})


def _user_of_the_turn(namespace: tuple[str, ...]) -> str | None:
    now = turns.current()
    user = now.provenance.actor_user_id if now else None
    return str(user) if user is not None and str(user) in namespace else None
