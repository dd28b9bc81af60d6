"""Turns signals into decisions with no language model."""

from hippocampus.capture.decision import Decision, Signal
from hippocampus.capture.rules import agent_words, extract
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.wording import OWNER
from hippocampus.language import lexicon, speech
from hippocampus.language.text import sentences


def decide(signal: Signal, meaning: Meaning) -> list[Decision]:
    """Return every fact as new: the reconciler finds what it restates or replaces."""
    # The speaker's own calendar day: "tomorrow" just before midnight depends on their zone.
    turn, said_on = signal.turn, signal.turn.timestamp.date()
    if turn.voice == "agent":
        return [Decision(turn, fact) for fact in agent_words.facts(signal.text, said_on)]
    message = extract.Message(turn.speaker or OWNER, said_on, meaning)
    if speech.takes_back(signal.text):
        return [Decision(turn, fact, "end") for fact in extract.facts(signal.earlier, message)]
    facts = extract.facts(signal.text, message, question=signal.question, earlier=signal.earlier)
    return [Decision(turn, fact) for fact in facts]


def is_unreadable(signal: Signal) -> bool:
    """Tell whether it is in a language that the rules lack, and asks nothing of memory."""
    asks = any(map(speech.remembered, sentences(signal.text)))
    return not asks and not lexicon.is_english(signal.text)
