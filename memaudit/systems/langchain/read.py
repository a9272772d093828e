"""PGVector's table of all collections, and PGVectorStore's table for each, under any name."""

from collections.abc import Iterator, Sequence

from memaudit.connectors.drivers.base import Table
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.combined import Combined
from memaudit.connectors.tables.guess.columns import Columns
from memaudit.connectors.tables.read import read_mapped
from memaudit.store import usual_names
from memaudit.store.mapping import Mapping

# LangChain gives metadata no meaning, so a `status` or `expires` there hides nothing from a search.
_FIELDS = {
    **{
        name: usual_names.FIELDS["memories"][name]
        for name in ("user_id", "tenant_id", "session_id")
    },
    "created_at": "createdat",
    "updated_at": "updatedat",
}


def claim(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if tables(place)]


def tables(place: Place) -> list[str]:
    return [table.name for table, _ in _stores(place)]


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        assert place.database is not None
        database = Combined([place.database])
        for table, text in _stores(place):
            columns = Columns(database, table)
            fields = {name: columns.named(usual, inside=True) for name, usual in _FIELDS.items()}
            found = {name: origins for name, origins in fields.items() if origins}
            section = {"table": table.name, "columns": {"text": text, **found}}
            read_mapped(database, Mapping.model_validate({"memories": section}), intake)
        intake.note_database(place.database, "langchain")


def _stores(place: Place) -> Iterator[tuple[Table, str]]:
    """Each table, with its column of text."""
    for table in place.database.tables.values() if place.database else ():
        names = table.columns.keys()
        if table.path[-1] == "langchain_pg_embedding" and "document" in names:
            yield table, "document"
        elif "content" in names and names & {"langchain_id", "langchain_metadata"}:
            yield table, "content"
