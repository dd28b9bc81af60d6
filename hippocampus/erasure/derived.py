"""Decides which episode lines, cues and topics go with an erasure.

A model wrote them in its own words, with the whole conversation and other memories before it,
and may have cited carelessly. They are cheap to lose, so whatever is in doubt goes.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import date
from functools import cached_property

from msgspec.structs import replace

from hippocampus.erasure.facts import Fact
from hippocampus.language.matching import content_words
from hippocampus.language.timestamps import day_of
from hippocampus.records.episode import SILENCE, Episode, Line
from hippocampus.records.memory import Memory
from hippocampus.records.selection import Selection
from hippocampus.records.turn import Turn, key_in

# The text of the turn at a place in the journal; nothing if it is not there.
TextAt = Callable[[str], str]


class Loss:
    """What is being erased. `restated` are texts that a judge found to say the same."""

    def __init__(
        self,
        selection: Selection,
        memories: Collection[Memory] = (),
        turns: Iterable[Turn] = (),
        restated: Collection[str] = (),
    ) -> None:
        self._selection, self._memories, self._restated = selection, memories, restated
        self._turns: dict[str, list[Turn]] = defaultdict(list)
        for turn in turns:
            self._turns[turn.key].append(turn)

    @cached_property
    def facts(self) -> list[Fact]:
        """The facts that must not be left in other words. Age alone erases none."""
        if not (self._selection.follows or self._selection.kind == "reburial"):
            return []
        return [Fact.said_by(memory.speaker, memory.content) for memory in self._memories]

    def clues(self) -> set[str]:
        """Return texts of which a line or a cue must have one to go for what it says."""
        longest = {max(fact.words, key=len) for fact in self._stated if fact.words}
        return longest | self._names | set(self._restated)

    def turn_refs(self) -> set[str]:
        """Return the places of the turns on which nothing may rest any longer."""
        cited = (source.turn for memory in self._memories for source in memory.sources)
        erased = (turn.ref for turns in self._turns.values() for turn in turns)
        return {*erased, *cited, *self._selection.outlived}

    def days_around(self) -> set[date]:
        """Return the days whose memories' cues may have borrowed erased words."""
        return {day for _, day in self._said_around}

    def lines_of(self, episode: Episode, text_at: TextAt) -> list[Line]:
        """Return the lines that go."""
        rest = self.rest_of(episode, text_at).lines
        return [line for line in episode.lines if line not in rest]

    def rest_of(self, episode: Episode, text_at: TextAt) -> Episode:
        """Return an episode without what goes. It may have no line left."""
        read = [*episode.turns, *(ref for line in episode.lines for ref in line.turns)]
        lost = {ref for ref in read if self._is_lost(ref)}
        kind, until = self._selection.kind, self._selection.until
        is_spared = bool(until and episode.started > until)

        def goes(line: Line) -> bool:
            if lost.intersection(line.turns or episode.turns):
                return True
            if (kind == "sensitive" and line.sensitive) or (kind == "guests" and lost):
                return True
            if not is_spared and self._states(line.text):
                return True
            borrowed = content_words(line.text) & erased_words if erased_words else set()
            borrowed |= set() if is_spared else self._names_in(line.text)
            return bool(borrowed and borrowed - content_words("\n".join(map(text_at, line.turns))))

        is_all_lost = lost.issuperset(read)
        erased_words = set() if is_all_lost else self._words_of(map(key_in, lost))
        turns = [ref for ref in episode.turns if ref not in lost]
        return replace(
            episode,
            id=turns[0] if turns and episode.id not in turns else episode.id,
            turns=turns,
            lines=[line for line in episode.lines if not goes(line)],
        )

    def clean(self, memory: Memory) -> list[str]:
        """Take what goes out of a surviving memory's cues and topic, and return those cues."""
        if not (memory.cues or memory.topic):
            return []
        if not (self._selection.has_words or self._wanted or self._said_around):
            return []
        moments = ((s.session, day_of(s.timestamp)) for s in memory.sources if s.timestamp)
        nearby = {word for at in moments for word in self._said_around.get(at, ())}

        def goes(label: str) -> bool:
            borrowed = (content_words(label) & nearby if nearby else set()) | self._names_in(label)
            return self._states(label) or bool(borrowed and borrowed - content_words(memory.text))

        gone = list(filter(goes, memory.cues))
        memory.cues = [cue for cue in memory.cues if cue not in gone]
        memory.topic = "" if memory.topic and goes(memory.topic) else memory.topic
        return gone

    def _is_lost(self, ref: str) -> bool:
        key = key_in(ref)
        return key in self._turns or key in self._given_by or ref in self._selection.outlived

    def _states(self, text: str) -> bool:
        if text in self._restated or self._selection.holds(text):
            return True
        said = content_words(text) if self._wanted else set()
        likely = (fact for fact in self._stated if fact.words <= said) if said else ()
        return any(fact.has_every_word_in(Fact(text).worded(by_agent=False)) for fact in likely)

    def _names_in(self, text: str) -> set[str]:
        """Return the erased facts' names in a text, in any case: cues are often in lower case."""
        return content_words(text) & self._names if self._names else set()

    def _words_of(self, keys: Iterable[str]) -> set[str]:
        """Return the words of these erased turns, and of the erased facts that they gave."""
        words: set[str] = set()
        for key in keys:
            words.update(*(content_words(turn.text) for turn in self._turns.get(key, ())))
            words.update(*(fact.words for fact in self._given_by.get(key, ())))
        return words

    @cached_property
    def _stated(self) -> list[Fact]:
        statement = self._selection.statement
        return [*self.facts, Fact.in_first_person(statement)] if statement else self.facts

    @cached_property
    def _wanted(self) -> set[str]:
        return {word for fact in self._stated for word in fact.words}

    @cached_property
    def _names(self) -> set[str]:
        return {name for fact in self._stated for name in fact.names}

    @cached_property
    def _given_by(self) -> dict[str, list[Fact]]:
        """The erased facts by the keys of their turns, which may have left the journal before."""
        found = defaultdict(list)
        for memory, fact in zip(self._memories, self.facts, strict=False):
            for source in memory.sources if self._selection.follows else ():
                if source.turn:
                    found[key_in(source.turn)].append(fact)
        return found

    @cached_property
    def _said_around(self) -> dict[tuple[str, date], set[str]]:
        """The erased words by session and day: the cues of that conversation may borrow them."""
        found: dict[tuple[str, date], set[str]] = defaultdict(set)
        for key, (turn, *_) in self._turns.items() if self._selection.follows else ():
            words = self._words_of([key])
            for moment in (turn.timestamp - SILENCE, turn.timestamp + SILENCE):
                found[turn.session, day_of(moment)] |= words
        return found
