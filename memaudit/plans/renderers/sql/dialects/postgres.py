"""PostgreSQL."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from memaudit.errors import MemauditError
from memaudit.plans.renderers.sql.content import Origin
from memaudit.plans.renderers.sql.dialects.base import Dialect
from memaudit.snapshot.manifest import Column
from memaudit.snapshot.table_shape import ForeignKey, TableShape, Trigger
from memaudit.store.values import path_steps


class Postgres(Dialect):
    name = "postgres"
    # Off makes a policy that would hide rows an error, instead of rows that seem to be gone.
    begin = "BEGIN;\nSET LOCAL row_security = off;\nSET LOCAL client_min_messages = warning"
    lock = " FOR UPDATE OF m"
    overriding = " OVERRIDING SYSTEM VALUE"
    position = "strpos"
    pausing_needs = " That takes the table's owner: for another role the triggers run."

    def command(self, script: str) -> str:
        return f'psql "${{DATABASE_URL:?}}" -X -v ON_ERROR_STOP=1 -f {script}'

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

    def same_values(self, columns: Sequence[str]) -> str:
        rows = (f"ROW({', '.join(f'{row}.{name}' for name in columns)})::text" for row in "mb")
        return ' COLLATE "C" = '.join(rows)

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

    def raw_bytes(self, value: bytes) -> str:
        return f"decode('{value.hex()}', 'hex')"

    def _sha256(self, value: str) -> str:
        return f"coalesce(encode(sha256({value}), 'hex'), '')"

    def now(self, column: Column) -> str:
        if re.search("int|numeric|double|real", column.type):
            return "extract(epoch FROM now())"
        return "now() AT TIME ZONE 'UTC'" if "without time zone" in column.type else "now()"

    def _readable(self, column: Column) -> str:
        # JSON spells a time in ISO 8601, whatever the session's DateStyle is.
        if re.match("timestamp|date", column.type):
            return f"(to_jsonb(m.{self.quote(column.name)}) #>> '{{}}')"
        return super()._readable(column)

    def from_note(self, note: str, column: Column) -> str:
        return f"CAST({note} AS {self.key_type(column)})"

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
-- A publication of all tables forbids deleting from one that has no replica identity.
ALTER TABLE {table} REPLICA IDENTITY FULL;
"""

    def delete(self, table: str, columns: Sequence[str], saved: str, where: str) -> str:
        same = " AND ".join(f"m.{name} = b.{name}" for name in columns)
        return f"DELETE FROM {table} AS m USING {saved} AS b\nWHERE {same} AND {where};\n"

    def check_heirs(self, tables: Sequence[TableShape]) -> str:
        known = ", ".join(dict.fromkeys(self._oid(each.table) for each in tables))
        heirs = ", ".join(["0", *(self._oid(heir) for each in tables for heir in each.heirs)])
        return self.abort_if(
            "SELECT 1 FROM pg_inherits JOIN pg_class ON oid = inhrelid\n"
            f"  WHERE inhparent IN ({known}) AND NOT relispartition AND oid NOT IN ({heirs})",
            "snapshot_knows_every_inheriting_table",
        )

    def pause(self, triggers: Sequence[Trigger], name: str) -> tuple[str, str]:
        # Other sessions never see them off. Each returns to the state that it was found in.
        before, after = "", "SET CONSTRAINTS ALL IMMEDIATE;\n" if triggers else ""
        for n, trigger in enumerate(triggers):
            alter, own = f"ALTER TABLE {self.table(trigger.table)}", self.quote(trigger.name)
            state = f"current_setting('memaudit.trigger_{n}')"
            before += _block(
                f"PERFORM set_config('memaudit.trigger_{n}', coalesce((SELECT tgenabled::text "
                f"FROM pg_trigger WHERE tgrelid = {self._oid(trigger.table)} "
                f"AND tgname = {self.literal(trigger.name)}), 'D'), true);\n"
                f"IF {state} IN ('O', 'A') THEN {alter} DISABLE TRIGGER {own}; END IF;\n"
                "EXCEPTION WHEN insufficient_privilege THEN RAISE WARNING "
                f"'only the owner can pause %, so it runs', {self.literal(str(trigger))};"
            )
            after += _block(
                f"IF {state} = 'O' THEN {alter} ENABLE TRIGGER {own};\n"
                f"ELSIF {state} = 'A' THEN {alter} ENABLE ALWAYS TRIGGER {own}; END IF;"
            )
        return before, after

    def cannot_pause(self, trigger: Trigger, changed: Sequence[str]) -> Iterator[str]:
        if trigger.writes or trigger.kind == "rule":
            yield f"{trigger} sets {trigger.sets[0]}, and pausing it would lose its other writes"

    def loosen(self, keys: Sequence[ForeignKey]) -> tuple[str, str]:
        # Only a superuser can switch foreign keys off, and that would silence triggers too.
        before, after = "", "SET CONSTRAINTS ALL IMMEDIATE;\n" if keys else ""
        for key in keys:
            alter, name = f"ALTER TABLE {self.table(key.table)}", self.quote(key.name)
            add = f"ADD CONSTRAINT {name} {key.definition.removesuffix(' NOT VALID')} NOT VALID"
            if key.is_partitioned:  # Before PostgreSQL 18, only its partitions can have NOT VALID.
                before += _block(self._drop_everywhere(key))
                after += _block(self._alter_partitions(key, add))
            else:
                before += f"{alter} DROP CONSTRAINT {name};\n"
                after += f"{alter} {add};\n"
        return before, after

    def revalidate(self, keys: Sequence[ForeignKey]) -> str:
        return "".join(
            _block(f"{self._validate(key)}\nEXCEPTION WHEN foreign_key_violation THEN NULL;")
            for key in keys
            if not key.definition.endswith(" NOT VALID")
        )

    def _validate(self, key: ForeignKey) -> str:
        alter, name = f"ALTER TABLE {self.table(key.table)}", self.quote(key.name)
        if not key.is_partitioned:
            return f"{alter} VALIDATE CONSTRAINT {name};"
        return f"{self._drop_everywhere(key)}\n{alter} ADD CONSTRAINT {name} {key.definition};"

    def _drop_everywhere(self, key: ForeignKey) -> str:
        drop = f"DROP CONSTRAINT IF EXISTS {self.quote(key.name)}"
        return (
            "SET LOCAL client_min_messages = warning;\n"
            f"ALTER TABLE {self.table(key.table)} {drop};\n{self._alter_partitions(key, drop)}"
        )

    def _alter_partitions(self, key: ForeignKey, action: str) -> str:
        """Or the table itself, if it has none."""
        table = self._oid(key.table)
        return (
            "DECLARE part regclass; BEGIN\n"
            "FOR part IN SELECT oid FROM pg_class WHERE relkind = 'r'\n"
            f"AND oid IN (SELECT {table} UNION SELECT relid::oid FROM pg_partition_tree({table}))\n"
            f"LOOP EXECUTE format('ALTER TABLE %s %s', part, {_escaped(action)}); END LOOP; END;"
        )

    def _oid(self, table: Sequence[str]) -> str:
        return f"{_escaped(self.table(table))}::regclass::oid"


def _block(statements: str) -> str:
    body = f"BEGIN\n{statements}\nEND"
    return f"DO {_escaped(body)};\n"


def _escaped(sql: str) -> str:
    return "E'" + sql.replace("\\", "\\\\").replace("'", "''") + "'"
