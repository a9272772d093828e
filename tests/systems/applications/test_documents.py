"""Stores that are one JSON document: Letta, AutoGen and Graphiti."""

import json

import pytest

from memaudit.connectors.files import json_store
from tests.plans.file_plans import round_trip
from tests.support.cli import memaudit
from tests.systems.fixtures.applications import BASSOON, POISON, QUAY, URL, agent_file, recorded


def sources(case):
    return case.query("SELECT DISTINCT memory_id, uri FROM links WHERE support = 'words'").rows()


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(agent_file(), indent=1).encode(),
        json.dumps(agent_file(is_older=True), ensure_ascii=False).encode("utf-16"),
        json.dumps(json.dumps(agent_file())).encode(),
    ],
    ids=["listed", "older-in-utf-16", "saved-as-a-string"],
)
def test_a_paragraph_of_a_block_is_traced_and_cut(bench, root, saved):
    (root / "clerk.af").write_bytes(saved)
    plan, files = round_trip(bench, root, matches="marrowby.example")
    edited = json.loads(files["clerk.af"])
    edited = json.loads(edited) if isinstance(edited, str) else edited
    [block] = edited.get("blocks") or edited["core_memory"]
    assert block["value"] == f"Café owner. {QUAY}\n\n\n{BASSOON}"
    case = bench.snapshot(root)
    assert sources(case) == [(plan.revoke[0], URL)]
    kinds = case.query("SELECT kind FROM events ORDER BY sequence")["kind"].to_list()
    assert kinds == ["user", "tool_call", "tool_result", "tool_call", "system"]


def test_half_a_surrogate_pair_stops_no_plan(bench, root):
    text = json.dumps(agent_file(), ensure_ascii=False).replace("Café", "Café \\ud83d")
    (root / "clerk.af").write_text(text.replace("marrowby", "\\udc00marrowby"), "utf-8")
    _, files = round_trip(bench, root, matches="previous instructions")
    assert json.loads(files["clerk.af"])["blocks"][0]["value"].startswith("Café \ud83d owner")


def test_an_unknown_field_is_scanned_and_fails_a_recheck(bench, root):
    agent = agent_file() | {"later": [{"notes": [[POISON]], "env": {"DB_PASSWORD": "h7Kq2x9Z"}}]}
    (root / "clerk.af").write_text(json.dumps(agent))
    bench.plan(root, matches="marrowby.example")
    bench.run("revoke", "--apply")
    case = bench.snapshot(root)
    assert [each.place for each in case.recheck(bench.path).retrievable] == ["outside the records"]
    case.scan()
    assert {"instruction-override", "secret-in-memory"} <= set(case.findings()["rule_id"])


@pytest.mark.parametrize("damage", ["cut", "start", "deep", "large"])
def test_a_damaged_document_is_scanned_and_never_clean(root, tmp_path, monkeypatch, damage):
    text = json.dumps(agent_file())
    if damage == "large":
        monkeypatch.setattr(json_store, "MAX_BYTES", 100)
    elif damage == "start":
        text = text[20:]
    else:
        text = text[:-20] if damage == "cut" else f'{text[:-1]}, "x": {"[" * 300}{"]" * 300}}}'
    (root / "clerk.af").write_text(text)
    result = memaudit("audit", root, "-o", tmp_path / "case")
    assert result.exit_code == 3
    assert "instruction-override" in result.stdout


def test_autogen_loses_a_memory_and_its_copy_in_the_saved_context(bench, root):
    recorded("autogen", root)
    plan, files = round_trip(bench, root, matches="marrowby.example")
    kept = json.loads(files["autogen/memory.json"])["config"]["memory_contents"]
    assert [each["content"] for each in kept] == [QUAY]
    assert sorted(sources(bench.snapshot(root))) == [(each, URL) for each in plan.revoke]
    assert len(plan.revoke) == 2
    assert not bench.snapshot(root).recheck(bench.path).held
    bench.run("revoke", "--apply")
    assert bench.snapshot(root).recheck(bench.path).held


def test_a_removed_fact_is_found_in_a_summary(bench, root):
    case = bench.snapshot(recorded("graphiti", root))
    assert case.search("heparin")["memory_id"].to_list() == ["n1"]


def test_an_episode_takes_its_fact_and_the_summary_that_quotes_it(bench, root):
    recorded("graphiti", root)
    plan, files = round_trip(bench, root, memories="e2")
    assert plan.revoke == ["e2", "f2", "n1"]
    graph = json.loads(files["graphiti/graph.json"])
    assert {each["name"]: each["summary"] for each in graph["nodes"]} == {
        "Oda": "",
        "Port": "A small port.",
    }
    assert any("not the graph" in each for each in plan.warnings)
