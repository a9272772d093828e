"""mem0: live records in a vector store or an export, and their history in a SQLite file."""

from collections.abc import Sequence
from contextlib import suppress

from memaudit.connectors.ingest.intake import Intake
from memaudit.connectors.locate.place import Place, Workspace
from memaudit.connectors.vectors.payloads import deliver_records
from memaudit.connectors.vectors.points import Points
from memaudit.systems.chroma import queue
from memaudit.systems.chroma import read as chroma
from memaudit.systems.mem0 import GRAPH_STORE, backends, export, history
from memaudit.systems.qdrant import read as qdrant

_VERSION_ONE = "SELECT count(*) FROM collections WHERE role = 'managed' AND NOT honours_expiry"


def claim(places: Sequence[Place]) -> list[Place]:
    histories = [place for place in places if history.is_history(place)]
    exports = export.find(places, beside=histories)
    servers = [place for place in places if backends.vector_tables(place)]
    vectors = [*chroma.claim(places), *qdrant.claim(places)]
    # The collections are told apart once they are read, so all of them come along.
    if histories or exports or servers or any(map(backends.holds_mem0, vectors)):
        return list(dict.fromkeys([*histories, *exports, *servers, *vectors]))
    return []


def tables(place: Place) -> list[str]:
    own = [table.name for table in backends.vector_tables(place)]
    own += ["memory_migrations"] if own and place.has_table("memory_migrations") else []
    own += history.tables(place)
    for backend in (chroma, qdrant):
        own += backend.tables(place) if backend.claim([place]) else []
    return own


def read(places: Sequence[Place], intake: Intake) -> None:
    histories = [place for place in places if history.is_history(place)]
    with Points(places[0].workspace.scratch, intake) as points:
        chroma.load(chroma.claim(places), points, "mem0")
        qdrant.load(qdrant.claim(places), points, "mem0")
        for place in places:
            backends.load_tables(place, points)
            if export.is_export(place):
                export.load(place, points)
        history.load(histories, points)
        has_vectors = backends.classify(points, histories)
        deliver_records(points, stored_key="chroma:created_at")
        queue.deliver(points, except_ids="SELECT memory_id FROM events WHERE memory_id <> ''")
        history.deliver(points, has_vectors=has_vectors)
        if points.number(_VERSION_ONE):
            _name_graph_store(places[0].workspace, intake)
    intake.not_supplied.append("a write log")
    if not histories:
        intake.not_supplied.append("mem0's history database (history.db)")
    elif not has_vectors:
        intake.not_supplied.append("mem0's vector store")
        reason = "this is only mem0's history: give its vector store too, to read the live memories"
        intake.problem("memories", histories[0].name, reason, "partial")


def _name_graph_store(workspace: Workspace, intake: Intake) -> None:
    """Nothing in the other parts says whether there is one. Only Kuzu's is a file."""
    intake.not_supplied.append(GRAPH_STORE)
    given = [each.folder for each in workspace.places.values() if each.is_given and each.folder]
    for path in (
        path for folder in given for path in workspace.tree.walk(folder) if path.is_file()
    ):
        if path.is_symlink():
            continue
        with suppress(OSError), path.open("rb") as file:
            if file.read(4) == b"KUZU":
                reason = "a Kuzu graph store, whose relations mem0 returns with each search"
                intake.unread(path, reason, loadable=True)
