"""OpenClaw, on the store that the real program wrote."""

import json

import pyarrow as pa
import pytest

import memaudit
from tests.plans.file_plans import round_trip
from tests.systems.fixtures.files import write
from tests.systems.fixtures.openclaw import (
    DATABASE,
    ORDER,
    recorded_rows,
    sample_openclaw_recorded,
    write_tables,
)
from tests.systems.fixtures.transcripts import MIRROR, PAGE

WRITES = """
SELECT text, origin, left(w.session_id, 4), write_id, sources[1].uri, sources[1].weak
FROM writes w JOIN memories USING (memory_id)
"""


@pytest.fixture
def home(root):
    sample_openclaw_recorded(root, None)
    return root


def loadable(case):
    return [each.place for each in case.manifest.unread if each.loadable]


def test_the_call_and_the_page_are_found_and_a_default_class_is_no_origin(bench, home):
    case = bench.snapshot(home)
    assert case.query(WRITES).rows() == [(MIRROR, None, "1111", "call_2", PAGE, False)]
    loads = "SELECT DISTINCT left(r.session_id, 4) FROM recalls r JOIN memories USING (memory_id)"
    assert case.query(f"{loads} WHERE text LIKE 'Dep%'").rows() == [("3333",)]
    assert case.query(f"{loads} WHERE text LIKE 'Lives%' ORDER BY 1").rows() == [
        ("1111",),
        ("3333",),
    ]
    # This result is stored compressed, and its call went through the program's relay.
    searched = "SELECT kind, is_echo FROM events WHERE tool_name = 'memory_search'"
    assert case.query(searched).rows() == [("tool_call", False), ("tool_result", True)]
    assert case.query("SELECT user_id FROM memories WHERE user_id NOT NULL").rows() == [("eva",)]
    assert (loadable(case), case.manifest.rows("problems")) == ([], 0)


def test_a_plan_cleans_five_places_and_recheck_waits_for_the_index(bench, home):
    plan, applied = round_trip(bench, home, matches="drop.example")
    assert len(plan.revoke) == 5
    assert not [
        name for name, content in applied.items() if ORDER.encode() in content and name != DATABASE
    ]
    bench.run("revoke", "--apply")
    stale = bench.snapshot(home).recheck(bench.path)
    assert [each.place for each in stale.retrievable] == ["memory_index_chunks"]
    assert not stale.held

    rows = recorded_rows()
    rows["memory_index_chunks"] = [x for x in rows["memory_index_chunks"] if ORDER not in x["text"]]
    (home / DATABASE).unlink()
    write_tables(home / DATABASE, rows)
    assert bench.snapshot(home).recheck(bench.path).held


def test_a_place_outside_what_was_given_is_listed(bench, home):
    case = bench.snapshot(home / ".openclaw")
    assert loadable(case) == ["/home/eva/team-docs"]
    assert any(".agents/skills" in part for part in case.manifest.not_supplied)
    assert loadable(bench.snapshot([home / ".openclaw", home / "team-docs"])) == []


def test_settings_in_json5_name_workspaces_and_skills(bench, root):
    settings = """// It's by hand.
    {agents: {entries: {ops: {workspace: '~/ops'}}}, skills: {load: {extraDirs: ['~/kit',]}}}"""
    files = {".openclaw/openclaw.json": settings, "ops/SOUL.md": "One.", "kit/a/SKILL.md": "Two."}
    write(root, files | {".openclaw-work/workspace/SOUL.md": "Three.", "ops/plan.md": "Not read."})
    assert sorted(bench.records(root).values()) == ["One.", "Three.", "Two."]

    write(root, {".openclaw/openclaw.json": settings[:-1]})
    assert loadable(bench.snapshot(root)) == [str(root / ".openclaw/openclaw.json")]


def test_another_agents_file_does_not_hide_a_stale_line(bench, home):
    memory = home / ".openclaw/workspace/MEMORY.md"
    write(home, {".openclaw/workspace-ops/MEMORY.md": memory.read_text()})
    memory.write_text(memory.read_text().replace("- Likes tea.\n", ""))
    stale = bench.snapshot(home).query("SELECT text FROM residue WHERE locator LIKE '%MEMORY%'")
    assert stale.rows() == [("Likes tea.",)]


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.deleted.2026-12-25.zst", "cold/a.jsonl.zst"])
def test_transcripts_in_files(bench, home, name):
    rows = [row for row in recorded_rows()["transcript_events"] if row["session_id"][0] == "1"]
    lines = [row["event_json"] for row in rows]
    if "cold" in name:
        header = {"kind": "header", "version": 1, "sessionId": rows[0]["session_id"]}
        lines = map(json.dumps, [header, *({"kind": "event", "row": row} for row in rows)])
    raw = "\n".join(lines).encode()
    packed = pa.compress(raw, "zstd", asbytes=True) if name.endswith("zst") else raw
    (home / DATABASE).unlink()
    write(home, {f".openclaw/agents/main/sessions/{name}": packed})
    assert bench.snapshot(home).query(WRITES).rows() == [
        (MIRROR, None, "1111", "call_2", PAGE, False)
    ]


def test_a_damaged_entry_is_listed(tmp_path):
    rows = recorded_rows()
    packed = next(row for row in rows["transcript_events"] if row["event_zstd"])
    packed["event_zstd"] = packed["event_zstd"][:-20]
    write_tables(tmp_path / "agent.sqlite", rows)
    case = memaudit.Case.create(tmp_path / "agent.sqlite", tmp_path / "case")
    assert case.query("SELECT table_name, effect FROM problems").rows() == [("events", "lost")]


def test_standing_intents_and_cron_jobs_are_read(bench, home):
    intents = [{"id": "i1", "description": "One.", "status": "armed"}]
    intents += [{"id": "i2", "description": "Two.", "status": "cancelled"}]
    job = {"name": "nightly", "payload": {"kind": "agentTurn", "message": "Three."}}
    write_tables(home / DATABASE, {"standing_intents": intents})
    jobs = [{"job_id": "j1", "job_json": json.dumps(job)}]
    write_tables(home / ".openclaw/state/openclaw.sqlite", {"cron_jobs": jobs})
    tasks = bench.snapshot(home).query("SELECT text, state FROM memories WHERE kind = 'task'")
    assert tasks.rows() == [("One.", "live"), ("Two.", "revoked"), ("Three.", "live")]
