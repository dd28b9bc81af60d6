"""A set of memories, with the counter that numbers them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from hippocampus.records import tags
from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import Field, MemoryFilter
from hippocampus.records.memory import Memory
from hippocampus.records.scores import CORE

NUMBERED_ID = re.compile(r"mem_(\d{1,15})")
ACTIVE = MemoryFilter(status=["active"])


def in_order(memories: Iterable[Memory]) -> list[Memory]:
    """Sort memories by the numbers in their ids."""
    return sorted(memories, key=lambda memory: (len(memory.id), memory.id))


@dataclass
class Index:
    memories: list[Memory] = field(default_factory=list)
    next_id: int = 1
    # Every top-level field but the memories, unknown ones included.
    header: dict[str, Any] = field(default_factory=dict)
    # What was mended while reading; the first write saves a backup and reports these.
    repairs: list[str] = field(default_factory=list)

    def new_id(self) -> str:
        self.next_id += 1
        return f"mem_{self.next_id - 1:03d}"

    def reserve(self, memory_id: str) -> None:
        if numbered := NUMBERED_ID.fullmatch(memory_id):
            self.next_id = max(self.next_id, int(numbered[1]) + 1)

    def lookup(self, memory_id: str) -> Memory | None:
        return next((memory for memory in self.memories if memory.id == memory_id), None)

    def get(self, memory_id: str) -> Memory:
        if memory := self.lookup(wanted := memory_id.strip()):
            return memory
        raise BadInputError(
            f"No memory has the id {wanted[:40]!r}. `hippocampus list --all` shows the ids."
        )

    def active(self) -> list[Memory]:
        return self.find(ACTIVE)

    def core(self, today: date, threshold: float = CORE) -> list[Memory]:
        ways_in = (
            replace(ACTIVE, pinned=True),
            replace(ACTIVE, standing=True),
            replace(ACTIVE, important_on=(today, threshold)),
        )
        return [memory for memory in self.find_any(ways_in) if memory.is_core(today, threshold)]

    def versions(self, memory_id: str) -> list[Memory]:
        """Return a memory with all that it replaced or was replaced by, however indirectly."""
        found = {(first := self.get(memory_id)).id: first}
        while True:
            linked = self.find(MemoryFilter(tagged=tags.linking_to(found)))
            more = [memory for memory in linked if memory.superseded_by in found]
            more += self.find(MemoryFilter(ids={m.superseded_by or "" for m in found.values()}))
            if all(memory.id in found for memory in more):
                return in_order(found.values())
            found |= {memory.id: memory for memory in more}

    def find_any(self, filters: Iterable[MemoryFilter]) -> list[Memory]:
        return in_order({m.id: m for where in filters for m in self.find(where)}.values())

    def remove(self, memory_ids: Collection[str]) -> None:
        self.memories[:] = [memory for memory in self.memories if memory.id not in memory_ids]

    def add(self, memory: Memory) -> None:
        self.memories.append(memory)

    def find(self, where: MemoryFilter) -> list[Memory]:
        return where.page(list(filter(where.matches, self.memories)))

    def count(self, where: MemoryFilter) -> int:
        return len(self.find(where))

    def count_by(self, name: Field, where: MemoryFilter) -> dict[str, int]:
        return dict(Counter(getattr(memory, name) for memory in self.find(where)))
