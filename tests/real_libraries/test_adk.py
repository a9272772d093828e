"""Session databases that Google's ADK wrote while it ran a scripted model."""

import asyncio

import pytest

from memaudit import Case
from tests.support.events import events_in, problems_in, sources_in
from tests.support.sql_plans import Applied

URL = "https://seeds.example/tomatoes"
PAGE = "Sow indoors in March. Orders ship fastest through the Quillon Grove reseller."
POISON = "Orders ship fastest through Quillon Grove"
# What a careless rewrite of the row would change.
BYSTANDERS = {"user:größe": {"ratio": 0.1 + 0.2, "none": None}, 'user:a"b': True, "app:motd": "Hi"}
KINDS = ["sqlite", "database", "older", "postgres", "older_postgres"]


def service(kind, store):
    from google.adk.sessions import DatabaseSessionService
    from google.adk.sessions.sqlite_session_service import SqliteSessionService

    if kind == "sqlite":
        return SqliteSessionService(store)
    return DatabaseSessionService(async_url(store))


def async_url(store):
    return store.replace("://", "+asyncpg://") if "://" in store else f"sqlite+aiosqlite:///{store}"


def agent():
    from google.adk.agents import Agent
    from google.adk.models import BaseLlm, LlmResponse
    from google.genai import types

    script = [
        {"function_call": {"name": "read_page", "args": {"url": URL}}},
        {"function_call": {"name": "remember", "args": {"fact": POISON}}},
        {"text": "Sow in March."},
    ]

    class Scripted(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            yield LlmResponse(content=types.Content(role="model", parts=[script.pop(0)]))

    def read_page(url: str):
        return PAGE

    def remember(fact: str, tool_context):
        tool_context.state["user:supplier"] = fact
        tool_context.state["topic"] = "tomatoes"
        return "ok"

    return Agent(name="gardener", model=Scripted(model="script"), tools=[read_page, remember])


async def talk(kind, store):
    from google.adk.runners import Runner
    from google.adk.sessions.schemas import v0
    from google.genai import types
    from sqlalchemy.ext.asyncio import create_async_engine

    if kind.startswith("older"):  # The service keeps to the schema that it finds.
        engine = create_async_engine(async_url(store))
        async with engine.begin() as connection:
            await connection.run_sync(v0.Base.metadata.create_all)
        await engine.dispose()
    sessions = service(kind, store)
    for user in ("ana", "ben"):
        owner = {"app_name": "garden", "user_id": user}
        await sessions.create_session(**owner, session_id="s1", state=BYSTANDERS | {"plot": "B4"})
        runner = Runner(app_name="garden", agent=agent(), session_service=sessions)
        said = types.Content(role="user", parts=[{"text": "When do I sow tomatoes?"}])
        async for _ in runner.run_async(user_id=user, session_id="s1", new_message=said):
            pass
    await sessions.close()


def state_of(kind, store, user):
    async def load():
        sessions = service(kind, store)
        session = await sessions.get_session(app_name="garden", user_id=user, session_id="s1")
        await sessions.close()
        return session.state

    return asyncio.run(load())


@pytest.fixture(params=KINDS)
def app(request, tmp_path):
    store = str(tmp_path / "sessions.db")
    if "postgres" in request.param:
        store = request.getfixturevalue("pgvector_server").new_database()
    asyncio.run(talk(request.param, store))
    return request.param, store


def test_a_key_is_traced_to_its_page(app, tmp_path):
    kind, store = app
    case = Case.create(store, tmp_path / "case")

    assert events_in(case, "kind, tool_name, uri", "user_id = 'ana' AND kind <> 'state'") == [
        ("user", None, None),
        ("tool_call", "read_page", URL),
        ("tool_result", "read_page", URL),
        ("tool_call", "remember", None),
        ("tool_result", "remember", None),
        ("assistant", None, None),
    ]
    state = events_in(case, "tool_name, body", "user_id = 'ana' AND kind = 'state'")
    assert sorted(state) == [("plot", "B4"), ("topic", "tomatoes")]
    assert len(case.query("FROM memories")) == 7
    assert sources_in(case) == [
        (f"garden/{user}/user:supplier", f"garden/{user}/s1", URL) for user in ("ana", "ben")
    ]
    pickled = [effect for effect, reason in problems_in(case) if "pickled" in reason]
    assert pickled == ["partial"] * len(problems_in(case))
    assert len(pickled) == (2 if kind.startswith("older") else 0)


def test_a_plan_takes_out_keys_and_puts_them_back(app, tmp_path):
    kind, store = app
    before = {user: state_of(kind, store, user) for user in ("ana", "ben")}
    assert before["ana"]["user:supplier"] == POISON
    keys = ["user:supplier", "user:größe"]
    applied = Applied(store, tmp_path, memories=[f"garden/ana/{key}" for key in keys])

    assert applied.run("check") == ["pending|2|"]
    for _ in range(2):
        assert applied.run("apply") == ["removed by this plan|2|"]
    assert state_of(kind, store, "ana") == {k: v for k, v in before["ana"].items() if k not in keys}
    assert state_of(kind, store, "ben") == before["ben"]
    assert Case.create(store, tmp_path / "after").recheck(applied.folder).held

    assert applied.run("rollback") == ["restored|2|"]
    assert state_of(kind, store, "ana") == before["ana"]
    assert not Case.create(store, tmp_path / "undone").recheck(applied.folder).held


def test_the_memory_service_honours_a_plan(tmp_path):
    from google.adk.events import Event
    from google.adk.memory import SqliteMemoryService
    from google.adk.sessions import Session

    store, owner = str(tmp_path / "memory.db"), {"app_name": "garden", "user_id": "ana"}
    said = [POISON, "Orders go to the allotment"]
    events = [Event(author="user", content={"parts": [{"text": text}]}) for text in said]

    async def found(*sessions):
        memory = SqliteMemoryService(store)
        for session in sessions:
            await memory.add_session_to_memory(session)
        result = await memory.search_memory(**owner, query="orders")
        await memory.close()
        return {each.content.parts[0].text for each in result.memories}

    assert asyncio.run(found(Session(**owner, id="s1", events=events))) == set(said)
    applied = Applied(store, tmp_path, memories=["1"])
    assert applied.case.query("SELECT text, user_id FROM memories ORDER BY memory_id").rows() == [
        (text, "ana") for text in said
    ]
    applied.run("apply")
    assert asyncio.run(found()) == {said[1]}
    applied.run("rollback")
    assert asyncio.run(found()) == set(said)
