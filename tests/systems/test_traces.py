"""Spans to events. tests/real_libraries checks the same on what the tracing libraries write."""

import gzip
import json

import polars as pl
import pytest

import memaudit
from memaudit.connectors.drivers.exports import nested_records
from tests.systems.fixtures.traces import (
    EVENTS,
    HISTORY,
    PAGE,
    SPANS,
    URL,
    observations,
    otlp,
    runs,
    span,
    write_lines,
)

WHOLE = [span(*each) for each in SPANS]


def said(role, text):
    return {"role": role, "content": text}


def read(*paths):
    case = memaudit.Case.create(paths, paths[0].parent / "case")
    events = case.query(
        "SELECT kind, decode(body) AS body, uri, session_id, user_id FROM events "
        "JOIN payloads ON source_sha256 = body_sha256 ORDER BY session_id, sequence"
    )
    return events, case.query("SELECT reason FROM problems")["reason"].to_list()


def steps(folder, *spans):
    events, problems = read(write_lines(folder / "traces.jsonl", map(otlp, spans)))
    assert problems == []
    return events["kind", "body"].rows()


def nested_runs():
    *children, root = runs()
    return {"runs": [root | {"child_runs": children}]}


def downloaded_trace():
    trace = {"id": "t", "timestamp": "2026-09-21T14:13:20Z", "sessionId": "s1", "userId": "ines"}
    unowned = [each | {"session_id": None, "user_id": None} for each in observations()]
    return {"trace": trace, "observations": unowned}


FILES = {
    "otlp.json": lambda: json.dumps(otlp(*WHOLE), indent=2).encode("utf-16"),
    "otlp.jsonl.gz": lambda: gzip.compress(f"{json.dumps(otlp(*WHOLE))}\r\n".encode() * 2),
    "langfuse.csv": lambda: pl.DataFrame(observations()).write_csv(separator=";").encode(),
    "langfuse.json": lambda: json.dumps(downloaded_trace()).encode(),
    "langsmith.json": lambda: json.dumps(nested_runs()).encode(),
    "langsmith.txt": lambda: json.dumps(runs()).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_events(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name]())
    events, problems = read(tmp_path / name)
    assert (events["kind", "body"].rows(), problems) == (EVENTS, [])
    assert events["uri"].to_list() == [None, URL, URL, None]
    assert set(events["session_id", "user_id"].rows()) == {("s1", "ines")}


def test_a_trace_may_go_on_in_another_file(tmp_path):
    halves = [write_lines(tmp_path / f"{n}.jsonl", [otlp(*WHOLE[n::2])]) for n in (1, 0)]
    events, problems = read(*halves)
    assert (events["kind", "body"].rows(), problems) == (EVENTS, [])


def test_indexed_attributes_and_span_events(tmp_path):
    indexed = {
        "gen_ai.system": "scripted",
        "gen_ai.prompt.0.role": "user",
        "gen_ai.prompt.0.content": "Where is the ferry?",
        "gen_ai.completion.0.tool_calls.0.id": "call_4f9a1c77",
        "gen_ai.completion.0.tool_calls.0.name": "browse",
        "gen_ai.completion.0.tool_calls.0.arguments": {"url": URL},
    }
    events = [
        ("gen_ai.user.message", {"content": "Where is the ferry?"}),
        ("gen_ai.assistant.message", {"tool_calls": HISTORY[1]["tool_calls"]}),
        ("gen_ai.tool.message", {"id": "call_4f9a1c77", "content": PAGE}),
        ("gen_ai.choice", {"message": {"content": "At pier four."}}),
    ]
    first = span("a", None, None, 1, 2, **indexed)
    assert steps(tmp_path, first, span("b", None, None, 3, 4, trace="u", events=events)) == EVENTS


@pytest.mark.parametrize("shown", [0, 1], ids=["no model span", "no span shows the result"])
def test_a_tool_span_stands_in_for_missing_messages(tmp_path, shown):
    assert steps(tmp_path, *WHOLE[:shown], WHOLE[1], WHOLE[3]) == EVENTS


def test_a_second_call_of_a_tool_is_kept_though_only_the_first_is_in_a_message(tmp_path):
    again = span("d", "r", "tool", 6, 6, {"url": "https://other.example/"}, "Closed on Sundays.")
    assert steps(tmp_path, *WHOLE, again) == [
        *EVENTS,
        ("tool_call", '{"url": "https://other.example/"}'),
        ("tool_result", "Closed on Sundays."),
    ]


def test_a_result_that_only_the_next_trace_shows_is_one_event(tmp_path):
    spans = [span(id, None, *rest, trace=id) for id, _, *rest in SPANS[:3]]
    assert steps(tmp_path, *spans) == EVENTS


def test_words_said_again_are_new_even_with_no_history(tmp_path):
    turns = [
        span("a", None, "llm", n, n, [said("user", "yes")], said("ai", "Done."), trace=str(n))
        for n in range(3)
    ]
    assert steps(tmp_path, *turns) == [("user", "yes"), ("assistant", "Done.")] * 3


def test_history_from_before_the_record_precedes_the_question(tmp_path):
    shown = [said("system", "Be brief."), said("user", "Hi"), said("ai", "Hello"), HISTORY[0]]
    assert steps(tmp_path, span("a", "r", "llm", 1, 2, shown, HISTORY[3]), WHOLE[3]) == [
        *[("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello")],
        *[EVENTS[0], EVENTS[3]],
    ]


def test_a_page_in_a_prompt_template_is_not_the_users_words(tmp_path):
    prompt = f"Context: {PAGE}\nQuestion: Where is the ferry?"
    model = span("a", "r", "llm", 1, 2, [said("user", prompt)], HISTORY[3])
    assert steps(tmp_path, model, WHOLE[3]) == [EVENTS[0], ("system", prompt), EVENTS[3]]


def test_the_question_is_found_below_a_web_servers_span(tmp_path):
    prompt = f"Context: {PAGE}"
    chain = span("c", "r", "chain", 1, 4, {"question": "Where is the ferry?"})
    model = span("a", "c", "llm", 2, 3, [said("user", prompt)], HISTORY[3])
    found = steps(tmp_path, model, chain, span("r", None, None, 0, 5))
    assert found == [EVENTS[0], ("system", prompt), EVENTS[3]]


def test_a_missing_parent_is_listed_and_the_rest_is_read(tmp_path):
    events, problems = read(write_lines(tmp_path / "traces.jsonl", [otlp(*WHOLE[:3])]))
    assert events["kind", "body"].rows() == EVENTS
    assert problems == ["a span's parent is not in the record"]


def test_a_torn_line_costs_only_the_span_that_is_cut(tmp_path):
    extra = span("x", "r", "llm", 8, 9, [said("user", "Lost " * 9)])
    torn = json.dumps(otlp(*WHOLE[:3], extra)).partition("Lost Lost")[0]
    (tmp_path / "traces.jsonl").write_text(f"{torn}\n{json.dumps(otlp(WHOLE[3]))}\n")
    events, problems = read(tmp_path / "traces.jsonl")
    assert events["kind", "body"].rows() == EVENTS
    assert problems == ["the JSON is cut short or broken here"]


def test_limits_apply_to_a_span_and_not_to_its_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(nested_records, "MAX_RECORD_BYTES", 2000)
    large = span("x", "r", "tool", 8, 9, "page", "word " * 500)
    deep = {"traceId": "t", "status": json.loads("[" * 250 + "]" * 250)}
    events, problems = read(write_lines(tmp_path / "t.json", [otlp(large, deep, *WHOLE)]))
    assert events["kind", "body"].rows() == EVENTS
    assert sorted(problems) == [nested_records.TOO_LARGE, nested_records.TOO_DEEP]


def test_a_memory_export_that_names_its_traces_is_not_one(tmp_path):
    rows = [{"id": n, "text": "Likes tea.", "trace_id": "t", "meta": runs()[0]} for n in (1, 2)]
    case = memaudit.Case.create([write_lines(tmp_path / "m.jsonl", rows)], tmp_path / "case")
    assert (case.manifest.rows("memories"), case.manifest.rows("events")) == (2, 0)
