"""Finds the dated plans that still stand, in memories and in the turns that gave none."""

import re
from datetime import date
from typing import NamedTuple
from weakref import WeakKeyDictionary

from hippocampus.language import dates, lexicon, sentence_kinds
from hippocampus.language.terms import terms
from hippocampus.language.text import sentences, words
from hippocampus.search.candidates import Candidate
from hippocampus.search.search import Search
from hippocampus.storage.search_index.documents import Document, in_first_person
from hippocampus.storage.search_index.protocol import Window

_READ_CHARS, _CHANGES_READ = 2_000, 200
# A model retires the plan itself, in any language. These serve the turns that none has read.
_CALLED_OFF = re.compile(
    r"(?i)\b(?:cancell?ed|called off|(?:is|are)(?: all)? off\W*$|['’]s off\W*$)"
)
_PUT_OFF = re.compile(r"(?i)\b(?:postponed|rescheduled|(?:moved|pushed) (?:\w+ ){0,4}?to)\b")
_MAY_CHANGE = re.compile(r"(?i)\b(?:cancel|off\b|postponed|rescheduled|moved|pushed)")
_TAKES_BACK = re.compile(r"(?i)\W*(?:no|sorry|oops|wait|correction|i meant?)\b")
_CHANGE_TERMS = terms("cancelled canceled called postponed rescheduled moved pushed off")
# In a chat, a smiley often stands for the full stop.
_CLAUSE_END = re.compile(r"[,;，；]\s*(?!\d)|\s[-–—]\s|\s:['-]?[()/|]+|[☀-➿🌀-🫿]+")
_NO_SUBJECT = frozenset(
    [*terms(" ".join(lexicon.CALENDAR)), *_CHANGE_TERMS, *terms("next today tomorrow got")]
)


class Change(NamedTuple):
    turn: Candidate
    clause: str


# Each plan's change, by its row, is looked up once for each question.
_CHANGES: WeakKeyDictionary[Search, dict[int, Change | None]] = WeakKeyDictionary()


def upcoming(search: Search, today: date, *, limit: int) -> list[Candidate]:
    """Return each plan that is not over yet once, soonest first. `limit` bounds those read."""
    dated = search.fetch(search.scope.index.by_due_date(today, limit=limit))
    wrong = {(t.document.id, t.document.due) for one in dated if (t := corrected_by(one, search))}
    found = [
        one
        for one in dated
        if _is_a_plan(one, search)
        and ((search.around.turn_of(one) or one).document.id, one.document.due) not in wrong
    ]
    kept: list[Candidate] = []
    # Of two that tell the same plan, a memory is better than a turn, and the later one is truer.
    for one in sorted(found, key=lambda c: (c.session is None, c.document.said), reverse=True):
        # One that was moved to a day that we cannot read stays, with the words that moved it.
        change = change_to(one, search)
        is_changed = change and (change.turn.document.due or _CALLED_OFF.search(change.clause))
        if not is_changed and not any(_repeats(one.document, other.document) for other in kept):
            kept.append(one)
    return sorted(kept, key=lambda c: (max(first_day(c.document), today), c.document.said))


def change_to(plan: Candidate, search: Search) -> Change | None:
    """Return the owner's latest words that called a plan off or moved it, if it is still ahead."""
    if not _is_ahead(plan, search):
        return None
    known = _CHANGES.setdefault(search, {})
    if plan.row not in known:  # All at once, since the index may be across a network.
        ahead = [one for one in search.pool.candidates.values() if _is_ahead(one, search)]
        changes = _changes_about([plan, *ahead], search)
        for one in (plan, *ahead):
            found = (c for c in changes if _undoes(c.turn.document, c.clause, one.document))
            known[one.row] = max(found, key=lambda c: c.turn.document.said, default=None)
    return known[plan.row]


def _is_ahead(plan: Candidate, search: Search) -> bool:
    return plan.document.due is not None and plan.document.due >= search.scope.today


def _changes_about(plans: list[Candidate], search: Search) -> list[Change]:
    """Look also among the turns that name a plan, since "is off" has no word to search for."""
    index, since = search.scope.index, min(plan.document.said for plan in plans)
    subjects = sorted({term for plan in plans for term in _subject(dated_part(plan.document))})
    rows = index.by_all_words((), _CHANGE_TERMS, limit=_CHANGES_READ)
    rows += index.by_words(subjects, Window(since).of("turns"), limit=_CHANGES_READ)
    clauses = {
        row: _changes_in(said.content)
        for row, said, *_ in index.entries(rows)
        if (said.kind, said.voice) == ("turn", "owner") and said.said > since
    }
    turns = search.fetch([row for row in clauses if clauses[row]])
    return [Change(turn, clause) for turn in turns for clause in clauses[turn.row]]


def corrected_by(turn: Candidate, search: Search) -> Candidate | None:
    """Return the owner's turn just before, if this one takes back its date: "no wait, the 4th"."""
    if turn.session is None or not _TAKES_BACK.match(turn.document.content):
        return None
    earlier = search.before(turn)
    if earlier and earlier.document.voice == "agent":
        # Its reply may have brought in another date, and then that is the one taken back.
        named = dates.next_due(earlier.document.content[:_READ_CHARS], turn.document.said.date())
        earlier = search.before(earlier)
        if earlier and named not in (None, earlier.document.due):
            return None
    return earlier if earlier and earlier.document.due not in (None, turn.document.due) else None


def first_day(plan: Document) -> date:
    """Return the day on which a plan begins. Of a turn's plan, only the last day is known."""
    if plan.kind == "memory" and plan.about:
        return plan.about[0]
    return plan.due or plan.said.date()


def dated_part(plan: Document) -> str:
    """Return the sentence that has the date; all of a memory."""
    found = sentences(plan.content[:_READ_CHARS]) if plan.kind == "turn" else []
    said = plan.said.date()
    return next((one for one in found if dates.next_due(one, said) == plan.due), plan.content)


def _is_a_plan(candidate: Candidate, search: Search) -> bool:
    document = candidate.document
    if document.status != "active" or document.voice == "guest" or document.lesson:
        return False
    text, said = dated_part(document), document.said.date()
    if any(_CALLED_OFF.search(part) and dates.next_due(part, said) for part in _changes_in(text)):
        return False
    if document.kind != "turn":
        return True
    if any(memory.document.due for memory in search.around.made_of.get(document.id, ())):
        return False
    return not document.only_asks and not _looks_back(text, said)


def _looks_back(text: str, said: date) -> bool:
    """Say whether "today" or "on Monday" is told in the past tense, as in "I ran on Monday"."""
    mention = next(dates.mentions(text, said), None)
    if not mention or not 0 <= (said - mention.span.first).days <= 7:
        return False
    verbs = filter(None, map(lexicon.verb, words(text[: mention.start])[:3]))
    return next((form for _, form in verbs), None) == "past" and not _PUT_OFF.search(text)


def _changes_in(text: str) -> list[str]:
    """Return the clauses which state that something was called off or put off."""
    if not _MAY_CHANGE.search(text):
        return []
    stated = (one for one in sentences(text[:_READ_CHARS]) if not sentence_kinds.asks(one))
    return [
        clause
        for sentence in stated
        for clause in _CLAUSE_END.split(sentence)
        if (_CALLED_OFF.search(clause) or _PUT_OFF.search(clause))
        and not any(word in ("not", "if") or word.endswith("n't") for word in words(clause))
    ]


def _undoes(turn: Document, clause: str, plan: Document) -> bool:
    if turn.said <= plan.said or (turn.due == plan.due and not _CALLED_OFF.search(clause)):
        return False
    return _overlap(_subject(clause), _subject(dated_part(plan))) > 0.5


def _repeats(plan: Document, kept: Document) -> bool:
    if kept.due is None or plan.due is None or not first_day(kept) <= plan.due <= kept.due:
        return False
    own, other = _subject(dated_part(plan)), _subject(dated_part(kept))
    return _overlap(own, other) > 0.5 if plan.kind == "turn" else own <= other


def _subject(text: str) -> set[str]:
    said = terms(in_first_person(text))
    return {term for term in said if term not in _NO_SUBJECT and not term[0].isdigit()}


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / (min(len(one), len(other)) or 1)
