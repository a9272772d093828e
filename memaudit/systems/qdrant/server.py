"""A Qdrant server's collections, each checked against its exact count."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from memaudit.connectors.locate.place import Place
from memaudit.connectors.vectors.points import Points
from memaudit.errors import MemauditError
from memaudit.snapshot.manifest import Store
from memaudit.systems.qdrant.recipe import QdrantRecipe
from memaudit.systems.qdrant.rest import QdrantServer


def is_server(place: Place) -> bool:
    return place.url is not None and place.url.lower().startswith(("http://", "https://"))


def first_payloads(place: Place, count: int) -> Iterator[Any]:
    """Of each collection."""
    server = QdrantServer(place.url or "")
    for name in server.collections():
        yield from (point.payload for point in islice(server.points(name, count), count))


def load(place: Place, points: Points, system: str) -> None:
    server = QdrantServer(place.url or "")
    names = server.collections()
    if not names:
        raise MemauditError(
            f"{server.location} shows no collection. Check the URL, and what the key may read."
        )
    for name in names:
        _load_collection(server, name, points)
    points.intake.stores.append(Store(location=server.location, system=system, driver="http"))


def _load_collection(server: QdrantServer, name: str, points: Points) -> None:
    intake = points.intake
    recipe = QdrantRecipe(location=server.location, collection=name, mode="server")
    collection = points.new_collection([name], recipe)
    before, given = server.count(name), 0

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal given
        for given, point in enumerate(server.points(name, before), 1):
            locator = f"{name} point {point.id}"
            if point.fault:
                intake.problem("memories", locator, point.fault)
            else:
                yield {
                    "position": given,
                    "id": point.id,
                    "payload": point.payload,
                    "locator": locator,
                }
            if given % 1000 == 0:
                intake.progress(name, given, before)

    points.add_decoded(collection, rows())
    points.keep_last(collection)
    repeats = f"SELECT count(*) FROM points WHERE collection = {collection} AND superseded"
    distinct, after = given - points.number(repeats), server.count(name)
    counted = f"{before:,}" if before == after else f"{before:,} before and {after:,} after"
    if not min(before, after) <= distinct <= max(before, after):
        reason = f"the server gave {distinct:,} points but counts {counted}"
        intake.problem("memories", name, reason, "partial")
    elif before != after:
        intake.notices.append(
            f"{name} changed while it was read: {distinct:,} points, counted {counted}."
        )
