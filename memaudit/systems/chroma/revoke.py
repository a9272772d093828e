"""Deletes Chroma's records through its client."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

from memaudit.plans.renderers import apis
from memaudit.plans.renderers.base import Caveats, Job, Rendered
from memaudit.systems.chroma.recipe import ChromaRecipe

SCRIPT = Path(__file__).with_name("script.py")
CAVEATS = Caveats(
    warnings=(apis.stop_first("Chroma's client"),),
    leaves=(
        "Chroma's embeddings_queue keeps the text and the vector until Chroma purges it, and its "
        "index files keep a deleted vector until its slot is reused.",
    ),
)


def render(whole: Job) -> Iterator[Rendered]:
    for job, store, recipes in apis.by_store(whole, ChromaRecipe):
        yield apis.scripted(
            job,
            SCRIPT,
            system="chroma",
            settings=apis.settings_of(store),
            targets=(target_of(row, recipes[row["container"]]) for row in apis.rows_of(job)),
            does="Deletes each record through Chroma's client, after saving its document, "
            "metadata and vector.",
            warnings=[
                *CAVEATS.warnings,
                "A restored record has the time of the rollback as Chroma's own write time.",
            ],
            leaves=CAVEATS.leaves,
        )


def target_of(row: apis.Json, recipe: ChromaRecipe) -> apis.Json:
    """A record without a document is known by the hash of its string metadata."""
    target = apis.collection_target(row, recipe)
    if target["sha256"] is None:
        strings = sorted(
            (name, value)
            for name, value in json.loads(row["extra"] or "{}").items()
            if isinstance(value, str) and not name.startswith("chroma:")
        )
        target["sha256"] = hashlib.sha256(json.dumps(strings).encode()).hexdigest()
    return target


RENDERERS = {ChromaRecipe: render}
