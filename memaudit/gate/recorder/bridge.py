"""Runs the one, synchronous recorder on an asynchronous driver, without leaving the event loop."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from memaudit.errors import MemauditError

T = TypeVar("T")

_SWITCH: ContextVar[Callable[[Awaitable[Any]], Any]] = ContextVar("memaudit_switch")


async def bridged(work: Callable[[], T]) -> T:
    """Each time that `work` calls `wait`, it is suspended while this coroutine awaits for it."""
    try:
        from greenlet import getcurrent, greenlet
    except ImportError:
        raise MemauditError("The gate's async methods need greenlet. Install it.") from None
    worker = greenlet(work)
    worker.gr_context = context = copy_context()
    context.run(_SWITCH.set, getcurrent().switch)
    handed = worker.switch()
    while not worker.dead:
        try:
            result = await handed
        except BaseException as error:  # A cancellation too, so that the savepoint is undone.
            handed = worker.throw(error)
        else:
            handed = worker.switch(result)
    answer: T = handed
    return answer


def wait(awaitable: Awaitable[Any]) -> Any:
    return _SWITCH.get()(awaitable)


def require_bridge() -> None:
    if _SWITCH.get(None) is None:
        raise MemauditError(
            "This connection is asynchronous. Await arecord, asubmit, aquarantined or asettle."
        )
