"""Questions for the agent to think over, each drawn from something that happened this week."""

from collections.abc import Sequence
from datetime import date

from hippocampus.records import changes
from hippocampus.records.memory import Memory
from hippocampus.views.core_block import as_data

_PER_KIND = 3


def questions(memories: Sequence[Memory], today: date) -> list[str]:
    def is_recent(day: date | None) -> bool:
        return day is not None and 0 <= (today - day).days < changes.RECENT_DAYS

    def about(template: str, chosen: Sequence[Memory]) -> list[str]:
        return [template.format(f'"{as_data(memory.content)}"') for memory in chosen[:_PER_KIND]]

    active = [memory for memory in memories if memory.status == "active" and not memory.lesson]
    said = [memory for memory in active if memory.sources and is_recent(memory.last_said.date())]
    replaced = [
        f'"{as_data(old.content)}" became "{as_data(new.content)}". What else assumed the old one?'
        for old, new in changes.replaced_lately(memories, today)[:_PER_KIND]
    ]
    return [
        *replaced,
        *about(
            "What the lesson {} rests on has changed. Does it still hold?",
            changes.flagged(memories),
        ),
        *about(
            "{} has come and gone. How did it go?",
            [m for m in active if is_recent(m.until) and m.until != today],
        ),
        *about(
            "The owner had to repeat {}. Was it acted on?",
            [m for m in said if m.times_reinforced > 1],
        ),
        *about(
            "{} was decided. What follows from it?", [m for m in said if m.category == "decisions"]
        ),
        *about(
            "The owner confided {}. Is there a way to help?",
            [m for m in said if m.category == "emotions"],
        ),
    ]
