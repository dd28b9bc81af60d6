"""The recall chain: meaning, an exact id or name, linked entities, then sealed notes."""

from collections.abc import Callable
from dataclasses import replace

from hippocampus.models.encoders import CrossEncoder, EntailmentModel
from hippocampus.search import answering, conversations, exact, links, owner_name, turn_kinds
from hippocampus.search.candidates import Candidate
from hippocampus.search.confidence import FOUND, LIKELY, status_of
from hippocampus.search.leads import by_shared_name
from hippocampus.search.presenting import within_budget
from hippocampus.search.results import Answer
from hippocampus.search.search import Scope, Search
from hippocampus.storage.search_index.protocol import Window

_PER_GUESS, _DOUBTED, _BY_DATE = 0.6, 0.4, 0.8


def answer(
    scope: Scope,
    text: str,
    reranker: CrossEncoder | None,
    entailment: Callable[[], EntailmentModel | None],
) -> Answer:
    options = scope.options

    def results_of(search: Search) -> list[Candidate]:
        return answering.checked(_chain(search, reranker)[: options.top], search, entailment)

    with scope.index.reading():
        search = Search(scope, text)
        if search.query.asks_only_when and (search.query.span or options.since or options.until):
            ordered = _records_of_period(search)
        else:
            ordered = results_of(search)
            if not _is_sure(ordered) and (reworded := owner_name.reworded(search)):
                ordered = results_of(search := Search(scope, reworded))
        ordered = _episodes_first(ordered, search)
    results = within_budget(ordered, search.pool, options, scope.today)
    best = results[0].confidence if results else 0.0
    return Answer(status_of(best), best, results)


def _records_of_period(search: Search) -> list[Candidate]:
    """Return the latest records of the days that are asked for, oldest first."""
    found = [c for c in search.in_period() if c.document.status != "proposed"]
    found = answering.without_own_question(search.one_of_each(found, len(found)), search)
    for candidate in found:
        candidate.confidence, candidate.step = _BY_DATE, "exact"
    return found[: search.scope.options.top][::-1]


def _episodes_first(found: list[Candidate], search: Search) -> list[Candidate]:
    """Lead with the episodes for a question such as "where were we?", which has no subject."""
    scope, query = search.scope, search.query
    if "episodes" not in scope.summary.sizes:
        return found
    if query.asks_only_when and (query.span or scope.options.since or scope.options.until):
        lines, confidence = search.in_period(lines=True), _BY_DATE
        lines.sort(key=lambda line: (line.document.said, line.document.id))
    elif not _is_sure(found) and _asks_for_the_last(search):
        last = conversations.latest(search, query.span, lambda text: text == query.text)
        lines = [line for line in conversations.lines_of(last) if search.passes(line)]
        confidence = _BY_DATE if query.asks_only_when else LIKELY
    else:
        return found
    if len(lines) > scope.options.top:  # Then each conversation's first line matters most.
        lines.sort(key=lambda line: (line.document.id.rpartition("#")[2], -line.row))
    dated = [replace(line, confidence=confidence, step="exact") for line in lines]
    return _inserted(found, 0, dated)[: scope.options.top]


def _asks_for_the_last(search: Search) -> bool:
    scope = search.scope
    return (
        turn_kinds.classify(search.query.text, scope.embedder, scope.today) == "last_conversation"
    )


def _chain(search: Search, reranker: CrossEncoder | None) -> list[Candidate]:
    gathered = search.gather()
    # Ranked apart, so that no number of them can crowd out what the owner said.
    proposed = search.best([c for c in gathered if c.document.status == "proposed"])
    confirmed = [c for c in gathered if c.document.status != "proposed"]
    found = search.best(confirmed, reranker, limit=search.scope.options.top + 1)
    found = search.current_first(answering.without_own_question(found, search))
    found = _demoted(found, lambda candidate: links.is_of_a_stranger(candidate, search))

    named = exact.by_id(search)
    if not named and not _is_sure(found):
        named = exact.by_message(search) or exact.by_name(search)
    found = _inserted(found, 0, named)
    if not named and not (_is_sure(found) and _holds_all(found[0], search)):
        found = _with_links(search, found)
    if not _is_sure(found):
        found = _inserted(found, 0, _sure_notes(search, confirmed))
    return _with_proposals(found, proposed)


def _is_sure(found: list[Candidate]) -> bool:
    return bool(found) and found[0].confidence > FOUND


def _holds_all(candidate: Candidate, search: Search) -> bool:
    """Say whether a candidate has every term of the question, and so needs no linked search."""
    return candidate.matches.keys() >= set(search.query.terms)


def _demoted(found: list[Candidate], is_doubted: Callable[[Candidate], bool]) -> list[Candidate]:
    """Move results that may be about somebody else behind the likelier ones."""
    doubted = {c.row: c for c in found if c.confidence > _DOUBTED and is_doubted(c)}
    kept = [candidate for candidate in found if candidate.row not in doubted]
    for candidate in doubted.values():
        candidate.confidence = _DOUBTED
        kept.insert(_position_for(kept, candidate), candidate)
    return kept


def _with_links(search: Search, found: list[Candidate]) -> list[Candidate]:
    known = links.links_of(search, search.query.text)
    found = _demoted(found, lambda candidate: links.needs_a_link(candidate, known))
    answers, leads = links.by_role(search, known)
    if not (answers or leads):
        leads = by_shared_name(search, found)
    elif not answers:
        # "Sam eats no meat" has no word of "is my brother vegetarian?", but is closest to it.
        closer = [c for c in found if c.confidence >= found[0].confidence]
        answers = [lead for lead in leads if any(_is_same(c, lead) for c in closer)]
        leads = [lead for lead in leads if lead not in answers]
    to_beat = min(found[0].confidence, FOUND) if found else 0.0
    ahead = [answer for answer in answers if answer.confidence > to_beat]
    for lead in (*answers[len(ahead) :], *leads):
        found = _insert_lead(found, lead)
    # An answer is no use without the records that say whom it is about.
    shown = [
        replace(link, confidence=min(answer.confidence, LIKELY))
        for answer in ahead
        for link in answer.via
    ]
    return _inserted(found, 0, ahead + shown)


def _insert_lead(found: list[Candidate], lead: Candidate) -> list[Candidate]:
    """Insert a guess behind the link that it rests on, and behind anything likelier."""
    link = next((candidate for candidate in found if _is_same(candidate, lead.via[0])), None)
    if not link:
        return found
    lead.confidence = _PER_GUESS * min(lead.confidence, link.confidence)
    place = _position_for(found, lead)
    if any(_is_same(candidate, lead) for candidate in found[:place]):
        return found
    return _inserted(found, place, [lead])


def _position_for(found: list[Candidate], new: Candidate) -> int:
    return max((n for n, c in enumerate(found, 1) if c.confidence >= new.confidence), default=0)


def _sure_notes(search: Search, gathered: list[Candidate]) -> list[Candidate]:
    """Return the sealed notes that answer, however many turns outranked them."""
    if "sealed" not in search.scope.summary.sizes:
        return []
    index, padded = search.scope.index, [f" {term} " for term in search.query.terms]
    sealed = index.entries(index.by_date(Window().of("sealed")))
    rows = [note.row for note in sealed if any(term in note.terms for term in padded)]
    notes = [note for note in search.fetch(rows) if search.passes(note)]
    notes += [c for c in gathered if c.document.is_sealed and c.row not in rows]
    sure = [replace(note, confidence=search.confidence(note)) for note in notes]
    sure = [
        note
        for note in sure
        if note.confidence > FOUND and not links.is_of_a_stranger(note, search)
    ]
    return search.current_first(sorted(sure, key=lambda note: -note.confidence))


def _with_proposals(found: list[Candidate], proposed: list[Candidate]) -> list[Candidate]:
    """Insert other agents' proposals, never as sure answers, behind whatever is as likely."""
    for claim in proposed:
        if not any(candidate.row == claim.row for candidate in found):
            claim.confidence = min(claim.confidence, LIKELY)
            found.insert(_position_for(found, claim), claim)
    return found


def _inserted(found: list[Candidate], place: int, new: list[Candidate]) -> list[Candidate]:
    """Insert new candidates at a position, removing their duplicates from the rest."""
    unique: dict[int, Candidate] = {}
    for candidate in new:
        unique.setdefault(candidate.row, candidate)
    rest = [c for c in found[place:] if not any(_is_same(c, one) for one in unique.values())]
    return [*found[:place], *unique.values(), *rest]


def _is_same(one: Candidate, other: Candidate) -> bool:
    """Say whether two candidates are one record, or a turn and the memory made from it."""
    return one.row == other.row or any(
        source.turn == turn.document.id
        for turn, memory in ((one, other), (other, one))
        for source in memory.document.sources
        if not memory.document.line
    )
