"""Windows for an extractor, made without a store."""

from datetime import UTC, datetime, timedelta

from hippocampus.capture import signals
from hippocampus.capture.extractors.extractor import Conversation, Said, Window
from hippocampus.records.turn import Turn

MONDAY = datetime(2025, 3, 10, 12, tzinfo=UTC)


def window_of(*texts, memories=()):
    """One conversation, in which "> " marks the agent."""
    turns = [
        Turn(f"k{n}", f"m{n}", "s", MONDAY + timedelta(seconds=n), voice, text.removeprefix("> "))
        for n, text in enumerate(texts)
        for voice in ["agent" if text.startswith("> ") else "owner"]
    ]
    found = signals.of_turns(turns, for_model=True)
    said = [_said(number, signal) for number, signal in enumerate(found, 1)]
    waiting = [signal for signal in found if signals.is_signal(signal.turn)]
    return Window(waiting, [Conversation(said)], memories)


def _said(number, signal):
    turn = signal.turn
    return Said(number, turn, turn.text if turn.voice == "agent" else signal.text, signal.borrowed)
