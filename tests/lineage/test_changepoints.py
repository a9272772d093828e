import random
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from memaudit.lineage.boundary.compute import compute_boundary

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def boundary(events):
    """Events are (second, logged). So is the result a second."""
    frame = pl.DataFrame(sorted(events), {"at": pl.Int64, "logged": pl.Boolean}, orient="row")
    found = compute_boundary(
        frame.with_columns((pl.col("at") * 10**6).cast(pl.Datetime("us", "UTC")))
    )
    return found and (found - EPOCH) / timedelta(seconds=1)


def phases(*spans):
    """One write a second, in spans of (writes, share logged)."""
    rng = random.Random(1)
    return list(enumerate(rng.random() < share for n, share in spans for _ in range(n)))


@pytest.mark.parametrize(
    ("spans", "expected", "slack"),
    [
        pytest.param([(500, 0), (500, 1)], 500, 0, id="sharp"),
        pytest.param([(500, 1)], 0, 0, id="always"),
        pytest.param([(500, 0), (200, 0.5), (900, 1)], 700, 6, id="gradual"),
        pytest.param(
            [(99, 0), (301, 0.1), (300, 0.5), (300, 0.8), (900, 1)], 1000, 20, id="staged"
        ),
        pytest.param([(500, 0), (300, 1), (8, 0), (900, 1)], 500, 0, id="short outage"),
        pytest.param([(500, 0), (300, 1), (900, 0), (900, 1)], 500, 0, id="long outage"),
        pytest.param([(500, 0), (100, 1), (5000, 0)], 500, 0, id="silent"),
        pytest.param([(500, 0), (30, 1), (1000, 0), (900, 1)], 1530, 0.5, id="trial"),
        pytest.param([(500, 0), (900, 0.8)], 500, 3, id="stalled high"),
        pytest.param([(500, 0), (200, 0.5), (900, 0.98)], 700, 20, id="lossy"),
        pytest.param([(1, 1)], 0, 0, id="one row"),
        pytest.param([(2, 0), (1, 1)], 2, 0, id="three rows"),
    ],
)
def test_shapes(spans, expected, slack):
    assert boundary(phases(*spans)) == pytest.approx(expected, abs=slack)


@pytest.mark.parametrize("spans", [[], [(50, 0)], [(500, 0), (900, 0.4)]])
def test_logging_never_became_the_rule(spans):
    assert boundary(phases(*spans)) is None


def test_a_lucky_streak_does_not_end_the_rollout():
    events = phases((500, 0), (100, 0.5), (1, 0), (28, 1), (1, 0), (2000, 1), (25, 0), (2000, 1))
    assert boundary(events) == 629.5


@pytest.mark.parametrize("seed", range(20))
def test_a_three_day_rollout_is_placed_within_hours(seed):
    rng, day = random.Random(seed), 86_400
    start = rng.randrange(100 * day, 130 * day)
    end = start + 3 * day
    times = [rng.randrange(300 * day) for _ in range(10_000)]
    events = [(t, t >= end or (t >= start and rng.random() < 0.5)) for t in times]
    later = [rng.randrange(end + 20 * day, 280 * day) for _ in range(11)]
    events += [(t, False) for t in [*later[1:], *range(later[0], later[0] + 15)]]
    found = boundary(events)
    assert end - day <= found <= end + day / 4
    assert sum(found <= t < end and not logged for t, logged in events) <= 2
