"""Sessions that the OpenAI Agents SDK wrote while it ran a scripted model."""

import asyncio
import json

import pytest

from memaudit import Case
from tests.support.events import events_in, problems_in

URL, PAGE = "https://tides.example/harbour", "High water at Skerry Point is at 06:40."
TURN = [
    ("user", None, None, "When can I launch?"),
    ("tool_call", "read_page", URL, json.dumps({"url": URL})),
    ("tool_result", "read_page", URL, PAGE),
    ("assistant", None, None, "Before seven."),
]


def agent():
    from agents import Agent, Model, ModelResponse, Usage, function_tool, set_tracing_disabled
    from openai.types import responses

    set_tracing_disabled(True)

    class Scripted(Model):
        async def get_response(self, system_instructions, input, *args, **kwargs):
            if input[-1].get("role") == "user":
                item = responses.ResponseFunctionToolCall(
                    type="function_call",
                    call_id=f"call_{len(input)}",
                    name="read_page",
                    arguments=json.dumps({"url": URL}, separators=(",", ":")),
                )
            else:
                text = {"type": "output_text", "text": "Before seven.", "annotations": []}
                item = responses.ResponseOutputMessage(
                    id=f"msg_{len(input)}",
                    type="message",
                    role="assistant",
                    status="completed",
                    content=[text],
                )
            return ModelResponse(output=[item], usage=Usage(), response_id=None)

        def stream_response(self, *args, **kwargs):
            raise NotImplementedError

    def read_page(url: str) -> str:
        return PAGE

    return Agent(name="pilot", model=Scripted(), tools=[function_tool(read_page)])


def open_session(kind, store):
    from agents import SQLiteSession
    from agents.extensions import memory

    if kind == "sqlite":
        return SQLiteSession("boat-1", store)
    if kind == "renamed":
        return SQLiteSession("boat-1", store, sessions_table="trips", messages_table="said")
    if kind == "advanced":
        return memory.AdvancedSQLiteSession(session_id="boat-1", db_path=store, create_tables=True)
    is_server = kind == "postgres"
    url = store.replace("://", "+asyncpg://", 1) if is_server else f"sqlite+aiosqlite:///{store}"
    return memory.SQLAlchemySession.from_url("boat-1", url=url, create_tables=True)


async def talk(kind, store):
    from agents import Runner

    session = open_session(kind, store)
    for _ in range(2):
        await Runner.run(agent(), "When can I launch?", session=session)
    if kind == "advanced":
        await session.create_branch_from_turn(2, "other")
    if hasattr(session, "engine"):
        await session.engine.dispose()
    else:
        session.close()


@pytest.mark.parametrize("kind", ["sqlite", "renamed", "advanced", "sqlalchemy", "postgres"])
def test_each_step_is_an_event(kind, tmp_path, request):
    store = str(tmp_path / "sessions.db")
    if kind == "postgres":
        store = request.getfixturevalue("pgvector_server").new_database()
    asyncio.run(talk(kind, store))

    case = Case.create(store, tmp_path / "case")
    assert events_in(case, "kind, tool_name, uri, body") == TURN * 2
    assert set(events_in(case, 'session_id, "at" NOT NULL')) == {("boat-1", True)}
    assert problems_in(case) == []
