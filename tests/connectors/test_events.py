"""Messages of every shape become events, and records of the same session become one."""

import pytest

from memaudit.connectors.history.messages import events_of
from memaudit.connectors.ingest.events import Event, uri_of
from tests.support.conversations import App

WHERE = Event("s", "state", "", "here")
URL = "https://a.example/p"
ARGUMENTS = f'{{"url": "{URL}"}}'


@pytest.mark.parametrize(
    "message",
    [
        {
            "role": "assistant",
            "tool_calls": [
                {"id": "c", "function": {"name": "get", "arguments": ARGUMENTS.replace(" ", "")}}
            ],
        },
        {
            "type": "ai",
            "content": "",
            "tool_calls": [{"id": "c", "name": "get", "args": {"url": URL}}],
        },
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "c", "name": "get", "input": {"url": URL}}],
        },
        {
            "role": "model",
            "parts": [{"function_call": {"id": "c", "name": "get", "args": {"url": URL}}}],
        },
        {
            "type": "function_call",
            "call_id": "c",
            "id": "item",
            "name": "get",
            "arguments": ARGUMENTS,
        },
    ],
)
def test_a_call(message):
    assert list(events_of(message, WHERE)) == [
        WHERE._replace(kind="tool_call", body=ARGUMENTS, tool_name="get", tool_call_id="c", uri=URL)
    ]


@pytest.mark.parametrize(
    "message",
    [
        {"role": "tool", "tool_call_id": "c", "id": "message", "content": "Page"},
        {
            "role": "user",
            "content": [
                {
                    "type": "tool_result",
                    "tool_use_id": "c",
                    "content": [{"type": "text", "text": "Page"}],
                }
            ],
        },
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "Page"}]},
        {"type": "function_call_output", "call_id": "c", "output": "Page"},
    ],
)
def test_a_result(message):
    assert list(events_of(message, WHERE)) == [
        WHERE._replace(kind="tool_result", body="Page", tool_call_id="c")
    ]


@pytest.mark.parametrize(
    ("arguments", "uri"),
    [
        (URL, URL),
        ({"target": URL, "prompt": "Sum up https://b.example/"}, URL),
        ({"command": f"curl -s {URL} | head"}, URL),
        ({"urls": [URL, "https://b.example/"]}, None),
        ({"note": f"Likes {URL} a lot"}, None),
        ({"path": "/etc/a b"}, "file:///etc/a%20b"),
    ],
)
def test_what_a_call_read(arguments, uri):
    assert uri_of(arguments) == uri


def test_a_step_in_two_records_is_one_event(tmp_path):
    app = App()
    app.chat("ann", "Yes.").fetch(URL, "Page").step("user", "Yes.").step("assistant", "\ud800")
    app.store("ann", "Likes tea.")
    call, result = (each._replace(user_id=None, locator="other") for each in app.events[1:3])
    state = call._replace(kind="state", body="Only here", uri=None, key="once")
    other = [result._replace(order=3), state._replace(order=2), call._replace(order=1), state]
    events = app.case(tmp_path, other).query(
        "SELECT kind, turn_index, uri, user_id, decode(body) FROM events "
        "JOIN payloads ON body_sha256 = source_sha256 ORDER BY sequence"
    )
    assert events.rows() == [
        ("user", 1, None, "ann", "Yes."),
        ("tool_call", 1, URL, "ann", f'{{"address": "{URL}"}}'),
        ("state", 1, None, "ann", "Only here"),
        ("tool_result", 1, URL, "ann", "Page"),
        ("user", 2, None, "ann", "Yes."),
        ("assistant", 2, None, "ann", "\\ud800"),
    ]
