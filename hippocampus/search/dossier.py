"""Collects everything that is known of one person or project."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher

from msgspec import Struct

from hippocampus.language import entities
from hippocampus.language.entities import Key, key_of
from hippocampus.language.terms import FUNCTION_WORDS, terms
from hippocampus.language.text import sentences, shorten
from hippocampus.search import links
from hippocampus.search.results import Record, record_fields
from hippocampus.search.search import Search
from hippocampus.storage.search_index.documents import Document
from hippocampus.storage.search_index.protocol import MEMORIES, Window

_TURNS_READ, _TURNS_SHOWN, _TURN_CHARS = 200, 5, 300
_LINKED_SHOWN, _SUGGESTED, _NEAR = 20, 5, 0.7


class Linked(Struct):
    name: str
    # The records that hold both names.
    shared: list[str]


class Dossier(Struct):
    """The records about one name, each list with the newest first."""

    name: str
    known: bool
    facts: list[Record] = []
    history: list[Record] = []
    # Other agents' claims, which the owner has not confirmed.
    proposed: list[Record] = []
    notes: list[Record] = []
    # The latest turns that mention it and gave none of the above.
    mentions: list[Record] = []
    linked: list[Linked] = []
    # For an unknown name, the known ones that are spelled like it.
    suggestions: list[str] = []


def assemble(
    search: Search,
    asked: str,
    is_ordinary: Callable[[str], bool],
    among: Iterable[Document] | None = None,
) -> Dossier:
    """Build the dossier for a name, from all the memories and notes or those in `among`.

    `is_ordinary` says whether a word is in the dictionary.
    """
    index = search.scope.index
    if among is None:
        stored = index.entries(index.by_date(Window().of(*MEMORIES, "sealed", "notes")))
        among = (entry.document for entry in stored)
    records = [d for d in among if search.scope.is_visible(d)]
    name = _resolve_role(search, asked)
    key = key_of(name)
    turn_rows = index.by_all_words(terms(" ".join(key)), limit=_TURNS_READ)
    turns = [c.document for c in search.fetch(turn_rows) if _is_statement_about(c.document, key)]
    found = _as_a_name([*_records_about(records, key), *turns], key, is_ordinary)
    if not found:
        return Dossier(asked, known=False, suggestions=_similar_names(key, records))
    name = _spelling(found, key) or name
    by_role = _by_role(search, records, found, key)
    found += [d for d in records if d.id in by_role]
    found.sort(key=lambda document: document.said, reverse=True)
    cited = {source.turn for document in found for source in document.sources}

    def listed(kind: str, wanted: Callable[[str], bool] = lambda status: True) -> list[Record]:
        chosen = (d for d in found if d.kind == kind and wanted(d.status) and d.id not in cited)
        return [_record(document, key, by_role.get(document.id)) for document in chosen]

    current = ("active", "flagged")
    return Dossier(
        name,
        known=True,
        facts=listed("memory", lambda status: status in current),
        history=listed("memory", lambda status: status not in (*current, "proposed")),
        proposed=listed("memory", lambda status: status == "proposed"),
        notes=listed("note"),
        mentions=listed("turn")[:_TURNS_SHOWN],
        linked=_linked(found, records, key, is_ordinary),
    )


def _resolve_role(search: Search, asked: str) -> str:
    """Turn a role such as "my sister" into a name, if just one person has it."""
    for link in links.links_of(search, asked):
        if link.is_sure and link.start == 0:
            name = link.introduction.name
            return _resolve_role(search, name + asked[link.end :]) if asked[link.end :] else name
    return asked


def _is_statement_about(document: Document, key: Key) -> bool:
    is_persons = document.kind == "turn" and document.voice != "agent"
    return is_persons and not document.only_asks and entities.mentions(document.content, key)


def _records_about(records: list[Document], key: Key) -> list[Document]:
    """Return the records that mention a name, or its first name if nobody shares that."""
    found = [d for d in records if entities.mentions(d.content, key) or _is_speaker(d, key)]
    if not found or len(key) < 2:
        return found
    by_first_name = [d for d in records if entities.mentions(d.content, key[:1])]
    names = {key_of(name) for document in by_first_name for name in names_in(document)}
    if {name for name in names if name[:1] == key[:1]} != {key, key[:1]}:
        return found
    return list({d.id: d for d in (*found, *by_first_name)}.values())


def _is_speaker(document: Document, key: Key) -> bool:
    is_own = document.kind == "memory" and document.voice in ("owner", "guest")
    return is_own and entities.mentions(document.speaker or "", key)


def _as_a_name(
    found: list[Document], key: Key, is_ordinary: Callable[[str], bool]
) -> list[Document]:
    """Keep the records that use the word as a name: Mark, not a mark on the wall."""
    named = [
        d for d in found if entities.is_capitalised_in(d.content, key[:1]) or _is_speaker(d, key)
    ]
    if len(key) > 1 or len(named) == len(found):
        return found
    return named if key[0] in FUNCTION_WORDS or (named and is_ordinary(key[0])) else found


def _by_role(
    search: Search, records: list[Document], found: list[Document], key: Key
) -> dict[str, str]:
    """Map memories that begin "User's sister" to the record which says that she is this person."""
    described: dict[str, str] = {}
    held = {document.id for document in found}
    own_roles = {
        " ".join(one.role)
        for document in filter(links.may_link, found)
        for one in links.introductions_in(document)
        if not one.owner and entities.may_be_same(key_of(one.name), key)
    }
    for role in sorted(own_roles):
        for link in links.links_of(search, f"my {role}"):
            if not (link.is_sure and entities.may_be_same(link.name, key)):
                continue
            for document in records:
                # An earlier "my boss" may have been somebody else.
                is_later = document.said >= link.record.document.said
                is_new = document.kind == "memory" and document.id not in held
                if is_new and is_later and document.content.startswith(f"User's {role} "):
                    described[document.id] = link.record.document.id
    return described


def names_in(
    document: Document, is_ordinary: Callable[[str], bool] = lambda word: False
) -> list[str]:
    names = entities.names_in(" \n".join(document.statements()), is_ordinary=is_ordinary)
    introduced = [one for one in links.introductions_in(document) if one.is_sure]
    names = [name for name in names if all(key_of(name) != one.role for one in introduced)]
    return names + [one.name for one in introduced]


def _spelling(found: list[Document], key: Key) -> str | None:
    """Return the name as the records write it."""
    written = (name for document in found for name in names_in(document))
    return next((name for name in written if key_of(name) == key), None)


def _linked(
    found: list[Document], records: list[Document], key: Key, is_ordinary: Callable[[str], bool]
) -> list[Linked]:
    def is_only_a_word(word: str) -> bool:
        """Say whether a word is ordinary, and never capitalised in the middle of a sentence."""
        inside = f" {word.capitalize()}"
        return is_ordinary(word) and not any(inside in document.content for document in records)

    cited = {source.turn for document in found for source in document.sources}
    shared: dict[Key, dict[str, str]] = defaultdict(dict)
    for document in found:
        if links.may_link(document) and document.id not in cited:
            for name in names_in(document, is_only_a_word):
                if not entities.may_be_same(key_of(name), key):
                    shared[key_of(name)][document.id] = name
    most = sorted(shared.values(), key=len, reverse=True)[:_LINKED_SHOWN]
    return [Linked(max(names.values(), key=len), list(names)) for names in most]


def _similar_names(key: Key, records: list[Document]) -> list[str]:
    """Suggest names spelled alike. Pass only visible records, or a hidden name could leak."""
    wanted = " ".join(key)
    written = {name for document in records for name in names_in(document)}
    written |= {document.speaker for document in records if document.speaker}

    def likeness(name: str) -> float:
        parts = key_of(name)
        pairs: Iterable[tuple[str, str]] = [
            (wanted, " ".join(parts)),
            *((one, other) for one in key for other in parts),
        ]
        return max(SequenceMatcher(None, one, other).ratio() for one, other in pairs)

    scored = sorted((-likeness(name), name) for name in written)
    return [name for score, name in scored[:_SUGGESTED] if -score >= _NEAR]


def _record(document: Document, key: Key, via: str | None) -> Record:
    content = document.content
    if document.kind == "turn" and len(content) > _TURN_CHARS:
        said = [sentence for sentence in sentences(content) if entities.mentions(sentence, key)]
        content = shorten(" … ".join(said) or content, _TURN_CHARS)
    return Record(**record_fields(document), content=content, via=[via] if via else [])
