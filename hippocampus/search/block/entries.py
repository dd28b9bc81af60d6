"""What one record contributes to the per-turn block: its knowledge, with what makes sense of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache

from hippocampus.language import sentence_kinds
from hippocampus.language.matching import content_words
from hippocampus.language.terms import terms
from hippocampus.language.text import one_line, sentences, shorten, words
from hippocampus.language.timestamps import day_of
from hippocampus.records.memory import second_hand
from hippocampus.search import plans
from hippocampus.search.candidates import Candidate
from hippocampus.search.search import Search
from hippocampus.storage.search_index.documents import Document

AGENT = "you"
_WHO = {"agent": AGENT, "guest": "someone else", "peer": "another agent"}
_LINES = {"done": "summary", "decided": "decided", "open": "left open"}
_RECORD_CHARS, _TURN_CHARS, _QUESTION_CHARS, _SPOKEN_CHARS = 400, 220, 110, 170
_READ_CHARS = 2_000
# A turn with no more content words than these needs the question, or the turn, before it.
_SHORT_ANSWER, _FRAGMENT = 7, 3
# With no more than this it is chatter, unless it answers something, is very like the query, or is
# about the owner: "I'm vegetarian".
_CHATTER, _ALIKE = 2, 0.35
_FIRST_PERSON = frozenset(["i", "im", "ive", "my", "we", "our"])
_ONE_THOUGHT = timedelta(minutes=5)
_ASSENT = frozenset(["noted", "ok", "okay", "done", "sure", "yes", "got", "understood"])

_stated = lru_cache(maxsize=4_096)(sentence_kinds.stated)


@dataclass(frozen=True)
class Quote:
    id: str
    day: date
    # Seconds, to put the quotes of one day in order.
    at: float
    # Empty for the owner.
    who: str
    text: str
    # For a plan that is shown as one: the day on which it is due.
    due: date | None = None
    # The label of the agent whose chat it is from.
    agent: str = ""

    @classmethod
    def of(cls, document: Document, text: str) -> "Quote":
        if document.line:
            # The fraction keeps an episode's lines in their order.
            at = document.said.timestamp() + int(document.id.rpartition("#")[2]) / 1000
            who = _LINES[document.line] + (", of a group" if document.voice == "guest" else "")
            return cls(document.id, day_of(document.said), at, who, one_line(text))
        who = second_hand(document.sources) if document.sources else ""
        who = who or _WHO.get(document.voice, document.speaker or "")
        said, agent = document.said, document.sources[-1].agent if document.sources else ""
        return cls(document.id, day_of(said), said.timestamp(), who, one_line(text), agent=agent)

    def for_reader(self, is_own: Callable[[str], bool]) -> "Quote":
        """Return it as an agent is to see it, which must not take another's words for its own."""
        is_anothers = self.who == AGENT and not is_own(self.agent)
        return replace(self, who=_WHO["peer"]) if is_anothers else self


@dataclass
class Entry:
    """The last quote is the knowledge, and those before it are its context."""

    candidate: Candidate
    quotes: list[Quote]
    # The cosine of the record that led to it, if that is another: a question, or an old version.
    led_by: float = 0.0

    @property
    def relevance(self) -> float:
        return max(self.candidate.nearness, self.led_by)

    @property
    def confidence(self) -> float:
        return self.candidate.confidence

    @property
    def text(self) -> str:
        return self.quotes[-1].text


def of(candidate: Candidate, search: Search) -> Entry | None:
    """Return what a record says now, or None if it is outdated or states nothing."""
    document = candidate.document
    if document.status != "active":
        later = search.successor(candidate)
        entry = of(later, search) if later and later.document.status == "active" else None
        return entry and replace(entry, led_by=candidate.nearness)
    if document.kind != "turn":
        quote = Quote.of(document, shorten(document.content, _RECORD_CHARS))
        return Entry(candidate, [*later_change(candidate, search), quote])
    if entry := statement(candidate, search):
        entry.quotes[:0] = later_change(candidate, search)
    if not entry or len(entry.quotes) > 1 or candidate.matches or candidate.cosine > _ALIKE:
        return entry
    return None if is_chatter(entry.text) else entry


def is_chatter(text: str) -> bool:
    """Say whether a text says next to nothing, as a greeting or thanks does."""
    is_of_the_owner = not _FIRST_PERSON.isdisjoint(w.partition("'")[0] for w in words(text))
    return not is_of_the_owner and len(content_words(text)) <= _CHATTER


def statement(turn: Candidate, search: Search) -> Entry | None:
    """Return what the owner states in a turn. The agent may be wrong, and a guest may lie."""
    document = turn.document
    said = _stated(document.content[:_READ_CHARS]) if document.voice == "owner" else ""
    is_yes_or_no = words(said) in (["yes"], ["no"]) and turn.length <= 1
    context = _context(turn, search) if said else []
    if not (content_words(said) - _ASSENT or (is_yes_or_no and context)):
        return None
    return Entry(turn, [*context, Quote.of(document, _best_part(said, search, _TURN_CHARS))])


def plan(candidate: Candidate, search: Search) -> Entry | None:
    """Return a dated record. A date counts also in an order or in a letter that was pasted."""
    document = candidate.document
    if document.status != "active":
        return None
    quote = Quote.of(document, _best_part(document.content[:_READ_CHARS], search, _TURN_CHARS))
    quotes = [*plan_context(candidate, search), quote]
    quotes = [*later_change(candidate, search), *quotes]
    return Entry(candidate, [replace(one, due=plans.first_day(document)) for one in quotes])


def later_change(plan: Candidate, search: Search) -> list[Quote]:
    """Return the words that moved a plan or called it off, without which it would mislead."""
    change = plans.change_to(plan, search)
    return [Quote.of(change.turn.document, shorten(change.clause, _TURN_CHARS))] if change else []


def plan_context(plan: Candidate, search: Search) -> list[Quote]:
    """Return what says which plan a turn dates: the turn that it corrects, or its question."""
    if earlier := plans.corrected_by(plan, search):
        said = shorten(plans.dated_part(earlier.document), _QUESTION_CHARS)
        return [Quote.of(earlier.document, said)]
    return _context(plan, search) if plan.session is not None else []


def episode_line(line: Candidate) -> Entry:
    """Return a line as part of its episode: it is dated, so it stays true when a fact changes."""
    return Entry(line, [Quote.of(line.document, shorten(line.document.content, _RECORD_CHARS))])


def answer_to(question: Candidate, search: Search) -> Entry | None:
    """Return the reply to a turn that only asks, if the reply tells anything."""
    is_asked = sentence_kinds.asks(question.document.content[-_READ_CHARS:])
    if not (reply := search.after(question) if is_asked else None):
        return None
    document = reply.document
    if document.voice != "agent":
        entry = statement(reply, search) if document.status == "active" else of(reply, search)
        return entry and replace(entry, led_by=question.cosine)
    said = _stated(document.content[:_READ_CHARS])
    is_refusal = {"no", "not", "don't", "can't", "sorry"}.intersection(words(said)[:4])
    is_empty = not content_words(said) - content_words(question.document.content) - _ASSENT
    if is_refusal or is_empty or document.status != "active":
        return None
    asked = Quote.of(question.document, _last_question(question.document.content))
    return Entry(
        reply, [asked, Quote.of(document, _best_part(said, search, _TURN_CHARS))], question.cosine
    )


def spoken(candidate: Candidate, search: Search) -> Entry | None:
    """Return a turn as part of its conversation, whatever kind of sentence it is."""
    document = candidate.document
    is_empty = not content_words(document.content[:_READ_CHARS]) - _ASSENT
    if is_empty or document.voice == "guest" or document.status != "active":
        return None
    text = _best_part(document.content[:_READ_CHARS], search, _SPOKEN_CHARS)
    return Entry(candidate, [Quote.of(document, text)])


def _context(turn: Candidate, search: Search) -> list[Quote]:
    """Return the question that a short turn answers, or the turn that it completes."""
    length = len(content_words(turn.document.content[:_READ_CHARS]))
    before = search.before(turn) if length <= _SHORT_ANSWER else None
    if not before or before.document.voice == "guest" or before.document.status != "active":
        return []
    document = before.document
    if (document.voice, document.speaker) == (turn.document.voice, turn.document.speaker):
        is_fragment = length <= _FRAGMENT and turn.document.said - document.said < _ONE_THOUGHT
        said = _stated(document.content[:_READ_CHARS]) if is_fragment else ""
        return [Quote.of(document, shorten(said, _QUESTION_CHARS))] if said else []
    end = document.content[-_READ_CHARS:]
    if not sentence_kinds.asks(end) and not (length <= _FRAGMENT and " or " in end):
        return []
    question = Quote.of(document, _last_question(end))
    earlier = search.before(before) if len(content_words(question.text)) <= 1 else None
    if earlier and earlier.document.voice == "owner" and earlier.document.status == "active":
        # "When is it?" says nothing without the turn that it follows.
        return [
            Quote.of(earlier.document, shorten(earlier.document.content, _QUESTION_CHARS)),
            question,
        ]
    return [question]


def _last_question(text: str) -> str:
    found = sentences(text[-_READ_CHARS:])
    if len(text) <= _QUESTION_CHARS // 2:
        return text
    asked = [sentence for sentence in found if sentence_kinds.asks(sentence)] or found
    return shorten(asked[-1], 2 * _QUESTION_CHARS)


def _best_part(text: str, search: Search, chars: int) -> str:
    """Cut a long text down to the sentence that has most of the query, and those around it."""
    if len(text) <= chars:
        return text
    parts = sentences(text)
    weights = [
        sum(search.pool.idf.get(term, 0.0) for term in set(terms(part))) + min(len(part), 80) / 100
        for part in parts
    ]
    first = last = weights.index(max(weights))
    size = len(parts[first])
    for step in range(1, 4):
        if last + 1 < len(parts) and last - first < step and size + len(parts[last + 1]) < chars:
            last += 1
            size += len(parts[last]) + 1
        if first > 0 and size + len(parts[first - 1]) < chars:
            first -= 1
            size += len(parts[first]) + 1
    part = shorten(" ".join(parts[first : last + 1]), chars + chars // 3)
    return f"…{part}" if first else part
