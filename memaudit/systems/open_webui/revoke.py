"""Rows go by SQL, and their vectors through Chroma's client."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace

from memaudit.plans.renderers import apis, sql
from memaudit.plans.renderers.base import Job, Rendered
from memaudit.systems.chroma import revoke as chroma
from memaudit.systems.open_webui.recipe import COLLECTION, REBUILD, VECTOR_PLACE, MemoryRecipe

_BOTH = "Run both scripts: Open WebUI retrieves a memory from its vector even when the row is gone."
_BY_HAND = (
    "No script removes these memories' vectors, from which Open WebUI still retrieves them. "
    f"Do this for each of affected_users.csv after the SQL, and again after a rollback. {REBUILD}"
)


def render(whole: Job) -> Iterator[Rendered]:
    for container, stored in whole.recipes.items():
        job, folder = whole.only([container]), MemoryRecipe.of(stored).chroma
        for rendered in sql.render(job):
            rendered.method.warnings.append(_BOTH if folder else _BY_HAND)
            yield rendered
        if folder:
            yield _for_vectors(job, folder)


def _for_vectors(job: Job, folder: str) -> Rendered:
    collections = {
        recipe.options.get("collection")
        for recipe in job.snapshot.manifest.recipes.values()
        if recipe.kind == "chroma" and recipe.options.get("location") == folder
    }
    stale = job.snapshot.rows(
        f"SELECT memory_id AS id, user_id, content_sha256 AS sha256 FROM {job.copies} "
        "WHERE place = $place ORDER BY ALL",
        place=VECTOR_PLACE,
    )
    # The later of two wins: a stale vector has other text than its row.
    hashes = {
        (f"{COLLECTION}{each['user_id']}", each["id"]): each["sha256"]
        for each in (*map(_vector_of, job.targets.iter_rows(named=True)), *stale)
    }
    rendered = apis.scripted(
        job.only([]),
        chroma.SCRIPT,
        system="open-webui",
        settings={"location": folder, "tenant": "default_tenant", "database": "default_database"},
        targets=(
            {"memory_id": f"{name}/{key}", "collection": name, "id": key, "sha256": sha256}
            for (name, key), sha256 in hashes.items()
            if name in collections
        ),
        does="Deletes the vectors of those rows, and stale vectors with their text, through "
        "Chroma's client, after saving each.",
        warnings=chroma.CAVEATS.warnings,
        leaves=chroma.CAVEATS.leaves,
    )
    return replace(rendered, clears=(VECTOR_PLACE,))


def _vector_of(row: apis.Json) -> apis.Json:
    path = json.loads(row["extra"] or "{}").get("path")
    text = f"{path}\n{row['text']}" if path else row["text"] or ""
    sha256 = hashlib.sha256(text.encode()).hexdigest()
    return {"id": row["native_id"], "user_id": row["user_id"], "sha256": sha256}


RENDERERS = {MemoryRecipe: render}
