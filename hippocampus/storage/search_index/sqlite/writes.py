"""Adds documents to the index's tables and removes them, inside the caller's transaction."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec

from hippocampus.storage.search_index.documents import Document, decode, length_of
from hippocampus.storage.search_index.sqlite import postings, vectors
from hippocampus.storage.search_index.sqlite.database import LIST, Database, listed

_AT_ONCE = 2_000


class _Stored(NamedTuple):
    row: int
    terms: str
    body: bytes
    document: Document


def add(db: Database, documents: Iterable[Document]) -> None:
    waiting = iter(documents)
    while batch := {document.id: document for document in islice(waiting, _AT_ONCE)}:
        _replace(db, batch, _stored(db, batch))


def remove(db: Database, ids: Iterable[str]) -> None:
    waiting = iter(sorted(ids))  # Neighbouring ids share their pages and lists.
    while batch := list(islice(waiting, _AT_ONCE)):
        _replace(db, {}, _stored(db, batch))


def _stored(db: Database, ids: Iterable[str]) -> dict[str, _Stored]:
    select = f"select key, id, terms, body from documents where key in {LIST}"
    found = db.rows(select, listed(ids))
    return {key: _Stored(row, terms, body, decode(body)) for key, row, terms, body in found}


def _replace(db: Database, documents: dict[str, Document], old: dict[str, _Stored]) -> None:
    """Put documents in place of the old ones, leaving alone those that are the same."""
    first_new_row = 1 + (db.value("select seq from sqlite_sequence where name = 'documents'") or 0)
    new = []
    for number, (key, document) in enumerate(documents.items()):
        before, body = old.get(key), msgspec.json.encode(document)
        if before and before.body == body:
            del old[key]
            continue
        keeps_row = before and before.document.is_embedded_like(document)
        row = before.row if before and keeps_row else first_new_row + number
        new.append(_Stored(row, document.indexed_terms(), body, document))
    if not (old or new):
        return
    _delete(db, list(old.values()))
    _insert(db, new)
    old_terms, new_terms = _posted(old.values()), _posted(new)
    postings.remove(db, old_terms - new_terms)
    postings.add(db, sorted(new_terms - old_terms))
    old_rows, new_rows = {one.row for one in old.values()}, {one.row for one in new}
    vectors.remove(db, old_rows - new_rows)
    db.run_each("insert into unembedded values (?)", zip(sorted(new_rows - old_rows)))
    _count(db, added=new, removed=old.values())
    _link_turns(db, [one.document for one in (*old.values(), *new)])


def _delete(db: Database, gone: Sequence[_Stored]) -> None:
    db.run_each("delete from documents where id = ?", ((one.row,) for one in gone))
    db.run_each("delete from citations where turn = ? and document = ?", _citations(gone))
    db.run_each("delete from messages where message = ? and document = ?", _messages(gone))


def _insert(db: Database, new: Sequence[_Stored]) -> None:
    db.run_each(
        "insert into documents (id, key, collection, said, session, due, topic, length, terms, "
        "body) values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        map(_columns, new),
    )
    db.run_each("insert or ignore into citations values (?, ?)", _citations(new))
    db.run_each("insert or ignore into messages values (?, ?)", _messages(new))


def _columns(one: _Stored) -> tuple[object, ...]:
    document = one.document
    return (
        one.row,
        document.id,
        document.collection,
        document.said.timestamp(),
        document.session,
        document.due and str(document.due),
        document.topic or None,
        length_of(one.terms),
        one.terms,
        one.body,
    )


def _posted(stored: Iterable[_Stored]) -> set[postings.Posted]:
    return {postings.Posted(one.row, one.terms, one.document.kind == "turn") for one in stored}


def _citations(stored: Sequence[_Stored]) -> list[tuple[str, int]]:
    made = (one for one in stored if one.document.kind != "turn")
    return [(s.turn, one.row) for one in made for s in one.document.sources if s.turn]


def _messages(stored: Sequence[_Stored]) -> list[tuple[str, int]]:
    return [(source.message, one.row) for one in stored for source in one.document.sources]


def _count(db: Database, *, added: Iterable[_Stored], removed: Iterable[_Stored]) -> None:
    documents, terms, speakers = Counter[str](), Counter[str](), Counter[str]()
    for sign, stored in ((1, added), (-1, removed)):
        for one in stored:
            documents[one.document.collection] += sign
            terms[one.document.collection] += sign * length_of(one.terms)
            if one.document.speaker:
                speakers[one.document.speaker] += sign
    more = "on conflict do update set documents = documents + excluded.documents"
    db.run_each(
        f"insert into totals values (?, ?, ?) {more}, terms = terms + excluded.terms",
        ((collection, count, terms[collection]) for collection, count in documents.items()),
    )
    db.run_each(f"insert into speakers values (?, ?) {more}", speakers.items())
    db.run("delete from totals where documents = 0")
    db.run("delete from speakers where documents = 0")


def _link_turns(db: Database, changed: list[Document]) -> None:
    """Give their neighbours to the turns in and beside each stretch of a session that changed."""
    stretches: dict[str, tuple[float, float]] = {}
    for turn in changed:
        if turn.session is not None:
            said = turn.said.timestamp()
            first, last = stretches.get(turn.session, (said, said))
            stretches[turn.session] = min(first, said), max(last, said)
    turns = "select id from documents where session = ? and said"
    for session, (first, last) in stretches.items():
        before = db.value(f"{turns} < ? order by said desc, id desc limit 1", session, first)
        inside = db.column(f"{turns} between ? and ? order by said, id", session, first, last)
        after = db.value(f"{turns} > ? order by said, id limit 1", session, last)
        chain = [before, *inside, after]
        links = zip(chain, chain[2:], inside, strict=False)
        db.run_each("update documents set previous = ?, next = ? where id = ?", links)
        db.run("update documents set next = ? where id = ?", chain[1], before)
        db.run("update documents set previous = ? where id = ?", chain[-2], after)
