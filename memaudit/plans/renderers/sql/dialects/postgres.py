"""PostgreSQL."""

import re
from collections.abc import Sequence

import polars as pl

from memaudit.errors import MemauditError
from memaudit.plans.renderers.sql.content import Origin
from memaudit.plans.renderers.sql.dialects.base import Dialect
from memaudit.snapshot.manifest import Column
from memaudit.snapshot.table_shape import ForeignKey
from memaudit.store.values import path_steps


class Postgres(Dialect):
    name = "postgres"
    # Off makes a policy that would hide rows an error, instead of rows that seem to be gone.
    begin = "BEGIN;\nSET LOCAL row_security = off;\nSET LOCAL client_min_messages = warning"
    lock = " FOR UPDATE OF m"
    overriding = " OVERRIDING SYSTEM VALUE"

    def command(self, script: str) -> str:
        return f'psql "$DATABASE_URL" -X -v ON_ERROR_STOP=1 -f {script}'

    def _spelled_out(self, value: pl.Expr) -> pl.Expr:
        return pl.format("convert_from(decode('{}', 'hex'), 'UTF8')", value.str.encode("hex"))

    def key(self, kind: pl.Expr, value: pl.Expr, column: Column) -> pl.Expr:
        if column.type == "bytea":
            return pl.format("decode({}, 'hex')", self.text(value))
        # A SQL_ASCII database can hold a key that is not UTF-8. The snapshot has it as hex.
        raw = pl.format("convert_from(decode({}, 'hex'), 'SQL_ASCII')", self.text(value))
        spelled = pl.when(kind == "raw_text").then(raw).otherwise(self.text(value))
        if column.type == "text":
            return spelled
        return pl.lit("CAST(") + spelled + pl.lit(f" AS {self.key_type(column)})")

    def key_type(self, column: Column) -> str:
        if not re.fullmatch(r'(?:[\w .]|"[\w .-]+"|\([\d,]+\))+', column.type):
            raise MemauditError(f"Cannot write SQL for a key of type {column.type}.")
        return column.type

    def same_key(self, column: str, target: str) -> str:
        if any(key.type.endswith("citext") for key in self.recipe.keys):
            return f"{column} = {target} AND {column}::text = {target}::text"
        return f"{column} = {target}"

    def _bytes(self, origin: Origin) -> str:
        value = self._value(origin)
        if origin.type == "bytea":
            if not origin.path:
                return value
            value = f"convert_from({value}, 'UTF8')"
        elif origin.type.endswith("[]"):
            value = f"to_json({value})"
        if origin.path:
            steps = ", ".join(self.literal(str(step)) for step in path_steps(origin.path))
            value = f"({value}::json #>> ARRAY[{steps}]::text[])"
        encoding = "SQL_ASCII" if self.recipe.encoding == "SQL_ASCII" else "UTF8"
        return f"convert_to({value}::text, '{encoding}')"

    def _sha256(self, value: str) -> str:
        return f"coalesce(encode(sha256({value}), 'hex'), '')"

    def now(self, column: Column) -> str:
        if re.search("int|numeric|double|real", column.type):
            return "extract(epoch FROM now())"
        return "now() AT TIME ZONE 'UTC'" if "without time zone" in column.type else "now()"

    def analyze(self, table: str) -> str:
        return f"ANALYZE {table};\n"

    def create_saved(self, name: str, source: str, columns: dict[str, str]) -> str:
        table = self.saved_table(name)
        copies = ", ".join(f"{value} AS {column}" for column, value in columns.items())
        return f"""CREATE TABLE IF NOT EXISTS {table} AS
SELECT 0 AS memaudit_n, ''::text AS memaudit_id, {copies} FROM {source} AS m WITH NO DATA;
CREATE INDEX IF NOT EXISTS {name}_n ON {table} (memaudit_n);
-- With no policy only its owner can read it, whatever the default privileges are.
ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
"""

    def delete(self, table: str, columns: Sequence[str], saved: str, where: str) -> str:
        same = " AND ".join(f"m.{name} = b.{name}" for name in columns)
        return f"DELETE FROM {table} AS m USING {saved} AS b\nWHERE {same} AND {where};\n"

    def loosen(self, keys: Sequence[ForeignKey]) -> tuple[str, str]:
        # Only a superuser can switch foreign keys off, and that would silence triggers too.
        before, after = "", "SET CONSTRAINTS ALL IMMEDIATE;\n" if keys else ""
        for key in keys:
            alter, name = f"ALTER TABLE {self.table(key.table)}", self.quote(key.name)
            definition = key.definition.removesuffix(" NOT VALID")
            before += f"{alter} DROP CONSTRAINT {name};\n"
            after += f"{alter} ADD CONSTRAINT {name} {definition} NOT VALID;\n"
        return before, after

    def revalidate(self, keys: Sequence[ForeignKey]) -> str:
        blocks = [
            f"BEGIN ALTER TABLE {self.table(key.table)} VALIDATE CONSTRAINT {self.quote(key.name)};"
            " EXCEPTION WHEN foreign_key_violation THEN NULL; END"
            for key in keys
            if not key.definition.endswith(" NOT VALID")
        ]
        escaped = [block.replace("\\", "\\\\").replace("'", "''") for block in blocks]
        return "".join(f"DO E'{block}';\n" for block in escaped)
