"""What every dialect offers. In a statement, `m` is a row of the store and `t` a target.

Anything from the store that is not plain ASCII is written as hex. No quoting mode, client or
terminal can then read it as anything but data.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import ClassVar

import polars as pl

from memaudit.plans.renderers.sql import content
from memaudit.plans.renderers.sql.content import Origin
from memaudit.snapshot.manifest import Column
from memaudit.snapshot.recipes import SqlRecipe
from memaudit.snapshot.table_shape import ForeignKey, TableShape, Trigger
from memaudit.store.dialects import DialectName, quote
from memaudit.store.values import FALSE_WORDS, FIRST_YEAR, LAST_YEAR, NEVER_IN_SECONDS, NULL_WORDS

_PLAIN = r"^[A-Za-z0-9 _.,:@/+=#'()-]*$"
_OPPOSITES = {"0": "1", "f": "t", "F": "T", "n": "y", "N": "Y", "no": "yes", "No": "Yes"}
_OPPOSITES |= {"NO": "YES", "false": "true", "False": "True", "FALSE": "TRUE"}


class Dialect(ABC):
    name: ClassVar[DialectName]
    begin: ClassVar[str]
    settings: ClassVar[str] = ""
    lock: ClassVar[str] = ""
    overriding: ClassVar[str] = ""
    drop_temporary: ClassVar[str] = "DROP TABLE"
    foreign_keys_off: ClassVar[str] = ""
    has_values_lists: ClassVar[bool] = True
    skips_conflicts: ClassVar[bool] = False  # In `insert`, instead of failing.
    has_transactional_ddl: ClassVar[bool] = True
    # For a table of ours that has no key of its own, where a server may insist on one.
    surrogate_key: ClassVar[str] = ""
    position: ClassVar[str] = "instr"
    pausing_needs: ClassVar[str] = ""
    aborting_insert: ClassVar[str] = "INSERT"
    # The columns of a target that describe its text, with their types.
    guard_columns: ClassVar[dict[str, str]] = {"sha256": "text", "document_sha256": "text"}

    def __init__(self, recipe: SqlRecipe) -> None:
        self.recipe = recipe
        self.origins = content.origins(recipe)

    @abstractmethod
    def command(self, script: str) -> str:
        """The shell command that runs a script and stops at the first error."""

    def quote(self, *path: str) -> str:
        return quote(self.name, *path)

    def table(self, path: Sequence[str]) -> str:
        return self.quote(*path)

    def text(self, value: pl.Expr) -> pl.Expr:
        plain = pl.format("'{}'", value.str.replace_all("'", "''", literal=True))
        return pl.when(value.str.contains(_PLAIN)).then(plain).otherwise(self._spelled_out(value))

    def literal(self, value: str) -> str:
        return str(pl.select(self.text(pl.lit(value))).item())

    @abstractmethod
    def _spelled_out(self, value: pl.Expr) -> pl.Expr: ...

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS TEXT)"

    def exact(self, value: str) -> str:
        """As text that equals only the very same text."""
        return self.as_text(value)

    def concat(self, first: str, second: str) -> str:
        return f"{first} || {second}"

    @abstractmethod
    def key(self, kind: pl.Expr, value: pl.Expr, column: Column) -> pl.Expr:
        """The literal for one part of a native key."""

    def key_type(self, column: Column) -> str:
        return ""

    @abstractmethod
    def same_key(self, column: str, target: str) -> str: ...

    def with_children(self, parent: TableShape, saved: str, child: TableShape) -> str:
        """Joins the rows `b` that were `saved` from `parent` to the rows `m` that refer to them."""
        refers = " AND ".join(f"m.{self.quote(own)} = b.{self.quote(to)}" for own, to in child.link)
        return f"{saved} AS b JOIN {self.own_rows(child)} AS m ON {refers}"

    def own_rows(self, shape: TableShape) -> str:
        """The table without those that inherit from it."""
        return ("ONLY " if shape.heirs else "") + self.table(shape.table)

    @abstractmethod
    def same_values(self, columns: Sequence[str]) -> str:
        """True if `m` and `b` have the very same values in these quoted columns."""

    def guards(self, rows: pl.DataFrame) -> pl.Series:
        """The literals for `guard_columns`, comma-separated. None gives away a secret."""
        hashes = content.hashes(self.recipe, rows)
        return hashes.select(pl.format("'{}', '{}'", "text", "document")).to_series()

    def unchanged(self) -> str:
        """True if `m` still has the text that `t` describes."""
        same_text = f"{self._sha256(self._content())} = t.sha256"
        first = self.origins[0]
        if not first.path:
            return same_text
        # Servers print an object or a number each in their own way, but the whole is as it was.
        whole = self._sha256(self._bytes(first._replace(path=None)))
        return f"CASE WHEN {whole} = t.document_sha256 THEN true ELSE {same_text} END"

    def as_bytes(self, values: Sequence[str]) -> str:
        """A list of literals that compare exactly with what `content_of` gives."""
        literals = pl.select(self.text(pl.lit(pl.Series(values, dtype=pl.String)))).to_series()
        before, _, after = self._bytes(Origin(value="@")).partition("'@'")
        return ", ".join(f"{before}{each}{after}" for each in literals)

    def raw_bytes(self, value: bytes) -> str:
        return f"X'{value.hex()}'"

    def _content(self) -> str:
        return self.content_of(self.origins)

    def content_of(self, origins: Sequence[Origin]) -> str:
        """The bytes of the first of several origins that is not blank."""
        return reduce(
            lambda a, b: f"CASE WHEN length({a}) > 0 THEN {a} ELSE coalesce({b}, {a}) END",
            map(self._bytes, origins),
        )

    def _value(self, origin: Origin) -> str:
        return f"m.{self.quote(origin.column)}" if origin.column else self.literal(origin.value)

    @abstractmethod
    def _bytes(self, origin: Origin) -> str: ...

    def _sha256(self, value: str) -> str:
        raise NotImplementedError

    @abstractmethod
    def now(self, column: Column) -> str: ...

    def is_unset(self, column: Column) -> str:
        """True where a snapshot reads the flag or time as unset, sentinel dates included."""
        value = f"lower(trim(coalesce({self._readable(column)}, '')))"
        words = ", ".join(map(self.literal, NULL_WORDS + FALSE_WORDS))
        never = ", ".join(f"'{each}'" for each in ("10000-01-0", *NEVER_IN_SECONDS))
        return (
            f"(replace({value}, '0', '') IN ('', '.')\n"
            f"      OR {value} IN ({words})\n"
            f"      OR substr({value}, 1, 10) IN ({never})\n"
            f"      OR substr({value}, 5, 1) = '-'\n"
            f"        AND substr({value}, 1, 4) NOT BETWEEN '{FIRST_YEAR}' AND '{LAST_YEAR}')"
        )

    def _readable(self, column: Column) -> str:
        return self.as_text(f"m.{self.quote(column.name)}")

    def to_note(self, column: Column) -> str:
        """The column's value as text, which `from_note` reads back in any session."""
        return self._readable(column)

    def from_note(self, note: str, column: Column) -> str:
        return note

    def raised(self, flag: Column) -> str:
        """The value that sets a deleted flag, in the spelling that the row uses."""
        kind = flag.type.lower()
        if re.search("time|date", kind) or re.search("(?i:_at|_on|time)$|[a-z]At$", flag.name):
            return self.now(flag)
        if kind == "boolean" and self.name == "postgres":
            return "true"
        if re.match(r"\w*int|bit|numeric|decimal|real|double|float", kind):
            return "1"
        cases = " ".join(f"WHEN '{no}' THEN '{yes}'" for no, yes in _OPPOSITES.items())
        return f"CASE {self.exact(f'm.{self.quote(flag.name)}')} {cases} ELSE '1' END"

    def create_targets(self, name: str, keys: dict[str, Column], others: dict[str, str]) -> str:
        columns = {key: self.key_type(column) for key, column in keys.items()} | others
        declared = ", ".join(f"{column} {kind}".strip() for column, kind in columns.items())
        return f"CREATE TEMPORARY TABLE {name} ({declared});\n"

    def analyze(self, table: str) -> str:
        return ""

    @abstractmethod
    def create_saved(self, name: str, source: str, columns: dict[str, str]) -> str:
        """A table beside the memories: `memaudit_n`, `memaudit_id`, and copies of `source`'s."""

    def saved_table(self, name: str) -> str:
        return self.table([*self.recipe.table[:-1], name])

    def update(self, table: str, values: dict[str, str], source: str, where: str) -> str:
        changes = ",\n    ".join(f"{column} = {value}" for column, value in values.items())
        return f"UPDATE {table} AS m\nSET {changes}\nFROM {source}\nWHERE {where};\n"

    @abstractmethod
    def delete(self, table: str, columns: Sequence[str], saved: str, where: str) -> str:
        """Deletes the rows whose `columns` are those of a row `b` of `saved`."""

    def insert(self, shape: TableShape, columns: Sequence[str], select: str) -> str:
        table = self.table(shape.table)
        return f"INSERT INTO {table} ({', '.join(columns)}){self.overriding}\n{select};\n"

    def check_heirs(self, tables: Sequence[TableShape]) -> str:
        """Stops a move if a table has an heir that the plan does not know."""
        return ""

    @abstractmethod
    def pause(self, triggers: Sequence[Trigger], name: str) -> tuple[str, str]:
        """Statements before and after a change, so that `triggers` set no column during it."""

    def cannot_pause(self, trigger: Trigger, changed: Sequence[str]) -> Iterator[str]:
        """Why not, given the columns that the plan itself has `changed`."""
        return iter(())

    def loosen(self, keys: Sequence[ForeignKey]) -> tuple[str, str]:
        """Statements before and after a change, so that the rows behind `keys` stay as they are."""
        return "", ""

    def revalidate(self, keys: Sequence[ForeignKey]) -> str:
        return ""

    def abort_if(self, query: str, rule: str = "every_row_changed") -> str:
        """Fails, and undoes the transaction, if there is a row. The error names the `rule`."""
        return (
            f"CREATE TEMPORARY TABLE memaudit_check ({self.surrogate_key}{rule} int NOT NULL);\n"
            f"{self.aborting_insert} INTO memaudit_check ({rule})\n"
            f"SELECT CASE WHEN EXISTS ({query}) THEN NULL ELSE 1 END;\n"
            f"{self.drop_temporary} memaudit_check;\n"
        )
