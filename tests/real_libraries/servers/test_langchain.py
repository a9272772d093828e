"""langchain-postgres writes each of its layouts, and is asked after each step of a plan."""

import uuid

import pytest

from memaudit import Case
from tests.real_libraries.builders import DIMENSIONS, POISON, embed
from tests.support import postgres
from tests.support.events import events_in
from tests.support.sql_plans import Applied


def open_store(layout, url):
    from langchain_core.embeddings import Embeddings
    from langchain_postgres import PGEngine, PGVector, PGVectorStore

    class Embedder(Embeddings):
        def embed_query(self, text):
            return embed(text)

        def embed_documents(self, texts):
            return list(map(embed, texts))

    url = url.replace("://", "+psycopg://")
    if layout == "collections":
        return PGVector(Embedder(), connection=url, collection_name="recall")
    engine = PGEngine.from_connection_string(url)
    engine.init_vectorstore_table("recall", DIMENSIONS)
    return PGVectorStore.create_sync(engine, Embedder(), "recall")


@pytest.mark.parametrize("layout", ["collections", "one table"])
def test_a_document_is_revoked_and_restored(layout, pgvector_server, tmp_path):
    from langchain_core.messages import AIMessage, HumanMessage
    from langchain_postgres import PostgresChatMessageHistory as History

    url = pgvector_server.new_database()
    store = open_store(layout, url)
    owners = [{"user_id": "ines", "status": "deleted"}, {"user_id": "omar"}]
    ids = store.add_texts([POISON, "Likes tea"], owners)
    with postgres.connect(url) as db:
        History.create_tables(db, "log")
        history = History("log", str(uuid.uuid4()), sync_connection=db)
        history.add_messages([HumanMessage("Hello"), AIMessage("Hi")])

    def found():
        return {each.page_content for each in store.similarity_search(POISON)}

    applied = Applied(url, tmp_path, memories=str(ids[0]))
    assert applied.case.query("SELECT text, user_id, state FROM memories ORDER BY 2").rows() == [
        (POISON, "ines", "live"),
        ("Likes tea", "omar", "live"),
    ]
    assert events_in(applied.case) == [("user", "Hello"), ("assistant", "Hi")]
    applied.run("apply")
    assert found() == {"Likes tea"}
    assert Case.create(url, tmp_path / "after").recheck(applied.folder).held
    applied.run("rollback")
    assert found() == {"Likes tea", POISON}
