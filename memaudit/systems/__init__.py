"""One package per memory system. No list names them: a package here is a system."""

from collections.abc import Iterator
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

from memaudit.store.system import DECLARATION, System, load_system


@cache
def built_in() -> tuple[System, ...]:
    """Each system ahead of those that it must come `before`."""
    systems = {system.name: system for system in _declared()}
    ahead = {
        name: [other.name for other in systems.values() if name in other.before] for name in systems
    }
    return tuple(systems[name] for name in TopologicalSorter(ahead).static_order())


def _declared() -> Iterator[System]:
    for folder in sorted(each for root in __path__ for each in Path(root).iterdir()):
        package = f"{__name__}.{folder.name}"
        if (folder / "__init__.py").is_file():
            system: System = import_module(package).SYSTEM
        elif (folder / DECLARATION).is_file():
            system = load_system(folder / DECLARATION)
        else:
            continue
        yield system.model_copy(update={"package": package})
