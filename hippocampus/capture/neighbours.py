"""Finds the memories that a statement may bear on, without comparing it to all of them."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache

from hippocampus.capture.rules.claims import canonical_terms, synonyms_of
from hippocampus.language.terms import terms
from hippocampus.records import tags
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.memory import Memory
from hippocampus.storage.stored_index import StoredIndex

# A word found in more memories than this is only followed to the latest of them.
_PER_TERM = 60
# A word found in more memories than this adds the least weight.
_COUNTED = 1000


class Neighbours:
    """An index of memories by word. Peers' words are kept apart, so a flood hides nothing."""

    def __init__(self, memories: list[Memory], *, of_peers: bool = False) -> None:
        self._of_peers = of_peers
        self._memories: list[Memory] = []
        self._postings: dict[tuple[str | None, str], list[int]] = defaultdict(list)
        self._standing: dict[tuple[str | None, str], list[int]] = defaultdict(list)
        for memory in memories:
            self.add(memory)

    def add(self, memory: Memory) -> None:
        if not memory.is_fact or (memory.voice == "peer") != self._of_peers:
            return
        postings = self._standing if memory.standing else self._postings
        for term in _terms(" ".join([memory.content, *memory.keywords]), memory.speaker):
            postings[memory.speaker, term].append(len(self._memories))
        self._memories.append(memory)

    def of(self, text: str, speaker: str | None, limit: int) -> list[Memory]:
        """Return one speaker's memories, those with the rarest words in common first."""
        weights: Counter[int] = Counter()
        for term in _terms(text, speaker):
            for postings in (self._standing, self._postings):
                found = postings.get((speaker, term), [])
                for position in found[-_PER_TERM:]:
                    weights[position] += 1 + _COUNTED // len(found)
        best = sorted(weights, key=lambda position: (-weights[position], -position))
        return [self._memories[position] for position in best[:limit]]


class StoredNeighbours(Neighbours):
    """The same over a store's own index of words, among the memories that a filter admits."""

    def __init__(self, index: StoredIndex, among: MemoryFilter, *, of_peers: bool = False) -> None:
        # The store does not know yet what has changed in this transaction.
        super().__init__(list(filter(among.matches, index.changed())), of_peers=of_peers)
        self._index, self._among = index, among
        self._stored = cache(self._stored_ids)

    def of(self, text: str, speaker: str | None, limit: int) -> list[Memory]:
        weights: Counter[str] = Counter()
        for term in _terms(text, speaker):
            for is_standing, postings in ((True, self._standing), (False, self._postings)):
                stored = self._stored(term, speaker, is_standing)
                added = postings.get((speaker, term), [])
                latest = [self._memories[position].id for position in added[-_PER_TERM:]]
                for name in {*latest, *stored[: _PER_TERM - len(latest)]}:
                    weights[name] += 1 + _COUNTED // (len(stored) + len(added))
        best = sorted(weights, key=lambda name: (weights[name], len(name), name), reverse=True)
        return list(filter(None, map(self._index.lookup, best[:limit])))

    def _stored_ids(self, term: str, speaker: str | None, is_standing: bool) -> list[str]:
        tagged = tags.worded(synonyms_of(term), speaker, standing=is_standing, peer=self._of_peers)
        where = replace(self._among, tagged=tagged, newest_first=True, limit=_COUNTED + 1)
        return self._index.stored_ids(where)


def _terms(text: str, speaker: str | None) -> set[str]:
    found = set(canonical_terms(text))
    return found.difference(terms(speaker)) if speaker else found
