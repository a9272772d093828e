"""Qdrant, in local mode or as a server."""

from collections.abc import Iterator, Sequence
from typing import Any

from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.vectors.payloads import deliver_records
from memaudit.connectors.vectors.points import Points
from memaudit.systems.qdrant import local, server


def claim(places: Sequence[Place]) -> list[Place]:
    return [place for place in places if server.is_server(place) or local.is_local(place)]


def tables(place: Place) -> list[str]:
    return ["points"]


def read(places: Sequence[Place], intake: Intake) -> None:
    with Points(places[0].workspace.scratch, intake) as points:
        load(places, points, "qdrant")
        deliver_records(points)
    intake.not_supplied.append("a write log")


def load(places: Sequence[Place], points: Points, system: str) -> None:
    for place in places:
        (local if place.path else server).load(place, points, system)
    local.check_complete([place for place in places if place.path], points.intake)


def first_payloads(place: Place, count: int) -> Iterator[Any]:
    if place.path:
        return local.first_payloads(place, count)
    return server.first_payloads(place, count)
