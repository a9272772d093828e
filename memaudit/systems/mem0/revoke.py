"""Expires or deletes mem0's memories through mem0, and cuts them from its exports."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from memaudit.plans.renderers import apis, exports, nosql
from memaudit.plans.renderers.base import Caveats, Job, Rendered
from memaudit.snapshot.recipes import ExportRecipe
from memaudit.snapshot.schema import POINT_ID
from memaudit.systems.chroma import revoke as chroma
from memaudit.systems.chroma.recipe import ChromaRecipe
from memaudit.systems.mem0.recipe import (
    Backend,
    Mem0ExportRecipe,
    Mem0Recipe,
    NodeRecipe,
    PgvectorRecipe,
    ServerRecipe,
)
from memaudit.systems.qdrant import revoke as qdrant
from memaudit.systems.qdrant.recipe import QdrantRecipe
from memaudit.text.wording import counted

_HERE = Path(__file__).parent
_PGVECTOR = Caveats(
    (apis.pause_writes("PGPASSWORD"),),
    ("PostgreSQL keeps old row versions until a vacuum, and in its write-ahead log.",),
)
_NODE = Caveats(
    ("Stop the application first. The script needs only Python, and edits the SQLite files.",),
    ("The free pages of the SQLite files, until a VACUUM.",),
)
_HISTORY_STAYS = "mem0's history table keeps the text, and its entities collection is not changed."
_DELETES = "Deletes each memory from mem0's vector store, after saving its payload and vectors."
_EXPIRES = "Gives each memory a past expiration_date through mem0, and takes its text out."


def render(whole: Job) -> Iterator[Rendered]:
    for job, store, recipes in apis.by_store(whole, Mem0Recipe):
        # Which release of the Node SDK runs, and so whether it honours an expiry, is not known.
        # On Redis and MongoDB, mem0's classes cannot be opened without changing an index.
        only_deletes = isinstance(store.backend, NodeRecipe | ServerRecipe)
        deletes = job.delete or not store.honours_expiry or only_deletes
        settings = apis.settings_of(store) | {"delete": deletes}
        if isinstance(store.backend, PgvectorRecipe | ServerRecipe):
            settings["table"] = store.backend.table
        backend_script, backend_caveats = _backend(store.backend, deletes=deletes)
        caveats = _caveats(store, deletes=deletes)
        memories = (_target(row, recipes[row["container"]].backend) for row in apis.rows_of(job))
        if job.erase:  # Its SQL takes the history and the messages.
            caveats = caveats._replace(warnings=())
        messages = _messages(job) if job.next_number("mem0") == 1 and not job.erase else []
        entities = _entities(job, list(recipes.values())) if job.erase else []
        does = _DELETES if deletes else _EXPIRES
        if messages:
            does += (
                f" Also removes {counted(len(messages), 'saved message')} from which "
                "the next extraction could write them again."
            )
        rendered = apis.scripted(
            job,
            _HERE / "script.py",
            system="mem0",
            settings=settings,
            targets=memories,
            copies=[*messages, *entities],
            does=does,
            warnings=backend_caveats.warnings + caveats.warnings,
            leaves=backend_caveats.leaves + caveats.leaves,
            modules={"backend": backend_script, "history": _HERE / "history_script.py"}
            | (nosql.modules(store.kind) if isinstance(store.backend, ServerRecipe) else {}),
        )
        clears = ("messages", *(f"{each} (expired rows)" for each in recipes))
        if job.erase:
            clears = tuple({each["collection"] for each in entities})
        yield replace(rendered, clears=clears)


def _entities(job: Job, recipes: list[Mem0Recipe]) -> list[apis.Json]:
    """The names that mem0 drew from a person's memories. In a SQL table, they go by SQL."""
    rows = job.snapshot.rows(
        f"SELECT place, extra ->> '$.{POINT_ID}' AS id, content_sha256 FROM {job.copies} "
        "WHERE list_contains($names::TEXT[], place) ORDER BY ALL",
        names=[
            f"{each.backend.collection}_entities"
            for each in recipes
            if isinstance(each.backend, ChromaRecipe | QdrantRecipe)
        ],
    )
    return [
        {
            "memory_id": f"entity {row['id']}",
            "what": "entities",
            "collection": row["place"],
            "id": row["id"],
            "sha256": row["content_sha256"],
        }
        for row in rows
    ]


def _messages(job: Job) -> list[apis.Json]:
    """The last first, so that a rollback, which works backwards, puts them back in order."""
    rows = job.snapshot.rows(
        f"SELECT extra, content_sha256 FROM {job.copies} WHERE place = 'messages' "
        "ORDER BY length(locator) DESC, locator DESC"
    )
    return [
        {
            "memory_id": f"message {key}",
            "what": "messages",
            "id": key,
            "sha256": row["content_sha256"],
        }
        for row in rows
        for key in [json.loads(row["extra"])["id"]]
    ]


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
    elif isinstance(backend, NodeRecipe):
        return _HERE / "node_script.py", _NODE
    elif isinstance(backend, ServerRecipe):
        return _HERE / "nosql_script.py", nosql.CAVEATS[backend.kind]
    else:
        return _HERE / "pgvector_script.py", _PGVECTOR
    return script, caveats if deletes else caveats._replace(leaves=())


def _caveats(store: Mem0Recipe, *, deletes: bool) -> Caveats:
    if not deletes:
        stays = "An expired memory stays in mem0's vector store, with its metadata and vector."
        replaced = (
            "mem0 still shows an expired memory to its extractor, so the text is replaced with "
            "[revoked] until a rollback. Use --delete to take the record out of the vector store."
        )
        return Caveats((replaced,), (_HISTORY_STAYS, stays))
    kept = "The rows of mem0's history keep the text of a deleted memory."
    if store.honours_expiry:
        return Caveats((kept,), (_HISTORY_STAYS,))
    forced = "mem0 1.x wrote this store and ignores expiration_date, so the plan deletes."
    graph = (
        "If mem0 has a graph store, its search goes on returning the relations that were drawn "
        "from these memories. Remove them there: neither the plan nor `recheck` reads it."
    )
    return Caveats((forced, graph, kept), (_HISTORY_STAYS,))


class _Export(exports.Layout):
    script = _HERE / "export_script.py"

    def name(self, recipe: ExportRecipe) -> str:
        return "mem0"

    def identify(self, recipe: ExportRecipe, native_id: object) -> apis.Json:
        return {"id_sha256": hashlib.sha256(str(native_id).encode()).hexdigest()}


RENDERERS = {Mem0Recipe: render}
EXPORT_LAYOUTS = {Mem0ExportRecipe: _Export()}
