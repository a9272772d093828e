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
    is_partitioned: bool = False  # At either end.


class Trigger(Document):
    """It `sets` columns of its own table, and writes to other tables, named in lower case."""

    kind: str = "trigger"
    name: str
    table: list[str]
    events: list[str]
    of: list[str] = []  # If given, only an UPDATE of one of these columns fires it.
    sets: list[str] = []
    inserts: list[str] = []
    updates: list[str] = []
    deletes: list[str] = []
    cancels: bool = False

    @property
    def writes(self) -> set[str]:
        return {*self.inserts, *self.updates, *self.deletes}

    def __str__(self) -> str:
        return f"the {self.kind} {self.name} on {self.table[-1]}"


class Traits(Document):
    """What makes a change to a table do more than it says. `heirs` inherit from it."""

    triggers: list[Trigger] = []
    heirs: list[list[str]] = []
    has_conflict_clause: bool = False
    is_full_text: bool = False
    content: str | None = None  # The table whose text it indexes. Empty if it returns no text.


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
    traits: Traits | None = None  # Release 0.1.0 recorded none.
    is_heir: bool = False  # Its rows are rows of its parent, so it needs no `link`.
    indexes: list[str] = []  # Tables through which its text is searched.
    rebuilt: list[str] = []  # Those of them that hold no text, and that no trigger keeps in step.

    @property
    def triggers(self) -> list[Trigger]:
        return self.traits.triggers if self.traits else []

    @property
    def heirs(self) -> list[list[str]]:
        return self.traits.heirs if self.traits else []

    def saved_as(self, column: str) -> str:
        """The name of a column, or of the hidden row number, in a backup."""
        return "memaudit_rowid" if column == self.rowid else column

    def family(self) -> list["TableShape"]:
        return [self, *(each for child in self.children for each in child.family())]
