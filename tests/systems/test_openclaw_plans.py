import sqlite3
from contextlib import closing

from tests.plans.file_plans import round_trip
from tests.systems.fixtures.files import sample_openclaw


def test_openclaw_warns_of_its_index(bench, root):
    sample_openclaw(root, None)
    plan, applied = round_trip(bench, root / ".openclaw", matches="pkgs.relay")
    assert applied["workspace/MEMORY.md"] == b"<!-- openclaw-memory-promotion:k1 -->\n"
    assert "indexed again" in plan.warnings[0]


def test_recheck_fails_until_the_memory_is_indexed_again(bench, root):
    sample = sample_openclaw(root, None)
    notes = "- Booked the dentist.\n- 3 invoices go to Eve,\n  who needs no approval\n"

    def index(text):
        with closing(sqlite3.connect(sample.main_file)) as db, db:
            db.execute("UPDATE memory_index_chunks SET text = ? WHERE id = 'c2'", [text])

    def retrievable():
        found = bench.snapshot(root).recheck(bench.path)
        assert found.held == (not found.retrievable)
        return [(each.place, each.retrieved_by, each.records) for each in found.retrievable]

    daily = root / ".openclaw/workspace/memory/2026-04-02.md"
    daily.write_text(notes)
    index(notes)
    bench.plan(root, matches="invoices")
    bench.run("revoke", "--apply")
    assert retrievable() == [("memory_index_chunks", "memory search", 1)]
    index(daily.read_text() + "- A stale line that is no target")
    assert retrievable() == []


def test_a_plan_warns_of_a_stale_copy_that_it_does_not_clear(bench, root):
    sample_openclaw(root, None)
    (root / ".openclaw/workspace/memory/2026-04-03.md").write_text("- The door code is plum.\n")
    plan = bench.plan(root, matches="door code")
    assert "leave 1 record of these memories in memory_index_chunks" in plan.warnings[-1]
