"""Finds past conversations and dated plans, which are asked for by time rather than by topic."""

from collections.abc import Callable
from datetime import date, timedelta
from itertools import zip_longest

from hippocampus.language.dates import Span
from hippocampus.language.timestamps import start_of
from hippocampus.search.candidates import Candidate
from hippocampus.search.search import Search
from hippocampus.storage.search_index.cache import Window

# A longer silence ends a conversation, though the host keeps the same session.
_SILENCE = timedelta(hours=2)
_TURNS_READ, _PLANS_READ, _CONVERSATIONS = 80, 40, 4
_BEFORE_THE_HIT, _AFTER_THE_HIT = 2, 5


def latest(search: Search, span: Span | None, is_current: Callable[[str], bool]) -> list[Candidate]:
    """Return the turns of the conversations in a span, or else of the last one, weightiest first.

    `is_current` tells the texts of the conversation that is going on.
    """
    window = Window(start_of(span.first), start_of(span.last + timedelta(1))) if span else Window()
    turns = search.fetch(search.scope.cache.latest_turns(window, limit=_TURNS_READ))
    sittings: list[list[Candidate]] = []
    by_session: dict[str | None, list[Candidate]] = {}
    for turn in turns:
        if is_current(turn.document.content):
            continue
        sitting = by_session.get(turn.session)
        if not sitting or sitting[0].document.said - turn.document.said > _SILENCE:
            sitting = by_session[turn.session] = []
            sittings.append(sitting)
        sitting.insert(0, turn)
    # A lone question, such as this one, is no conversation.
    sittings = [one for one in sittings if not all(t.document.only_asks for t in one)]
    # The opening says what it was about, and the end where it stopped.
    ordered = [[*one[:2], *one[:1:-1]] for one in sittings[: _CONVERSATIONS if span else 1]]
    return [turn for rank in zip_longest(*ordered) for turn in rank if turn]


def around(search: Search, hit: Candidate) -> list[Candidate]:
    """Return a turn, the turns after it, and those before it."""
    found = [hit]
    for step, limit in ((search.after, _AFTER_THE_HIT), (search.before, _BEFORE_THE_HIT)):
        turn: Candidate | None = hit
        for _ in range(limit):
            near = step(turn) if turn else None
            is_near = near and turn and abs(near.document.said - turn.document.said) < _SILENCE
            turn = near if is_near else None
            found += [turn] if turn else []
    return found


def upcoming(search: Search, today: date) -> list[Candidate]:
    """Return what has a date that is still to come, soonest first."""
    return search.fetch(search.scope.cache.due_from(today, limit=_PLANS_READ))
