from tests.plans.file_plans import round_trip
from tests.systems.fixtures.files import sample_openclaw


def test_openclaw_warns_of_its_index(bench, root):
    sample_openclaw(root, None)
    plan, applied = round_trip(bench, root / ".openclaw", matches="pkgs.relay")
    assert applied["workspace/MEMORY.md"] == b"<!-- openclaw-memory-promotion:k1 -->\n"
    assert "indexed again" in plan.warnings[0]
