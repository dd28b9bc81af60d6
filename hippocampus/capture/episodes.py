"""Adds a model's diary lines to their conversation's episode."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from hippocampus.capture.extractors.extractor import Conversation
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.episode import Episode, Line
from hippocampus.records.turn import Turn
from hippocampus.storage import episodes, files
from hippocampus.storage.layout import Layout
from hippocampus.storage.store import Transaction


def stored_episode(
    layout: Layout, turn: Turn, read: Callable[[Path], bytes | None] = files.read_bytes
) -> Episode | None:
    """Return the episode of the conversation that a turn belongs to, if one has been written."""
    for day in (turn.day, turn.day - timedelta(days=1)):
        for episode in episodes.read_day(layout, str(day), read):
            if episode.is_continued_by(turn.session, turn.timestamp):
                return episode
    return None


def record(
    transaction: Transaction,
    conversation: Conversation,
    lines: list[Line],
    sensitivity: Sensitivity,
) -> None:
    """Start or continue an episode. What is open now takes the place of what was open before."""
    layout, turns = transaction.layout, [said.turn for said in conversation.turns]
    first, last = turns[0], turns[-1]
    episode = stored_episode(layout, first, transaction.read) or Episode(
        first.ref, first.session, first.timestamp, last.timestamp, [], []
    )
    is_later = last.timestamp >= episode.ended
    kept = [line for line in episode.lines if line.kind != "open" or not is_later]
    known = {line.text for line in kept}
    added = [
        replace(one, sensitive=sensitivity.holds(one.text))
        for one in lines
        if one.text not in known
    ]
    episode.lines = [*kept, *added]
    episode.turns = list(dict.fromkeys([*episode.turns, *(turn.ref for turn in turns)]))
    episode.ended = max(episode.ended, last.timestamp)
    episode.group |= any(turn.group or turn.voice == "guest" for turn in turns)
    day = str(episode.day)
    others = [e for e in episodes.read_day(layout, day, transaction.read) if e.id != episode.id]
    episodes.write_day(transaction, day, [*others, episode])
