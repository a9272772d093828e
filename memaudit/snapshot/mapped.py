"""The mapping through which a SQL store was read, so that a migration needs no connector."""

from memaudit.documents import Document, FormatOne

# Each is a `column`, perhaps with a `path`, or a `value`.
Origins = list[dict[str, str]]


class Details(Document):
    """What a table's definition says beyond names and types, as far as the driver knows."""

    defaults: dict[str, str] = {}
    collations: dict[str, str] = {}
    not_null: list[str] = []
    # SQLite's statements for the table's indexes and triggers, by name.
    attached: dict[str, str] = {}
    is_view: bool = False


class SeenTable(Details):
    """`name` is what a mapping calls it; `path` is what SQL does."""

    name: str
    path: list[str]
    columns: dict[str, str]
    primary_key: list[str] = []


class MappedSection(Document):
    table: SeenTable
    more_tables: list[str] = []
    key: Origins = []
    columns: dict[str, Origins]


class Mapped(Document):
    """`namesakes` lie beside the memories under a name that a migration would use."""

    version: FormatOne = 1
    sections: dict[str, MappedSection]
    namesakes: dict[str, SeenTable] = {}
    # The memory table that an earlier migration there was made for.
    migrated_for: str | None = None
