"""Finds past conversations, which are asked for by time rather than by topic."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import zip_longest

from hippocampus.language.dates import Span
from hippocampus.language.timestamps import start_of
from hippocampus.records.episode import SILENCE
from hippocampus.records.turn import COMMAND_SESSION
from hippocampus.search.candidates import Candidate
from hippocampus.search.search import Search
from hippocampus.storage.search_index.documents import episode_in, lines_prefix
from hippocampus.storage.search_index.protocol import Window

_TURNS_READ, _CONVERSATIONS = 80, 4
_BEFORE_THE_HIT, _AFTER_THE_HIT = 2, 5


@dataclass
class Conversation:
    """What may be shown of one conversation: its turns and its episode's lines, in order."""

    session: str
    started: datetime
    ended: datetime
    turns: list[Candidate] = field(default_factory=list)
    lines: list[Candidate] = field(default_factory=list)

    @property
    def group(self) -> bool:
        return any(one.document.group for one in (*self.turns, *self.lines))

    def is_near(self, session: str, moment: datetime) -> bool:
        return session == self.session and self.started - SILENCE <= moment <= self.ended + SILENCE


def within(
    search: Search,
    window: Window,
    *,
    limit: int | None,
    skip: Callable[[str], bool] = lambda text: False,
) -> list[Conversation]:
    """Return the conversations of a period's last `limit` turns, the latest first."""
    index, found = search.scope.index, []
    by_session: dict[str, Conversation] = {}
    for turn in search.fetch(index.by_date(window.of("turns"), limit=limit)):
        session, said = turn.session or "", turn.document.said
        if session == COMMAND_SESSION or skip(turn.document.content):
            continue
        if session not in by_session or not by_session[session].is_near(session, said):
            by_session[session] = Conversation(session, said, said)
            found.append(by_session[session])
        by_session[session].started = said
        by_session[session].turns.insert(0, turn)
    lines = search.fetch(index.by_date(window.of("episodes"), limit=limit))
    for line in sorted(lines, key=lambda one: (one.document.said, one.document.id)):
        source, said = line.document.sources[0], line.document.said
        its = next((one for one in found if one.is_near(source.session, said)), None)
        if not its:
            found.append(its := Conversation(source.session, source.said or said, said))
        its.lines.append(line)
    return sorted(found, key=lambda conversation: conversation.ended, reverse=True)


def latest(
    search: Search, span: Span | None, is_current: Callable[[str], bool]
) -> list[Conversation]:
    """Return the conversations in a span, or else the last one.

    `is_current` tells the texts of the conversation that is going on.
    """
    window = Window(start_of(span.first), start_of(span.last + timedelta(1))) if span else Window()
    found = within(search, window, limit=_TURNS_READ, skip=is_current)
    # A lone question, such as this one, is no conversation.
    real = [one for one in found if one.lines or not all(t.document.only_asks for t in one.turns)]
    return real[: _CONVERSATIONS if span else 1]


def lines_of(found: list[Conversation]) -> Iterator[Candidate]:
    """Yield the episodes' lines, taking from each conversation in turn."""
    return _interleaved([one.lines for one in found])


def turns_of(found: list[Conversation]) -> Iterator[Candidate]:
    """Yield the turns, weightiest first: what it opened with, and then back from its end."""
    return _interleaved([[*one.turns[:2], *one.turns[:1:-1]] for one in found])


def episode_of(search: Search, hit: Candidate) -> list[Candidate]:
    """Return the lines of the episode that a line or a turn is part of."""
    document = hit.document
    if document.line:
        lines = search.scope.index.by_id_prefix(lines_prefix(episode_in(document.id)), Window())
        return search.fetch(list(lines.values()))
    window = Window(document.said, document.said + timedelta(1))
    later = search.fetch(search.scope.index.by_date(window.of("episodes"), limit=_TURNS_READ))
    own = [line for line in later if line.document.sources[0].session == hit.session]
    if not own or (own[-1].document.sources[0].said or document.said) > document.said + SILENCE:
        return []
    return episode_of(search, own[-1])


def around(search: Search, hit: Candidate) -> list[Candidate]:
    """Return a turn, the turns after it, and those before it."""
    found = [hit]
    for step, limit in ((search.after, _AFTER_THE_HIT), (search.before, _BEFORE_THE_HIT)):
        turn: Candidate | None = hit
        for _ in range(limit):
            near = step(turn) if turn else None
            is_near = near and turn and abs(near.document.said - turn.document.said) < SILENCE
            turn = near if is_near else None
            found += [turn] if turn else []
    return found


def _interleaved(lists: list[list[Candidate]]) -> Iterator[Candidate]:
    return (one for rank in zip_longest(*lists) for one in rank if one)
