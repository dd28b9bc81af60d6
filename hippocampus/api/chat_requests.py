"""Carries out what the owner asks in chat. Each returns a confirmation that quotes nothing."""

from datetime import timedelta

from hippocampus.api import erasing, sealing
from hippocampus.core import requests
from hippocampus.core.errors import RefusedError
from hippocampus.core.selection import Selection, asked_in_chat, of_turns
from hippocampus.core.text import count
from hippocampus.core.turn import Turn
from hippocampus.store.store import Transaction

# Nobody previews an erasure that is asked for in chat, and "forget about Python" may be small talk.
MAX_TURNS_ERASED_FROM_CHAT = 40
_JUST_SAID = timedelta(minutes=30)


def seal(transaction: Transaction, turn: Turn) -> str | None:
    is_owners = turn.voice == "owner" and not turn.speaker
    request = requests.to_seal(turn.text) if is_owners else None
    if not request:
        return None
    try:
        sealing.seal(transaction, request.statement, turn)
    except RefusedError as refusal:
        return str(refusal)
    return f"Sealed the note of {turn.timestamp:%Y-%m-%d %H:%M}. `hippocampus notes` shows it."


def forget(transaction: Transaction, request: Turn, topic: str) -> str:
    selection = asked_in_chat(topic, request) if topic else _just_said(transaction, request)
    found = erasing.plan(transaction, selection)
    asked = f"The request to forget of {request.timestamp:%Y-%m-%d %H:%M}"
    if len(found.turns) > MAX_TURNS_ERASED_FROM_CHAT:
        return (
            f"{asked} matches {len(found.turns):,} turns, so it needs a preview and nothing was "
            "erased yet: run `hippocampus forget --about TOPIC`."
        )
    if not found:
        return f"{asked} matched nothing that is stored."
    erasing.carry_out(transaction, selection, found)
    memories, turns = count(len(found.memories), "memory", "memories"), len(found.turns)
    return (
        f"{asked} erased {memories}, {count(turns, 'turn')} and {count(len(found.notes), 'note')}."
    )


def _just_said(transaction: Transaction, request: Turn) -> Selection:
    earlier = [
        turn
        for day in (request.day - timedelta(days=1), request.day)
        for turn in transaction.peek_day(str(day))
        if (turn.session, turn.voice) == (request.session, "owner")
        and request.timestamp - _JUST_SAID < turn.timestamp <= request.timestamp
    ]
    return of_turns("chat", {turn.ref for turn in earlier[-1:]})
