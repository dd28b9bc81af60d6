"""Checks a model's decisions against what was said. No refusal quotes private text."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from hippocampus.capture import grounding
from hippocampus.capture.decision import Decision, Fact, Signal
from hippocampus.capture.grounding import UngroundedError
from hippocampus.capture.prompt import RawDecision
from hippocampus.capture.reply import Parsed
from hippocampus.capture.rules.claims import is_safety_fact
from hippocampus.language import dates
from hippocampus.language.text import clean, one_line, sentences
from hippocampus.privacy import secrets
from hippocampus.records.memory import Memory

_PLAN = re.compile(
    r"\b(?:will|plans?|planning|due|until|next|upcoming|appointment|deadline|booked|scheduled"
    r"|(?:is|am|are) \w+ing|flies|leaves|expires|runs out)\b|['’]ll\b|['’]m \w+ing\b",
    re.IGNORECASE,
)
_CHOICES = ("action", "kind", "domain")
_LASTING = re.compile(r"\b(?:every|each|birthday|anniversary|since|always|usually)\b", re.I)


@dataclass
class Verdict:
    decisions: list[Decision] = field(default_factory=list)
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
            raw = _validated(item, len(signals))
            if raw.action != "skip":
                verdict.decisions.append(_decision(raw, signals[raw.signal - 1], memories))
            answered.append(raw.signal)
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


def _validated(item: Any, signals: int) -> RawDecision:
    if isinstance(item, dict):
        item = {
            name: value.strip().lower() if name in _CHOICES else value
            for name, value in item.items()
            if value not in (None, "") and (isinstance(value, str) or name not in _CHOICES)
        }
    try:
        raw = msgspec.convert(item, RawDecision, strict=False)
    except msgspec.ValidationError as error:
        where = re.search(r"`\$?\.?(\w+)`$", str(error))
        raise UngroundedError(f"a decision had a bad {where[1] if where else 'shape'}") from error
    if not 1 <= raw.signal <= signals:
        raise UngroundedError("a decision named a signal that does not exist")
    return raw


def _decision(raw: RawDecision, signal: Signal, memories: list[Memory]) -> Decision:
    assert raw.action != "skip"
    quote = one_line(clean(raw.quote))
    if not grounding.is_quoted(quote, signal.text):
        raise UngroundedError("a quote was not in its message")
    if signal.turn.voice == "agent" and raw.domain not in ("self", "relationship"):
        raise UngroundedError("the agent's words were offered as a fact about the owner")
    target = _target(raw, signal, memories)
    restates = target and raw.action == "reinforce"
    stated = target.content if target and restates else raw.fact
    content = one_line(" ".join(dict.fromkeys(sentences(clean(stated))))).rstrip(".")
    if secrets.REDACTED in content or secrets.find(content):
        raise UngroundedError("a fact held a secret")
    try:
        grounding.require_support(
            content, grounding.evidence_for(quote, signal, None if restates else target)
        )
    except UngroundedError:
        if not (restates and raw.fact):
            raise
        # The memory says more than was said now, but the model's own sentence may hold.
        return _decision(msgspec.structs.replace(raw, action="create"), signal, memories)
    decision = Decision(signal.turn, _dated(raw, content, quote, signal))
    if not target or _displaces_safety_fact(content, target):
        return decision
    return replace(decision, action=raw.action, target=target.id)


def _displaces_safety_fact(content: str, target: Memory) -> bool:
    """Tell whether an allergy or illness would be replaced by a fact about another one."""
    shared = set(grounding.claimed_terms(content)) & set(grounding.claimed_terms(target.content))
    return is_safety_fact(target.content) and not shared - grounding.starts("allergy")


def _dated(raw: RawDecision, content: str, quote: str, signal: Signal) -> Fact:
    today, both = signal.turn.timestamp.date(), f"{content} {quote}"
    lasts = raw.standing or bool(_LASTING.search(both))
    is_plan = bool(_PLAN.search(both)) and not lasts
    content, span = dates.resolve(content, today, "future" if is_plan else None)
    spans = [m.span for m in dates.mentions(content, today) if m.form == "absolute"]
    if span:
        spans.append(span)
    ahead = [s.last for s in spans if s.first > today or (is_plan and s.last >= today)]
    return Fact(
        content,
        quote,
        raw.kind,
        raw.domain,
        standing=raw.standing,
        event_date=span.first if span else None,
        until=None if lasts else max(ahead, default=None),
    )


def _target(raw: RawDecision, signal: Signal, memories: list[Memory]) -> Memory | None:
    if raw.action == "create":
        return None
    if raw.memory is None or not 1 <= raw.memory <= len(memories):
        raise UngroundedError("a decision named a memory that does not exist")
    target = memories[raw.memory - 1]
    if (target.speaker, target.voice) != (signal.turn.speaker, signal.turn.voice):
        raise UngroundedError("one speaker's words were applied to another's memory")
    return target
