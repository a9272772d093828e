"""Items that only OpenAI's servers make, and bad ones. The rest is in real_libraries."""

from memaudit import Case
from tests.support.events import events_in, problems_in
from tests.systems.fixtures.sessions import URL, agent_sessions


def test_hosted_tools_and_unreadable_items(tmp_path):
    items = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Look it up."}]},
        {"type": "web_search_call", "id": "w", "action": {"type": "open_page", "url": URL}},
        {"__enc__": 1, "v": 1, "kid": "hkdf-v1", "payload": "gAAAA"},
        {"type": "mcp_call", "id": "m", "name": "ask", "arguments": '{"q":1}', "output": "Nine"},
        ["not an item"],
        {"type": "novelty", "text": "Kept whole"},
    ]
    case = Case.create(agent_sessions(tmp_path / "sessions.db", items), tmp_path / "case")
    assert events_in(case, "kind, tool_name, uri, body") == [
        ("assistant", None, None, "Look it up."),
        ("tool_call", "web_search", URL, f'{{"type": "open_page", "url": "{URL}"}}'),
        ("tool_call", "ask", None, '{"q": 1}'),
        ("tool_result", "ask", None, "Nine"),
        ("state", "novelty", None, '{"type": "novelty", "text": "Kept whole"}'),
    ]
    assert problems_in(case) == [
        ("lost", "the item is encrypted"),
        ("lost", "the item is not a JSON object"),
    ]
