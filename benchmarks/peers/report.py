"""The tables of docs/benchmarks.md."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from benchmarks.peers.scoring import Record, percentile

# How many times faster than the fastest peer we aim to be, and the figures that say so.
_AIMS = {
    "Cold recall": (6, "cold", "cold_cpu"),
    "Warm recall": (3, "warm", "warm_cpu"),
    "Ingest": (4, "per_turn", "per_turn_cpu"),
}


def quality(records: Sequence[Record]) -> str:
    rows = [
        [one.system.name, f"{one.recall:.3f}", *_traces(one.traces)]
        for one in records
        if one.system.role != "limit"
    ]
    head = [_size(records), "Recall@10", "Deleted names still on disk", "In"]
    return _table(head, rows)


def speed(records: Sequence[Record]) -> str:
    columns: dict[str, Callable[[Record], str]] = {
        _size(records): lambda one: one.system.name,
        "Cold, ms (CPU)": lambda one: f"{_ms(one.cold)} ({_ms(one.cold_cpu)})",
        "Warm, ms (CPU)": lambda one: f"{_ms(one.warm)} ({_ms(one.warm_cpu)})",
        "Warm p95, ms": lambda one: _ms(percentile(one.warm_seconds, 95)),
        "Ingest, turns/s (CPU)": lambda one: (
            f"{1 / one.per_turn:,.0f} ({1 / one.per_turn_cpu:,.0f})"
        ),
        "Recall peak, MB": lambda one: f"{one.warm_megabytes:,.0f}",
        "Ingest peak, MB": lambda one: f"{one.ingest_megabytes:,.0f}",
    }
    return _table(list(columns), [[cell(one) for cell in columns.values()] for one in records])


def aims(records: Sequence[Record]) -> str:
    """Empty unless we and a peer both ran."""
    ours = next((one for one in records if one.system.role == "ours"), None)
    limit = next((one for one in records if one.system.role == "limit"), None)
    peers = [one for one in records if one.system.role == "peer"]
    if not ours or not peers:
        return ""
    rows = []
    for name, (aim, wall, cpu) in _AIMS.items():
        fastest = min(peers, key=attrgetter(wall))
        cells = [fastest.system.name, _ratios(peers, ours, wall, cpu)]
        cells.append(_ratios(peers, limit, wall, cpu) if limit else "")
        is_met = getattr(fastest, wall) / getattr(ours, wall) >= aim
        rows.append([f"{name} {aim}× as fast", *cells, _verdict(is_met)])
    best = max(peers, key=attrgetter("recall"))
    scores = f"{ours.recall:.3f} against {best.recall:.3f}"
    rows.append(
        ["Higher recall@10", best.system.name, scores, "", _verdict(ours.recall > best.recall)]
    )
    return _table(["Aim", "Best peer", "Measured (CPU)", "The model alone", "Result"], rows)


def _ratios(peers: Sequence[Record], one: Record, wall: str, cpu: str) -> str:
    """Say how many times as fast as the best peer one is, by the clock and by processor time."""
    by_wall, by_cpu = (
        _times(min(map(attrgetter(figure), peers)) / own)
        if (own := getattr(one, figure))
        else "n/a"
        for figure in (wall, cpu)
    )
    return f"{by_wall} ({by_cpu})"


def _size(records: Sequence[Record]) -> str:
    return f"{records[0].turns:,} turns, {len(records[0].recalls):,} questions"


def _traces(traces: list[list[str]] | None) -> list[str]:
    if traces is None:
        return ["not tried", ""]
    files = sorted({path.rpartition("/")[2] for paths in traces for path in paths})
    return [f"{sum(map(bool, traces))} of {len(traces)}", ", ".join(f"`{x}`" for x in files)]


def _ms(seconds: float | None) -> str:
    if seconds is None:
        return "n/a"
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f}"


def _times(ratio: float) -> str:
    """Rounded down, so that a near miss never reads as the aim."""
    return f"{int(round(ratio * 10, 6)) / 10:.1f}×"


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "missed"


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = (head, ["---"] * len(head), *rows)
    return "\n".join(f"| {' | '.join(line)} |".replace("|  |", "| |") for line in lines)
