"""Memories as the page's script reads them. Defaults are left out, to keep the page small."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from hippocampus.core.memory import Memory
from hippocampus.core.moments import day_of
from hippocampus.core.scores import Band
from hippocampus.core.text import shorten
from hippocampus.guards import retention, sensitive, visibility
from hippocampus.guards.consent import Consent
from hippocampus.views.dashboard import timeline, week
from hippocampus.views.dashboard.week import Event

_MOST_QUOTES, _LONGEST_QUOTE = 8, 600


class Quote(Struct, omit_defaults=True):
    text: str
    message: str
    day: date | None = None
    sensitive: bool = False


class Record(Struct, omit_defaults=True, rename="camel"):
    id: str
    text: str
    domain: str
    category: str
    status: str
    band: Band
    importance: float
    strength: float
    created: date
    refreshed: list[date]
    said: int
    quotes: list[Quote]
    keywords: str = ""
    # The id as a shell must be given it, where that differs.
    argument: str = ""
    sensitive: bool = False
    held: bool = False
    marks: list[str] = []
    week: list[Event] = []
    days_left: int | None = None
    successor: str | None = None


def prepare(memories: Sequence[Memory], consent: Consent, today: date) -> list[Record]:
    """One for each memory that may be shown."""
    shown = visibility.shown(consent, memories)
    replaced: defaultdict[str | None, list[Memory]] = defaultdict(list)
    for memory in shown:
        replaced[memory.superseded_by].append(memory)
    hidden = {memory.id for memory in memories if sensitive.is_sensitive(memory)}
    # One sentence can give two memories, of which only one is marked.
    hidden_quotes = {s.quote for memory in memories if memory.id in hidden for s in memory.sources}
    records, warning = [], consent.policy.expiry_warning_days
    for memory in shown:
        left = retention.memory_days_left(memory, consent, today) if consent.scopes else None
        argument = ("-- " if memory.id.startswith("-") else "") + shlex.quote(memory.id)
        records.append(
            Record(
                id=memory.id,
                text=memory.content,
                domain=memory.domain,
                category=memory.category,
                status=memory.status,
                band=timeline.band_of(memory, today),
                importance=memory.importance_on(today),
                strength=memory.strength,
                created=memory.created,
                refreshed=timeline.refreshed(memory, today),
                said=memory.times_reinforced,
                quotes=_quotes(memory, consent, hidden_quotes),
                keywords=" ".join(memory.keywords),
                argument="" if argument == memory.id else argument,
                sensitive=memory.id in hidden,
                held=timeline.is_held(memory, today),
                marks=_marks(memory),
                week=week.events(
                    memory,
                    today,
                    expiring=left is not None and left <= warning,
                    replaced=replaced[memory.id],
                ),
                days_left=left,
                successor=memory.superseded_by,
            )
        )
    return records


def _quotes(memory: Memory, consent: Consent, hidden: set[str]) -> list[Quote]:
    return [
        Quote(
            shorten(source.quote, _LONGEST_QUOTE),
            source.message,
            day_of(source.timestamp) if source.timestamp else None,
            source.quote in hidden or sensitive.by_vocabulary(source.quote),
        )
        for source in memory.sources[-_MOST_QUOTES:]
        if source.quote
        and visibility.may_show(
            consent, source.quote, memory.voice, marked_sensitive=source.quote in hidden
        )
    ]


def _marks(memory: Memory) -> list[str]:
    marks = {
        "pinned": memory.pinned,
        "standing": memory.standing,
        "agent's words": memory.voice == "agent",
        "another agent's words": memory.voice == "peer",
        "guest's words": memory.voice == "guest",
    }
    return [mark for mark, is_on in marks.items() if is_on]
