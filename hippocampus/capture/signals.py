"""Which turns go to a decider, and in what batches."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

import msgspec

from hippocampus.capture.decision import Signal
from hippocampus.capture.rules import agent_words
from hippocampus.language import private_tags, requests, speech
from hippocampus.language.text import sentences, words
from hippocampus.records.turn import Turn, day_in
from hippocampus.storage import journal
from hippocampus.storage.layout import Layout
from hippocampus.storage.state import Waiting

QUESTION_CHARS = 300
# A conversation can last for months, so a game that nobody ends has to lapse.
_ROLE_PLAY_LAPSES = timedelta(minutes=30)
_A_MOMENT = timedelta(minutes=5)
_PLEASANTRIES = frozenset(
    words("ok okay thanks thank you thx cheers hi hello hey bye good great cool nice morning lol")
)


def is_signal(turn: Turn) -> bool:
    if turn.voice == "agent":
        return not turn.group and agent_words.may_matter(turn.text)
    return len(turn.text) > 60 or not _PLEASANTRIES.issuperset(words(turn.text))


def load(layout: Layout, refs: Iterable[str]) -> list[Signal]:
    """Return the turns' signals in order. A turn with no words of its own has an empty text."""
    wanted = defaultdict(set)
    for ref in refs:
        wanted[day_in(ref)].add(ref)
    found = []
    previous: dict[str, Turn] = {}
    spoken: dict[tuple[str, str | None], Signal] = {}
    playing: dict[str, datetime] = {}
    for day in sorted(wanted):
        for turn in map(_without_private, journal.read_day(layout, day)):
            text = _out_of_character(turn, playing)
            if turn.ref in wanted[day]:
                before = previous.get(turn.session)
                asked = before and before.voice == "agent" and turn.voice != "agent"
                question = before.text[-QUESTION_CHARS:] if before and asked else ""
                own = "\n".join(requests.unsealed_sentences(text))
                last = spoken.get((turn.session, turn.speaker))
                is_recent = last and turn.timestamp - last.turn.timestamp < _A_MOMENT
                found.append(Signal(turn, own, question, last.text if last and is_recent else ""))
            if turn.voice != "agent":
                spoken[turn.session, turn.speaker] = Signal(turn, text)
            previous[turn.session] = turn
    return found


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
    room = chars
    for signal in signals:
        if not (item := waiting.get(signal.turn.ref)) or item.set_aside:
            continue
        part = part_of(signal, item.offset, chars)
        room -= len(part.text) + len(part.question)
        if not batch:
            count = min(count, max(count >> item.failures, 1))
        elif room < 0 or len(batch) == count:
            break
        batch.append(part)
    return batch


def part_of(signal: Signal, offset: int, chars: int) -> Signal:
    end = offset + chars
    if end >= len(signal.text):
        return replace(signal, text=signal.text[offset:], offset=offset)
    # At a sentence if there is one, else at a word.
    end = signal.text.rfind("\n", offset, end) + 1 or signal.text.rfind(" ", offset, end) + 1 or end
    return replace(signal, text=signal.text[offset:end], offset=offset, continues_at=end)
