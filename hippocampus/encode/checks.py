"""The model proposes, code checks. No reason given here quotes private text."""

import re
from dataclasses import dataclass, field
from typing import Any

import msgspec

from hippocampus.core import dates
from hippocampus.core.memory import Memory
from hippocampus.core.text import clean, fold, one_line, sentences, words
from hippocampus.encode.prompt import Decision, speaker_of
from hippocampus.encode.proposal import Fact, Proposal, Signal
from hippocampus.encode.reply import Parsed
from hippocampus.encode.rules.claims import canonical_terms, claim_of, topic_words
from hippocampus.guards import secrets

_NEGATION = re.compile(
    r"n['’]t\b|\b(?:not|no|never|cannot|dont|without|nicht|nie|kein\w*|pas|jamais|nunca|non|não"
    r"|не|hates?|dislikes?|avoids?|stop(?:ped)?|quit|gave up|used to)\b|[不没]|ない|ません",
    re.IGNORECASE,
)
# A model may supply these to make a sentence of what was said.
_FRAMING = frozenset(
    canonical_terms("user agent owner assistant like prefer want name own enjoy week weekend")
)
# Inflected languages keep only a word's start: "vertrage" and "verträgt".
_SHARED_START = 4


class UngroundedError(Exception):
    pass


@dataclass
class Verdict:
    proposals: list[Proposal] = field(default_factory=list)
    # Signals that are done with, whether or not they gave a memory.
    settled: list[Signal] = field(default_factory=list)
    unsettled: list[Signal] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


def judge(reply: Parsed, signals: list[Signal], memories: list[Memory]) -> Verdict:
    verdict = Verdict()
    answered: list[int] = []
    doubted: set[int] = set()
    for item in reply.items:
        number = item.get("signal") if isinstance(item, dict) else None
        try:
            decision = _decision(item, len(signals))
            if decision.action != "skip":
                verdict.proposals.append(
                    _proposal(decision, signals[decision.signal - 1], memories)
                )
            answered.append(decision.signal)
        except UngroundedError as refusal:
            verdict.refusals.append(str(refusal))
            doubted.add(number if isinstance(number, int) else 0)
    if not reply.complete:
        verdict.refusals.append("the reply was cut short")
        doubted.update(answered[-1:])  # It may have had more to say about that one.
    for number, signal in enumerate(signals, 1):
        # Silence about a signal counts as a skip only in a reply with nothing wrong in it.
        is_done = number not in doubted and (number in answered or not verdict.refusals)
        (verdict.settled if is_done else verdict.unsettled).append(signal)
    return verdict


def _decision(item: Any, signals: int) -> Decision:
    if isinstance(item, dict):
        item = {
            name: value.strip().lower() if name in ("action", "kind", "domain") else value
            for name, value in item.items()
            if value not in (None, "")
            and (isinstance(value, str) or name not in ("action", "kind", "domain"))
        }
    try:
        decision = msgspec.convert(item, Decision, strict=False)
    except msgspec.ValidationError as error:
        where = re.search(r"`\$?\.?(\w+)`$", str(error))
        raise UngroundedError(f"a decision had a bad {where[1] if where else 'shape'}") from error
    if not 1 <= decision.signal <= signals:
        raise UngroundedError("a decision named a signal that does not exist")
    return decision


def _proposal(decision: Decision, signal: Signal, memories: list[Memory]) -> Proposal:
    assert decision.action != "skip"
    turn = signal.turn
    quote = one_line(clean(decision.quote))
    if not words(quote) or f" {' '.join(words(quote))} " not in f" {' '.join(words(signal.text))} ":
        if not words(quote) or fold(quote) not in fold(one_line(signal.text)):
            raise UngroundedError("a quote was not in its message")
    target = _target(decision, signal, memories)
    stated = target.content if target and decision.action == "reinforce" else decision.fact
    content = one_line(" ".join(dict.fromkeys(sentences(clean(stated))))).rstrip(".")
    if secrets.REDACTED in content or secrets.find(content):
        raise UngroundedError("a fact held a secret")
    if turn.voice == "agent" and decision.domain not in ("self", "relationship"):
        raise UngroundedError("the agent's words were offered as a fact about the owner")
    _require_support(content, quote, signal, target, restates=decision.action == "reinforce")
    content, span = dates.resolve(content, turn.timestamp.date(), None)
    fact = Fact(
        content,
        quote,
        decision.kind,
        decision.domain,
        standing=decision.standing,
        event_date=span.first if span else None,
        until=span.last if span and span.last > turn.day else None,
    )
    return Proposal(turn, fact, decision.action, target.id if target else None)


def _target(decision: Decision, signal: Signal, memories: list[Memory]) -> Memory | None:
    if decision.action == "create":
        return None
    if decision.memory is None or not 1 <= decision.memory <= len(memories):
        raise UngroundedError("a decision named a memory that does not exist")
    target = memories[decision.memory - 1]
    if (target.speaker, target.voice) != (signal.turn.speaker, signal.turn.voice):
        raise UngroundedError("one speaker's words were applied to another's memory")
    return target


def _require_support(
    content: str, quote: str, signal: Signal, target: Memory | None, *, restates: bool
) -> None:
    """The fact must be made of what was said: its words, its numbers, and its yes or no."""
    quoted = set(words(quote))
    context = " ".join(s for s in sentences(signal.text) if quoted & set(words(s))) or quote
    is_short = len(quote.split()) < 8
    heard = f"{signal.text} {signal.question if is_short else ''}"
    said = set(canonical_terms(f"{heard} {' '.join(topic_words(claim_of(content)))}"))
    if target and not restates:
        said |= set(canonical_terms(target.content))
    starts = {term[:_SHARED_START] for term in said}
    undated = content
    for mention in reversed(list(dates.mentions(content, signal.turn.day))):
        if any(dates.mentions(heard, signal.turn.day, "future")) or not heard.isascii():
            undated = undated[: mention.start] + undated[mention.end :]
    framing = _FRAMING | set(canonical_terms(speaker_of(signal)))
    claimed = [term for term in canonical_terms(undated) if term not in framing]
    missing = {term for term in claimed if term[:_SHARED_START] not in starts}
    names = set(canonical_terms(" ".join(re.findall(r"(?<=\w )[A-Z]\w+", undated))))
    numbers = {term for term in claimed if term.isdigit()} - said
    in_quote = {t[:_SHARED_START] for t in canonical_terms(quote)} & {
        t[:_SHARED_START] for t in claimed
    }
    is_yes_or_no = "?" in signal.question and len(quoted) < 3
    is_foreign = not canonical_terms(quote) or not quote.isascii()
    if not claimed or len(missing) * 2 > len(claimed) or numbers or not (in_quote or is_yes_or_no):
        raise UngroundedError("a fact was not supported by its quote")
    if missing & names and not is_foreign:
        raise UngroundedError("a fact held a name that was not said")
    denies, quote_denies = bool(_NEGATION.search(content)), bool(_NEGATION.search(quote))
    if denies and not _NEGATION.search(context) and not (target and not restates):
        raise UngroundedError("a fact denied what its quote affirmed")
    if quote_denies and not denies and _is_denied(content, quote):
        raise UngroundedError("a fact affirmed what its quote denied")


def _is_denied(content: str, quote: str) -> bool:
    """Whether the negation reaches the fact: not so in "I don't eat meat, I'm vegan"."""
    claimed = set(canonical_terms(content)) - _FRAMING
    parts = re.split(r"[,;.，。]|\b(?:but|and|so|because)\b", quote)
    closest = max(parts, key=lambda part: len(claimed & set(canonical_terms(part))))
    negation = _NEGATION.search(closest)
    return bool(negation and claimed & set(canonical_terms(closest[negation.end() :])))
