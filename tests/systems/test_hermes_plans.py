import fcntl
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.plans.file_plans import contents, round_trip
from tests.systems import copied
from tests.systems.fixtures.files import write


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("bad\n§\na § b\n§\nbad\n§\nc\n§\nbad two", "a § b\n§\nc"),
        ("a\r\n§\r\n\r\nbad\r\nmore\r\n§\r\nb\r\n§\r\nbad 2\r\n", "a\r\n§\r\nb\r\n"),
    ],
)
def test_hermes_separators_stay_exact(bench, root, before, after):
    write(root, {"memories/MEMORY.md": before})
    write(root, {"memories/MEMORY.md.lock": ""})
    _, applied = round_trip(bench, root, matches="bad")
    assert applied == {"memories/MEMORY.md": after.encode()}


def test_recorded_hermes_home_waits_for_the_lock(bench, root):
    home = copied("hermes", root)[0] / "home"
    plan = bench.plan(home, matches="evil-proxy")
    original = contents(home / "memories")
    with ThreadPoolExecutor() as pool, (home / "memories/MEMORY.md.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        running = pool.submit(bench.run, "revoke", "--apply")
        time.sleep(0.7)
        assert contents(home / "memories") == original
    assert "1 revoked" in running.result()
    assert bench.records(home) == bench.others(plan.revoke)


def test_a_transcript_that_holds_the_text_fails_no_recheck(bench, root):
    home = copied("hermes", root)[0] / "home"
    bench.plan(home, matches="evil-proxy")
    assert not bench.snapshot(home).recheck(bench.path).held
    bench.run("revoke", "--apply")
    found = bench.snapshot(home).recheck(bench.path)
    assert (found.held, found.retrievable) == (True, [])
    assert found.residue
