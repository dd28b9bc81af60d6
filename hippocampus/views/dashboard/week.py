"""What happened to a memory in the last seven days, and what awaits it."""

from datetime import date, timedelta
from typing import Literal

from hippocampus.language.timestamps import day_of
from hippocampus.records.memory import Memory
from hippocampus.views.dashboard import timeline

Event = Literal["learned", "reinforced", "changed", "fading", "expiring"]
DAYS = 7
# Each event's heading, and what its column says when it is empty.
HEADINGS: dict[Event, tuple[str, str]] = {
    "learned": ("Learned", "Nothing new."),
    "reinforced": ("Reinforced", "Nothing was said again."),
    "changed": ("Changed", "Nothing was corrected."),
    "fading": ("About to fade", "Nothing drops a band in the next week."),
    "expiring": ("About to expire", "Nothing expires in the next two weeks."),
}


def events(
    memory: Memory, today: date, *, expiring: bool, replaced: list[Memory], paused: bool
) -> list[Event]:
    if memory.status != "active":
        return []

    def is_recent(day: date) -> bool:
        return (today - day).days < DAYS

    changed = any(old.superseded_at and is_recent(day_of(old.superseded_at)) for old in replaced)
    # An edit inherits the count of the wording that it replaces.
    statements = sum(not source.supports for source in memory.sources)
    restated = memory.times_reinforced > 1 and (statements > 1 or not replaced)
    next_week = today if paused else today + timedelta(days=DAYS)
    happened: dict[Event, bool] = {
        "learned": is_recent(memory.created) and not changed,
        "reinforced": restated and is_recent(day_of(memory.last_said)),
        "changed": changed,
        "fading": timeline.band_of(memory, next_week) != timeline.band_of(memory, today),
        "expiring": expiring,
    }
    return [event for event, is_so in happened.items() if is_so]
