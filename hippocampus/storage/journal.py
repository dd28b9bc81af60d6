"""The journal: the stored turns, and the episodes that sum them up."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from hippocampus.records.episode import Episode
from hippocampus.records.filters import EpisodeFilter, TurnFilter
from hippocampus.records.turn import Turn, day_in
from hippocampus.storage.protocol import ChangeSet, Store


class Journal:
    """Reads the store. A transaction's journal also takes changes, and reads them back."""

    def __init__(self, records: Store) -> None:
        self._records = records
        # By key. None stands for one that is removed.
        self._turns: dict[str, Turn | None] = {}
        self._episodes: dict[str, Episode | None] = {}
        self._streams: list[Iterable[Turn]] = []

    def days(self) -> list[str]:
        return sorted({*self._records.days(), *map(day_in, self._turns)})

    def on(self, day: str) -> list[Turn]:
        return list(self.turns(TurnFilter(day=day)))

    def at(self, refs: Collection[str]) -> list[Turn]:
        return list(self.turns(TurnFilter(refs=refs))) if refs else []

    def has(self, ref: str) -> bool:
        if ref in self._turns:
            return self._turns[ref] is not None
        return any(self._records.turns(TurnFilter(refs=[ref])))

    def count(self) -> int:
        return self._records.count_turns()

    def turns(self, where: TurnFilter) -> Iterator[Turn]:
        if not self._turns:
            return self._records.turns(where)
        stored = self._records.turns(replace(where, limit=None))
        found = [turn for turn in stored if turn.ref not in self._turns]
        found += (turn for turn in self._turns.values() if turn and where.matches(turn))
        return islice(sorted(found, key=lambda turn: turn.timestamp), where.limit)

    def episodes(self, where: EpisodeFilter) -> list[Episode]:
        if not self._episodes:
            return list(self._records.episodes(where))
        stored = self._records.episodes(replace(where, newest_first=False, limit=None))
        found = [episode for episode in stored if episode.id not in self._episodes]
        found += (one for one in self._episodes.values() if one and where.matches(one))
        found.sort(key=lambda episode: episode.started)
        return (found[::-1] if where.newest_first else found)[: where.limit]

    def add(self, turns: Iterable[Turn]) -> None:
        self._turns |= {turn.ref: turn for turn in turns}

    def stream(self, turns: Iterable[Turn]) -> None:
        """Add turns that are read only as they are committed, and cannot be read back before."""
        self._streams.append(turns)

    def remove(self, refs: Iterable[str]) -> None:
        self._turns |= dict.fromkeys(refs)

    def put_episode(self, episode: Episode) -> None:
        self._episodes[episode.id] = episode

    def remove_episode(self, episode_id: str) -> None:
        self._episodes[episode_id] = None

    def fill(self, changes: ChangeSet) -> None:
        added = [turn for turn in self._turns.values() if turn]
        changes.turns = chain(added, *self._streams) if self._streams else added
        changes.episodes = [episode for episode in self._episodes.values() if episode]
        changes.removed["turns"] = [ref for ref, turn in self._turns.items() if not turn]
        changes.removed["episodes"] = [name for name, one in self._episodes.items() if not one]
