"""The store in numbers."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import get_args

from hippocampus.language.text import count
from hippocampus.records.memory import DOMAINS, Status
from hippocampus.records.scores import Band, band
from hippocampus.storage import notes
from hippocampus.storage.state import Usage
from hippocampus.workspace import Context


@dataclass
class Stats:
    memories: int
    by_status: dict[str, int]
    # These two count active memories only.
    by_band: dict[str, int]
    by_domain: dict[str, int]
    turns: int
    waiting: int
    set_aside: int
    notes: int
    disk_bytes: dict[str, int]
    model_today: Usage
    model_total: Usage
    model_by_day: dict[date, Usage]

    def summary(self) -> str:
        disk = ", ".join(f"{_size(size)} {kind}" for kind, size in self.disk_bytes.items())
        rows = {
            "Memories": f"{self.memories:,} ({_listed(self.by_status)})",
            "Active, by band": _listed(self.by_band),
            "Active, by domain": _listed(self.by_domain),
            "Turns": f"{self.turns:,} ({self.waiting:,} waiting, {self.set_aside:,} set aside)",
            "Sealed notes": f"{self.notes:,}",
            "Disk": disk,
            "Model, today": _used(self.model_today),
        }
        if self.model_by_day:
            rows[f"Since {min(self.model_by_day)}"] = _used(self.model_total)
        return "\n".join(f"{label:19}{value}" for label, value in rows.items())


def stats(context: Context) -> Stats:
    context.require_store()
    layout, state, today = context.layout, context.store.state(), context.today()
    index, days = context.store.index(today), state.usage.values()
    return Stats(
        memories=len(index.memories),
        by_status=_tally(get_args(Status), (m.status for m in index.memories)),
        by_band=_tally(get_args(Band), (band(m.importance) for m in index.active())),
        by_domain=_tally(DOMAINS, (m.domain for m in index.active())),
        turns=context.store.journal.count(),
        waiting=len(state.pending()),
        set_aside=len(state.set_aside()),
        notes=len(notes.intact(layout, notes.read_ledger(layout))),
        disk_bytes={
            "sources": sum(map(_bytes, layout.files("source"))),
            "caches": sum(map(_bytes, layout.files("cache"))),
        },
        model_today=state.usage.get(today, Usage()),
        model_total=Usage(
            sum(u.calls for u in days), sum(u.failed for u in days), sum(u.tokens for u in days)
        ),
        model_by_day=dict(sorted(state.usage.items())),
    )


def _tally(names: Iterable[str], found: Iterable[str]) -> dict[str, int]:
    return dict.fromkeys(names, 0) | Counter(found)


def _bytes(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:  # A writer's temporary file.
        return 0


def _listed(tally: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in tally.items() if number) or "none"


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def _used(usage: Usage) -> str:
    return f"{count(usage.calls, 'call')} ({usage.failed:,} failed), {count(usage.tokens, 'token')}"
