"""Which turns go to a decider, and in what batches."""

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import msgspec

from hippocampus.capture.decision import Signal
from hippocampus.capture.rules import agent_words
from hippocampus.language import private_tags, requests, speech
from hippocampus.language.text import sentences, words
from hippocampus.privacy import visibility
from hippocampus.privacy.consent import Consent
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.episode import Line
from hippocampus.records.turn import Turn, day_in
from hippocampus.storage.journal import Journal
from hippocampus.storage.state import Waiting

QUESTION_CHARS = 300
# A conversation can last for months, so a game that nobody ends has to lapse.
_ROLE_PLAY_LAPSES = timedelta(minutes=30)
_A_MOMENT = timedelta(minutes=5)
_PLEASANTRIES = frozenset(
    words("ok okay thanks thank you thx cheers hi hello hey bye good great cool nice morning lol")
)


@dataclass(frozen=True)
class Permitted:
    """What of the journal a decider may read, as consent stands now."""

    consent: Consent
    sensitivity: Sensitivity

    def text(self, text: str) -> str:
        return self.sensitivity.without(text) if self.consent.is_revoked("sensitive") else text

    def signal(self, signal: Signal) -> Signal:
        if signal.turn.voice == "guest" and not self.consent.allows("guests"):
            return replace(signal, text="")
        if not self.consent.is_revoked("sensitive"):
            return signal
        text, question, borrowed = map(self.text, (signal.text, signal.question, signal.borrowed))
        return replace(signal, text=text, question=question, borrowed=borrowed)

    def may_leave(self, turn: Turn) -> bool:
        """Say whether a turn may be sent to a model, even as context."""
        is_unwanted = turn.voice == "guest" and not self.consent.allows("guests")
        return not is_unwanted and not self.consent.was_revoked_at("model", turn.timestamp)

    def allows(self, line: Line, *, group: bool) -> bool:
        voice = "guest" if group else "owner"
        return visibility.may_show(self.consent, line.text, voice, marked_sensitive=line.sensitive)


def is_signal(turn: Turn) -> bool:
    if turn.voice == "agent":
        return not turn.group and agent_words.may_matter(turn.text)
    return not is_pleasantry(turn.text)


def is_pleasantry(text: str) -> bool:
    return len(text) <= 60 and _PLEASANTRIES.issuperset(words(text))


def load(journal: Journal, refs: Iterable[str], *, for_model: bool = False) -> list[Signal]:
    """Return the turns' signals in order. A turn with no words of its own has an empty text."""
    wanted = set(refs)
    days = sorted(set(map(day_in, wanted)))
    turns = (turn for day in days for turn in journal.on(day))
    return of_turns(turns, wanted, for_model=for_model)


def of_turns(
    turns: Iterable[Turn], wanted: Container[str] | None = None, *, for_model: bool = False
) -> list[Signal]:
    """Return the signals of the wanted turns, or of all, each read after those before it.

    A model is left the jokes and suppositions, which it judges better than the rules do.
    """
    found = []
    previous: dict[str, Turn] = {}
    spoken: dict[tuple[str, str | None], Signal] = {}
    playing: dict[str, datetime] = {}
    for turn in map(_without_private, turns):
        text = _out_of_character(turn, playing)
        if wanted is None or turn.ref in wanted:
            before = previous.get(turn.session)
            asked = before and before.voice == "agent" and turn.voice != "agent"
            question = before.text[-QUESTION_CHARS:] if before and asked else ""
            own, borrowed = _split(turn, text) if for_model else (_own_sentences(text), "")
            last = spoken.get((turn.session, turn.speaker))
            is_recent = last and turn.timestamp - last.turn.timestamp < _A_MOMENT
            earlier = last.text if last and is_recent else ""
            found.append(Signal(turn, own, question, earlier, borrowed=borrowed))
        if turn.voice != "agent":
            spoken[turn.session, turn.speaker] = Signal(turn, text)
        previous[turn.session] = turn
    return found


def for_rules(signal: Signal) -> Signal:
    """Narrow a model's signal to the sentences that the rules may take at their word."""
    own = _own_sentences(signal.text).split("\n")
    return replace(signal, text="\n".join(one for one in own if speech.PASTED not in one))


def _own_sentences(text: str) -> str:
    return "\n".join(requests.unsealed_sentences(text))


def _split(turn: Turn, text: str) -> tuple[str, str]:
    """Return the speaker's own words, and the rest. `text` is what was said out of any game."""
    if turn.voice == "agent" or requests.to_seal(text):
        return _own_sentences(text), ""
    own, pasted = speech.split_pasted(text)
    played = [] if text == turn.text else [s for s in sentences(turn.text) if s not in text]
    return own, " ".join([*played, pasted]).strip()


def _without_private(turn: Turn) -> Turn:
    """Cut private passages, which turns that an earlier release journalled may hold."""
    text = private_tags.cut(turn.text)
    return turn if text == turn.text else msgspec.structs.replace(turn, text=text)


def _out_of_character(turn: Turn, playing: dict[str, datetime]) -> str:
    since = playing.pop(turn.session, None)
    in_play = since is not None and turn.timestamp - since < _ROLE_PLAY_LAPSES
    text = "" if in_play else turn.text
    if turn.voice != "agent" and (in_play or speech.may_open_role_play(turn.text)):
        said = sentences(turn.text)
        for position, sentence in enumerate(said):
            if in_play and (speech.ends_role_play(sentence) or speech.remembered(sentence)):
                in_play, text = False, text or "\n".join(said[position:])
            elif speech.opens_role_play(sentence):
                in_play = True
    if in_play:
        playing[turn.session] = turn.timestamp
    return text


def next_batch(
    signals: Iterable[Signal], waiting: Mapping[str, Waiting], *, count: int, chars: int
) -> list[Signal]:
    """Return the next batch. Each failure halves it, so that one bad signal ends up alone."""
    batch: list[Signal] = []
    room, failures = chars, 0
    for signal in signals:
        if not (item := waiting.get(signal.turn.ref)) or item.set_aside:
            continue
        part = part_of(signal, item.offset, chars)
        room -= len(part.text) + len(part.question)
        if not batch:
            failures = item.failures
        elif room < 0 or len(batch) == count:
            break
        batch.append(part)
    return batch[: math.ceil(len(batch) / 2 ** min(failures, 10))]


def part_of(signal: Signal, offset: int, chars: int) -> Signal:
    end = offset + chars
    if end >= len(signal.text):
        return replace(signal, text=signal.text[offset:], offset=offset)
    # At a sentence if there is one, else at a word.
    end = signal.text.rfind("\n", offset, end) + 1 or signal.text.rfind(" ", offset, end) + 1 or end
    return replace(signal, text=signal.text[offset:end], offset=offset, continues_at=end)
