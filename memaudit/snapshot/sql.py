"""DuckDB connections, quoting, and the check on SQL that users and rules supply."""

import glob
import json
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from memaudit.errors import MemauditError, first_line
from memaudit.runtime.limits import budget

Connection = duckdb.DuckDBPyConnection

_NOT_ONE_SELECT = "The SQL must be exactly one SELECT statement, which changes nothing."
_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "CTE_NODE", "RECURSIVE_CTE_NODE"}
# Every other table function reads files, runs further SQL or changes a setting.
_PURE_TABLE_FUNCTIONS = {"generate_series", "json_each", "json_tree", "range", "repeat", "unnest"}
_TYPES = {
    pa.string(): "VARCHAR",
    pa.binary(): "BLOB",
    pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE",
    pa.bool_(): "BOOLEAN",
    pa.timestamp("us", "UTC"): "TIMESTAMPTZ",
}


def connect(timezone: str = "UTC", *, budgeted: bool = False) -> Connection:
    """An in-memory database that never downloads an extension or looks at Python variables.

    A `budgeted` one keeps to the memory limit, so it needs a `temp_directory` to spill into.
    """
    db = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": "",
            "threads": budget().cores,
        }
    )
    if budgeted:
        db.execute(f"SET memory_limit = '{budget().duckdb_bytes}B'")
        if (most := budget().spill_bytes) is not None:
            db.execute(f"SET max_temp_directory_size = '{most}B'")
    db.execute(f"SET GLOBAL TimeZone = {literal(timezone)}; SET enable_progress_bar = false")
    return db


def literal(text: str) -> str:
    quoted = "'" + text.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def literals(texts: Iterable[str]) -> str:
    return "[" + ", ".join(map(literal, texts)) + "]::VARCHAR[]"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def type_of(kind: pa.DataType) -> str:
    """The SQL for one of the types of a snapshot's columns."""
    if pa.types.is_list(kind):
        return f"{type_of(kind.value_type)}[]"
    if pa.types.is_struct(kind):
        fields = (f"{identifier(field.name)} {type_of(field.type)}" for field in kind)
        return f"STRUCT({', '.join(fields)})"
    return _TYPES[kind]


def read_parquet(paths: Iterable[Path]) -> str:
    """SQL that reads exactly these files, even from a folder named `case[1]` or `user_id=7`."""
    files = literals(glob.escape(str(path)) for path in paths)
    return f"read_parquet({files}, hive_partitioning = false)"


def calculator() -> Connection:
    """A connection for work that stores nothing. Each query runs on the thread that asks.

    They all share one database, since starting one takes as long as dozens of small queries.
    """
    return _empty_database().cursor()


@cache
def _empty_database() -> Connection:
    return connect().execute("SET threads = 1")


@lru_cache(maxsize=128)
def single_select(sql: str) -> str:
    """`sql` without its final semicolon, provided that it is one SELECT over tables alone."""
    for node in _nodes(_parse(sql)):
        kind = node.get("type")
        # DuckDB calls `WITH x AS (COPY ...) SELECT ...` a SELECT too.
        if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _READING_NODES:
            raise MemauditError(_NOT_ONE_SELECT)
        if kind == "TABLE_FUNCTION":
            name = node["function"].get("function_name", "").lower()
            if name not in _PURE_TABLE_FUNCTIONS:
                raise MemauditError(f"{name}() is not available: the SQL can read this case only.")
    if ";" not in sql:
        return sql
    encoded = sql.encode()
    ends = [at for at, _ in duckdb.tokenize(sql) if encoded[at : at + 1] == b";"]
    for at in ends:
        encoded = encoded[:at] + b" " + encoded[at + 1 :]
    return encoded.decode()


@lru_cache(maxsize=128)
def tables_in(sql: str) -> frozenset[str]:
    """The tables, views and CTEs that a SELECT reads, in lower case and without their schema."""
    references = (node for node in _nodes(_parse(sql)) if node.get("type") == "BASE_TABLE")
    return frozenset(node["table_name"].lower() for node in references)


@lru_cache(maxsize=1)
def _parse(sql: str) -> Any:
    if re.search("[\0\ud800-\udfff]", sql):
        raise MemauditError("The SQL holds a NUL or a byte that is not UTF-8. Use chr() for it.")
    with calculator() as db:
        [(serialised,)] = db.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
        try:
            tree = json.loads(serialised)
        except RecursionError:
            raise MemauditError("The SQL is nested too deeply. Simplify it.") from None
        if tree["error"] and tree["error_type"] == "parser":
            raise MemauditError(f"SQL {first_line(Exception(tree['error_message']))}.")
        if tree["error"] or len(tree["statements"]) != 1:
            raise MemauditError(_NOT_ONE_SELECT)
    return tree


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)
