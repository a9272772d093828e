"""SQLite has no SHA-256, so a row is compared with its text, up to and after any secret."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import ClassVar

import polars as pl

from memaudit.plans.renderers.sql import content
from memaudit.plans.renderers.sql.content import Origin
from memaudit.plans.renderers.sql.dialects.base import Dialect
from memaudit.snapshot.manifest import Column
from memaudit.snapshot.table_shape import TableShape, Trigger
from memaudit.text.columns import mask_column


class SQLite(Dialect):
    name = "sqlite"
    begin = "BEGIN IMMEDIATE"
    foreign_keys_off = "PRAGMA foreign_keys = OFF;\n"
    skips_conflicts = True
    aborting_insert = "INSERT OR ROLLBACK"
    guard_columns: ClassVar = {"hex_length": "INTEGER", "hex_start": "TEXT", "hex_end": "TEXT"}

    def command(self, script: str) -> str:
        return f"sqlite3 -bail {shlex.quote(self.recipe.location or 'PATH')} < {script}"

    def _spelled_out(self, value: pl.Expr) -> pl.Expr:
        return pl.format("CAST(X'{}' AS TEXT)", self._hex(value))

    def exact(self, value: str) -> str:
        return f"{self.as_text(value)} COLLATE BINARY"

    def key(self, kind: pl.Expr, value: pl.Expr, column: Column) -> pl.Expr:
        is_number = kind.is_in(["integer", "real"]) & value.str.contains(r"^-?[\d.]+(e[+-]?\d+)?$")
        is_hex = value.str.contains("^[0-9a-f]*$")
        return (
            pl.when(is_number)
            .then(value)
            .when((kind == "blob") & is_hex)
            .then(pl.format("X'{}'", value))
            .when((kind == "raw_text") & is_hex)
            .then(pl.format("CAST(X'{}' AS TEXT)", value))
            .otherwise(self.text(value))
        )

    def same_key(self, column: str, target: str) -> str:
        # The first test can use the column's index; the second holds even under NOCASE.
        return f"{column} = {target} AND {column} = {target} COLLATE BINARY"

    def with_children(self, parent: TableShape, saved: str, child: TableShape) -> str:
        # As a foreign key does: by the affinity and collation of the parent, which a backup lacks.
        refers = " AND ".join(
            f"p.{self.quote(to)} = +m.{self.quote(own)}" for own, to in child.link
        )
        copies = {to: parent.saved_as(to) for _, to in child.link}
        same = " AND ".join(f"b.{self.quote(c)} = +p.{self.quote(to)}" for to, c in copies.items())
        return (
            f"{self.table(child.table)} AS m CROSS JOIN {self.table(parent.table)} AS p\n"
            f"  ON {refers}\nCROSS JOIN {saved} AS b ON {same}"
        )

    def same_values(self, columns: Sequence[str]) -> str:
        return " AND ".join(f"+b.{name} IS +m.{name}" for name in columns)

    def guards(self, rows: pl.DataFrame) -> pl.Series:
        stored = content.stored(self.recipe, rows)
        whole = pl.coalesce(pl.col("text_bytes").bin.encode("hex"), self._hex(pl.lit(stored)))
        hexed = rows.select(whole.fill_null("").str.to_uppercase()).to_series()
        guards = pl.select(pl.format("{}, '{}', ''", hexed.str.len_bytes(), hexed)).to_series()
        has_secret = mask_column(rows["text"]) != rows["text"]
        if self.recipe.value_in_extra:
            has_secret |= mask_column(stored) != stored
        secret_rows, around = has_secret.arg_true(), []
        for n in secret_rows:
            parts = content.around_secrets(stored[n], rows["text"][n])
            start, end = (part.encode(self.recipe.encoding).hex().upper() for part in parts)
            around.append(f"{len(hexed[n])}, '{start}', '{end}'")
        return guards.scatter(secret_rows, around) if around else guards

    def unchanged(self) -> str:
        text = f"hex({self._content()})"
        return (
            f"length({text}) = t.hex_length\n"
            f"      AND substr({text}, 1, length(t.hex_start)) = t.hex_start\n"
            f"      AND substr({text}, t.hex_length - length(t.hex_end) + 1) = t.hex_end"
        )

    def _bytes(self, origin: Origin) -> str:
        value = self._value(origin)
        if origin.path:
            document, path = self.as_text(value), self.literal(origin.path.replace("[-", "[#-"))
            # json_extract keeps the escapes in a list of strings, which the snapshot decodes.
            strings = (
                "SELECT CASE WHEN min(typeof(e.key) = 'integer' AND e.type = 'text') "
                f"THEN json_group_array(e.value) END FROM json_each({document}, {path}) AS e"
            )
            found = f"coalesce(({strings}), json_extract({document}, {path}))"
            value = f"CASE WHEN json_valid({document}) THEN {found} END"
        return f"CAST({value} AS BLOB)"

    def now(self, column: Column) -> str:
        if re.search("INT|REAL|FLOA|DOUB", column.type.upper()):
            return "CAST(strftime('%s', 'now') AS INTEGER)"
        return "strftime('%Y-%m-%dT%H:%M:%fZ', 'now')"

    def to_note(self, column: Column) -> str:
        return f"json_quote(m.{self.quote(column.name)})"  # Keeps 0 and '0' apart.

    def from_note(self, note: str, column: Column) -> str:
        return f"json_extract({note}, '$')"

    def raised(self, flag: Column) -> str:
        # A column without a type keeps 0 and '0' apart.
        value, word = f"m.{self.quote(flag.name)}", super().raised(flag)
        if not word.startswith("CASE"):
            return word
        return f"CASE WHEN typeof({value}) = 'text' THEN {word} ELSE 1 END"

    def create_saved(self, name: str, source: str, columns: dict[str, str]) -> str:
        # Columns without a type hand back exactly what they were given.
        declared = ", ".join(["memaudit_n INTEGER", "memaudit_id", *columns])
        return (
            f"CREATE TABLE IF NOT EXISTS {name} ({declared});\n"
            f"CREATE INDEX IF NOT EXISTS {name}_n ON {name} (memaudit_n);\n"
        )

    def delete(self, table: str, columns: Sequence[str], saved: str, where: str) -> str:
        listed = (
            f"(SELECT {', '.join(f'b.{name}' for name in columns)} FROM {saved} b WHERE {where})"
        )
        exact = ", ".join(f"{name} COLLATE BINARY" for name in columns)
        return (
            f"DELETE FROM {table}\nWHERE ({', '.join(columns)}) IN {listed}\n"
            f"  AND ({exact}) IN {listed};\n"
        )

    def update(self, table: str, values: dict[str, str], source: str, where: str) -> str:
        # ON CONFLICT REPLACE would delete a row. OR ABORT overrides that, but a trigger's OR too.
        traits = self.recipe.relations and self.recipe.relations.traits
        policy = "" if traits and not traits.has_conflict_clause else "OR ABORT "
        return super().update(policy + table, values, source, where)

    def insert(self, shape: TableShape, columns: Sequence[str], select: str) -> str:
        # Overrides the table's ON CONFLICT REPLACE, which would delete a newer row.
        is_virtual = shape.traits and shape.traits.is_full_text
        return super().insert(
            shape, columns, select + "\nON CONFLICT DO NOTHING" * (not is_virtual)
        )

    def pause(self, triggers: Sequence[Trigger], name: str) -> tuple[str, str]:
        # A trigger sets columns by an UPDATE of its own. IGNORE skips that statement alone.
        before = after = ""
        for n, trigger in enumerate(triggers):
            before += (
                f"CREATE TEMPORARY TRIGGER {name}_{n}\n"
                f"BEFORE UPDATE OF {', '.join(map(self.quote, trigger.sets))} "
                f"ON {self.table(trigger.table)} BEGIN SELECT RAISE(IGNORE); END;\n"
            )
            after += f"DROP TRIGGER {name}_{n};\n"
        return before, after

    def cannot_pause(self, trigger: Trigger, changed: Sequence[str]) -> Iterator[str]:
        for column in set(trigger.sets) & set(changed):
            yield f"{trigger} sets {column}, which the plan sets too"

    def _hex(self, text: pl.Expr) -> pl.Expr:
        if self.recipe.encoding == "utf-8":
            return text.str.encode("hex")
        return text.map_elements(lambda each: each.encode(self.recipe.encoding).hex(), pl.String)
