"""CrewAI's memories, in either of its layouts."""

from collections.abc import Sequence

from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_mapped
from memaudit.store.mapping import Mapping
from memaudit.systems.crewai import SYSTEM, lance

_TABLE = "long_term_memories"
# Of a row, only the suggestions reach the prompt of the next run of its task.
_COLUMNS = {
    "text": {"column": "metadata", "path": "$.suggestions"},
    "created_at": "datetime",
    "tier": {"value": "episodic"},
}
_MAPPING = Mapping.model_validate({"memories": {"table": _TABLE, "key": "id", "columns": _COLUMNS}})


def claim(places: Sequence[Place]) -> list[Place]:
    return [*filter(tables, places), *(each for place in places for each in lance.find(place))]


def tables(place: Place) -> list[str]:
    return [_TABLE] * place.has_table(_TABLE, "id", "task_description", "metadata", "datetime")


def read(places: Sequence[Place], intake: Intake) -> None:
    for place in places:
        if place.database:
            read_mapped(place.database, _MAPPING, intake)
            intake.note_database(place.database, SYSTEM.name)
        else:
            lance.read(place, intake)
    intake.not_supplied.append("a write log")
