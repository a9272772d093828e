"""Expires or deletes mem0's memories through mem0, and cuts them from its exports."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from memaudit.plans.renderers import apis, exports
from memaudit.plans.renderers.base import Caveats, Job, Rendered
from memaudit.snapshot.recipes import ExportRecipe
from memaudit.systems.chroma import revoke as chroma
from memaudit.systems.chroma.recipe import ChromaRecipe
from memaudit.systems.mem0.recipe import Backend, Mem0ExportRecipe, Mem0Recipe, PgvectorRecipe
from memaudit.systems.qdrant import revoke as qdrant
from memaudit.systems.qdrant.recipe import QdrantRecipe

_HERE = Path(__file__).parent
_PGVECTOR = Caveats(
    (apis.pause_writes("PGPASSWORD"),),
    ("PostgreSQL keeps old row versions until a vacuum, and in its write-ahead log.",),
)
_HISTORY_STAYS = (
    "mem0's history and messages tables keep the text, and its entities collection is not "
    "changed. Saved messages are shown to the next extraction, which can store the claim again."
)
_DELETES = "Deletes each memory through mem0, after saving its payload and vectors."
_EXPIRES = "Gives each memory a past expiration_date through mem0."


def render(whole: Job) -> Iterator[Rendered]:
    for job, store, recipes in apis.by_store(whole, Mem0Recipe):
        deletes = job.delete or not store.honours_expiry
        settings = apis.settings_of(store) | {"delete": deletes}
        if isinstance(store.backend, PgvectorRecipe):
            settings["table"] = store.backend.table
        backend_script, backend_caveats = _backend(store.backend, deletes=deletes)
        caveats = _caveats(store, deletes=deletes)
        yield apis.scripted(
            job,
            _HERE / "script.py",
            system="mem0",
            settings=settings,
            targets=(_target(row, recipes[row["container"]].backend) for row in apis.rows_of(job)),
            does=_DELETES if deletes else _EXPIRES,
            warnings=backend_caveats.warnings + caveats.warnings,
            leaves=backend_caveats.leaves + caveats.leaves,
            modules={"backend": backend_script},
        )


def _target(row: apis.Json, backend: Backend) -> apis.Json:
    if isinstance(backend, ChromaRecipe):
        return chroma.target_of(row, backend)
    return apis.collection_target(row, backend)


def _backend(backend: Backend, *, deletes: bool) -> tuple[Path, Caveats]:
    """The script that reads and restores its records, and what is to be known of it."""
    if isinstance(backend, ChromaRecipe):
        script, caveats = chroma.SCRIPT, chroma.CAVEATS
    elif isinstance(backend, QdrantRecipe):
        script, caveats = qdrant.SCRIPT, qdrant.CAVEATS[backend.mode]
    else:
        return _HERE / "pgvector_script.py", _PGVECTOR
    return script, caveats if deletes else caveats._replace(leaves=())


def _caveats(store: Mem0Recipe, *, deletes: bool) -> Caveats:
    if not deletes:
        hidden_only = (
            "An expired memory is hidden from search and get_all only. get(id) still returns it, "
            "mem0 still shows it to its extractor, and history and messages keep the text. "
            "Use --delete to take it out of the vector store."
        )
        stays = "An expired memory stays in mem0's vector store, with its text and vector."
        return Caveats((hidden_only,), (_HISTORY_STAYS, stays))
    forced = "mem0 1.x wrote this store and ignores expiration_date, so the plan deletes."
    kept = "mem0's history and messages tables keep the text of a deleted memory."
    return Caveats((kept,) if store.honours_expiry else (forced, kept), (_HISTORY_STAYS,))


class _Export(exports.Layout):
    script = _HERE / "export_script.py"

    def name(self, recipe: ExportRecipe) -> str:
        return "mem0"

    def identify(self, recipe: ExportRecipe, native_id: object) -> apis.Json:
        return {"id_sha256": hashlib.sha256(str(native_id).encode()).hexdigest()}


RENDERERS = {Mem0Recipe: render}
EXPORT_LAYOUTS = {Mem0ExportRecipe: _Export()}
