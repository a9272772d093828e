"""Deletes Qdrant's points through its client, from a local folder or a server."""

from collections.abc import Iterator
from pathlib import Path

from memaudit.plans.renderers import apis
from memaudit.plans.renderers.base import Caveats, Job, Rendered
from memaudit.systems.qdrant.recipe import QdrantRecipe

SCRIPT = Path(__file__).with_name("script.py")
CAVEATS = {
    "local": Caveats(
        (apis.stop_first("Qdrant's client"),),
        ("The free space in Qdrant's storage.sqlite may keep a deleted point.",),
    ),
    "server": Caveats(
        (apis.pause_writes("QDRANT_API_KEY"),),
        ("Qdrant's write-ahead log, unoptimised segments and snapshots keep a deleted point.",),
    ),
}


def render(whole: Job) -> Iterator[Rendered]:
    for job, store, recipes in apis.by_store(whole, QdrantRecipe):
        rows = apis.rows_of(job)
        yield apis.scripted(
            job,
            SCRIPT,
            system="qdrant",
            settings=apis.settings_of(store),
            targets=(apis.collection_target(row, recipes[row["container"]]) for row in rows),
            does="Deletes each point through Qdrant's client, after saving its payload and "
            "vectors.",
            warnings=CAVEATS[store.mode].warnings,
            leaves=CAVEATS[store.mode].leaves,
        )


RENDERERS = {QdrantRecipe: render}
