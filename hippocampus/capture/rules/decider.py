"""Signals in, decisions out, with no language model."""

from hippocampus.capture.decision import Decision, Fact, Signal
from hippocampus.capture.rules import agent_words, extract
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.wording import OWNER
from hippocampus.language import lexicon, speech
from hippocampus.language.text import sentences


def decide(signal: Signal, meaning: Meaning) -> list[Decision]:
    """Every fact is proposed as new: the reconciler finds what it restates or replaces."""
    return [Decision(signal.turn, fact) for fact in _facts(signal, meaning)]


def is_unreadable(signal: Signal) -> bool:
    """Whether it is in a language that the rules do not know, and asks nothing of memory."""
    asks = any(map(speech.remembered, sentences(signal.text)))
    return not asks and not lexicon.is_english(signal.text)


def _facts(signal: Signal, meaning: Meaning) -> list[Fact]:
    # The speaker's own calendar day: "tomorrow" just before midnight depends on their zone.
    said_on = signal.turn.timestamp.date()
    if signal.turn.voice == "agent":
        return list(agent_words.facts(signal.text, said_on))
    message = extract.Message(signal.turn.speaker or OWNER, said_on, meaning)
    return extract.facts(signal.text, message, question=signal.question, earlier=signal.earlier)
