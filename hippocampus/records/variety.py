"""Keeps one topic from taking over the core."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hippocampus.language.terms import terms
from hippocampus.language.text import words
from hippocampus.records.memory import Memory

# With fewer memories than this, any measure of their spread is noise.
_ENOUGH = 12
_NOT_TOPICS = frozenset(
    terms("agent want like love prefer enjoy use decide always never keep get go make name call")
)


@dataclass(frozen=True)
class Variety:
    # The normalised entropy of the topics: 0 if there is one, 1 if they are evenly spread.
    plurality: float
    # Each memory's topic, by id.
    topics: dict[str, str]
    # Set only when plurality is under the floor.
    dominant: str | None = None

    def is_dominant(self, memory: Memory) -> bool:
        return self.dominant is not None and self.topics.get(memory.id) == self.dominant


def measure(memories: Sequence[Memory], *, floor: float) -> Variety:
    """Measure the spread of topics. A memory's topic is its term that most others share."""
    if len(memories) < _ENOUGH:
        return Variety(1.0, {})
    said = {memory.id: _topic_terms(memory) for memory in memories}
    shared = Counter(term for found in said.values() for term in found)
    topics = {key: max(found, key=shared.__getitem__, default=key) for key, found in said.items()}
    sizes = Counter(topics.values())
    entropy = -sum(n / len(topics) * math.log(n / len(topics)) for n in sizes.values())
    plurality = entropy / math.log(len(sizes)) if len(sizes) > 1 else 0.0
    is_low = plurality < floor
    return Variety(round(plurality, 3), topics, sizes.most_common(1)[0][0] if is_low else None)


def name_of_dominant(variety: Variety, memories: Sequence[Memory]) -> str:
    """Return the dominant topic as it was written, not as it was stemmed."""
    written = (w for m in memories if variety.is_dominant(m) for w in words(m.content))
    return next((word for word in written if variety.dominant in terms(word)), "one topic")


def _topic_terms(memory: Memory) -> list[str]:
    if memory.topic:
        return terms(memory.topic)[:1]
    skipped = _NOT_TOPICS | set(terms(memory.speaker or ""))
    return [t for t in dict.fromkeys(terms(memory.content)) if t not in skipped and not t.isdigit()]
