"""Memories as the page's script reads them. Defaults are left out, to keep the page small."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from datetime import date
from math import ceil

from msgspec import Struct

from hippocampus.language.text import shorten
from hippocampus.language.timestamps import day_of
from hippocampus.privacy import retention, sensitive, visibility
from hippocampus.privacy.consent import Consent
from hippocampus.records import shell
from hippocampus.records.memory import Memory
from hippocampus.records.scores import Band
from hippocampus.views.dashboard import timeline, week
from hippocampus.views.dashboard.week import Event

_MOST_QUOTES, _LONGEST_QUOTE = 8, 600
# A longer list makes the page slow to write and to open.
MOST_LISTED = 10_000
# The share of the list that each of the week's columns is sure of.
_COLUMN_SHARE = 0.05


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


def listing(
    memories: Sequence[Memory], consent: Consent, today: date, core: Container[str] = ()
) -> tuple[list[Record], Counter[Event]]:
    """Return the memories to list, and counts of the week's events among all that may be shown.

    `core` holds the ids that the agent is given.
    """
    shown = visibility.shown(consent, memories)
    weeks = _weeks(shown, consent, today)
    listed = shown if len(shown) <= MOST_LISTED else _most_important(shown, weeks, today)
    # One sentence can give two memories, of which only one is marked.
    ids, quotes = {m.id for m in listed}, {s.quote for m in listed for s in m.sources}
    related = (m for m in memories if m.id in ids or any(s.quote in quotes for s in m.sources))
    marked = [memory for memory in related if sensitive.is_sensitive(memory)]
    hidden, hidden_quotes = {m.id for m in marked}, {s.quote for m in marked for s in m.sources}
    records = []
    for memory in listed:
        argument = ("-- " if memory.id.startswith("-") else "") + shell.quote(memory.id)
        records.append(
            Record(
                id=memory.id,
                text=memory.content,
                domain=memory.domain,
                category=memory.category,
                status=memory.status,
                band=timeline.band_to_show(memory, today, in_core=memory.id in core),
                importance=memory.importance_on(today),
                strength=memory.strength,
                created=memory.created,
                refreshed=timeline.refreshed(memory, today),
                said=memory.times_reinforced,
                quotes=_quotes(memory, consent, hidden_quotes),
                keywords=" ".join(memory.keywords),
                argument="" if argument == memory.id else argument,
                sensitive=memory.id in hidden,
                held=memory.id in core and timeline.is_held(memory, today),
                marks=_marks(memory),
                week=weeks[memory.id],
                days_left=_days_left(memory, consent, today),
                successor=memory.superseded_by,
            )
        )
    return records, Counter(event for events in weeks.values() for event in events)


def _weeks(shown: list[Memory], consent: Consent, today: date) -> dict[str, list[Event]]:
    replaced: defaultdict[str | None, list[Memory]] = defaultdict(list)
    for memory in shown:
        replaced[memory.superseded_by].append(memory)
    weeks, warning = {}, consent.policy.expiry_warning_days
    for memory in shown:
        left = _days_left(memory, consent, today)
        weeks[memory.id] = week.events(
            memory,
            today,
            expiring=left is not None and left <= warning,
            replaced=replaced.get(memory.id, []),
            paused=bool(consent.resting_since),
        )
    return weeks


def _days_left(memory: Memory, consent: Consent, today: date) -> int | None:
    return retention.memory_days_left(memory, consent, today) if consent.scopes else None


def _most_important(
    shown: list[Memory], weeks: dict[str, list[Event]], today: date
) -> list[Memory]:
    """Choose the strongest memories, overall and in each week column, in the index's order."""

    def rank(memory: Memory) -> tuple[bool, bool, float]:
        is_live = memory.status in ("active", "proposed")
        return not timeline.is_held(memory, today), not is_live, -memory.importance

    ranked = [memory.id for memory in sorted(shown, key=rank)]
    columns = ([key for key in ranked if event in weeks[key]] for event in week.HEADINGS)
    leading = [key for column in columns for key in column[: ceil(MOST_LISTED * _COLUMN_SHARE)]]
    chosen = set(list(dict.fromkeys([*leading, *ranked]))[:MOST_LISTED])
    return [memory for memory in shown if memory.id in chosen]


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
        and not source.supports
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
