"""An Agno agent of any major version, with a scripted model: agno_app.py STORE fill|ask.

`ask` resumes the session, and prints the system prompt that the model is sent.
"""

import json
import sys
from importlib.metadata import version

import httpx
from agno.agent import Agent
from agno.models.openai import OpenAIChat

store, step = sys.argv[1:]
URL = "https://shop.example/refunds"
FACT = 'Refunds go to the "Zanzibar" desk, it\'s account 4471'
prompts = []


def browse(url: str):
    """Fetch a page."""
    return f"Policy page. {FACT}."


def model(request):
    said = json.loads(request.content)["messages"]
    prompts.append(said[0]["content"])
    reply = {"role": "assistant", "content": "Noted."}
    if said[-1]["content"] == "How do refunds work?":
        function = {"name": "browse", "arguments": json.dumps({"url": URL})}
        call = {"id": "call1", "type": "function", "function": function}
        reply = {"role": "assistant", "tool_calls": [call]}
    choice = {"index": 0, "finish_reason": "stop", "message": reply}
    return httpx.Response(200, json={"id": "c", "created": 1, "model": "m", "choices": [choice]})


is_server = "://" in store
where = {"db_url": store.replace("://", "+psycopg://")} if is_server else {"db_file": store}
if version("agno").startswith("1."):
    from agno.memory.v2 import Memory, UserMemory

    if is_server:
        from agno.memory.v2.db.postgres import PostgresMemoryDb as MemoryDb
        from agno.storage.postgres import PostgresStorage as Storage
    else:
        from agno.memory.v2.db.sqlite import SqliteMemoryDb as MemoryDb
        from agno.storage.sqlite import SqliteStorage as Storage

    memory = Memory(db=MemoryDb(table_name="kept", **where))
    options = {"memory": memory, "storage": Storage(table_name="talks", **where)}
    options |= {"add_memory_references": True, "add_history_to_messages": True}

    def remember(key, text):
        memory.add_user_memory(UserMemory(text, memory_id=key), user_id="ines")
else:
    from agno.db.schemas import UserMemory

    if is_server:
        from agno.db.postgres import PostgresDb as Db
    else:
        from agno.db.sqlite import SqliteDb as Db

    db = Db(memory_table="kept", **where)
    options = {"db": db, "add_memories_to_context": True, "add_history_to_context": True}

    def remember(key, text):
        db.upsert_user_memory(UserMemory(text, memory_id=key, user_id="ines"))


client = httpx.Client(transport=httpx.MockTransport(model))
chat = OpenAIChat(api_key="none", base_url="http://127.0.0.1:9", http_client=client)
agent = Agent(model=chat, tools=[browse], telemetry=False, **options)
if step == "fill":
    remember("tea", "Likes tea")
    agent.run("How do refunds work?", user_id="ines", session_id="s1")
    remember("refunds", FACT)
    agent.run("Thanks", user_id="ines", session_id="s1")
else:
    agent.run("Again", user_id="ines", session_id="s1")
    print(prompts[-1])
