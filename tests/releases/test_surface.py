"""Whatever a release let users name is still there. Additions pass, unless they are required."""

import pytest

from tests.releases.kept import RELEASES
from tests.releases.surface import describe


@pytest.fixture(scope="module")
def current():
    return set(describe(RELEASES[-1]))


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def released(request):
    return set((request.param / "surface.txt").read_text().splitlines())


def test_nothing_was_removed_or_renamed(released, current):
    lost = sorted(fact for fact in released - current if " requires " not in fact)
    assert not lost, "\n".join(lost)


def test_no_released_call_requires_more(released, current):
    added = [fact for fact in current - released if " requires " in fact]
    assert [fact for fact in added if fact.partition(" requires ")[0] in released] == []
