"""MySQL, MariaDB and OceanBase, whose usual collations ignore case, accents and trailing spaces."""

import re
import shlex
from collections.abc import Sequence
from urllib.parse import urlsplit

import polars as pl

from memaudit.plans.renderers.sql.content import Origin
from memaudit.plans.renderers.sql.dialects.base import Dialect
from memaudit.snapshot.manifest import Column
from memaudit.snapshot.recipes import TableRecipe
from memaudit.snapshot.table_shape import Trigger

_BYTES = re.compile(r"\w*(?:blob|binary)\b")


class MySQL(Dialect):
    name = "mysql"
    begin = "START TRANSACTION"
    settings = (
        "SET NAMES utf8mb4;\n"
        "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO',\n"
        "    sql_safe_updates = 0;\n"
    )
    lock = " FOR UPDATE"
    drop_temporary = "DROP TEMPORARY TABLE"
    foreign_keys_off = "SET foreign_key_checks = 0;\n"
    has_values_lists = False
    has_transactional_ddl = False
    surrogate_key = "memaudit_row bigint AUTO_INCREMENT PRIMARY KEY, "
    pausing_needs = " That takes the right to create triggers."

    def command(self, script: str) -> str:
        url = urlsplit(self.recipe.location or "")
        given = {"host": url.hostname, "port": url.port, "database": self.recipe.table[0]}
        options = shlex.join(f"--{name}={value}" for name, value in given.items() if value)
        return f"mysql {options} < {script}"

    def table(self, path: Sequence[str]) -> str:
        # With the database's name, a rehearsal on a copy would change the original.
        return self.quote(path[-1])

    def _spelled_out(self, value: pl.Expr) -> pl.Expr:
        return pl.format("_utf8mb4 X'{}'", value.str.encode("hex"))

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS CHAR)"

    def exact(self, value: str) -> str:
        return f"CAST(CONVERT({value} USING utf8mb4) AS BINARY)"

    def concat(self, first: str, second: str) -> str:
        return f"concat({first}, {second})"

    def key(self, kind: pl.Expr, value: pl.Expr, column: Column) -> pl.Expr:
        if column.type.startswith("timestamp"):
            value = value.str.strip_suffix("Z")
        return (
            pl.when((kind == "integer") & value.str.contains(r"^-?\d+$"))
            .then(value)
            .when(kind.is_in(["blob", "raw_text"]) & value.str.contains("^[0-9a-f]*$"))
            .then(pl.format("X'{}'", value))
            .otherwise(self.text(value))
        )

    def same_key(self, column: str, target: str) -> str:
        # The first test can use the column's index; the second is exact.
        return f"{column} = {target} AND CAST({column} AS BINARY) = CAST({target} AS BINARY)"

    def same_values(self, columns: Sequence[str]) -> str:
        return " AND ".join(f"CAST(m.{c} AS BINARY) <=> CAST(b.{c} AS BINARY)" for c in columns)

    def _bytes(self, origin: Origin) -> str:
        value = self._value(origin)
        if origin.path:
            document = f"CONVERT({value} USING utf8mb4)"
            path = re.sub(r"\[-(\d+)\]", lambda step: f"[last-{int(step[1]) - 1}]", origin.path)
            found = f"json_unquote(json_extract({document}, {self.literal(path)}))"
            return self.exact(f"CASE WHEN json_valid({document}) THEN {found} END")
        return value if _BYTES.match(origin.type) else self.exact(value)

    def _sha256(self, value: str) -> str:
        return f"CAST(coalesce(sha2({value}, 256), '') AS BINARY)"

    def now(self, column: Column) -> str:
        if re.match(r"\w*int|decimal|double|float", column.type):
            return "unix_timestamp()"
        return "utc_timestamp(6)" if "(6)" in column.type else "utc_timestamp()"

    def is_unset(self, column: Column) -> str:
        value = f"m.{self.quote(column.name)}"
        if column.type.startswith("bit"):
            return f"coalesce({value} + 0, 0) = 0"
        return super().is_unset(column)

    def create_targets(self, name: str, keys: dict[str, Column], others: dict[str, str]) -> str:
        # Copied columns have the collation of the originals, so the two can be compared.
        declared = ", ".join(f"{column} {kind}" for column, kind in others.items())
        copies = ", ".join(f"{self.quote(column.name)} AS {key}" for key, column in keys.items())
        return (
            f"CREATE TEMPORARY TABLE {name} ({declared})\n"
            f"SELECT {copies} FROM {self.table(self.recipe.table)} LIMIT 0;\n"
        )

    def create_saved(self, name: str, source: str, columns: dict[str, str]) -> str:
        copies = ", ".join(f"{value} AS {column}" for column, value in columns.items())
        return (
            f"CREATE TABLE IF NOT EXISTS {name}\n"
            f"  ({self.surrogate_key}memaudit_n int, memaudit_id text, KEY (memaudit_n))\n"
            f"SELECT {copies} FROM {source} AS m LIMIT 0;\n"
        )

    def update(self, table: str, values: dict[str, str], source: str, where: str) -> str:
        values = {name: f"m.{name}" for name in map(self.quote, self._times())} | values
        changes = ",\n    ".join(f"m.{column} = {value}" for column, value in values.items())
        return f"UPDATE {table} AS m, {source}\nSET {changes}\nWHERE {where};\n"

    def _times(self) -> list[str]:
        """The columns that ON UPDATE may stamp, unless a statement sets them itself."""
        recipe = self.recipe
        if not (isinstance(recipe, TableRecipe) and recipe.mapped and recipe.relations):
            return []
        marks = {column.name for role, column in recipe.columns.items() if role != "text"}
        return [
            name
            for name, kind in recipe.mapped.sections["memories"].table.columns.items()
            if kind.startswith(("timestamp", "datetime"))
            and name not in {*recipe.relations.generated, *marks}
        ]

    def pause(self, triggers: Sequence[Trigger], name: str) -> tuple[str, str]:
        # None can be switched off. So one of ours notes the values first, and another puts them
        # back last, in this session alone.
        before = after = ""
        for n, trigger in enumerate(triggers):
            on = f"BEFORE {trigger.events[0]} ON {self.table(trigger.table)} FOR EACH ROW"
            own = self.quote(trigger.name)
            notes = {f"@memaudit_{i}": f"NEW.{self.quote(c)}" for i, c in enumerate(trigger.sets)}
            note = ", ".join(f"{variable} = {value}" for variable, value in notes.items())
            undo = ", ".join(f"{v} = IF(@{name}, {variable}, {v})" for variable, v in notes.items())
            drop = "".join(f"DROP TRIGGER IF EXISTS {name}_{n}{end};\n" for end in "ab")
            before += (
                f"{drop}CREATE TRIGGER {name}_{n}a {on} PRECEDES {own}\nSET {note};\n"
                f"CREATE TRIGGER {name}_{n}b {on} FOLLOWS {own}\nSET {undo};\nSET @{name} = 1;\n"
            )
            after += drop
        return before, after

    def delete(self, table: str, columns: Sequence[str], saved: str, where: str) -> str:
        same = " AND ".join(self.same_key(f"m.{name}", f"b.{name}") for name in columns)
        return f"DELETE m FROM {table} AS m JOIN {saved} AS b ON {same}\nWHERE {where};\n"
