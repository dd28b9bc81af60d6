"""Adds a model's diary lines to their conversation's episode."""

from datetime import timedelta

from msgspec.structs import replace

from hippocampus.capture.extractors.extractor import Conversation
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.episode import Episode, Line
from hippocampus.records.filters import EpisodeFilter
from hippocampus.records.turn import Turn
from hippocampus.storage.journal import Journal
from hippocampus.storage.transaction import Transaction


def stored_episode(journal: Journal, turn: Turn) -> Episode | None:
    """Return the episode of the conversation that a turn belongs to, if one has been written."""
    for day in (turn.day, turn.day - timedelta(days=1)):
        for episode in journal.episodes(EpisodeFilter(since=day, until=day)):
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
    turns = [said.turn for said in conversation.turns]
    first, last = turns[0], turns[-1]
    episode = stored_episode(transaction.journal, first) or Episode(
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
    transaction.journal.put_episode(episode)
