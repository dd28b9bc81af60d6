"""Chooses the memories that a model sees beside a window, so that it can keep them true."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import zip_longest

import numpy as np

from hippocampus.capture.decision import Signal
from hippocampus.capture.neighbours import Neighbours, StoredNeighbours
from hippocampus.capture.rules import claims
from hippocampus.language.prototypes import Embed
from hippocampus.records import tags
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.index import ACTIVE
from hippocampus.records.memory import Memory
from hippocampus.storage.stored_index import StoredIndex

_CHARS, _CHARS_PER_MEMORY = 8_000, 55
_PER_SIGNAL, _LATEST = 5, 10
# Of those that share no word with a signal, the likeliest are compared by meaning.
_COMPARED = 300
# Of a store with more memories than this, only the likely ones are read.
_READ_WHOLE = 1_000


def candidates(index: StoredIndex, signals: Sequence[Signal], today: date) -> list[Memory]:
    """Return the memories that `choose` might take."""
    if index.count(MemoryFilter(limit=_READ_WHOLE + 1)) <= _READ_WHOLE:
        return index.memories
    made_here = index.find(MemoryFilter(tagged=tags.citing(one.turn.ref for one in signals)))
    found = [*made_here, *_by_words(StoredNeighbours(index, ACTIVE), signals)]
    ids = {name for memory in found for name in (memory.id, memory.superseded_by) if name}
    latest = replace(ACTIVE, newest_first=True, limit=_COMPARED)
    lasting = [replace(latest, standing=True), replace(latest, pinned=True)]
    return index.find_any(
        [MemoryFilter(ids=ids), latest, *lasting, replace(latest, until_since=today)]
    )


def choose(
    memories: list[Memory], signals: Sequence[Signal], embed: Embed | None, today: date
) -> list[Memory]:
    """Return every active memory if all fit. Otherwise the nearest, the standing and the latest.

    Those that were made of these very turns come too, even if they have been replaced since.
    """
    turns = {signal.turn.ref for signal in signals}
    facts = [memory for memory in memories if memory.is_fact and memory.voice != "peer"]
    made_here = [m for m in facts if any(source.turn in turns for source in m.sources)]
    successors = {memory.superseded_by for memory in made_here}
    active = [memory for memory in facts if memory.status == "active"]
    first = [*made_here, *(memory for memory in active if memory.id in successors)]
    if len(_fitting(active)) == len(active):
        return _fitting([*first, *active])
    lasting = [m for m in active if m.standing or m.pinned or (m.until and m.until >= today)]
    latest = sorted(active, key=lambda memory: memory.last_said, reverse=True)
    likely = list({memory.id: memory for memory in [*lasting[::-1], *latest]}.values())
    lists = [
        _by_words(Neighbours(active), signals),
        _by_meaning(likely[:_COMPARED], signals, embed),
        iter([*latest[:_LATEST], *likely]),
    ]
    return _fitting(
        [*first, *(memory for rank in zip_longest(*lists) for memory in rank if memory)]
    )


def _by_words(neighbours: Neighbours, signals: Sequence[Signal]) -> Iterator[Memory]:
    found = [
        neighbours.of(
            f"{signal.text} {signal.question} {claims.search_text(signal.text[:400], None)}",
            signal.turn.speaker,
            _PER_SIGNAL,
        )
        for signal in signals
    ]
    return (memory for rank in zip_longest(*found) for memory in rank if memory)


def _by_meaning(
    memories: list[Memory], signals: Sequence[Signal], embed: Embed | None
) -> Iterator[Memory]:
    if embed and signals:
        said = embed([signal.text[:400] for signal in signals])
        closeness = (embed([memory.content for memory in memories]) @ said.T).max(axis=1)
        yield from (memories[position] for position in np.argsort(-closeness))


def _fitting(memories: Iterable[Memory]) -> list[Memory]:
    chosen: dict[str, Memory] = {}
    room = _CHARS
    for memory in memories:
        if memory.id not in chosen:
            room -= len(memory.content) + _CHARS_PER_MEMORY
            if room < 0:
                break
            chosen[memory.id] = memory
    return list(chosen.values())
