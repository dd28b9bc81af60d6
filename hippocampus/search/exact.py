"""Exact lookups, for a question that contains an id or is only a name."""

import re
from dataclasses import replace

from hippocampus.language import entities, roles
from hippocampus.language.entities import Key
from hippocampus.language.text import is_unspaced
from hippocampus.search.candidates import Candidate
from hippocampus.search.confidence import LIKELY
from hippocampus.search.search import Search
from hippocampus.storage.search_index.documents import SEALED_PREFIX, Document

# A namesake is possible, so a name is less sure than an id.
_BY_ID, _BY_NAME = 1.0, 0.8
_WRAPPING = "\"'`“”‘’()[]<>,;.!?？。 "
_NUMBERED = re.compile(r"(?i)\bmem[_-]?0*(\d{1,15})\b")
_MESSAGE = re.compile(r"(?i)\bmessage (?:id )?(\S*\d\S*)")
_ASKS_WHO = re.compile(
    r"(?i)^(?:wh(?:o|at)(?: is| was|['’]s)|(?:tell me |what do (?:you|i|we) know )?about) "
)
_MAX_NAME_WORDS, _MAX_UNSPACED_CHARS = 4, 8
# Among other words, anything shorter is more likely a date or a model number.
_MIN_MESSAGE_ID = 8
_MAX_FROM_MESSAGES = 200


def by_id(search: Search) -> list[Candidate]:
    """Find memories, notes and turns by their ids, each followed by its successor."""
    text = search.query.text
    whole, *parts = (part.strip(_WRAPPING) for part in (text, *text.split()))
    keys = [whole, *(part for part in parts if not part.isalpha() and not part.isdigit())]
    keys += [f"mem_{int(number):03d}" for number in _NUMBERED.findall(text)]
    for name in (whole, *(part for part in parts if part.count("-") > 1 or ":" in part)):
        keys.append(SEALED_PREFIX + name.lower().removeprefix(SEALED_PREFIX).removesuffix(".md"))
    rows = search.scope.index.by_id(keys)
    found: list[Candidate] = []
    for candidate in filter(search.passes, search.fetch([rows[k] for k in keys if k in rows])):
        found += filter(None, (candidate, search.successor(candidate)))
    return _marked(found, _BY_ID)


def by_message(search: Search) -> list[Candidate]:
    """Find a message by the id that its source gave it, then the memories made from it."""
    text = search.query.text
    parts = (part.strip(_WRAPPING) for part in text.split())
    ids = [text, *(part.strip(_WRAPPING) for part in (text, *_MESSAGE.findall(text)))]
    ids += [p for p in parts if len(p) >= _MIN_MESSAGE_ID and re.search(r"(?i)\d[a-z]|[a-z]\d", p)]
    ids = [one for one in ids if one and not one.isalpha()]  # `remember` cites no real message.
    rows = search.scope.index.by_message(ids, limit=_MAX_FROM_MESSAGES)
    found = [c for c in search.fetch(rows) if search.passes(c)]
    found.sort(key=lambda c: (c.document.status == "proposed", c.document.kind != "turn"))
    return _marked(found, _BY_ID)


def by_name(search: Search) -> list[Candidate]:
    """Find what is stated about a name or a code, when the question is nothing else."""
    name = entities.key_of(_ASKS_WHO.sub("", search.query.text))
    is_long = is_unspaced("".join(name)) and len("".join(name)) > _MAX_UNSPACED_CHARS
    if not 0 < len(name) <= _MAX_NAME_WORDS or is_long:
        return []
    stated = [
        candidate
        for candidate in search.mentioning(name)
        if search.passes(candidate) and _states_something_of(candidate.document, name)
    ]
    records = [c for c in stated if c.document.kind != "turn"]
    cited = {source.turn for c in records for source in c.document.sources}
    found = records + [
        c for c in stated if c.document.kind == "turn" and c.document.id not in cited
    ]
    found.sort(key=lambda c: (c.document.status != "active", c.document.kind == "turn", -c.score))
    return _marked(found, _BY_NAME)


def _states_something_of(document: Document, name: Key) -> bool:
    if document.status == "proposed" or (document.kind == "turn" and document.voice == "agent"):
        return False
    spelled = "".join(name)
    is_code = any(map(str.isdigit, spelled)) and any(map(str.isalpha, spelled))
    is_caseless = len(spelled) > 1 and spelled.isalpha() and spelled == spelled.upper()
    for sentence in document.statements():
        if (is_code or is_caseless) and entities.mentions(sentence, name):
            return True
        names = entities.names_in(sentence, is_ordinary=lambda word: document.kind == "turn")
        names += [one.name for one in roles.introductions(sentence) if one.is_sure]
        if any(entities.mentions(written, name) for written in names):
            return True
    return False


def _marked(found: list[Candidate], confidence: float) -> list[Candidate]:
    return [
        replace(
            c, step="exact", confidence=LIKELY if c.document.status == "proposed" else confidence
        )
        for c in found
    ]
