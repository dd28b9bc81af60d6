"""Applies decisions to the index. Time is when things were said, not when they were read."""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property

from hippocampus.capture import statements
from hippocampus.capture.decision import MAX_QUOTE_CHARS, Decision, Fact
from hippocampus.capture.neighbours import StoredNeighbours
from hippocampus.capture.rules import claims
from hippocampus.capture.rules.claims import Claim, claim_of
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.relations import Relation, calls_off, relation
from hippocampus.language.prototypes import Embed
from hippocampus.language.terms import FUNCTION_WORDS
from hippocampus.language.text import shorten, words
from hippocampus.language.timestamps import day_of, start_of
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records import tags, variety
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.memory import Memory, Source, Status, second_hand
from hippocampus.records.policy import Policy
from hippocampus.records.scores import CATEGORIES, SCORES, reinforced
from hippocampus.records.turn import Turn
from hippocampus.storage.stored_index import StoredIndex

_CANDIDATES = 16
_REPORTS = 64
_KEYWORDS = 8
_LIVE: tuple[Status, ...] = ("active", "proposed")
# The first and the latest are kept, so that a daily remark does not grow without end.
_MAX_SOURCES = 20
# "Sorry, I meant..." is about something just said.
_CORRECTION_WINDOW = timedelta(minutes=30)


@dataclass
class Changes:
    new: list[Memory] = field(default_factory=list)
    reinforced: int = 0
    superseded: int = 0


class Reconciler:
    def __init__(
        self,
        index: StoredIndex,
        embed: Embed | None,
        today: date,
        changes: Changes,
        *,
        policy: Policy,
    ) -> None:
        self._index = index
        self._meaning = Meaning(embed)
        self._sensitivity = Sensitivity(embed)
        self._today = today
        self._changes = changes
        self._neighbours = StoredNeighbours(index, MemoryFilter())
        self._reports = StoredNeighbours(index, MemoryFilter(status=_LIVE), of_peers=True)
        self._policy = policy

    @cached_property
    def _variety(self) -> variety.Variety:
        return variety.measure(self._index.core(self._today), floor=self._policy.plurality)

    def apply(self, decision: Decision) -> Memory | None:
        """Return the memory that now holds the fact, if any does."""
        turn, fact = decision.turn, decision.fact
        if decision.action == "end" and decision.target:
            self._end(self._index.get(decision.target), turn)
            return None
        if decision.action == "end":
            self._take_back(fact.content, turn)
            return None
        claim = claim_of(fact.content, turn.speaker)
        cues = claims.search_text(fact.content, turn.speaker)
        nearby = self._neighbours.of(cues, turn.speaker, _CANDIDATES)
        if turn.voice == "agent" and any(self._is_echo(claim, memory) for memory in nearby):
            return None
        related = [
            (memory, found)
            for memory in nearby
            if memory.voice == turn.voice
            and memory.id != decision.target
            and (memory.id not in decision.compared or memory.content == fact.content)
            and (found := self._relation(decision, claim, memory))
        ]
        if decision.target:
            target = self._index.get(decision.target)
            related.insert(0, (target, _named_relation(decision, target)))
        if fact.only_retires and not any(
            memory.status == "active" and found in ("replaces", "may_replace")
            for memory, found in related
        ):
            return None
        for memory, found in related:
            if found in ("same", "refines") and self._still_covers(memory, decision.turn):
                self._restate(memory, decision, reword=found == "refines")
                break
        else:
            memory = self._create(decision, claim)
        if memory.status == "active":
            rivals = [
                (rival, found)
                for rival, found in related
                if rival is not memory and not (fact.unsure and _is_settled(rival, claim))
            ]
            self._settle_rivals(memory, rivals, turn)
        is_owners_word = turn.voice == "owner" and not turn.speaker and not fact.unsure
        if memory.status == "active" and is_owners_word:
            self._overrule_peers(memory, cues, day_of(turn.said))
        return memory

    def _end(self, memory: Memory, turn: Turn) -> None:
        """Retire a memory that nothing replaces, unless it has been said again since."""
        is_newer = turn.said >= self._comparable_time(turn, memory.last_said)
        if is_newer and memory.status in ("active", "archived"):
            memory.status, memory.superseded_at, memory.pinned = "superseded", turn.said, False
            self._changes.superseded += 1

    def _take_back(self, content: str, turn: Turn) -> None:
        """Retire what was just said in jest, and restore whatever it replaced."""
        for joke in self._neighbours.of(content, turn.speaker, _CANDIDATES):
            is_fresh = len(joke.sources) == 1 and turn.said - joke.last_said < _CORRECTION_WINDOW
            if joke.content == content and joke.status == "active" and is_fresh:
                for memory in self._index.find(MemoryFilter(tagged=tags.linking_to([joke.id]))):
                    if memory.superseded_by == joke.id:
                        memory.status, memory.pinned = "active", joke.pinned
                        memory.superseded_by = memory.superseded_at = None
                self._end(joke, turn)

    def _overrule_peers(self, memory: Memory, cues: str, said: date) -> None:
        """Supersede the other agents' reports that the owner's words contradict or repeat."""
        for report in self._reports.of(cues, None, _REPORTS):
            accepted_since = report.promoted_by == "owner" and report.confirmed > said
            if not _is_live(report) or accepted_since or report.id in memory.kept_beside:
                continue
            if statements.conflict(memory.content, report.content, self._meaning):
                was_in_use = report.status == "active"
                supersede(report, memory)
                if not was_in_use:  # The agent never knew it, so for the agent nothing changed.
                    report.superseded_at = None
                self._changes.superseded += was_in_use
            elif statements.supports(memory.content, report.content):
                supersede(report, memory)
                report.superseded_at = None

    def _relation(self, decision: Decision, claim: Claim, memory: Memory) -> Relation | None:
        known, said = claim_of(memory.content, memory.speaker), decision.turn.said
        last_said = self._comparable_time(decision.turn, memory.last_said)
        if said < last_said:
            found = relation(claim, known, self._meaning, corrects=False)
            return "same" if found == "refines" else found
        if _is_plan(memory, known, day_of(said)) and calls_off(known, claim):
            return "may_replace"
        corrects = decision.fact.corrects and said - last_said < _CORRECTION_WINDOW
        same_turn = any(source.turn == decision.turn.ref for source in memory.sources)
        found = relation(known, claim, self._meaning, corrects=corrects and not same_turn)
        # Last month's visit took place: next month's is another, unless it is said to have moved.
        is_over = memory.until is not None and memory.until < day_of(said)
        is_next = is_over and decision.fact.until and known.positive == claim.positive
        if is_next and found != "same" and not (claim.marks_change or decision.fact.corrects):
            return None
        # Two things said in one breath are both meant, unless the second takes the first back.
        if same_turn and found in ("replaces", "may_replace") and known.positive == claim.positive:
            return found if claim.marks_change or claim.slot else None
        return found

    def _still_covers(self, memory: Memory, turn: Turn) -> bool:
        """Tell whether the memory held when the turn was said. If not, saying it again is new."""
        if memory.status != "superseded":
            return True
        ended = memory.superseded_at
        return ended is not None and turn.said < self._comparable_time(turn, ended)

    def _comparable_time(self, turn: Turn, moment: datetime) -> datetime:
        """Return a stored time to compare with the turn's, moving a future one to before today.

        Whether it was stored under a wrong clock or ours is wrong now, it was said first.
        """
        is_ahead = day_of(turn.said) == self._today < day_of(moment)
        return start_of(self._today) - _CORRECTION_WINDOW if is_ahead else moment

    def _is_echo(self, claim: Claim, memory: Memory) -> bool:
        known = claim_of(memory.content, memory.speaker).everything
        return len(known & claim.everything) * 5 >= 3 * min(len(known), len(claim.everything)) > 0

    def _create(self, decision: Decision, claim: Claim) -> Memory:
        turn, fact = decision.turn, decision.fact
        assert turn.voice != "system"
        standing = not fact.unsure and (fact.standing or claims.is_standing(claim, self._meaning))
        memory = Memory(
            id=self._index.new_id(),
            domain="world" if turn.voice == "guest" else fact.domain,
            category="safety" if claims.is_safety_fact(fact.content) else CATEGORIES[fact.kind],
            content=fact.content,
            importance=_score(fact),
            created=day_of(turn.said),
            last_accessed=min(turn.day, self._today),
            times_reinforced=1,
            keywords=keywords_of(fact.content, turn.speaker),
            strength=_score(fact),
            status="active",
            sources=_sources(decision),
            confirmed=self._today,
            voice=turn.voice,
            speaker=turn.speaker,
            standing=standing and turn.voice == "owner",
            sensitive=self._sensitivity.holds(fact.content),
            topic=fact.topic,
            cues=list(fact.cues),
            event_date=fact.event_date,
            until=fact.until,
        )
        memory.importance = memory.importance_on(self._today)
        self._index.add(memory)
        self._neighbours.add(memory)
        self._changes.new.append(memory)
        return memory

    def _restate(self, memory: Memory, decision: Decision, *, reword: bool) -> None:
        turn, fact = decision.turn, decision.fact
        if reword and memory.status == "active" and not (fact.unsure and memory.standing):
            memory.content, memory.keywords = fact.content, keywords_of(fact.content, turn.speaker)
            memory.sensitive |= self._sensitivity.holds(fact.content)
            if fact.event_date:
                memory.event_date, memory.until = fact.event_date, fact.until
            self._neighbours.add(memory)
        if fact.cues and (reword or not memory.cues):
            memory.topic, memory.cues = memory.topic or fact.topic, list(fact.cues)
        original = turn.ref.partition(".")[0]  # An edited message is still one source.
        if any(source.turn.partition(".")[0] == original for source in memory.sources):
            return
        cited = {source.turn for source in memory.sources}
        added = [source for source in _sources(decision) if source.turn not in cited]
        sources = sorted([*memory.sources, *added], key=lambda s: s.said or memory.first_said)
        leads = [source.turn for source in sources if not source.supports]
        dropped = set(leads[1:][: 1 - _MAX_SOURCES]) - {""}
        memory.sources = [s for s in sources if (s.supports or s.turn) not in dropped]
        memory.created = min(memory.created, day_of(turn.said))
        if memory.status == "superseded" or turn.voice != "owner":
            return
        memory.status = "active"
        memory.confirmed = self._today
        memory.standing = memory.standing or fact.standing
        if self._variety.is_dominant(memory):
            return
        if not fact.unsure:
            memory.strength = reinforced(memory.strength, SCORES[fact.kind])
        memory.last_accessed = max(memory.last_accessed, min(turn.day, self._today))
        memory.importance = memory.importance_on(self._today)
        memory.times_reinforced += 1
        self._changes.reinforced += 1

    def _settle_rivals(
        self, memory: Memory, related: list[tuple[Memory, Relation]], turn: Turn
    ) -> None:
        live = [pair for pair in related if pair[0].status in ("active", "archived")]
        certain = [rival for rival, found in live if found == "replaces"]
        possible = [rival for rival, found in live if found == "may_replace"]
        # With two sisters on record, "my sister moved" cannot be placed.
        for rival in certain or (possible if len(possible) == 1 else []):
            if memory.status == "active":
                said = max(turn.said, self._comparable_time(turn, memory.last_said))
                is_newer = said >= self._comparable_time(turn, rival.last_said)
                earlier, later = (rival, memory) if is_newer else (memory, rival)
                if second_hand(later.sources) and not second_hand(earlier.sources):
                    # A second-hand report yields to their own words.
                    later.status, later.standing = "proposed", False
                    continue
                supersede(earlier, later)
                self._changes.superseded += 1


def _score(fact: Fact) -> float:
    return SCORES["knowledge" if fact.unsure else fact.kind]


def _is_plan(memory: Memory, claim: Claim, today: date) -> bool:
    if memory.until:
        return memory.until >= today
    return claim.clause is not None and claim.clause.aspect in ("progressive", "future")


def _is_settled(memory: Memory, unsure: Claim) -> bool:
    """Tell whether a memory is proof against a statement that the rules are unsure of."""
    return (memory.standing or memory.pinned) and not (memory.until and unsure.cancels)


def _is_live(memory: Memory) -> bool:
    return memory.status in _LIVE


def supersede(earlier: Memory, later: Memory) -> None:
    if later.voice == earlier.voice == "peer" and not later.proposers:
        later.voice, later.promoted_by = "owner", None  # An edit: the words are now the owner's.
    earlier.status, earlier.superseded_by = "superseded", later.id
    earlier.superseded_at = later.last_said
    is_handed_on = earlier.standing and later.voice != "peer" and not earlier.until
    later.standing = later.standing or is_handed_on
    later.pinned, earlier.pinned = later.pinned or earlier.pinned, False


def keywords_of(content: str, speaker: str | None = None) -> list[str]:
    said = (word.partition("'")[0] for word in words(content))
    own = [word for word in said if len(word) > 2 and word not in FUNCTION_WORDS]
    topics = claims.topic_words(claim_of(content, speaker))
    return list(dict.fromkeys([*own[:_KEYWORDS], *topics]))


def _named_relation(decision: Decision, target: Memory) -> Relation:
    """Return how a fact bears on the memory that the decider named."""
    if decision.fact.content == target.content:
        return "same"
    return "refines" if decision.action == "reinforce" else "replaces"


def _sources(decision: Decision) -> list[Source]:
    lead = decision.turn
    support = [
        Source.of(turn, shorten(quote, MAX_QUOTE_CHARS), supports=lead.ref)
        for turn, quote in decision.support
    ]
    return [*support, Source.of(lead, shorten(decision.fact.quote, MAX_QUOTE_CHARS))]
