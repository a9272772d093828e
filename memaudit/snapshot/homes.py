"""Which of a case's stores each container of memories is in."""

from collections.abc import Iterator
from pathlib import PurePath

import polars as pl

from memaudit.snapshot.manifest import Manifest, Store


def homes(manifest: Manifest) -> pl.DataFrame:
    """Each `container` with the `location` of its store, where the manifest shows which that is."""
    return pl.DataFrame(list(_homes(manifest)), {"container": str, "location": str}, orient="row")


def _homes(manifest: Manifest) -> Iterator[tuple[str, str]]:
    by_file: dict[str, list[Store]] = {}
    for store in manifest.stores:
        for file in store.files if store.driver == "files" else ():
            by_file.setdefault(file.path, []).append(store)
    for container, recipe in manifest.recipes.items():
        place = recipe.options.get("location") or recipe.options.get("path")
        holders = {store.location for store in by_file.get(container, ())}
        if place and len(holders) != 1:
            around = [each.location for each in manifest.stores if is_in(place, each.location)]
            # A store's location may also be a file in the folder that its recipe names.
            inside = {each.location for each in manifest.stores if is_in(each.location, place)}
            holders = holders or ({max(around, key=len)} if around else inside)
        if len(holders) == 1:
            yield container, holders.pop()


def is_in(place: str, location: str) -> bool:
    return place.startswith(f"{location}: ") or PurePath(place).is_relative_to(location)
