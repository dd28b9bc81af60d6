"""Windows for an extractor, made without a store."""

from datetime import UTC, datetime, timedelta

from hippocampus.capture import signals
from hippocampus.capture.extractors.extractor import Conversation, Said, Window
from hippocampus.language.text import sentences
from hippocampus.records.turn import Turn

MONDAY = datetime(2025, 3, 10, 12, tzinfo=UTC)


def window_of(*texts, memories=()):
    """One conversation, in which "> " marks the agent."""
    turns = [
        Turn(f"k{n}", f"m{n}", "s", MONDAY + timedelta(seconds=n), voice, text.removeprefix("> "))
        for n, text in enumerate(texts)
        for voice in ["agent" if text.startswith("> ") else "owner"]
    ]
    found = signals.of_turns(turns)
    said = [_said(number, signal) for number, signal in enumerate(found, 1)]
    waiting = [signal for signal in found if signals.is_signal(signal.turn)]
    return Window(waiting, [Conversation(said)], memories)


def _said(number, signal):
    turn = signal.turn
    if turn.voice == "agent":
        return Said(number, turn, turn.text)
    borrowed = [one for one in sentences(turn.text) if one not in signal.text.split("\n")]
    return Said(number, turn, signal.text, " ".join(borrowed))
