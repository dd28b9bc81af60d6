"""Holds `found` to its meaning: a result answers this question about this person.

Shared words and a high cosine show only that a record is on the subject.
"""

import re
from collections.abc import Callable

from hippocampus.language import dates, entities, lexicon, questions, sentence_kinds
from hippocampus.language.matching import content_words
from hippocampus.language.questions import Question
from hippocampus.language.subjects import is_about_another, subject_of
from hippocampus.language.terms import terms
from hippocampus.language.text import words
from hippocampus.models.encoders import EntailmentModel
from hippocampus.search.candidates import Candidate
from hippocampus.search.confidence import FOUND, LIKELY, UNCERTAIN
from hippocampus.search.search import Search
from hippocampus.storage.search_index.documents import in_first_person

_CHECKED, _DOUBTED, _PARAPHRASED = 3, 0.4, 0.75
# Entailment that keeps a sure answer, and that makes a paraphrase one.
_STILL_ANSWERS, _ANSWERS = 0.7, 0.8
# The cosine of a paraphrase with the question, and of an answer with the kind that was asked for.
_ON_THE_SUBJECT, _OF_THE_KIND = 0.28, 0.38
# The model is reliable on one plain sentence, not on a paragraph of chat.
_PLAIN_CHARS = 200


def without_own_question(found: list[Candidate], search: Search) -> list[Candidate]:
    """Leave out the message that is being answered, and never be sure of a mere question."""
    kept = []
    for candidate in found:
        document = candidate.document
        is_owners_turn = candidate.session is not None and document.voice == "owner"
        is_latest = is_owners_turn and document.said.date() >= search.scope.today
        if (
            is_latest
            and not search.after(candidate)
            and not sentence_kinds.stated(document.content)
        ):
            continue
        if document.only_asks:
            if set(terms(document.content)) == set(terms(search.query.text)):
                continue
            candidate.confidence = min(candidate.confidence, UNCERTAIN)
        kept.append(candidate)
    return kept


def checked(
    found: list[Candidate], search: Search, entailment: Callable[[], EntailmentModel | None]
) -> list[Candidate]:
    """Lower the results that do not answer, raise a paraphrase that does, and put that first."""
    question = questions.parse(search.query.in_first_person)
    for position, candidate in enumerate(found):
        if candidate.step in ("exact", "linked") or candidate.document.status == "proposed":
            if candidate.confidence > FOUND:
                break
            continue
        is_sure = candidate.confidence > FOUND
        if position >= _CHECKED and not is_sure:
            continue
        text = _best_statement(candidate, search)
        if _is_about_another(text, candidate, search):
            candidate.confidence = min(candidate.confidence, _DOUBTED)
        elif is_sure and not _holds_the_question(text, candidate, search, question, entailment):
            candidate.confidence = LIKELY
        elif (
            not is_sure and question and _paraphrases(text, candidate, search, question, entailment)
        ):
            candidate.confidence = _PARAPHRASED
        if candidate.confidence > FOUND:
            is_ahead = position < _CHECKED and candidate.document.status == "active"
            is_ahead = is_ahead and not search.query.speakers
            return [candidate, *found[:position], *found[position + 1 :]] if is_ahead else found
    return found


def _best_statement(candidate: Candidate, search: Search) -> str:
    said = candidate.document.statements() or [candidate.document.content[:_PLAIN_CHARS]]
    idf = search.pool.idf
    best = max(said, key=lambda one: sum(idf.get(term, 0.0) for term in set(terms(one))))
    worded = re.sub(r"\bI (\w+s)\b", _agreeing, in_first_person(best))
    return f"{worded.rstrip('.!')}."


def _agreeing(found: re.Match[str]) -> str:
    verb = lexicon.verb(found[1])
    return f"I {verb[0]}" if verb and verb[1] == "third" else found[0]


def _is_about_another(text: str, candidate: Candidate, search: Search) -> bool:
    if search.query.speakers:  # Who spoke is part of the confidence already.
        return False
    asked, told = (
        subject_of(search.query.text),
        subject_of(text, by_agent=candidate.document.voice == "agent"),
    )
    if "my" in words(search.query.text) and not asked.has_others:
        asked = asked._replace(has_owner=True)
    if asked.has_owner and not asked.has_others and not told.has_owner:
        # "My cat is Tom" does answer "what pet do I have?".
        may_be_owned = bool(re.search(r"(?i)\b(?:have|own)\W*$", search.query.text))
        is_relative = bool(told.roles) and not (told.roles & asked.words or may_be_owned)
        opening = next(iter(content_words(" ".join(words(text)[:1]))), "")
        is_named = opening.isalpha() and opening not in asked.words and "my" not in words(text)
        return is_relative or (
            is_named and lexicon.is_english(text) and lexicon.is_unlisted(opening)
        )
    return bool(asked.roles) and is_about_another(asked, told)


def _holds_the_question(
    text: str,
    candidate: Candidate,
    search: Search,
    question: Question | None,
    entailment: Callable[[], EntailmentModel | None],
) -> bool:
    """Say whether a result that matches well has all that was named, and what was asked of it."""
    query, held = search.query, candidate.matches.keys()
    names = {name for name in query.names if name.isalpha() and name in query.terms}
    if names and not query.speakers:
        rest = set(query.terms) - names
        is_plain = len(candidate.document.content) <= _PLAIN_CHARS
        if is_plain and (not names <= held or (rest and not rest & held)):
            return bool(question and names <= held) and _paraphrases(
                text, candidate, search, question, entailment
            )
    if (
        not (question and _is_plain(candidate) and terms(question.lead))
        or question.wanted == "time"
    ):
        return True  # The day on which it was said may be the answer to "when".
    if _stems(question.lead) in _stems(text):
        return True
    model = entailment()
    return not model or model(text, question.statement) >= _STILL_ANSWERS


def _paraphrases(
    text: str,
    candidate: Candidate,
    search: Search,
    question: Question | None,
    entailment: Callable[[], EntailmentModel | None],
) -> bool:
    document = candidate.document
    if not (question and _is_plain(candidate) and candidate.cosine >= _ON_THE_SUBJECT):
        return False
    if document.status != "active" or document.voice != "owner" or search.query.span:
        return False
    names = {name for name in search.query.names if name in search.query.terms}
    if not names <= candidate.matches.keys() or not _gives_a_value(text, search, question):
        return False
    model = entailment()
    return bool(model and model(text, question.statement) >= _ANSWERS)


def _is_plain(candidate: Candidate) -> bool:
    document = candidate.document
    return len(document.content) <= _PLAIN_CHARS and not (document.speaker or document.only_asks)


def _gives_a_value(text: str, search: Search, question: Question) -> bool:
    """Say whether a statement has something new of the kind that is asked for."""
    new = content_words(text) - content_words(search.query.text)
    if question.wanted == "time":
        return bool(re.search(r"\d", text) or next(dates.mentions(text, search.scope.today), None))
    if question.wanted != "thing":
        named = content_words(" ".join(entities.names_in(text, is_ordinary=lexicon.is_known)))
        return any(word in named or (word.isalpha() and lexicon.is_unlisted(word)) for word in new)
    if not (question.noun and new and (embed := search.scope.embedder)):
        return bool(new)
    return float((embed(sorted(new)) @ embed([question.noun])[0]).max()) >= _OF_THE_KIND


def _stems(text: str) -> str:
    """Return the words in order, less the endings by which "I live" differs from "I lives"."""
    return "".join(f" {word.removesuffix('s') or word}" for word in words(text)) + " "
