"""Rewords a question that names the owner, since memories do not call them by name."""

import re

from hippocampus.language.terms import terms
from hippocampus.language.text import words
from hippocampus.search.query import names_as_i
from hippocampus.search.search import Search

_STATES_IT = re.compile(r"User(?:'s (?:first |full )?name is| is called) (\w+(?: \w+)?)\b")


def reworded(search: Search) -> str | None:
    """Return "where does I live?" for "where does Noor live?", if the owner is Noor."""
    text = search.query.text
    if search.query.speakers or {"i", "my", "me"} & set(words(text)):
        return None  # Whoever is named is then somebody else.
    for candidate in search.pool.candidates.values():
        document = candidate.document
        is_current = (document.kind, document.status) == ("memory", "active")
        stated = _STATES_IT.match(document.content) if is_current and candidate.matches else None
        if not (stated and document.voice == "owner" and search.scope.is_visible(document)):
            continue
        name = stated[1] if stated[1].istitle() else stated[1].split()[0]
        first, *surname = map(re.escape, name.split())
        has_other_surname = re.search(rf"(?i:\b{first} (?!{''.join(surname) or '$'}\b))[A-Z]", text)
        asks_more = set(search.query.terms) - set(terms(name))
        if asks_more and not has_other_surname and (new := names_as_i(text, [name])) != text:
            return new
    return None
