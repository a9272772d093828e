"""Which columns of a SQL store's tables say whose a row is, so that an erasure can find them."""

from typing import Literal

from memaudit.documents import Document
from memaudit.snapshot.mapped import Origins

# A `record` is a column whose value a row's residue repeats in `extra`, under the column's name.
# A `position` is one that holds the number in the row's locator.
Role = Literal[
    "user_id",
    "actor_user_id",
    "tenant_id",
    "session_id",
    "memory_id",
    "parent_id",
    "source_sha256",
    "write_id",
    "record",
    "position",
    # The rest are for blanking a log's entry.
    "sequence",
    "written_at",
    "decision",
    "operation",
    "origin",
    "policy_version",
    "rule_hits",
    "candidate_sha256",
    "stored_sha256",
]


class KeyedTable(Document):
    """`name` is the one in locators, and `holds` the snapshot's table that it feeds.

    It may also hold `quarantine` or `full_text`. A row that must not go is given `blank`.
    """

    name: str
    path: list[str]
    holds: str
    columns: dict[str, str]
    primary_key: list[str] = []
    not_null: list[str] = []
    generated: list[str] = []
    keys: dict[Role, Origins] = {}
    blank: dict[str, int | None] = {}
    id_prefix: str = ""  # What the snapshot puts before the memory ids that it has.

    def column(self, role: Role) -> str | None:
        """The column that is this and nothing else, if there is one."""
        origins = self.keys.get(role, [])
        return origins[0]["column"] if len(origins) == 1 and "path" not in origins[0] else None


class Catalog(Document):
    """One database. `tables` are in an order in which foreign keys let their rows go."""

    location: str
    dialect: str
    encoding: str = "utf-8"
    tables: list[KeyedTable]
    unread_backups: list[str] = []
