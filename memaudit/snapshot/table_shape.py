"""What a plan must know of a SQL table to move its rows out and back."""

from memaudit.documents import Document


class ForeignKey(Document):
    """`columns` of `table` refer to `references` of `parent`. PostgreSQL gives a `definition`."""

    name: str
    table: list[str]
    columns: list[str]
    parent: list[str]
    references: list[str]
    on_delete: str
    definition: str = ""


class TableShape(Document):
    """A table, with the tables whose rows go when its own do. `kept` refer to it too, but stay."""

    table: list[str]
    columns: list[str]
    generated: list[str] = []
    invisible: list[str] = []
    primary_key: list[str] = []
    rowid: str | None = None
    link: list[tuple[str, str]] = []  # Pairs of its own column and its parent's.
    children: list["TableShape"] = []
    kept: list[ForeignKey] = []

    def family(self) -> list["TableShape"]:
        return [self, *(each for child in self.children for each in child.family())]
