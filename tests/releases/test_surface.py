"""Whatever a release let users name is still there. Additions pass, unless they are required."""

from pathlib import Path

import pytest

from tests.releases.surface import describe


@pytest.fixture(scope="module", params=["0.1.0"])
def facts(request):
    release = Path(__file__).parent / request.param
    return set((release / "surface.txt").read_text().splitlines()), set(describe(release))


def test_nothing_was_removed_or_renamed(facts):
    released, current = facts
    lost = sorted(fact for fact in released - current if " requires " not in fact)
    assert not lost, "\n".join(lost)


def test_no_released_call_requires_more(facts):
    released, current = facts
    added = [fact for fact in current - released if " requires " in fact]
    assert [fact for fact in added if fact.partition(" requires ")[0] in released] == []
