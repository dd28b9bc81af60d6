"""A set of memories, with the counter that numbers them."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import Field, MemoryFilter
from hippocampus.records.memory import Memory

_NUMBERED_ID = re.compile(r"mem_(\d{1,15})")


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
        if numbered := _NUMBERED_ID.fullmatch(memory_id):
            self.next_id = max(self.next_id, int(numbered[1]) + 1)

    def get(self, memory_id: str) -> Memory:
        wanted = memory_id.strip()
        for memory in self.memories:
            if memory.id == wanted:
                return memory
        raise BadInputError(
            f"No memory has the id {wanted[:40]!r}. `hippocampus list --all` shows the ids."
        )

    def active(self) -> list[Memory]:
        return [memory for memory in self.memories if memory.status == "active"]

    def add(self, memory: Memory) -> None:
        self.memories.append(memory)

    def find(self, where: MemoryFilter) -> list[Memory]:
        return where.page(list(filter(where.matches, self.memories)))

    def count(self, where: MemoryFilter) -> int:
        return len(self.find(where))

    def count_by(self, name: Field, where: MemoryFilter) -> dict[str, int]:
        return dict(Counter(getattr(memory, name) for memory in self.find(where)))
