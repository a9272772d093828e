"""What all SQL plans share: the list of targets, batches of them, and the report of outcomes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl

from memaudit.plans.models import Method
from memaudit.plans.renderers.base import Job
from memaudit.plans.renderers.sql import side_effects
from memaudit.plans.renderers.sql.dialects.base import Dialect
from memaudit.snapshot.table_shape import TableShape, Trigger
from memaudit.text.wording import listed

BATCH_ROWS = 50_000
TARGETS = "memaudit_targets"
GONE = "skipped: no longer in the store"
_KEY_AND_CONTENT = "memory_id, native_key, text, text_bytes, content_sha256, extra"
_ROWS_PER_READ = 20_000
_ROWS_PER_INSERT = 500
_BYTES_PER_INSERT = 2**20  # Well below any max_allowed_packet.


class Script(ABC):
    """Targets are numbered, and a batch is a range of their numbers."""

    revoke_says: str
    rollback_says: str
    events = ("UPDATE", "UPDATE")  # Of the revocation, and of its rollback.
    roles: tuple[str, ...] = ()  # Of the columns that it sets.

    def __init__(self, dialect: Dialect, job: Job, part: str) -> None:
        recipe = dialect.recipe
        self.dialect, self.recipe, self.plan_id, self.part = dialect, recipe, job.plan_id, part
        self.table = dialect.table(recipe.table)
        self.keys = {f"key_{n}": key for n, key in enumerate(recipe.keys, 1)}
        self.key_names = [dialect.quote(key.name) for key in recipe.keys]
        self.same_key = self.has_key(f"t.{name}" for name in self.keys)
        self.is_missing = f"m.{self.key_names[0]} IS NULL"
        self.unchanged = dialect.unchanged()
        self._changed = [recipe.columns[role].name for role in self.roles if role in recipe.columns]
        self._others = {"n": "integer DEFAULT 0 PRIMARY KEY", "memory_id": "text"}
        self._others |= dialect.guard_columns
        self._columns = ", ".join([*self.keys, *self._others])
        self._size, self._snapshot = job.size, job.snapshot
        self.batches = [
            range(start, min(start + BATCH_ROWS, job.size))
            for start in range(0, max(job.size, 1), BATCH_ROWS)
        ]
        # In DuckDB, which can spill them: a retrofit's plan may be for most of the store.
        self._rows = job.snapshot.create("n BIGINT, literals TEXT", "target_literals")
        done = 0
        for targets in job.target_batches(_KEY_AND_CONTENT, _ROWS_PER_READ):
            job.snapshot.append(self._rows, _literals(dialect, targets.with_row_index("n", done)))
            done += len(targets)

    @abstractmethod
    def method(self) -> Method: ...

    @abstractmethod
    def revoke(self, batch: range) -> str: ...

    @abstractmethod
    def rollback(self, batch: range) -> str: ...

    @abstractmethod
    def standing(self) -> str:
        """Where target `t` stands, judged by row `m` alone."""

    def tables(self) -> list[TableShape]:
        """Those whose rows the scripts change."""
        root = self.recipe.relations
        return [root, *(each for each in root.children if each.is_heir)] if root else []

    def triggers(self, *, undo: bool) -> list[Trigger]:
        return side_effects.fired(self.tables(), self.events[undo], self._changed)

    def obstacles(self) -> Iterator[str]:
        """Why a rollback would not restore the tables."""
        there, back = self.triggers(undo=False), self.triggers(undo=True)
        yield from side_effects.obstacles(self.tables(), there, back)
        for trigger in (*there, *back):
            if trigger.sets:
                yield from self.dialect.cannot_pause(trigger, self._changed)

    def side_warnings(self) -> list[str]:
        triggers = [*self.triggers(undo=False), *self.triggers(undo=True)]
        found = side_effects.warnings(self.tables(), triggers, self.dialect.pausing_needs)
        root = self.recipe.relations
        if root and root.indexes and self.events[0] == "UPDATE":
            found.append(
                f"A search of {listed(root.indexes)} still returns a marked row's text, unless a "
                "trigger removes it there, and `recheck` then fails. To remove it, plan with "
                "--delete."
            )
        return found

    def own_name(self, role: str) -> str:
        """A snapshot knows such a name, and does not take the table for one of memories."""
        return f"memaudit_{self.plan_id}_{role}{self.part}"

    def set_up(self, *, undo: bool) -> str:
        """Comes before the first batch, since MySQL commits at each CREATE TABLE."""
        return ""

    def after_rollback(self) -> str:
        return ""

    def files(self) -> dict[str, Iterator[str]]:
        """In pieces, a batch at a time: the scripts for a million rows are too long to hold."""
        status = "Says where each stands. Changes nothing; run it before and after revoke.sql."
        revoke = chain([self.set_up(undo=False)], map(self.revoke, self.batches))
        # Last in, first out: a row that links two memories left with the first of them.
        undone = map(self.rollback, reversed(self.batches))
        rollback = chain([self.set_up(undo=True)], undone, [self.after_rollback()])
        return {
            "revoke.sql": self._file(self.revoke_says, revoke),
            "rollback.sql": self._file(self.rollback_says, rollback),
            "status.sql": self._file(status, map(self._status, self.batches)),
        }

    def has_key(self, values: Iterable[str]) -> str:
        pairs = zip(self.key_names, values, strict=True)
        return " AND ".join(self.dialect.same_key(f"m.{name}", value) for name, value in pairs)

    def transaction(self, *statements: str, temporary: Iterable[str] = ()) -> str:
        drops = "".join(f"{self.dialect.drop_temporary} {name};\n" for name in temporary)
        return "\n".join(filter(None, [f"{self.dialect.begin};", *statements, f"{drops}COMMIT;\n"]))

    def change(self, *statements: str, temporary: Iterable[str], undo: bool = False) -> str:
        """A transaction in which no trigger sets a column."""
        setters = [trigger for trigger in self.triggers(undo=undo) if trigger.sets]
        pause, resume = self.dialect.pause(setters, self.own_name("keep"))
        if self.dialect.has_transactional_ddl:
            return self.transaction(pause, *statements, resume, temporary=temporary)
        return pause + self.transaction(*statements, temporary=temporary) + resume

    def load(self, batch: range) -> str:
        rows = self._literals_of(batch)
        chunks = pl.DataFrame({"row": rows}).group_by(
            by_count=pl.int_range(pl.len()) // _ROWS_PER_INSERT,
            by_size=pl.col("row").str.len_bytes().cast(pl.Int64).cum_sum() // _BYTES_PER_INSERT,
            maintain_order=True,
        )
        inserts = "".join(
            f"INSERT INTO {TARGETS} ({self._columns}) VALUES\n{values};\n"
            for values in chunks.agg(pl.col("row").str.join(",\n"))["row"]
        )
        created = self.dialect.create_targets(TARGETS, self.keys, self._others)
        return created + inserts + self.dialect.analyze(TARGETS)

    def outcomes(self, outcome: str, joins: str = "") -> str:
        return report(
            f"SELECT t.memory_id AS target, {outcome} AS outcome\n"
            f"  FROM {TARGETS} AS t LEFT JOIN {self.table} AS m ON {self.same_key}{joins}"
        )

    def _literals_of(self, batch: range) -> pl.Series:
        is_in_batch = f"n >= {batch.start} AND n < {batch.stop}"
        query = f"SELECT literals FROM {self._rows} WHERE {is_in_batch} ORDER BY n"
        return self._snapshot.frame(query).to_series()

    def _status(self, batch: range) -> str:
        select = self.outcomes(self.standing())
        if not self.dialect.has_values_lists:
            return f"{self.load(batch)}{select}{self.dialect.drop_temporary} {TARGETS};\n"
        if not batch:
            return report("SELECT '' AS target, '' AS outcome WHERE 1 = 0")
        rows = self._literals_of(batch).str.join(",\n").item()
        return f"WITH {TARGETS} ({self._columns}) AS (\nVALUES\n{rows}\n)\n{select}"

    def _file(self, says: str, parts: Iterable[str]) -> Iterator[str]:
        lines = [f"memaudit plan {self.plan_id}: {self._size:,} rows.", *says.splitlines()]
        if len(self.batches) > 1:
            lines.append(f"In {len(self.batches):,} batches. If it is cut short, run it again.")
        yield "".join(f"-- {line}\n" for line in lines) + self.dialect.settings
        yield from (f"\n{part}" for part in parts if part)


def report(select: str) -> str:
    """A count per outcome, and a line for each row that is skipped."""
    return f"""SELECT outcome, count(*) AS memories,
       CASE WHEN substr(outcome, 1, 7) = 'skipped' THEN target END AS memory_id
FROM (
  {select}
) AS outcomes
GROUP BY 1, 3 ORDER BY 1, 3;
"""


def _literals(dialect: Dialect, targets: pl.DataFrame) -> pl.DataFrame:
    """Each target's number `n`, and its `literals` as a row of VALUES."""
    parts = [pl.col("native_key").list.get(n) for n in range(len(dialect.recipe.keys))]
    keys = [
        dialect.key(part.struct["type"], part.struct["value"], column)
        for part, column in zip(parts, dialect.recipe.keys, strict=True)
    ]
    # The client prints this label, so it must not be able to steer a terminal.
    label = dialect.text(pl.col("memory_id").str.replace_all(r"[^ -~]", "?"))
    values = [*keys, pl.col("n"), label, pl.lit(dialect.guards(targets))]
    return targets.select("n", literals=pl.format("  ({})", pl.concat_str(values, separator=", ")))
