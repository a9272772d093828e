"""Savings at the start and end of a process that exists to run one command.

They change the whole interpreter, so neither the library nor a command that another program calls
may make them.
"""

import atexit
import gc
import os
import sys

_is_ours = False


def take_over() -> None:
    global _is_ours
    _is_ours = True
    # The data libraries make a great many objects that live to the end. The collector would go
    # over them as they load, and several times more as the interpreter shuts down.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # Back from a short query, a thread would wait 5 ms for one that is running Python.
    sys.setswitchinterval(0.0005)
    # To look for plug-ins, Pydantic reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")


def keep_freed_memory() -> None:
    """Polars and Arrow give pages back within a second, and then pay to get them again.

    Holding them longer saves up to a fifth of an audit's time, and adds up to a fifth to its peak.
    Both read these settings as they are imported.
    """
    if _is_ours:
        os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:3000")
        os.environ.setdefault("MIMALLOC_PURGE_DELAY", "3000")


def load_arrow() -> None:
    """With its first array Arrow imports pandas, if installed, which takes longer than DuckDB.

    It asks only once. So pandas is hidden for that moment, and plug-ins can still import it.
    """
    if not _is_ours:
        return
    import pyarrow as pa

    sys.meta_path.insert(0, _NoPandas)
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(_NoPandas)


class _NoPandas:
    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)
