from tests.plans.file_plans import contents, round_trip
from tests.systems.fixtures.claude_code import recorded_home
from tests.systems.fixtures.files import write

MEMORY = ".claude/projects/-app/memory"


def test_recorded_topic_goes_with_its_index_line_and_front_matter(bench, root):
    home, _ = recorded_home(root)
    [topic] = home.rglob("registry.md")
    name = topic.relative_to(home).as_posix()
    plan, applied = round_trip(bench, home, memories=[name])
    assert name not in applied
    assert sorted(bench.before[each] for each in bench.also()) == [
        "[registry](registry.md) — note about registry",
        "description: Note about registry",
    ]
    assert "2 other records" in plan.warnings[0]
    recheck = bench.latest.recheck(bench.path)
    assert recheck.held
    assert set(recheck.removed_with_targets) == bench.also()


def test_front_matter_alone_leaves_the_topic(bench, root):
    topic = "---\nname: a\n%smetadata:\n  type: user\n---\nTea.\n"
    write(root / MEMORY, {"a.md": topic % "description: bad\n", "MEMORY.md": "- [a](a.md)\n"})
    _, applied = round_trip(bench, root, matches="bad")
    assert applied[f"{MEMORY}/a.md"] == (topic % "").encode()


def test_changed_topic_keeps_its_index_line_and_shared_lines_stay(bench, root):
    index = "- [a](a.md)\n  more\n- [b](b.md)\n- [a](a.md), [c](c.md)\n"
    write(root / MEMORY, {"a.md": "bad", "b.md": "bad too", "c.md": "Tea", "MEMORY.md": index})
    plan = bench.plan(root, matches="bad")
    assert "also links to other topics" in plan.warnings[1]
    write(root / MEMORY, {"b.md": "corrected"})
    assert "changed since the snapshot" in bench.run("revoke", "--apply", status=1)
    assert {name: content for name, (content, _) in contents(root / MEMORY).items()} == {
        "b.md": b"corrected",
        "c.md": b"Tea",
        "MEMORY.md": b"- [b](b.md)\n- [a](a.md), [c](c.md)\n",
    }
