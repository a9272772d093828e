"""Qdrant's local mode: `meta.json`, and `collection/<name>/storage.sqlite` full of pickles."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from memaudit.connectors.drivers.base import POSITION
from memaudit.connectors.files.folder import Folder
from memaudit.connectors.ingest import records
from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place
from memaudit.connectors.tables.read import read_rows
from memaudit.connectors.vectors.points import Points
from memaudit.systems.qdrant import inert_pickle
from memaudit.systems.qdrant.recipe import QdrantRecipe


def is_local(place: Place) -> bool:
    if place.path is None or place.database is None:
        return False
    table = place.database.tables.get("points")
    return table is not None and table.columns.keys() == {"id", "point"}


def collection_name(place: Place) -> str:
    assert place.path is not None
    return place.path.resolve().parent.name


def first_payloads(place: Place, count: int) -> Iterator[Any]:
    assert place.database is not None
    for batch in place.database.read(place.database.tables["points"], ["point"]):
        for raw in batch["point"][:count].to_pylist():
            with suppress(records.BadRecordError):
                yield inert_pickle.read_fields(raw or b"", "payload")[0]
        return


def load(place: Place, points: Points, system: str) -> None:
    assert place.database is not None
    name = collection_name(place)
    location = str(_root(place) or place.database.location)
    recipe = QdrantRecipe(location=location, collection=name, mode="local")
    collection = points.new_collection([name], recipe)
    points.add_decoded(collection, _decoded(place, points))
    points.keep_last(collection)
    points.intake.note_database(place.database, system)


def check_complete(places: Sequence[Place], intake: Intake) -> None:
    """Compare the collections that were found with those that each `meta.json` lists."""
    for root in sorted(set(filter(None, map(_root, places)))):
        found = {collection_name(place) for place in places if _root(place) == root}
        listed = _listed(root, intake)
        if listed is None:
            continue
        for name in sorted(listed - found):
            storage = root / "collection" / name / "storage.sqlite"
            if _was_passed_over(storage, places[0]):
                intake.not_supplied.append(f"the Qdrant collection {name}")
            else:
                reason = f"meta.json lists the collection {name}, but its points cannot be found"
                intake.problem("memories", str(storage), reason)
        if unlisted := sorted(found - listed):
            intake.notices.append(
                f"Read although meta.json does not list them, so Qdrant does not: "
                f"{', '.join(unlisted)}."
            )


def _was_passed_over(storage: Path, place: Place) -> bool:
    """The file is there and was never looked at: the user named another collection's."""
    with suppress(OSError, ValueError):
        is_seen = storage.resolve() in place.workspace.places
        return storage.is_file() and not storage.is_symlink() and not is_seen
    return False


def _root(place: Place) -> Path | None:
    assert place.path is not None
    collections = place.path.resolve().parent.parent
    return collections.parent if collections.name == "collection" else None


def _listed(root: Path, intake: Intake) -> set[str] | None:
    meta = root / "meta.json"
    if not meta.exists():
        intake.not_supplied.append("Qdrant's meta.json")
    elif file := Folder(root, intake).text(meta):
        try:
            return set(records.parse_json(file.content)["collections"].keys())
        except (records.BadRecordError, LookupError, TypeError, AttributeError):
            reason = "it is damaged, so a missing collection would go unnoticed"
            intake.problem("memories", str(meta), reason, "partial")
    return None


def _decoded(place: Place, points: Points) -> Iterator[dict[str, Any]]:
    assert place.database is not None
    name = collection_name(place)
    for rows in read_rows(place.database, "points", ["point"], points.intake):
        for position, raw in rows.select(POSITION, "point").iter_rows():
            locator = f"{name} points row {position}"
            try:
                key, payload = inert_pickle.read_fields(raw or b"", "id", "payload")
            except records.BadRecordError as error:
                points.unparsed(locator, str(error), inert_pickle.printable(raw or b""))
            else:
                yield {"position": position, "id": key, "payload": payload, "locator": locator}
