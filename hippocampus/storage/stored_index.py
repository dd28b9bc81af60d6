"""The store's memories, read as they are asked for, and watched for changes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import date

import msgspec

from hippocampus.records.filters import Field, MemoryFilter
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory
from hippocampus.storage import index_file
from hippocampus.storage.protocol import ChangeSet, Store

# The document that holds the index's top-level fields.
HEADER = "header"
_encode = msgspec.json.Encoder().encode


class StoredIndex(Index):
    """Each memory is read once, so a change to one that was handed out is seen and committed."""

    def __init__(self, records: Store, today: date, touched: Mapping[str, date]) -> None:
        self._records, self._today, self._touched = records, today, touched
        self._held: dict[str, Memory] = {}
        # A hash of each memory as it was read.
        self._as_read: dict[str, int] = {}
        self._touch_moved: set[str] = set()
        self._all: list[Memory] | None = None
        self._header_as_read = records.documents(HEADER).get(HEADER, index_file.EMPTY_HEADER)
        self.header = msgspec.json.decode(self._header_as_read)
        self.next_id = self._next_id_as_read = records.next_id()
        self.repairs = []

    @property
    def memories(self) -> list[Memory]:
        """Every memory, in a list that may be changed. `find` reads only what is needed."""
        if self._all is None:
            self._all = self.find(MemoryFilter())
        return self._all

    @memories.setter
    def memories(self, memories: list[Memory]) -> None:
        self.memories[:] = memories

    def lookup(self, memory_id: str) -> Memory | None:
        if self._all is not None:
            return super().lookup(memory_id)
        if memory_id not in self._held and memory_id not in self._as_read:
            self._read(MemoryFilter(ids=[memory_id]))
        return self._held.get(memory_id)

    def add(self, memory: Memory) -> None:
        self._held[memory.id] = memory
        if self._all is not None:
            self._all.append(memory)

    def remove(self, memory_ids: Collection[str]) -> None:
        for memory in self.find(MemoryFilter(ids=memory_ids)):
            del self._held[memory.id]
        if self._all is not None:
            super().remove(memory_ids)

    def find(self, where: MemoryFilter) -> list[Memory]:
        changed = {memory.id: memory for memory in self.changed()}
        if where.important_on and self._touched:
            changed |= {m.id: m for m in self._read(MemoryFilter(ids=self._touched))}
        if not (changed or self._removed()):
            return self._read(where)
        stored = self._read(replace(where, newest_first=False, offset=0, limit=None))
        found = {memory.id: memory for memory in stored} | changed
        return where.page([m for m in found.values() if m.id not in changed or where.matches(m)])

    def count(self, where: MemoryFilter) -> int:
        return self._records.count(where) if self._is_as_stored(where) else super().count(where)

    def count_by(self, name: Field, where: MemoryFilter) -> dict[str, int]:
        if self._is_as_stored(where):
            return self._records.count_by(name, where)
        return super().count_by(name, where)

    def stored_ids(self, where: MemoryFilter) -> list[str]:
        """List the ids that match as the store has them, whatever has been changed here."""
        return self._records.ids(where)

    def changed(self) -> list[Memory]:
        """Return the memories that were added or changed here."""
        if self._all is not None:
            self._held = {memory.id: memory for memory in self._all}
        return [m for m in self._held.values() if self._as_read.get(m.id) != hash(_encode(m))]

    def fill(self, changes: ChangeSet) -> None:
        changed = {memory.id: memory for memory in self.changed()}
        touched = self._read(MemoryFilter(ids=self._touched)) if self._touched else []
        changed |= {memory.id: memory for memory in touched if memory.id in self._touch_moved}
        changes.memories = list(changed.values())
        changes.removed["memories"] = sorted(self._removed())
        if (header := _encode(self.header)) != self._header_as_read:
            changes.documents[HEADER] = header
        if self.next_id != self._next_id_as_read:
            changes.next_id = self.next_id

    def _is_as_stored(self, where: MemoryFilter) -> bool:
        return not (self.changed() or self._removed() or (where.important_on and self._touched))

    def _removed(self) -> set[str]:
        return self._as_read.keys() - self._held.keys()

    def _read(self, where: MemoryFilter) -> list[Memory]:
        found = []
        for memory in self._records.memories(where):
            if memory.id not in self._as_read:
                if self._touched.get(memory.id, date.min) > memory.last_accessed:
                    memory.last_accessed = self._touched[memory.id]
                    self._touch_moved.add(memory.id)
                memory.importance = memory.importance_on(self._today)
                self._as_read[memory.id] = hash(_encode(memory))
                self._held.setdefault(memory.id, memory)
            if held := self._held.get(memory.id):
                found.append(held)
        return found
