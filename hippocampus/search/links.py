"""Answers a question about a role ("my sister") by finding the name, then searching for that.

Entities are read from the records when they are needed, and are stored nowhere. So erasing or
hiding a record takes its links with it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from hippocampus.language import entities, roles
from hippocampus.language.entities import Key, key_of
from hippocampus.language.roles import Description, Introduction
from hippocampus.language.terms import terms
from hippocampus.language.text import fold, words
from hippocampus.search.candidates import Candidate
from hippocampus.search.confidence import LIKELY, UNCERTAIN
from hippocampus.search.search import Search
from hippocampus.storage.search_index.documents import Document

# Two records must both be right, so an answer through a link is less sure than a direct one.
_PER_LINK = 0.95
_UNSURE = LIKELY * _PER_LINK
_MAX_LINKS = 3
# Each bounds the work of one question.
_DESCRIPTIONS, _NAMES, _LOOKED_UP, _REWORDINGS = 3, 3, 200, 6
_ANSWERS, _LEADS, _READ_CHARS = 3, 2, 2_000


@dataclass(frozen=True)
class Link:
    """A record that says who is meant by some words of the question."""

    record: Candidate
    introduction: Introduction
    start: int
    end: int
    is_sure: bool

    @property
    def name(self) -> Key:
        return key_of(self.introduction.name)


def may_link(document: Document) -> bool:
    """Say whether a record may be followed: it is current, and a person's own statement."""
    is_stated = document.voice != "agent" and not (document.lesson or document.line)
    return document.status == "active" and is_stated


def introductions_in(document: Document) -> Iterator[Introduction]:
    """Yield the roles that a record names, reading "my" as its speaker's, if that is known."""
    for sentence in document.statements():
        for one in roles.introductions(sentence):
            if one.owner or document.speaker or document.voice == "owner":
                yield one._replace(owner=one.owner or key_of(document.speaker or ""))


def by_role(search: Search, first: list[Link]) -> tuple[list[Candidate], list[Candidate]]:
    """Search again with "Runa" for "my sister"; return the answers and other records about her."""
    answers: list[Candidate] = []
    leads: list[Candidate] = []
    waiting: list[tuple[Search, tuple[Link, ...]]] = [(search, ())]
    for asked, earlier in waiting:
        if len(earlier) == _MAX_LINKS:
            break
        for link in links_of(asked, asked.query.text) if earlier else first:
            if len(waiting) > _REWORDINGS:
                break
            text, path = asked.query.text, (*earlier, link)
            text = text[: link.start] + link.introduction.name + text[link.end :]
            again = Search(search.scope, text, optional=terms(" ".join(link.name[1:])))
            for candidate, is_answer in _facts(again, path):
                (answers if is_answer else leads).append(candidate)
            waiting.append((again, path))
    for found in (answers, leads):
        found.sort(key=lambda candidate: -candidate.confidence)
    return answers[:_ANSWERS], leads[:_LEADS]


def links_of(search: Search, text: str) -> list[Link]:
    found: list[Link] = []
    for description in list(roles.descriptions(text))[:_DESCRIPTIONS]:
        by_name: dict[Key, Link] = {}
        for link in sorted(_matching_links(search, description), key=lambda one: not one.is_sure):
            if not any(entities.may_be_same(link.name, known) for known in by_name):
                by_name[link.name] = link
        named = [link for link in by_name.values() if link.introduction.is_sure]
        # With two sisters, the question does not say which.
        found += [
            replace(link, is_sure=link.is_sure and len(named) == 1)
            for link in named or by_name.values()
            if search.passes(link.record)
        ][:_NAMES]
    return found


def is_of_a_stranger(candidate: Candidate, search: Search) -> bool:
    """Say whether a result is about another's role: "Jon's sister", when asked about mine."""
    document = candidate.document
    speaker = key_of(document.speaker or "")
    return any(
        roles.is_anothers(document.content[:_READ_CHARS], role, speaker)
        for role in roles.own_roles(search.query.text)
    )


def needs_a_link(candidate: Candidate, found: list[Link]) -> bool:
    """Say whether a result opens with a name and lacks the role that the question asks about."""
    document = candidate.document
    first = entities.tokens(document.content[:100])[:1]
    if not (found and first and first[0].is_name) or first[0].word == fold(document.speaker or ""):
        return False
    wanted = {word for link in found for word in roles.spellings(link.introduction.role[-1])}
    return set(terms(" ".join(wanted))).isdisjoint(document.terms())


def _matching_links(search: Search, description: Description) -> Iterator[Link]:
    first = [word for token in description.following[:1] for word in roles.spellings(token.word)]
    if not (wanted := set(terms(" ".join(first)))):
        return
    rows = search.scope.index.by_all_words((), wanted, limit=_LOOKED_UP)
    rows += [c.row for c in search.pool.candidates.values() if c.matches.keys() & wanted]
    for record in search.fetch(_introducing(search, rows, description)):
        for introduction in introductions_in(record.document) if may_link(record.document) else ():
            is_owner = _is_owner(search, description, introduction, record.document)
            if is_owner is not None and (fit := roles.fit(description, introduction)):
                end, is_that_role = fit
                is_sure = is_owner and is_that_role and introduction.is_sure
                is_sure = is_sure and record.document.voice == "owner"
                yield Link(record, introduction, description.start, end, is_sure)


def _introducing(search: Search, rows: list[int], description: Description) -> list[int]:
    """Return the rows that may introduce the role: a cheap filter before they join the pool."""
    found = {entry.row: entry.document for entry in search.scope.index.entries(rows)}
    hint = roles.hint_of(description)
    return [
        row
        for row in dict.fromkeys(rows)
        if may_link(found[row])
        and hint.search(fold(found[row].content))
        and any(roles.fit(description, one) for one in introductions_in(found[row]))
    ]


def _is_owner(
    search: Search, description: Description, introduction: Introduction, document: Document
) -> bool | None:
    """Return True if the role is the asked person's, False if it may be, and None if it is not."""
    asked, stated = description.owner, introduction.owner
    if asked == stated:
        return True
    if asked:
        return False if stated and entities.may_be_same(asked, stated) else None
    # In an imported chat the owner has a name, but among several we cannot tell which.
    is_speakers = document.voice == "owner" and stated == key_of(document.speaker or "")
    return len(search.speakers) == 1 if is_speakers else None


def _facts(search: Search, path: tuple[Link, ...]) -> Iterator[tuple[Candidate, bool]]:
    """Yield the records that mention the path's last name, and whether each answers."""
    link, via = path[-1], tuple(one.record for one in path)
    wanted = set(search.query.terms) - set(terms(link.introduction.name))
    if not wanted:
        return
    short = link.name[:1]
    about = {c.row: c for more in (wanted, ()) for c in search.mentioning(short, more)}
    about |= {c.row: c for c in search.mentioning(link.name[-1:], wanted) if link.name[1:]}
    is_sure = all(one.is_sure for one in path) and not _has_namesake(link, list(about.values()))
    usable = [
        candidate
        for candidate in about.values()
        if search.passes(candidate)
        and candidate.document.status != "proposed"
        and candidate.document.voice != "agent"
        and not candidate.document.only_asks
        and not any(rests_on(candidate, record) for record in via)
    ]
    for candidate in usable:
        candidate.score = search.confidence(candidate)
    asked = tuple(words(search.query.text.replace("'s ", " ").replace("’s ", " ")))
    answering = set()
    ordered = search.best(usable, limit=len(usable))
    for candidate in ordered:
        document = candidate.document
        held = _terms_said_of(document, link.name, asked)
        is_same_circle = document.voice == "owner" and (
            document.speaker == link.record.document.speaker
            or key_of(document.speaker or "") == link.name
        )
        candidate.confidence *= _PER_LINK ** len(path)
        if not (is_sure and is_same_circle and held >= wanted):
            candidate.confidence = min(candidate.confidence, _UNSURE)
        candidate.step, candidate.via = "linked", via
        if 2 * len(held & wanted) >= len(wanted):
            answering |= {one.row for one in (candidate, search.successor(candidate)) if one}
    for candidate in search.current_first(ordered):
        # A correction may have given the fact to somebody else.
        is_named = candidate.row in about
        candidate.confidence = min(candidate.confidence, 1.0 if is_named else _UNSURE)
        if candidate.confidence > UNCERTAIN:
            yield candidate, candidate.row in answering


def rests_on(candidate: Candidate, record: Candidate) -> bool:
    turns = {source.turn for source in record.document.sources}
    return candidate.row == record.row or candidate.document.id in turns


def _terms_said_of(document: Document, name: Key, asked: Key) -> set[str]:
    """Return the terms of a record's best sentence that has the name as its subject."""
    own = set(terms(document.content))
    # "job" for "works at": they stand for the whole text, so all of it must be about the subject.
    implied = set(terms(" ".join(document.keywords))) - own
    said = [set(terms(roles.said_of(one, name, asked))) for one in document.statements()]
    wanted = set(terms(" ".join(asked)))
    best = max(said, key=lambda held: len(held & wanted), default=set())
    return best | implied if best >= own else best


def _has_namesake(link: Link, about: list[Candidate]) -> bool:
    """Say whether the name may be two people's: it has a second role, or two surnames."""
    spellings, role = {link.name}, link.introduction.role[-1]
    for candidate in about:
        if candidate.document.voice == "agent" or candidate.document.status == "proposed":
            continue
        for one in introductions_in(candidate.document):
            is_rival = one.owner == link.introduction.owner and one.role[-1] != role
            if is_rival and entities.may_be_same(key_of(one.name), link.name):
                return True
        names = entities.names_in(candidate.document.content, is_ordinary=lambda word: False)
        spellings |= {key for key in map(key_of, names) if key[:1] == link.name[:1]}
    return len({key for key in spellings if key[1:]}) > 1
