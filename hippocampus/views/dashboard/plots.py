"""The geometry of the plots, in hundredths of their width and height."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from math import ceil

from hippocampus.records.memory import Memory
from hippocampus.records.scores import DAILY_DECAY, Band
from hippocampus.views.dashboard import timeline
from hippocampus.views.dashboard.records import Record

Point = tuple[float, float]
_MOST_THREADS = 160
# Where today stands among the threads; the rest is what disuse would bring.
TODAY = 80


@dataclass(frozen=True)
class Thread:
    """One memory's importance since it was last used. `number` is its place among the records."""

    number: int
    band: Band
    start: Point
    is_in_view: bool
    past: str
    future: str


@dataclass(frozen=True)
class Fading:
    past: str
    future: str
    now: Point
    since: date
    days_ahead: int


@dataclass(frozen=True)
class Area:
    name: str
    fill: str
    edge: str


@dataclass(frozen=True)
class Chart:
    top: int
    areas: list[Area]


def threads(records: Sequence[Record], today: date, days: int) -> list[Thread]:
    """Return curves for an even sample of the active memories; thousands would be a solid block."""
    active = [(n, record) for n, record in enumerate(records) if record.status == "active"]
    sample = active[:: ceil(len(active) / _MOST_THREADS) or 1]
    return [_thread(number, record, today, days) for number, record in sample]


def _thread(number: int, record: Record, today: date, days: int) -> Thread:
    age = (today - record.refreshed[-1]).days

    def curve(first: float, last: float) -> list[Point]:
        offsets = (first + (last - first) * step / 16 for step in range(17))
        return [
            (TODAY * (1 + day / days), 100 - 100 * record.strength * DAILY_DECAY ** (age + day))
            for day in offsets
        ]

    past, future = curve(-min(age, days), 0), curve(0, days * (100 / TODAY - 1))
    return Thread(number, record.band, past[0], age <= days, _line(past), _line(future))


def fading(memory: Memory, today: date) -> Fading:
    """Return one memory's curve, from when it was first said to some way into the future."""
    starts = [(day - today).days for day in timeline.refreshed(memory, today)]
    first = min(starts[0], -1)
    last = max(60, -first // 2)

    def point(day: float, since: float) -> Point:
        importance = memory.strength * DAILY_DECAY ** (day - since)
        return 100 * (day - first) / (last - first), 100 - 100 * importance

    def curve(start: float, end: float, since: float) -> list[Point]:
        return [point(start + (end - start) * step / 12, since) for step in range(13)]

    past = [one for start, end in pairwise([*starts[-20:], 0]) for one in curve(start, end, start)]
    future = curve(0, last, starts[-1])
    return Fading(_line(past), _line(future), future[0], today + timedelta(starts[0]), last)


def stacked(series: Sequence[tuple[str, Sequence[int]]]) -> Chart:
    """Build a stacked area chart, with the first series at the bottom."""
    totals = [sum(day) for day in zip(*(values for _, values in series), strict=True)]
    top, last = _round_up(max(totals)), len(totals) - 1

    def points(heights: list[int]) -> list[Point]:
        return [(100 * day / last, 100 - 100 * height / top) for day, height in enumerate(heights)]

    areas, below = [], [0] * len(totals)
    for name, values in series:
        above = [base + value for base, value in zip(below, values, strict=True)]
        outline = [*points(above), *reversed(points(below))]
        areas.append(Area(name, _line(outline) + "Z", _line(points(above))))
        below = above
    return Chart(top, areas)


def ticks(today: date, days: int) -> list[tuple[float, date]]:
    """Return evenly spaced days before today, each with its position on the axis from 0 to 1."""
    backs = (round(days * part / 3) for part in (3, 2, 1))
    return [(1 - back / days, today - timedelta(days=back)) for back in backs]


def _round_up(number: int) -> int:
    """Round up to a tidy number whose half is whole too."""
    step: int = max(2, 2 * 10 ** len(str(number)) // 100)
    step = 10 if step == 2 and number > 20 else step
    return max(ceil(number / step), 1) * step


def _line(points: Sequence[Point]) -> str:
    return "M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in points)
