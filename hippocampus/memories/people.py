"""The people and things that the memories name, and how they are linked.

Names are read from the records when they are asked for, and are stored nowhere.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

from hippocampus.language import lexicon
from hippocampus.language.entities import Key, key_of
from hippocampus.language.roles import Introduction
from hippocampus.language.terms import terms
from hippocampus.memories.searcher import Searcher
from hippocampus.search import dossier, links
from hippocampus.search.dossier import Dossier
from hippocampus.search.search import Search
from hippocampus.storage.search_index.documents import Document, in_first_person
from hippocampus.storage.search_index.protocol import Window

# The directory is made from this many of the latest memories, and a person's page from this many
# that have the name.
MEMORIES_READ, MEMORIES_OF_ONE = 1_500, 300
_KINDS = ("memory", "note")


@dataclass
class Named:
    name: str
    # What they are to the owner or to someone else: "your sister", "Runa's dog".
    role: str = ""
    memories: int = 0
    # Whether one of them is about the owner too.
    is_owners: bool = False
    # The other names in its memories, and how many they share.
    linked: Counter[str] = field(default_factory=Counter)


class _Reading(NamedTuple):
    sure: list[str]
    unsure: set[str]
    introductions: list[Introduction]
    is_owners: bool


@lru_cache(maxsize=2 * MEMORIES_READ)
def _read(content: str, voice: str, speaker: str | None) -> _Reading:
    """Find the names in one memory. After a change, only the new memories need this."""
    memory = Document("memory", "", content, datetime.min.replace(tzinfo=UTC), voice, [], speaker)
    sure = dossier.names_in(memory, lexicon.is_known)
    return _Reading(
        sure,
        set(dossier.names_in(memory)).difference(sure),
        [one for one in links.introductions_in(memory) if one.is_sure],
        in_first_person(content) != content,
    )


def directory(searcher: Searcher) -> list[Named]:
    """Return the names in the latest memories, the most mentioned first."""
    records = list(filter(links.may_link, searcher.browse(_latest)))
    read = [_read(record.content, record.voice, record.speaker) for record in records]
    # "Mark" that opens a sentence is a name only if it also stands inside one.
    sure = {name for one in read for name in one.sure}
    written = [[*one.sure, *(name for name in one.unsure if name in sure)] for one in read]
    fullest = _fullest({key_of(name): name for names in reversed(written) for name in names})
    found = {name: Named(name) for name in fullest.values()}
    for reading, names in zip(read, written, strict=True):
        together = {fullest[key_of(name)] for name in names}
        for name in together:
            found[name].memories += 1
            found[name].is_owners |= reading.is_owners
        for name, other in permutations(together, 2):
            found[name].linked[other] += 1
        for one in reading.introductions:
            if not (named := found[fullest[key_of(one.name)]]).role:
                whose = f"{fullest.get(one.owner, ' '.join(one.owner).title())}'s"
                named.role = f"{whose if one.owner else 'your'} {' '.join(one.role)}"
    return sorted(found.values(), key=lambda named: (-named.memories, named.name))


def about(searcher: Searcher, name: str) -> Dossier:
    """Gather what the latest memories with a name say, without reading all the others."""

    def look_up(search: Search) -> Dossier:
        index, key = search.scope.index, key_of(name)
        if wanted := terms(" ".join(key[:1])):
            rows = index.by_all_words(wanted, limit=MEMORIES_OF_ONE)
        else:
            rows = index.by_spelling(name, limit=MEMORIES_OF_ONE)
        with_the_name = (e.document for e in index.entries(rows) if e.document.kind in _KINDS)
        among = {document.id: document for document in (*_latest(search), *with_the_name)}
        return dossier.assemble(search, name, lexicon.is_known, among.values())

    return searcher.browse(look_up)


def _latest(search: Search) -> list[Document]:
    index = search.scope.index
    rows = index.by_date(Window().of("memories"), limit=MEMORIES_READ)
    found = (entry.document for entry in index.entries(rows))
    return sorted(filter(search.scope.is_visible, found), key=lambda d: d.said, reverse=True)


def _fullest(spellings: dict[Key, str]) -> dict[Key, str]:
    """Map each name to its spelling, and "Runa" to "Runa Berg" if nobody else is called Runa."""
    longer: dict[Key, list[str]] = {}
    for key, name in spellings.items():
        if len(key) > 1:
            longer.setdefault(key[:1], []).append(name)
    return spellings | {key: names[0] for key, names in longer.items() if len(names) == 1}
