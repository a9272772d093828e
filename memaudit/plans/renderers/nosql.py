"""Scripts for Redis and MongoDB, which delete each record after saving it."""

import json
from collections.abc import Iterator
from pathlib import Path

from memaudit.plans.renderers import apis
from memaudit.plans.renderers.base import SCRIPTS, Caveats, Job, Rendered
from memaudit.plans.renderers.sql import content
from memaudit.snapshot.nosql_recipe import NoSqlRecipe
from memaudit.store import nosql_rows

_LOGIN = "If the snapshot's user may only read, name another in --store URL."
CAVEATS = {
    "redis": Caveats(
        ("The script needs the `redis` package, and takes a password from REDISCLI_AUTH.", _LOGIN),
        (
            "Redis's RDB and append-only files, until they are rewritten.",
            "Other keys that name a removed one, such as an index that the application keeps.",
        ),
    ),
    "mongodb": Caveats(
        ("The script needs `pymongo`, and takes a password from MONGODB_PASSWORD.", _LOGIN),
        ("MongoDB's oplog, journal and backups.",),
    ),
}


def modules(server: str) -> dict[str, Path]:
    """What a script imports to reach that server."""
    return {"server": SCRIPTS / f"{server}_server.py", "nosql_rows": Path(nosql_rows.__file__)}


def render(job: Job) -> Iterator[Rendered]:
    for container, stored in job.recipes.items():
        yield render_table(job.only([container]), NoSqlRecipe.of(stored))


def render_table(job: Job, recipe: NoSqlRecipe, **settings: object) -> Rendered:
    """`settings` go to the server's module."""
    assert recipe.location is not None
    is_keyed = [key.name for key in recipe.keys] == [nosql_rows.ID]
    digests = content.hashes(recipe, job.targets)["text"]
    targets = (
        {
            "memory_id": row["memory_id"],
            "id": row["native_key"][0]["value"]
            if is_keyed
            else json.loads(row["extra"])[nosql_rows.ID],
            "sha256": digest or None,
        }
        for row, digest in zip(apis.rows_of(job), digests, strict=True)
    )
    settings |= {
        "location": apis.without_masked_parameters(recipe.location),
        "table": recipe.table,
        "origins": [
            each.model_dump(exclude_none=True, exclude={"type"}) for each in recipe.text_origins
        ],
    }
    return apis.scripted(
        job,
        SCRIPTS / "nosql_records.py",
        system=recipe.server,
        settings=settings,
        targets=targets,
        does=f"Deletes each record from {recipe.table[-1]}, after saving it.",
        warnings=CAVEATS[recipe.server].warnings,
        leaves=CAVEATS[recipe.server].leaves,
        modules=modules(recipe.server),
    )
