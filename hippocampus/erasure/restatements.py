"""Finds what else states the facts that are being erased: echoes, paraphrases and duplicates."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Literal

from hippocampus.erasure.facts import Fact, Judge, Verdict
from hippocampus.erasure.records import Records
from hippocampus.language.matching import content_words
from hippocampus.language.text import is_question, sentences
from hippocampus.records.episode import Episode
from hippocampus.records.memory import Memory
from hippocampus.records.selection import Reach
from hippocampus.records.turn import Turn
from hippocampus.storage.notes import Note
from hippocampus.storage.search_index.documents import EPISODE_PREFIX, episode_in

# How many turns are judged for sharing some of a fact's words, and for being too new to search.
_BY_WORDS, _LATEST = 100, 20
# A turn with no more content words than this leans on the turn before it.
_SHORT_ANSWER = 6
_YOU = re.compile(r"(?i)\byour?\b")


@dataclass(frozen=True)
class Match:
    """A memory, turn or sealed note, as a preview or a receipt names it."""

    # What `forget` and `--keep` take.
    id: str
    kind: Literal["memory", "turn", "note"]
    day: date
    text: str
    # A turn's id in its conversation.
    message: str = ""

    @classmethod
    def of(cls, record: Memory | Turn | Note) -> "Match":
        if isinstance(record, Turn):
            return cls(record.ref, "turn", record.day, record.text, record.id)
        if isinstance(record, Memory):
            return cls(record.id, "memory", record.created, record.content)
        return cls(record.name, "note", record.entry.sealed.date(), record.text)


@dataclass(frozen=True)
class Target:
    """A fact that is being erased."""

    fact: Fact
    # Whose "I" it is about; None for the owner.
    speaker: str | None = None
    # Another agent's claim: the owner's own words are not erased for agreeing with it.
    is_hearsay: bool = False
    # Nothing said before this can have been learned from it.
    since: datetime | None = None

    def beside(self, memories: Iterable[Memory]) -> "Target":
        """Return it knowing which of its names these other memories hold."""
        names = self.fact.names
        held = (names & content_words(memory.text) for memory in memories if names)
        return replace(self, fact=replace(self.fact, common=frozenset().union(*held)))

    @classmethod
    def of(cls, record: Memory | Note) -> "Target":
        if isinstance(record, Note):
            return cls(Fact.in_first_person(record.text))
        fact = Fact.said_by(record.speaker, record.content)
        return cls(fact, record.speaker, record.voice == "peer", record.first_said)


class Finder:
    """Finds restatements. `nearest` returns the ids of the records closest to a text."""

    def __init__(self, judge: Judge, nearest: Callable[[str], Collection[str]]) -> None:
        self.judge = judge
        self.nearest = nearest

    def gather(self, records: Records, facts: list[Fact]) -> None:
        """Read every record that the methods below might judge for these facts."""
        texts = [fact.text for fact in facts]
        if self.judge.knows_meaning:
            texts += (fact.worded(by_agent=agent) for fact in facts for agent in (False, True))
            records.add_latest(3 * _LATEST)  # Some of them may be going anyway.
        near = {name for text in texts for name in self.nearest(text)}
        near |= {episode_in(name) for name in near if name.startswith(EPISODE_PREFIX)}
        words = frozenset().union(*(fact.words | fact.names for fact in facts))
        records.widen(Reach(words=words) | Reach.of_ids(near))

    def in_turns(self, targets: list[Target], turns: list[Turn]) -> dict[str, Verdict]:
        """Judge the turns that may state a target."""
        wanted = frozenset().union(*(target.fact.words for target in targets))
        shared = {t.ref: held for t in turns if wanted and (held := wanted & content_words(t.text))}
        told = {word for t in turns if t.voice != "agent" for word in shared.get(t.ref, ())}
        verdicts: dict[str, Verdict] = {}
        for target in targets:
            for turn in self._shortlist(target.fact, turns, shared):
                is_echo = _echoes_a_name(turn, target, told)
                found = Verdict.PROBABLE if is_echo else self._of_turn(target, turn)
                if target.is_hearsay and turn.voice != "agent":
                    found = min(found, Verdict.DOUBTFUL)
                verdicts[turn.ref] = max(found, verdicts.get(turn.ref, Verdict.UNRELATED))
        return verdicts

    def in_records(
        self, targets: Iterable[Target], records: list[Memory | Note]
    ) -> dict[str, Verdict]:
        """Judge memories and notes. One that says more than the fact is only doubtful."""
        facts = {Match.of(record).id: Target.of(record) for record in records}
        words = {name: content_words(other.fact.text) for name, other in facts.items()}
        verdicts: dict[str, Verdict] = {}
        for target in targets:
            shared = {name: target.fact.words & words[name] for name in facts}
            for name in _sharing_most(target.fact, shared) | set(self.nearest(target.fact.text)):
                if (other := facts.get(name)) and other.speaker == target.speaker:
                    found = self.judge.verdict(target.fact, other.fact.worded(by_agent=False))
                    if found is Verdict.PROBABLE and not self._is_only(target, other):
                        found = Verdict.DOUBTFUL
                    verdicts[name] = max(found, verdicts.get(name, Verdict.UNRELATED))
        return verdicts

    def in_lines(self, targets: Iterable[Target], episodes: list[Episode]) -> set[str]:
        """Return the texts of the episodes' lines that may state a target."""
        lines = [line for episode in episodes for line in episode.lines]
        words = {line.text: content_words(line.text) for line in lines}
        found: set[str] = set()
        for fact in (target.fact for target in targets if lines):
            texts = _sharing_most(fact, {text: fact.words & words[text] for text in words})
            if self.judge.knows_meaning:
                near = set(self.nearest(fact.worded(by_agent=False)))
                told = {episode_in(name) for name in near if name.startswith(EPISODE_PREFIX)}
                texts.update(line.text for one in episodes if one.id in told for line in one.lines)
                texts.update(line.text for line in lines if near.intersection(line.turns))
                texts.update(line.text for line in lines[-_LATEST:])
            found.update(
                text
                for text in texts - found
                if self.judge.verdict(fact, Fact(text).worded(by_agent=False))
            )
        return found

    def in_cues(self, targets: Iterable[Target], memories: list[Memory]) -> set[str]:
        """Return the cues of the nearest memories that probably state a target."""
        cued = {memory.id: memory.cues for memory in memories if memory.cues}
        return {
            cue
            for fact in (target.fact for target in targets if cued)
            for name in self.nearest(fact.text)
            for cue in cued.get(name, ())
            if self.judge.verdict(fact, cue) is Verdict.PROBABLE
        }

    def closest(self, text: str, memories: list[Memory], *, floor: float) -> list[Memory]:
        """Return the memories that are closer to the text than the floor, closest first."""
        ids = set(self.nearest(text))
        near = [memory for memory in memories if memory.id in ids]
        wordings = [Target.of(memory).fact.worded(by_agent=False) for memory in near]
        cosines = dict(zip((m.id for m in near), self.judge.closeness(text, wordings), strict=True))
        return sorted((m for m in near if cosines[m.id] >= floor), key=lambda m: -cosines[m.id])

    def _is_only(self, target: Target, other: Target) -> bool:
        back = self.judge.verdict(other.fact, target.fact.worded(by_agent=False))
        return back is Verdict.PROBABLE and (other.is_hearsay or not target.is_hearsay)

    def _of_turn(self, target: Target, turn: Turn) -> Verdict:
        if turn.voice == "agent" or turn.speaker == target.speaker:
            return self.judge.verdict(target.fact, turn.text, by_agent=turn.voice == "agent")
        # Another speaker's "I" is somebody else, and their "you" may be anybody.
        return min(self.judge.verdict(target.fact, turn.text, by_agent=True), Verdict.DOUBTFUL)

    def _shortlist(
        self, fact: Fact, turns: list[Turn], shared: dict[str, frozenset[str]]
    ) -> Iterator[Turn]:
        refs = _sharing_most(fact, {ref: found & fact.words for ref, found in shared.items()})
        if self.judge.knows_meaning:
            refs.update(self.nearest(fact.worded(by_agent=False)))
            refs.update(self.nearest(fact.worded(by_agent=True)))
            refs.update(turn.ref for turn in turns[-_LATEST:])
        return (turn for turn in turns if turn.ref in refs)


def answers(targets: list[Target], turns: list[Turn], gone: set[str]) -> Iterator[str]:
    """Yield the owner's turns that may state a fact through the erased turn before them.

    "The second one" and "no wait, the 6th" say nothing that a judge could see.
    """
    previous: dict[str, Turn] = {}
    for turn in turns:
        before, previous[turn.session] = previous.get(turn.session), turn
        if not before or before.ref not in gone or turn.ref in gone or turn.voice == "agent":
            continue
        said = content_words(turn.text)
        for fact in (target.fact for target in targets):
            is_answer = before.voice == "agent" and 0 < len(said) <= _SHORT_ANSWER
            if fact.numbers & said or (
                is_answer and fact.is_offered_in(before.text) and not is_question(turn.text)
            ):
                yield turn.ref


def _echoes_a_name(turn: Turn, target: Target, told: set[str]) -> bool:
    """Say whether the agent ties the owner to a name that it can know only from this fact."""
    if turn.voice != "agent" or not target.since or turn.said < target.since:
        return False
    addressed = (one for one in sentences(turn.text) if _YOU.search(one))
    return any(target.fact.names_in(sentence) - told for sentence in addressed)


def _sharing_most(fact: Fact, shared: dict[str, frozenset[str]]) -> set[str]:
    """Return all that have a name or the rarest word of the fact, and the best of the rest."""
    shared = {name: found for name, found in shared.items() if found}
    uses = Counter(word for found in shared.values() for word in found)
    keys = fact.names | set(sorted(uses, key=lambda word: (uses[word], word))[:1])
    ranked = sorted(shared, key=lambda name: -sum(1 / uses[word] for word in shared[name]))
    return {*ranked[:_BY_WORDS], *(name for name, found in shared.items() if found & keys)}
