"""Finds the memories that a statement may bear on, without comparing it to all of them."""

from collections import Counter, defaultdict

from hippocampus.capture.rules.claims import canonical_terms
from hippocampus.language.terms import terms
from hippocampus.records.memory import Memory

# A word found in more memories than this is only followed to the latest of them.
_PER_TERM = 60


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
                    weights[position] += 1 + 1000 // len(found)
        best = sorted(weights, key=lambda position: (-weights[position], -position))
        return [self._memories[position] for position in best[:limit]]


def _terms(text: str, speaker: str | None) -> set[str]:
    found = set(canonical_terms(text))
    return found.difference(terms(speaker)) if speaker else found
