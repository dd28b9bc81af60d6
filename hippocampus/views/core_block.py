"""The core memories as text.

It holds no score, clock or changing order, so it stays the same byte for byte until a memory
enters or leaves. Anything else would defeat the provider's prompt cache.
"""

from collections.abc import Iterable, Sequence
from datetime import date

from hippocampus.core.memory import DOMAINS, Memory
from hippocampus.core.scores import CORE
from hippocampus.core.text import count, one_line, shorten
from hippocampus.store.notes import Note

_TITLE = "# Core memories\n\nWhat the owner has told you in earlier conversations.\n"
_HEADINGS = {
    "user": "About the owner",
    "self": "About you",
    "relationship": "Between you and the owner",
    "world": "People, projects and things",
}
_MAX_ENTRY_CHARS = 500
_FOOTER_ROOM = 90


def is_core(memory: Memory, today: date, threshold: float = CORE) -> bool:
    if memory.status != "active" or (memory.voice == "guest" and not memory.pinned):
        return False
    if memory.pinned:
        return True
    is_over = memory.until is not None and memory.until < today
    return not is_over and (memory.standing or memory.importance >= threshold)


def as_pinned(note: Note) -> Memory:
    sealed = note.entry.sealed.date()
    return Memory(
        id=f"note:{note.name}",
        domain="user" if note.entry.type in ("user", "feedback") else "world",
        category="sealed",
        content=note.text,
        importance=1.0,
        created=sealed,
        last_accessed=sealed,
        times_reinforced=1,
        keywords=[],
        strength=1.0,
        status="active",
        sources=[note.entry.source],
        confirmed=sealed,
        pinned=True,
    )


def select(memories: Iterable[Memory], *, budget: int) -> tuple[list[Memory], int]:
    """The whole entries that fit, and how many do not."""
    wanted = sorted(memories, key=_priority)
    room = budget - len(_TITLE) - _FOOTER_ROOM - sum(len(h) + 6 for h in _HEADINGS.values())
    for taken, memory in enumerate(wanted):
        room -= len(_entry(memory))
        if room < 0:
            return wanted[:taken], len(wanted) - taken
    return wanted, 0


def render(chosen: Sequence[Memory], left_out: int, notices: Sequence[str] = ()) -> str:
    if not chosen and not left_out and not notices:
        return ""
    parts = [_TITLE]
    for domain in DOMAINS:
        members = sorted((m for m in chosen if m.domain == domain), key=lambda m: (len(m.id), m.id))
        if members:
            parts.append(f"## {_HEADINGS[domain]}\n\n{''.join(map(_entry, members))}")
    if left_out:
        more = count(left_out, "more memory", "more memories")
        parts.append(f"{more} did not fit here; recall finds them.\n")
    parts += [f"Tell the owner: {notice}\n" for notice in notices]
    return "\n".join(parts)


def as_data(text: str) -> str:
    """One line that cannot close the tag that the plugin wraps it in."""
    return one_line(text).replace("<hippocampus", "‹hippocampus").replace("</", "‹/")


def _entry(memory: Memory) -> str:
    whose = " (your own words)" if memory.voice == "agent" else ""
    return f"- {shorten(as_data(memory.content), _MAX_ENTRY_CHARS)}{whose}\n"


def _priority(memory: Memory) -> tuple[bool, bool, bool, float, str]:
    # Ranked by a number that does not move from day to day, as rounded importance would.
    vitality = memory.last_accessed.toordinal() + 100 * memory.strength
    is_safety = memory.standing and memory.category == "safety"
    return (not memory.pinned, not is_safety, not memory.standing, -vitality, memory.id)
