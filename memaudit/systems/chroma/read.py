"""Chroma, straight from `chroma.sqlite3`. Its client changes that file on opening it."""

import re
from collections.abc import Sequence

from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.vectors.payloads import deliver_records
from memaudit.connectors.vectors.points import Points
from memaudit.systems.chroma import queue, segments

_OWN_TABLES = re.compile(
    r"embedding(?:s|s_queue|s_queue_config|_metadata\w*|_fulltext\w*)"
    r"|(?:collection|segment)(?:s|_metadata)"
    r"|migrations|tenants|databases|max_seq_id|maintenance_log|acquire_write"
)


def claim(places: Sequence[Place]) -> list[Place]:
    return [
        place
        for place in places
        if place.has_table("embeddings_queue", "topic")
        or place.has_table("embeddings", "segment_id", "embedding_id")
    ]


def tables(place: Place) -> list[str]:
    return list(filter(_OWN_TABLES.fullmatch, place.database.tables if place.database else ()))


def read(places: Sequence[Place], intake: Intake) -> None:
    with Points(places[0].workspace.scratch, intake) as points:
        load(places, points, "chroma")
        deliver_records(points)
        queue.deliver(points)
    intake.not_supplied.append("a write log")


def load(places: Sequence[Place], points: Points, system: str) -> None:
    points.db.execute(queue.TABLE)
    for database in filter(None, (place.database for place in places)):
        segments.load(database, points)
        queue.load(database, points)
        points.intake.note_database(database, system)
