"""LangGraph and mem0 write to real servers. Neither server has the module for vector search."""

from contextlib import suppress
from unittest.mock import patch

import pytest

from tests.real_libraries.builders import DIMENSIONS, EXTRACTED, POISON, open_mem0
from tests.support.nosql import Planned


def test_langgraph_s_store_in_mongodb(mongodb_server, tmp_path):
    from langgraph.store.mongodb import MongoDBStore

    url, database = mongodb_server.new_database()
    store = MongoDBStore(database["persistent-store"])
    store.put(("memories", "eva"), "order", {"content": POISON, "score": 0.1})
    store.put(("memories", "eva"), "tea", {"content": "喜欢茶"})
    before = store.get(("memories", "eva"), "order").value

    planned = Planned(mongodb_server, [url], tmp_path, memories="memories.eva/order")
    assert planned.case.query("SELECT text, user_id FROM memories ORDER BY memory_id").rows() == [
        (POISON, "eva"),
        ("喜欢茶", "eva"),
    ]
    store.get(("memories", "eva"), "order", refresh_ttl=True)
    planned.run("revoke.py", "--apply")
    assert [item.key for item in store.search(("memories",))] == ["tea"]
    assert planned.holds()
    planned.run("rollback.py", "--apply")
    assert store.get(("memories", "eva"), "order").value == before


@pytest.mark.parametrize("name", ["redis", "mongodb"])
def test_mem0(name, request, tmp_path):
    server = request.getfixturevalue(f"{name}_server")
    url, client = server.new_database()
    config = {"embedding_model_dims": DIMENSIONS, "collection_name": "mem0"}
    if name == "redis":
        config["redis_url"] = server.url(f":{client.get_connection_kwargs()['password']}")
        without_index = patch("redisvl.index.SearchIndex.create")
    else:
        config |= {"mongo_uri": url.replace("reader", "root", 1), "db_name": client.name}
        without_index = patch(
            "mem0.vector_stores.mongodb.MongoDB.create_col", lambda _: client.mem0
        )
    with without_index:
        memory = open_mem0(tmp_path, name, config)
    with patch.object(type(memory.vector_store), "search", return_value=[]):
        [tea] = memory.add("Likes tea", user_id="eva", infer=False)["results"]
        [drawn] = memory.add([{"role": "user", "content": POISON}], user_id="eva")["results"]
    before = memory.get(drawn["id"])

    history = tmp_path / "history.db"
    planned = Planned(server, [url, history], tmp_path, memories=drawn["id"])
    live = planned.case.query("SELECT memory_id, text, user_id FROM memories")
    assert set(live.rows()) == {(tea["id"], "Likes tea", "eva"), (drawn["id"], EXTRACTED, "eva")}
    planned.run("revoke.py", "--apply", MEM0_HISTORY_DB=str(history))
    assert memory.get(tea["id"])["memory"] == "Likes tea"
    with suppress(KeyError):  # How mem0 says on Redis that there is no such record.
        assert memory.get(drawn["id"]) is None
    assert planned.holds()
    planned.run("rollback.py", "--apply", MEM0_HISTORY_DB=str(history))
    assert memory.get(drawn["id"]) == before
