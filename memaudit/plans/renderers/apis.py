"""For stores that must be changed through their own API, by a script on runner.py."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from memaudit.plans.models import Method
from memaudit.plans.renderers.base import SCRIPT_COMMANDS, Job, Rendered, script_files, source_of
from memaudit.snapshot.recipes import CollectionRecipe, T, TypedRecipe

Json = dict[str, Any]


def scripted(
    job: Job,
    script: Path,
    *,
    system: str,
    settings: Json,
    targets: Iterable[Json],
    does: str,
    copies: Sequence[Json] = (),
    warnings: Sequence[str] = (),
    leaves: Sequence[str] = (),
    modules: Mapping[str, Path] | None = None,
) -> Rendered:
    """`script` becomes revoke.py, and defines a `Store` as runner.py describes it.

    Its `Store` is opened with `settings`, and handed each of `targets`, which need a `memory_id`.
    Both are written into the plan, so they hold no text and no credential. `modules` are further
    files that the script imports, by the name that it imports them under. `copies` are handed over
    as `targets` are, and each says `what` it is.
    """
    if (number := job.next_number("api")) > 1:  # It names the file of saved records.
        system = f"{system}-{number}"
    files = script_files(script, job.plan_id, {"system": system} | settings, targets)
    files |= {f"{name}.py": source_of(path) for name, path in (modules or {}).items()}
    if copies:
        files["copies.jsonl"] = "".join(json.dumps(each) + "\n" for each in copies)
    method = Method(
        does=does,
        rows=job.size,
        warnings=list(warnings),
        leaves=list(leaves),
        **SCRIPT_COMMANDS,
    )
    return Rendered(method, files)


def by_store(job: Job, kind: type[T]) -> Iterator[tuple[Job, T, dict[str, T]]]:
    """Each store's share of the job, one recipe to stand for it, and all its recipes."""
    stores: dict[str, dict[str, T]] = {}
    for container, stored in job.recipes.items():
        recipe = kind.of(stored)
        store = json.dumps([settings_of(recipe), stored.table])
        stores.setdefault(store, {})[container] = recipe
    for recipes in stores.values():
        yield job.only(recipes), next(iter(recipes.values())), recipes


def settings_of(recipe: TypedRecipe) -> Json:
    """The options that hold for the whole store."""
    settings = {key: value for key, value in recipe.stored().options.items() if key != "collection"}
    return settings | {"location": without_masked_parameters(settings["location"])}


def without_masked_parameters(location: str) -> str:
    """Left in, `password=***` would be tried in place of the one in the environment."""
    if "=***" not in location:
        return location
    return re.sub(r"(?<=[?&])[\w-]+=\*\*\*&?", "", location).rstrip("?&")


def rows_of(job: Job) -> Iterator[Json]:
    columns = job.targets.select("memory_id", "container", "native_key", "content_sha256", "extra")
    return columns.iter_rows(named=True)


def target_of(row: Json) -> Json:
    """The record's id in its own type, and the hash by which it is known to be unchanged."""
    key = row["native_key"][-1]
    return {
        "memory_id": row["memory_id"],
        "id": int(key["value"]) if key["type"] == "integer" else key["value"],
        "sha256": row["content_sha256"],
    }


def collection_target(row: Json, recipe: CollectionRecipe) -> Json:
    return target_of(row) | {"collection": recipe.collection}


def stop_first(opened_with: str) -> str:
    return (
        "Stop the application first, and run the script in its Python environment. Even a dry run "
        f"opens the store with {opened_with}, which can change its files: keep a copy as evidence."
    )


def pause_writes(variable: str) -> str:
    return (
        f"The script takes its credential from {variable}. Pause the application's writes: "
        "checking a record and changing it are two requests."
    )
