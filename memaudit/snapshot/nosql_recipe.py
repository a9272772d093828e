"""The recipe for a table that stands for keys in Redis or a collection in MongoDB."""

from typing import Literal

from memaudit.snapshot.recipes import SqlRecipe


class NoSqlRecipe(SqlRecipe):
    """A record is addressed by `_id`, which is its key or else is in `extra`."""

    kind: Literal["nosql"] = "nosql"
    server: Literal["redis", "mongodb"]
