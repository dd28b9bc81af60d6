"""Holds a model's reply to what was said: the model proposes, and this checks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, TypeVar

import msgspec

from hippocampus.capture.decision import Decision, Fact
from hippocampus.capture.extractors import evidence, grounding, released_reply
from hippocampus.capture.extractors.evidence import Evidence, RefusedFactError
from hippocampus.capture.extractors.extractor import Extraction, Labels, Refusal, Window
from hippocampus.capture.extractors.meaning import MeaningCheck
from hippocampus.capture.extractors.prompt import RawFact, RawLabels, RawLine, speaker_of
from hippocampus.capture.extractors.reply import Parsed
from hippocampus.capture.rules.claims import is_safety_fact
from hippocampus.capture.rules.wording import in_third_person
from hippocampus.capture.signals import is_signal
from hippocampus.language import dates
from hippocampus.language.terms import terms
from hippocampus.language.text import clean, one_line, sentences, shorten
from hippocampus.privacy import secrets
from hippocampus.records.episode import Line
from hippocampus.records.memory import Memory
from hippocampus.records.turn import Turn

T = TypeVar("T")

_CHOICES = ("action", "kind", "domain")
_CUES, _CUE_CHARS, _TOPIC_CHARS, _DIARY_LINES = 6, 120, 40, 6
_MAX_ITEMS = 400


@dataclass(frozen=True)
class _Target:
    """A memory, or an earlier fact of the same reply, that a fact bears on."""

    id: str
    content: str
    said_by: tuple[str | None, str]
    memory: Memory | None = None


def judge(reply: Parsed, window: Window, meaning: MeaningCheck) -> Extraction:
    """Return what of a reply passes. The signals that a refused fact cited are left unsettled."""
    found, checker = Extraction(), _FactChecker(window, meaning)
    answered: list[str] = []
    for number, item in enumerate(reply.facts[:_MAX_ITEMS], 1):
        cited = tuple(turn.ref for turn in _cited_turns(item, window))
        try:
            if decision := checker.check(item):
                found.decisions.append(decision)
            answered += cited if _is_released(item) else ()
        except RefusedFactError as error:
            text = shorten(str(item.get("fact") or ""), 400) if isinstance(item, dict) else ""
            found.refusals.append(Refusal(f"fact {number}: {error}", text, error.word, cited))
    waiting = {signal.turn.ref for signal in window.signals}
    doubted = {ref for one in found.refusals for ref in waiting.intersection(one.turns) or waiting}
    if not reply.complete or len(reply.facts) > _MAX_ITEMS:
        found.refusals.append(Refusal("the reply was cut short"))
        doubted |= waiting - set(answered[:-1]) | set(answered[-1:])
    elif found.refusals and any(map(_is_released, reply.facts)):
        doubted |= waiting - set(answered)
    for signal in window.signals:
        (found.unsettled if signal.turn.ref in doubted else found.settled).append(signal)
    if reply.complete:
        _add_diary(reply.diary, window, found)
    found.labels = list(_labels(reply.labels, window, found))
    return found


class _FactChecker:
    def __init__(self, window: Window, meaning: MeaningCheck) -> None:
        self._window = window
        self._meaning = meaning
        self._compared = frozenset(memory.id for memory in window.memories)
        self._targets = {
            f"m{number}": _Target(memory.id, memory.content, (memory.speaker, memory.voice), memory)
            for number, memory in enumerate(window.memories, 1)
        }
        self._offered: set[str] = set()

    def check(self, item: Any) -> Decision | None:
        """Return the item's decision; None if it asks for nothing new."""
        if _is_released(item):
            raw = released_reply.as_fact(_converted(item, released_reply.RawDecision), self._window)
            return self._decision(raw, may_date=False) if raw else None
        raw = _converted(item, RawFact)
        name = raw.id if raw.id and raw.id not in self._targets else ""
        self._offered.add(name)
        if not (decision := self._decision(raw, may_date=True)):
            return None
        if name:
            turn = decision.turn
            self._targets[name] = _Target(name, decision.fact.content, (turn.speaker, turn.voice))
        return replace(decision, compared=self._compared, name=name)

    def _decision(self, raw: RawFact, *, may_date: bool) -> Decision | None:
        known = [target.content for target in self._targets.values()]
        found = evidence.gather(raw.evidence, self._window, known)
        lead = found.lead.turn
        if lead.voice == "agent" and not (
            raw.domain in ("self", "relationship") and is_signal(lead)
        ):
            raise RefusedFactError("the agent's words were offered as a fact about the owner")
        if not any(said.is_new for said, _ in found.cited):
            return None
        if may_date and _is_appointment(raw, found) and (noticed := evidence.with_notice(found)):
            # Its words are another's, so it is too faint for the core.
            found, raw = noticed, msgspec.structs.replace(raw, kind="knowledge")
        target = self._target(raw, lead)
        content = one_line(" ".join(dict.fromkeys(sentences(clean(raw.fact))))).rstrip(".。")
        if target and raw.action == "end":
            self._meaning.require_related(target.content, self._conversation(found), found)
            content = target.content
        elif target and raw.action == "reinforce" and not self._may_reword(content, target):
            content = target.content
        elif content or raw.action not in ("end", "reinforce"):
            content = dates.resolve(_as_reported(content, found), found.today, None)[0]
            self._require_grounded(content, found)
        else:
            return None  # It only repeats or ends a fact that was refused.
        if not target and self._was_put_away(content, lead):
            return None
        support = tuple((said.turn, quote) for said, quote in found.cited[:-1])
        decision = Decision(lead, _fact(raw, content, found), support=support)
        if not target or (raw.action != "end" and _displaces_safety_fact(content, target)):
            return decision
        return replace(decision, action=raw.action, target=target.id)

    def _target(self, raw: RawFact, lead: Turn) -> _Target | None:
        name = raw.memory.strip()
        target = self._targets.get(f"m{name}" if name.isdigit() else name)
        if raw.action == "create" or (not target and name and name in self._offered):
            return None
        if not target:
            raise RefusedFactError("a fact named a memory that does not exist", name)
        if target.said_by != (lead.speaker, lead.voice):
            raise RefusedFactError("one speaker's words were applied to another's memory", name)
        return target

    def _was_put_away(self, content: str, lead: Turn) -> bool:
        """Say whether these words already gave this fact, and it was since edited or replaced."""
        said = set(terms(content))
        return any(
            2 * len(said & set(terms(memory.content))) > len(said)
            for memory in self._window.memories
            if memory.status != "active" and lead.ref in {one.turn for one in memory.sources}
        )

    def _may_reword(self, content: str, target: _Target) -> bool:
        """Say whether a restatement's wording may replace the memory's: it must lose nothing."""
        if not content or target.id in self._window.drafts:
            return bool(content)
        is_owners_wording = target.memory and not target.memory.is_extracted
        kept = set(terms(target.content)) & set(terms(content))
        is_fuller = len(set(terms(content))) > len(set(terms(target.content)))
        details = re.findall(r"\d+|\b[A-Z]\w+", target.content)
        keeps_details = all(detail in content for detail in details)
        return not is_owners_wording and is_fuller and keeps_details and bool(kept)

    def _require_grounded(self, content: str, found: Evidence) -> None:
        if _holds_secret(content):
            raise RefusedFactError("a fact held a secret")
        grounding.require_subject(content)
        grounding.require_said(content, found)
        grounding.require_own(content, found)
        self._meaning.require_related(content, found.heard, found)
        self._meaning.require_faithful(content, found)

    def _conversation(self, found: Evidence) -> str:
        return "\n".join(said.text for said in self._window.conversation_of(found.lead).turns)


def _as_reported(content: str, found: Evidence) -> str:
    """Turn "I keep bees" into "User keeps bees", where a model only copied a person's words."""
    lead = found.lead.turn
    is_copy = lead.voice != "agent" and evidence.is_quoted(content, found.cited[-1][1])
    is_own = is_copy and re.match(r"(?i)(?:I|my) ", content)
    return in_third_person(content, speaker_of(lead)) if is_own else content


def _is_appointment(raw: RawFact, found: Evidence) -> bool:
    """Say whether it is a plan for one day ahead, which neither lasts nor replaces anything."""
    is_ahead = str(found.today) <= raw.date and raw.until in ("", raw.date)
    is_plain = not (raw.standing or grounding.has_address(raw.fact))
    return is_ahead and is_plain and raw.action == "create"


def _fact(raw: RawFact, content: str, found: Evidence) -> Fact:
    first, last = (_day(day, found, is_needed=not raw.standing) for day in (raw.date, raw.until))
    if first and first >= found.today and not raw.standing:
        last = max(last or first, first)
    topic, cues = _checked_labels(raw.topic, raw.cues)
    return Fact(
        content,
        found.cited[-1][1],
        raw.kind,
        raw.domain,
        standing=raw.standing,
        event_date=first,
        until=last if last and last >= found.today else None,
        topic=topic,
        cues=tuple(cues),
    )


def _day(written: str, found: Evidence, *, is_needed: bool) -> date | None:
    if not written.strip():
        return None
    try:
        day = date.fromisoformat(written.strip()[:10])
    except ValueError as error:
        if not is_needed:  # A lasting fact is whole without it.
            return None
        raise RefusedFactError("a date was not written as YYYY-MM-DD", written[:40]) from error
    grounding.require_meant(day, found)
    return day


def _displaces_safety_fact(content: str, target: _Target) -> bool:
    """Say whether an allergy or illness would be replaced by a fact about another one."""
    shared = set(terms(content)) & set(terms(target.content))
    is_about_it = any(not term.startswith("allerg") for term in shared)
    return is_safety_fact(target.content) and not is_about_it


def _add_diary(items: list[Any], window: Window, found: Extraction) -> None:
    """Add the diary lines that pass. One that does not is reported, but is worth no retry."""
    known = [*(m.content for m in window.memories), *(d.fact.content for d in found.decisions)]
    for number, item in enumerate(items[:_MAX_ITEMS], 1):
        try:
            position, line = _line(_converted(item, RawLine), window, known)
        except RefusedFactError as error:
            text = shorten(str(item.get("text") or ""), 400) if isinstance(item, dict) else ""
            reason = str(error).replace("a fact", "it")
            found.dropped.append(Refusal(f"diary line {number}: {reason}", text, error.word))
            continue
        lines = found.diary.setdefault(position, [])
        if len(lines) < _DIARY_LINES:
            lines.append(line)


def _line(raw: RawLine, window: Window, known: list[str]) -> tuple[int, Line]:
    cited = [window.turns[number] for number in sorted(set(raw.turns)) if number in window.turns]
    if not cited:
        raise RefusedFactError("a fact cited no turn")
    conversation, text = window.conversation_of(cited[0]), one_line(clean(raw.text))
    if not text or _holds_secret(text):
        raise RefusedFactError("a fact was empty or held a secret")
    # Pasted text may be described, and may give a date. It cannot decide or order anything.
    may_borrow = not grounding.has_address(text)
    grounding.require_said(text, evidence.of_conversation(conversation, known, pasted=may_borrow))
    is_dated = bool(next(dates.mentions(text, cited[0].turn.day), None))
    if raw.kind == "decided" or (raw.kind == "open" and not is_dated):
        grounding.require_own(text, evidence.of_conversation(conversation, known, pasted=False))
    turns = [said.turn.ref for said in cited if said.number <= conversation.turns[-1].number]
    return window.conversations.index(conversation), Line(raw.kind, text, turns)


def _labels(items: list[Any], window: Window, found: Extraction) -> Iterator[Labels]:
    ids = {f"m{number}": memory.id for number, memory in enumerate(window.memories, 1)}
    for number, item in enumerate(items[:_MAX_ITEMS], 1):
        try:
            raw = _converted(item, RawLabels)
        except RefusedFactError as error:
            found.dropped.append(Refusal(f"label {number}: {error}"))
            continue
        if ids.get(raw.memory) in window.unlabelled:
            yield Labels(ids[raw.memory], *_checked_labels(raw.topic, raw.cues))


def _checked_labels(topic: str, cues: list[str]) -> tuple[str, list[str]]:
    topic, *texts = (one_line(clean(text)) for text in [topic, *cues[: 2 * _CUES]])
    kept = [cue for cue in dict.fromkeys(texts) if 0 < len(cue) <= _CUE_CHARS]
    is_usable = len(topic) <= _TOPIC_CHARS and not _holds_secret(topic)
    return topic.lower() if is_usable else "", [c for c in kept if not _holds_secret(c)][:_CUES]


def _holds_secret(text: str) -> bool:
    return secrets.REDACTED in text or bool(secrets.find(text))


def _is_released(item: Any) -> bool:
    return isinstance(item, dict) and "signal" in item and "evidence" not in item


def _cited_turns(item: Any, window: Window) -> list[Turn]:
    """Return the turns that an item names, however malformed the rest of it is."""
    if _is_released(item):
        return [s.turn for n, s in enumerate(window.signals, 1) if str(n) == str(item["signal"])]
    quotes = item.get("evidence") if isinstance(item, dict) else None
    named = (
        [str(q.get("turn")) for q in quotes if isinstance(q, dict)]
        if isinstance(quotes, list)
        else []
    )
    return [said.turn for number, said in window.turns.items() if str(number) in named]


def _converted(item: Any, shape: type[T]) -> T:
    if isinstance(item, dict):
        item = {name: value for name, value in item.items() if value not in (None, "")}
        item |= {name: str(item[name]).strip().lower() for name in _CHOICES if name in item}
        if shape is RawFact:
            item |= {name: str(item[name]) for name in ("id", "memory") if name in item}
    try:
        return msgspec.convert(item, shape, strict=False)
    except msgspec.ValidationError as error:
        where = re.search(r"`\$?\.?(\w+)[^`]*`$", str(error))
        raise RefusedFactError(f"an item had a bad {where[1] if where else 'shape'}") from error
