"""What a renderer is given, and what it hands back."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import polars as pl

from memaudit.plans.models import Method
from memaudit.snapshot.manifest import Recipe
from memaudit.snapshot.reader import Relation, Snapshot
from memaudit.snapshot.sql import literals

# The text of a file, whole or in pieces.
Content = str | Iterator[str]

SCRIPTS = Path(__file__).parent.parent / "scripts"

_ROLLBACK = '''"""Undoes what revoke.py did, and nothing else. A dry run without --apply."""

import sys

sys.dont_write_bytecode = True

import runner
from revoke import Store

sys.exit(runner.main(Store, undo=True))
'''


@dataclass(frozen=True)
class Job:
    """`recipes` are by container, and the job is to revoke the plan's targets in those.

    `copies` are what the agent could still retrieve of the plan's targets: see `Copies.rows`.
    To `erase` a person, they are all their `residue`, and the script is told to save nothing.
    """

    snapshot: Snapshot
    plan_id: str
    recipes: dict[str, Recipe]
    _plans_targets: Relation
    copies: Relation
    delete: bool
    _numbers: Counter[str]
    erase: bool = False

    @cached_property
    def targets(self) -> pl.DataFrame:
        """The columns of `memories`, by `memory_id`."""
        return self.snapshot.frame(f"{self._own_targets} ORDER BY memory_id")

    @cached_property
    def size(self) -> int:
        return int(self.snapshot.value(f"SELECT count(*) {self._own_targets}"))

    def target_batches(self, columns: str, rows: int) -> Iterator[pl.DataFrame]:
        """Some `columns` of `targets`, where there may be more of them than fit in memory."""
        query = f"SELECT {columns} {self._own_targets} ORDER BY memory_id"
        return self.snapshot.batches(query, rows)

    @property
    def _own_targets(self) -> str:
        containers = f"SELECT unnest({literals(self.recipes)})"
        return f"FROM {self._plans_targets} WHERE container IN ({containers})"

    def only(self, containers: Iterable[str]) -> Self:
        return replace(self, recipes={name: self.recipes[name] for name in containers})

    def next_number(self, series: str) -> int:
        """Counts from 1 across the whole plan, so that no two scripts share a backup's name."""
        self._numbers[series] += 1
        return self._numbers[series]


@dataclass(frozen=True)
class Rendered:
    """In `method`'s commands, {plan} stands for the folder that holds `files`."""

    method: Method
    files: Mapping[str, Content] = field(default_factory=dict)
    dialect: str | None = None
    clears: tuple[str, ...] = ()  # The places of the job's `copies` that the scripts see to.

    def inside(self, folder: str) -> Self:
        moved = {
            name: command and command.replace("{plan}", f"{{plan}}/{folder}")
            for name, command in self.method
            if name in ("check", "apply", "rollback")
        }
        files = {f"{folder}/{name}": content for name, content in self.files.items()}
        return replace(self, method=self.method.model_copy(update=moved), files=files)


Renderer = Callable[[Job], Iterable[Rendered]]


class Caveats(NamedTuple):
    """What to know before running a script, and the copies that it does not reach."""

    warnings: tuple[str, ...] = ()
    leaves: tuple[str, ...] = ()


SCRIPT_COMMANDS = {
    "check": "python {plan}/revoke.py",
    "apply": "python {plan}/revoke.py --apply",
    "rollback": "python {plan}/rollback.py --apply",
}


def source_of(script: Path) -> str:
    return script.read_text(encoding="utf-8")


def script_files(
    script: Path, plan_id: str, settings: dict[str, Any], targets: Iterable[dict[str, Any]]
) -> dict[str, str]:
    """The scripts are the same in every plan. Whatever comes from the store is data beside them."""
    return {
        "revoke.py": source_of(script),
        "rollback.py": _ROLLBACK,
        "runner.py": source_of(SCRIPTS / "runner.py"),
        "store.json": json.dumps({"format": 1, "plan_id": plan_id} | settings, indent=2) + "\n",
        "targets.jsonl": "".join(json.dumps(target) + "\n" for target in targets),
    }
