"""Sets the waiting signals in their conversations, for a model to read."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from hippocampus.capture import signals as signal_source
from hippocampus.capture.decision import Signal
from hippocampus.capture.episodes import stored_episode
from hippocampus.capture.extractors.extractor import Conversation, Said
from hippocampus.capture.signals import Permitted, is_signal
from hippocampus.language.text import shorten
from hippocampus.language.timestamps import day_of
from hippocampus.records import episode
from hippocampus.records.episode import SILENCE, Episode
from hippocampus.storage.journal import Journal
from hippocampus.storage.state import Waiting

_TURNS_BEFORE, _TURNS_AFTER = 8, 6
_CONTEXT_CHARS, _BORROWED_CHARS = 600, 500
# Before a short answer the agent has probably listed options, and any of them may be meant.
_AGENT_CHARS, _OPTIONS_CHARS, _SHORT_ANSWER_CHARS = 700, 1_600, 80
# The host's model takes its prompt in argv, which Windows caps at 32,767 characters.
_MOST_CHARS = 18_000
_CHARS_PER_TURN = 40


@dataclass(frozen=True)
class Reader:
    journal: Journal
    permitted: Permitted
    waiting: Mapping[str, Waiting]

    def fit(self, batch: Sequence[Signal], chars: int) -> list[Signal]:
        """Shorten a batch until it fits with its context, and ends where a conversation does."""
        batch = list(batch)
        talks = list(self._talks(batch))
        while len(batch) > 1 and self._size(batch, talks) > min(2 * chars, _MOST_CHARS):
            batch.pop()
        taken = {signal.turn.ref for signal in batch}
        for talk in talks:
            refs = {one.turn.ref for one in talk}
            is_cut = any(ref in self.waiting for ref in refs - taken)
            if is_cut and batch[-1].turn.ref in refs and batch[0].turn.ref not in refs:
                return [signal for signal in batch if signal.turn.ref not in refs]
        return batch

    def _size(self, batch: Sequence[Signal], talks: list[list[Signal]]) -> int:
        turns = (said for one in self._stretches(batch, talks) for said in one)
        return sum(len(said.text) + len(said.borrowed) + _CHARS_PER_TURN for said in turns)

    def conversations(
        self, batch: Sequence[Signal], only: Collection[str] | None = None
    ) -> list[Conversation]:
        """Return the batch's conversations. With `only`, no turn that has come since is added."""
        talks = [
            [one for one in talk if only is None or one.turn.ref in only]
            for talk in self._talks(batch)
        ]
        return [Conversation(t, self._episode(t)) for t in self._stretches(batch, talks)]

    def _talks(self, batch: Sequence[Signal]) -> Iterator[list[Signal]]:
        """Yield each whole conversation that has one of the signals, oldest first."""
        wanted, sessions = {s.turn.ref for s in batch}, {s.turn.session for s in batch}
        days = {day_of(s.turn.timestamp + step) for s in batch for step in (-SILENCE, SILENCE)}
        turns = [
            turn
            for day in sorted(days)
            for turn in self.journal.on(str(day))
            if turn.session in sessions
        ]
        for talk in episode.conversations(turns):
            if any(turn.ref in wanted for turn in talk):
                found = signal_source.of_turns(talk, for_model=True)
                yield [one for one in found if self.permitted.may_leave(one.turn)]

    def _stretches(
        self, batch: Sequence[Signal], talks: list[list[Signal]]
    ) -> Iterator[list[Said]]:
        wanted, number = {signal.turn.ref: signal for signal in batch}, 1
        for talk in talks:
            if not (places := [n for n, one in enumerate(talk) if one.turn.ref in wanted]):
                continue
            # A turn that keeps failing must not take its neighbours down with it.
            earlier = talk[max(places[0] - _TURNS_BEFORE, 0) : places[0]]
            after = talk[places[-1] + 1 :][:_TURNS_AFTER]
            stretch = [
                *(one for one in earlier if not self.waiting.get(one.turn.ref, Waiting()).failures),
                *talk[places[0] : places[-1] + 1],
                *takewhile(lambda one: one.turn.ref not in self.waiting, after),
            ]
            yield [
                self._said(number + n, one, wanted.get(one.turn.ref), stretch[n + 1 : n + 2])
                for n, one in enumerate(stretch)
            ]
            number += len(stretch)

    def _said(self, number: int, whole: Signal, due: Signal | None, reply: list[Signal]) -> Said:
        turn, allowed = whole.turn, self.permitted.text
        is_new = bool(due) or not (is_signal(turn) and whole.text)
        if turn.voice == "agent" and not due:
            offers = reply and len(reply[0].turn.text) <= _SHORT_ANSWER_CHARS
            text = _ends(turn.text, _OPTIONS_CHARS if offers else _AGENT_CHARS)
            return Said(number, turn, allowed(text), is_new=is_new)
        text = due.text if due else allowed(_ends(whole.text, _CONTEXT_CHARS))
        return Said(number, turn, text, allowed(shorten(whole.borrowed, _BORROWED_CHARS)), is_new)

    def _episode(self, turns: list[Said]) -> Episode | None:
        """Return the conversation's episode so far, less what may not be sent."""
        found = stored_episode(self.journal, turns[0].turn)
        if not found:
            return None
        lines = [line for line in found.lines if self.permitted.allows(line, group=found.group)]
        return Episode(found.id, found.session, found.started, found.ended, found.turns, lines)


def _ends(text: str, chars: int) -> str:
    """Keep a long text's start and its end, which is where a question is."""
    if len(text) <= chars:
        return text
    return f"{shorten(text, chars * 2 // 3)} {text[-chars // 3 :]}"
