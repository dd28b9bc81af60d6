"""The people and things that the memories name, and how they are linked.

Names are read from the records when they are asked for, and are stored nowhere.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import permutations

from hippocampus.language import lexicon
from hippocampus.language.entities import Key, key_of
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


def directory(searcher: Searcher) -> list[Named]:
    """Return the names in the latest memories, the most mentioned first."""
    records = list(filter(links.may_link, searcher.browse(_latest)))
    sure = {name for record in records for name in dossier.names_in(record, lambda word: True)}
    written = [
        dossier.names_in(record, lambda word: word.title() not in sure and lexicon.is_known(word))
        for record in records
    ]
    fullest = _fullest({key_of(name): name for names in reversed(written) for name in names})
    found = {name: Named(name) for name in fullest.values()}
    for record, names in zip(records, written, strict=True):
        together = {fullest[key_of(name)] for name in names}
        for name in together:
            found[name].memories += 1
            found[name].is_owners |= in_first_person(record.content) != record.content
        for name, other in permutations(together, 2):
            found[name].linked[other] += 1
        for one in links.introductions_in(record):
            if one.is_sure and not (named := found[fullest[key_of(one.name)]]).role:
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
