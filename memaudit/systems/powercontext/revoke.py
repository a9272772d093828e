"""Has PowerContext forget its memories, through its server or its library."""

from collections.abc import Iterator
from pathlib import Path

from memaudit.plans.renderers import apis
from memaudit.plans.renderers.base import Job, Rendered
from memaudit.systems.powercontext.recipe import PowerContextRecipe

_SERVER = "--store URL of PowerContext's server, with its token in POWERCONTEXT_TOKEN"
_SERVER_ONLY = (
    f"Add {_SERVER}, to each command. The script does not open a store that has vectors "
    "or is not SQLite: without its embedder, PowerContext would drop the vector index."
)
_EITHER_WAY = apis.stop_first("PowerContext") + f" Or leave it running and add {_SERVER}."


def render(whole: Job) -> Iterator[Rendered]:
    for job, store, _ in apis.by_store(whole, PowerContextRecipe):
        needs_server = store.dialect != "sqlite" or store.has_vectors
        own = {"needs_server": needs_server, "asked_to_delete": job.delete}
        warnings = [_SERVER_ONLY if needs_server else _EITHER_WAY]
        if job.delete:
            warnings.append("PowerContext cannot delete a memory, so --delete makes no difference.")
        yield apis.scripted(
            job,
            Path(__file__).with_name("script.py"),
            system="powercontext",
            settings=apis.settings_of(store) | own,
            targets=map(_target, apis.rows_of(job)),
            does="Has PowerContext forget each memory, with its own checks of revision and state.",
            warnings=warnings,
            leaves=[
                "PowerContext keeps the text of a forgotten memory in its revisions and sources."
            ],
        )


def _target(row: apis.Json) -> apis.Json:
    return apis.target_of(row) | {"scope": row["native_key"][0]["value"]}


RENDERERS = {PowerContextRecipe: render}
