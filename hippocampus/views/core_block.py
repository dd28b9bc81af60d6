"""Renders the core memories as text.

It holds no score, clock or changing order, so it stays the same byte for byte until a memory
enters or leaves. Anything else would defeat the provider's prompt cache.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from hippocampus.language.text import count, one_line, shorten
from hippocampus.records.memory import DOMAINS, Domain, Memory
from hippocampus.records.variety import Variety
from hippocampus.storage.notes import Note

_TITLE = "# Core memories\n\nWhat the owner has told you in earlier conversations.\n"
_HEADINGS = {
    "user": "About the owner",
    "self": "About you",
    "relationship": "Between you and the owner",
    "world": "People, projects and things",
}
# No sender is named: the block would change whenever another joined in.
_WHOSE = {"agent": " (your own words)", "peer": " (reported by another agent)"}
_MAX_ENTRY_CHARS = 500
_MAX_CHANGES = 4
# "a < 5" and "<3" stay as they are.
_OPENS_A_TAG = re.compile(r"(?i)(?:[<＜﹤〈〈⟨]|&lt;|&#0*60;|&#x0*3c;)(?! ?[\d=])")
_FOOTER_ROOM = 90


def as_pinned(note: Note) -> Memory:
    domain: Domain = "user" if note.entry.type in ("user", "feedback") else "world"
    day = note.entry.sealed.date()
    memory = Memory.fresh(
        f"note:{note.name}", note.text, 1.0, day, domain=domain, category="sealed"
    )
    memory.sources, memory.pinned = [note.entry.source], True
    return memory


def select(memories: Iterable[Memory], spread: Variety, *, budget: int) -> tuple[list[Memory], int]:
    """Return the entries that fit the budget whole, and how many do not."""
    wanted = sorted(memories, key=_priority)
    if spread.dominant:
        wanted = _round_robin(wanted, spread)
    room = budget - len(_TITLE) - _FOOTER_ROOM - sum(len(h) + 6 for h in _HEADINGS.values())
    for taken, memory in enumerate(wanted):
        room -= len(_entry(memory))
        if room < 0:
            return wanted[:taken], len(wanted) - taken
    return wanted, 0


def postscript(changed: Sequence[Memory], flagged: Sequence[Memory], notices: Sequence[str]) -> str:
    """Render recent changes and notices, without old values that the agent might repeat."""
    lines = [f"- Now, replacing what you knew: {_short(memory)}\n" for memory in changed]
    lines += [f'- In doubt, as its basis changed: the lesson "{_short(m)}"\n' for m in flagged]
    parts = [f"## What changed\n\n{''.join(lines[-_MAX_CHANGES:])}"] if lines else []
    return "\n".join([*parts, *(f"Tell the owner: {notice}\n" for notice in notices)])


def render(chosen: Sequence[Memory], left_out: int, ending: str = "") -> str:
    if not chosen and not left_out and not ending:
        return ""
    parts = [_TITLE]
    for domain in DOMAINS:
        members = sorted((m for m in chosen if m.domain == domain), key=lambda m: (len(m.id), m.id))
        if members:
            parts.append(f"## {_HEADINGS[domain]}\n\n{''.join(map(_entry, members))}")
    if left_out:
        more = count(left_out, "more memory", "more memories")
        parts.append(f"{more} did not fit here; recall finds them.\n")
    return "\n".join([*parts, ending] if ending else parts)


def lists(core: str, memory: Memory) -> bool:
    """Say whether a rendered core has a memory's line."""
    return f"\n{_entry(memory)}" in core


def terms(lender: str, *, is_limited: bool, may_write: bool) -> str:
    """Tell an agent that uses another's memory what it cannot know or do."""
    said = [f'This memory is shared with you by the owner\'s agent "{lender}".']
    if is_limited:
        said.append("You see only a part of it, so the owner may have said more than you find.")
    if not may_write:
        said.append(
            "You can only read it. Nothing said to you is kept there, so never promise to "
            f'remember, correct or forget: the owner can ask "{lender}" for that.'
        )
    return " ".join(said) + "\n"


def as_data(text: str) -> str:
    """Return one line in which nothing can open or close a tag, however it is spelled."""
    return _OPENS_A_TAG.sub("‹", one_line(text))


def _short(memory: Memory) -> str:
    whose = _WHOSE["peer"] if memory.voice == "peer" else ""
    return shorten(as_data(memory.content), 120) + whose


def _round_robin(ordered: list[Memory], spread: Variety) -> list[Memory]:
    """Reorder so that every topic gets one entry before any gets two. Pins and safety lead."""
    taken: Counter[str | None] = Counter()
    rounds = {}
    for memory in ordered:
        taken[topic := spread.topics.get(memory.id)] += 1
        rounds[memory.id] = taken[topic]
    return sorted(ordered, key=lambda memory: (*_priority(memory)[:2], rounds[memory.id]))


def _entry(memory: Memory) -> str:
    whose = _WHOSE.get(memory.voice, "")
    return f"- {shorten(as_data(memory.content), _MAX_ENTRY_CHARS)}{whose}\n"


def _priority(memory: Memory) -> tuple[bool, bool, bool, float, str]:
    # Ranked by a number that does not move from day to day, as rounded importance would.
    recency = memory.last_accessed.toordinal() + 100 * memory.strength
    is_safety = memory.standing and memory.category == "safety"
    return (not memory.pinned, not is_safety, not memory.standing, -recency, memory.id)
