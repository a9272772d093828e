"""The SQL dialects that a memory store may speak."""

from typing import Literal

DialectName = Literal["sqlite", "postgres", "mysql"]


def quote(dialect: DialectName, *path: str) -> str:
    """A table or column name, with its schema if given, as a quoted identifier."""
    mark = "`" if dialect == "mysql" else '"'
    return ".".join(mark + part.replace(mark, mark * 2) + mark for part in path)
