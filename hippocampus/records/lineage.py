"""Identifies a memory or a sealed note across machines, without using its text.

Its origin is the store that made it and the id that it had there. One that turned out to be the
same fact as another store's has both origins. A mark is a hash of an origin and of a message
that gave the fact, since two copies of one workspace go on to hand out the same ids.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

from hippocampus.language.timestamps import day_of
from hippocampus.records.memory import Memory, Source
from hippocampus.records.turn import key_in

# The field of the index that lists the origins of whatever came from elsewhere.
ORIGINS = "origins"
_HOME = "store:"
_EDIT_OF = "edit of "


def mark(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).hexdigest()


def edited_id(source: Source) -> str | None:
    """Return the id of the memory that `edit` replaced, if an edit made this source."""
    is_edit = not source.turn and source.message.startswith(_EDIT_OF)
    return source.message.removeprefix(_EDIT_OF) if is_edit else None


def edit_of(memory_id: str) -> str:
    return _EDIT_OF + memory_id


class Lineage:
    def __init__(self, home: str, header: dict[str, Any]) -> None:
        self._header = header
        listed = header.get(ORIGINS)
        self.listed: dict[str, str] = listed if isinstance(listed, dict) else {}
        self.home = str(self.listed.get(_HOME, home))

    @property
    def was_shared(self) -> bool:
        return _HOME in self.listed

    def keep_home(self) -> None:
        """Write into the index which store this is, so that all who share it mark alike."""
        self.listed[_HOME] = self.home
        self._header[ORIGINS] = self.listed

    def origins(self, name: str) -> list[str]:
        """Return the origins of a memory's id, or of `note:` followed by a note's id."""
        listed = self.listed.get(name)
        return (listed.split() if isinstance(listed, str) else []) or [self._native(name)]

    def set_origins(self, name: str, origins: Iterable[str]) -> None:
        if (distinct := sorted(set(origins))) != [self._native(name)]:
            self.listed[name] = " ".join(distinct)
            self._header[ORIGINS] = self.listed

    def drop(self, names: Iterable[str]) -> None:
        for name in names:
            self.listed.pop(name, None)

    def marks(self, memory: Memory) -> list[str]:
        said = [found for source in memory.sources for found in self.source_marks(memory, source)]
        began_unsourced = not memory.sources or memory.created < day_of(memory.first_said)
        return said + (self.birth_marks(memory) if began_unsourced else [])

    def birth_marks(self, memory: Memory) -> list[str]:
        return [mark(origin, str(memory.created)) for origin in self.origins(memory.id)]

    def source_marks(self, memory: Memory, source: Source) -> list[str]:
        moment = f"{source.timestamp.timestamp():.6f}" if source.timestamp else source.message
        said = key_in(source.turn) or f"{source.session} {moment}"
        return [mark(origin, said) for origin in self.origins(memory.id)]

    def note_marks(self, note_id: str) -> list[str]:
        return [mark(origin) for origin in self.origins(f"note:{note_id}")]

    def _native(self, name: str) -> str:
        """Return the origin of something made here. A note's id is random, so it needs no store."""
        return mark(name) if name.startswith("note:") else mark(self.home, name)
