"""Follows shared names to related records, which can suggest an answer but never confirm it."""

from dataclasses import replace

from hippocampus.language import entities
from hippocampus.language.entities import Key, key_of
from hippocampus.search.candidates import Candidate
from hippocampus.search.confidence import LIKELY
from hippocampus.search.links import introductions_in, may_link, rests_on
from hippocampus.search.search import Search
from hippocampus.storage.search_index.documents import Document

# Each bounds the work of one question.
_STARTS, _NAMES, _LEADS = 2, 3, 2


def by_shared_name(search: Search, found: list[Candidate]) -> list[Candidate]:
    """Find records that have the rest of the question and share a name with a top result."""
    leads: dict[int, Candidate] = {}
    for start in found[:_STARTS]:
        rest = {
            t for t in search.query.terms if t not in start.matches and search.pool.frequency[t]
        }
        if not (start.matches and rest and may_link(start.document)):
            continue
        for name in _names_to_follow(start.document, search.query.text)[:_NAMES]:
            for candidate in search.mentioning(name, rest):
                if (
                    search.passes(candidate)
                    and may_link(candidate.document)
                    and not candidate.document.only_asks
                    and not rests_on(candidate, start)
                    and candidate.matches.keys() >= rest
                ):
                    lead = replace(candidate, step="linked", via=(start,), confidence=LIKELY)
                    leads.setdefault(candidate.row, lead)
    cited = {source.turn for lead in leads.values() for source in lead.document.sources}
    distinct = [lead for lead in leads.values() if lead.document.id not in cited]
    return sorted(distinct, key=lambda lead: -lead.cosine)[:_LEADS]


def _names_to_follow(document: Document, question: str) -> list[Key]:
    """Return the names in a record that the question lacks, and the role of one that it has."""
    names = entities.names_in(
        " ".join(document.statements()), is_ordinary=lambda word: document.kind == "turn"
    )
    for one in introductions_in(document):
        is_asked = entities.mentions(question, key_of(one.name))
        names += [one.role[-1] if is_asked else one.name] if one.is_sure else []
    keys = dict.fromkeys(map(key_of, names))
    speaker = key_of(document.speaker or "")
    return [key for key in keys if key != speaker and not entities.mentions(question, key)]
