"""The geometry of the charts, in per cent of the plot, so that labels keep their size."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from memaudit.lineage.boundary.compute import Boundary
from memaudit.lineage.clusters import Reach
from memaudit.lineage.trace.models import Exposure, Load
from memaudit.text.wording import duration

_TICKS = 8
_DAY = 86_400
_STEPS = (60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, _DAY, 2 * _DAY, 7 * _DAY, 14 * _DAY)
_MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000, 24_000)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A few gap rows among millions must still be seen.
_LEAST_HEIGHT = 1.5
_LEAST_WIDTH = 0.3


class Tick(NamedTuple):
    at: float
    label: str


class Bar(NamedTuple):
    kind: str
    x: float
    y: float
    width: float
    height: float
    rows: int
    start: datetime


class Band(NamedTuple):
    x: float
    width: float


class Timeline(NamedTuple):
    bars: list[Bar]
    ticks: list[Tick]
    levels: list[Tick]
    boundary: float | None
    outages: list[Band]
    interval: str


class Growth(NamedTuple):
    """`rows` and `users` are SVG paths in a box of 100 by 100."""

    rows: str
    users: str
    ticks: list[Tick]
    levels: list[Tick]


class Life(NamedTuple):
    """One memory, from its writing to its last load."""

    written: float | None
    dormant: Band | None
    dormant_for: str
    exposed: Band
    loads: list[tuple[float, Load]]
    ticks: list[Tick]


class _Axis(NamedTuple):
    """From and to, in seconds: the end of the last bar may lie beyond what a datetime holds."""

    start: float
    end: float

    def at(self, instant: datetime) -> float:
        share = (instant.timestamp() - self.start) / (self.end - self.start)
        return round(100 * min(max(share, 0), 1), 2)

    def ticks(self) -> list[Tick]:
        step = next((step for step in _STEPS if self.end - self.start <= step * _TICKS), None)
        marks = self._every(step) if step else self._months()
        # A label is centred on its tick, and would overhang at either end.
        return [Tick(self.at(at), label) for at, label in marks if 4 < self.at(at) < 96]

    def _every(self, step: int) -> list[tuple[datetime, str]]:
        last = min(self.end, datetime.max.replace(microsecond=0, tzinfo=UTC).timestamp())
        seconds = range(int(self.start // step + 1) * step, int(last), step)
        instants = [_EPOCH + timedelta(seconds=each) for each in seconds]
        return [
            (at, f"{at:%H:%M}" if at.hour or at.minute else f"{at.day} {at:%b}") for at in instants
        ]

    def _months(self) -> list[tuple[datetime, str]]:
        first = _EPOCH + timedelta(seconds=self.start)
        month = first.year * 12 + first.month - 1
        months = int((self.end - self.start) / (30.4 * _DAY)) + 1
        step = next(step for step in _MONTH_STEPS if months <= step * _TICKS)
        numbers = range((month // step + 1) * step, min(month + months + 1, 120_000), step)
        instants = [datetime(each // 12, each % 12 + 1, 1, tzinfo=UTC) for each in numbers]
        return [(at, f"{at:%b %Y}" if step < 12 else str(at.year)) for at in instants]


def timeline(boundary: Boundary) -> Timeline | None:
    buckets, seconds = boundary.timeline, boundary.bucket_seconds
    if not buckets:
        return None
    start, end = buckets[0].start.timestamp(), buckets[-1].start.timestamp() + seconds
    # A store written in one instant gets a bar, not a wall.
    axis = _Axis(start, max(end, start + 12 * seconds))
    slot = 100 * seconds / (axis.end - axis.start)
    top = _ceiling(max(each.attributed + each.legacy + each.gap for each in buckets))
    bars = []
    for bucket in buckets:
        x, y = round(axis.at(bucket.start) + slot * 0.1, 2), 100.0
        for kind in ("legacy", "attributed", "gap"):
            if rows := getattr(bucket, kind):
                height = round(max(100 * rows / top, _LEAST_HEIGHT), 2)
                y = round(y - height, 2)
                bars.append(Bar(kind, x, y, round(slot * 0.8, 2), height, rows, bucket.start))
    spans = [(axis.at(outage.start), axis.at(outage.end)) for outage in boundary.outages]
    return Timeline(
        bars=bars,
        ticks=axis.ticks(),
        levels=_levels(top),
        boundary=axis.at(boundary.lineage_from) if boundary.lineage_from else None,
        outages=[Band(x, round(max(to - x, _LEAST_WIDTH), 2)) for x, to in spans],
        interval=_interval(seconds),
    )


def growth(reach: list[Reach]) -> Growth | None:
    """None for a single interval, which has no growth to show."""
    if len(reach) < 2:
        return None
    start, end = reach[0].until.timestamp(), reach[-1].until.timestamp()
    axis = _Axis(start, end + (end - start) / 50)
    top = _ceiling(max(reach[-1].rows, reach[-1].users))

    # In a box of 600 by 100, near its shape on paper, where a stroke is stretched with it.
    def steps(field: str) -> str:
        moves = (
            f"H{6 * axis.at(each.until):.1f}V{100 - 100 * getattr(each, field) / top:.2f}"
            for each in reach
        )
        return f"M0 100{''.join(moves)}H600"

    return Growth(steps("rows"), steps("users"), axis.ticks(), _levels(top))


def life(exposure: Exposure) -> Life | None:
    written, first, last = exposure.inserted_at, exposure.first_loaded_at, exposure.last_loaded_at
    if first is None or last is None:
        return None
    start, end = min(written or first, first).timestamp(), max(written or last, last).timestamp()
    margin = (end - start) / 30 or 60
    earliest = datetime.min.replace(tzinfo=UTC).timestamp()
    axis = _Axis(max(start - margin, earliest), end + margin)

    def band(since: datetime, until: datetime) -> Band:
        return Band(axis.at(since), round(axis.at(until) - axis.at(since), 2))

    return Life(
        written=axis.at(written) if written else None,
        dormant=band(written, first) if written and written <= first else None,
        dormant_for=duration(exposure.dormant_seconds or 0),
        exposed=band(first, last),
        loads=[(axis.at(each.first_at), each) for each in exposure.sessions if each.first_at],
        ticks=axis.ticks(),
    )


def share(part: int, whole: int) -> str:
    """A percentage that is 0% or 100% only when it is exactly so."""
    percent = round(100 * part / whole) if whole else 0
    if percent == 0 and part:
        return "<1%"
    return ">99%" if percent == 100 and part < whole else f"{percent}%"


def _ceiling(value: int) -> int:
    """A round number, at least `value`, whose half is whole."""
    unit: int = 10 ** max(len(str(value)) - 2, 0)
    steps = (2, 4, 6, 8, 10, 12, 16, 20, 24, 30, 40, 50, 60, 80, 100)
    return next(step * unit for step in steps if step * unit >= value)


def _levels(top: int) -> list[Tick]:
    return [Tick(0, f"{top:,}"), Tick(50, f"{top // 2:,}"), Tick(100, "0")]


def _interval(seconds: int) -> str:
    units = (("day", _DAY), ("hour", 3600), ("minute", 60), ("second", 1))
    name, size = next(unit for unit in units if seconds % unit[1] == 0)
    return name if seconds == size else f"{seconds // size:,} {name}s"
