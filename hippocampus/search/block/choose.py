"""Chooses what goes beside the owner's message: ranked by relevance, filled to a budget.

`recall` asks "do I know this?" and is strict. The agent can ignore a line that it does not need,
but cannot use one that it never saw, so this is silent only when nothing is near.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from hippocampus.language import dates, lexicon, roles, sentence_kinds
from hippocampus.language.dates import Span
from hippocampus.language.matching import content_words
from hippocampus.language.terms import terms
from hippocampus.language.text import is_unspaced, words
from hippocampus.privacy import sensitive
from hippocampus.search import conversations, links, plans, turn_kinds
from hippocampus.search.block import entries
from hippocampus.search.block.entries import Entry
from hippocampus.search.block.filling import Block, Budget, Filling
from hippocampus.search.candidates import Candidate
from hippocampus.search.search import Scope, Search
from hippocampus.storage.search_index.documents import in_first_person

_CONSIDERED, _LEADING, _PLANS_READ, _CONVERSATIONS = 70, 8, 80, 4
# The cosine that something must reach for there to be a block: after a message that involves the
# owner, and after a question that anybody might ask.
_NEAR, _NEAR_FOR_ANYBODY = 0.12, 0.45
# Where memories have cues, what bears on a message is never as far from it as that.
_NEAR_WITH_CUES = 0.25
# The cosine of the conversation that is asked about, of an earlier question whose answer is shown,
# and of a turn that may change a fact.
_SAME_SUBJECT, _SAME_QUESTION, _UPDATES = 0.2, 0.6, 0.45
# Added to recall's score. A request seldom has the words of the fact that bears on it, and a
# record that cites no turn has no neighbours to lend it theirs.
_MEANING, _WITHOUT_NEIGHBOURS = 1.0, 0.9
# A model chose such a memory as worth keeping, and it is shorter than the turns that gave it.
_WITH_CUES = 0.6
# For one about somebody who is being talked of, and the share of records that may have a name.
_NAMED, _RARE = 1.0, 0.04
# For a line of an episode, when it is a conversation that is asked about.
_SUMS_UP = 0.5
_WORDS_OF_A_SUM = 2
# The last few ask for advice, which depends on who is asking.
_INVOLVES_THE_OWNER = lexicon.word_set(
    "i im ive me my mine we us our he him his she her they them this that any some best should"
)


@dataclass(frozen=True)
class Turn:
    """The owner's message, and what the model will see anyway."""

    prompt: str
    # The last turns before it.
    before: list[str] = field(default_factory=list)
    conversation: str = ""
    core: str = ""
    # The ids of the owner's recent turns that no job has made memories of yet.
    undecided: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Recalled:
    """The likeliest conversation's episode and turns, and how the next likeliest begin."""

    lines: list[Candidate] = field(default_factory=list)
    turns: list[Candidate] = field(default_factory=list)
    other_lines: list[Candidate] = field(default_factory=list)


def choose(scope: Scope, turn: Turn, budget: Budget) -> Block:
    if _needs_nothing(turn):
        return Block()
    context = " ".join(turn.before)
    if context and scope.embedder:
        scope.embedder.prefetch(context)
    search = Search(scope, turn.prompt, context=context)
    seen = "\n".join([turn.conversation, *turn.before, turn.core])
    filling, ranked = Filling(search, budget, prompt=turn.prompt, seen=seen), _ranked(search)
    # After the search, which reads the index while the model makes the message's vector.
    kind = turn_kinds.classify(turn.prompt, scope.embedder, scope.today)
    if kind in ("thanks", "why"):
        return Block()
    relevant = [entry for entry in _knowledge(ranked, search) if not filling.is_known(entry)]
    if not _is_near(relevant, turn, search):
        relevant = []
    facts = [*(entry.text for entry in relevant[:_LEADING]), *_facts_of(turn.core)]
    filling.take(_updates(turn.undecided, facts, search), share=0.4)
    if kind == "agenda":
        filling.take(_plans(search, None), share=0.85)
    recalled = _conversation(kind, ranked, search, filling)
    filling.take(map(entries.episode_line, recalled.lines), share=0.9)
    filling.take(relevant[:2], share=1.0 if recalled.lines else 0.4)
    others = map(entries.episode_line, recalled.other_lines)
    if recalled.lines:  # Its turns add less than another guess does.
        filling.take(others)
    if recalled.turns or kind == "last_conversation":
        share = 0.9 if recalled.lines or kind == "last_conversation" else 0.6
        filling.take((entries.spoken(said, search) for said in recalled.turns), share=share)
    elif mention := next(dates.mentions(turn.prompt, scope.today, "future"), None):
        filling.take(_plans(search, mention.span), share=0.5)
    filling.take(others)
    if relevant and not recalled.turns and (guess := _likeliest_line(ranked, search, filling)):
        # Any turn may be about an earlier conversation, in words that do not show it.
        filling.take(relevant[:_LEADING], share=0.6)
        filling.take([entries.episode_line(guess)])
    filling.take(relevant)
    return filling.block


def _needs_nothing(turn: Turn) -> bool:
    """Say whether a message that follows nothing is a sum, or has no real word."""
    said = content_words(turn.prompt)
    real = [word for word in said if len(word) > 2 or is_unspaced(word)]
    figures = re.findall(r"\d+", turn.prompt)
    is_sum = len(figures) > 1 and sum(word.isalpha() for word in real) <= _WORDS_OF_A_SUM
    is_sum = is_sum and _INVOLVES_THE_OWNER.isdisjoint(words(turn.prompt))
    has_function_words_only = not said and len(words(turn.prompt)) > 2
    return not turn.before and (is_sum or not (real or has_function_words_only))


def _ranked(search: Search) -> list[Candidate]:
    found = [c for c in search.gather() if c.document.status != "proposed"]
    for candidate in found:
        candidate.score += _MEANING * candidate.nearness
        if candidate.document.cues:
            candidate.score += _WITH_CUES + _NAMED * _shares_a_name(candidate, search)
        elif not (candidate.document.line or search.around.turn_of(candidate)):
            candidate.score += _WITHOUT_NEIGHBOURS
    ordered = sorted(found, key=lambda c: (-c.score, -c.row))[:_CONSIDERED]
    answers, leads = links.by_role(search, links.links_of(search, search.query.text))
    linked = [one for candidate in (*answers, *leads) for one in (candidate, *candidate.via)]
    return [*ordered[:2], *linked, *ordered[2:]]


def _shares_a_name(memory: Candidate, search: Search) -> bool:
    """Say whether the turn, or one before it, has a rare word that the memory capitalises."""
    capitalised = [word for word in re.findall(r"\w+", memory.document.content) if word.istitle()]
    shared = memory.matches.keys() & terms(" ".join(capitalised))
    return any(search.pool.frequency[term] <= _RARE * search.pool.size for term in shared)


def _knowledge(ranked: list[Candidate], search: Search) -> Iterator[Entry]:
    for candidate in ranked:
        if not (
            candidate.matches or candidate.via or candidate.cue_words or candidate.nearness > 0
        ):
            continue
        entry = entries.of(candidate, search)
        if not entry and candidate.session is not None and candidate.document.status == "active":
            # The agent's own answer may be wrong, so it is shown only for the same question.
            is_same = candidate.cosine >= _SAME_QUESTION or not search.pool.has_vectors
            if is_same or candidate.document.voice == "agent":
                entry = entries.answer_to(candidate, search)
        if entry and not _is_needless_risk(entry, search):
            yield entry


def _is_needless_risk(entry: Entry, search: Search) -> bool:
    """Say whether it is about health or the like, and would only be there to fill the budget."""
    candidate = entry.candidate
    is_tied = candidate.matches or candidate.via or candidate.cue_words
    if is_tied or entry.relevance >= _NEAR or not search.pool.has_vectors:
        return False
    return candidate.document.sensitive or sensitive.by_vocabulary(entry.text)


def _is_near(relevant: list[Entry], turn: Turn, search: Search) -> bool:
    """Say whether anything is close enough to be worth a block."""
    if not search.pool.has_vectors:
        return bool(relevant)
    is_english = lexicon.is_english(turn.prompt)
    is_anybodys = (
        is_english and not (turn.before or search.query.speakers) and _is_impersonal(turn.prompt)
    )
    memories = [d for entry in relevant if (d := entry.candidate.document).kind == "memory"]
    has_cues = 2 * sum(bool(memory.cues) for memory in memories) > len(memories)
    floor = _NEAR_FOR_ANYBODY if is_anybodys else _NEAR_WITH_CUES if has_cues else _NEAR
    names = {
        word
        for word in content_words(turn.prompt)
        if is_english and len(word) > 3 and lexicon.is_unlisted(word)
    }
    return any(entry.relevance >= floor or names & content_words(entry.text) for entry in relevant)


def _is_impersonal(prompt: str) -> bool:
    """Say whether it is a question in which neither the owner nor their people appear."""
    said = [word.partition("'")[0] for word in words(prompt)]
    has_people = any(roles.role_of(word.removesuffix("s")) for word in said)
    return sentence_kinds.asks(prompt) and _INVOLVES_THE_OWNER.isdisjoint(said) and not has_people


def _conversation(
    kind: turn_kinds.Kind, ranked: list[Candidate], search: Search, filling: Filling
) -> _Recalled:
    """Find the conversation that is asked about, if one is."""
    if kind not in ("conversation", "last_conversation"):
        return _Recalled()
    hits = _best_turns(ranked, search, filling)
    episodes = [conversations.episode_of(search, hit) for hit in hits]
    openings = [lines[0] for lines in episodes if lines]
    if kind == "last_conversation":
        last = conversations.latest(search, search.query.span, filling.has)
        lines, turns = list(conversations.lines_of(last)), list(conversations.turns_of(last))
        return _Recalled(lines, turns, [] if search.query.span else openings)
    if not hits:
        return _Recalled()
    cited = [source.turn for source in hits[0].document.sources[:1]]
    start = search.fetch_ids(cited) if hits[0].document.line else hits
    return _Recalled(episodes[0], conversations.around(search, start[0]) if start else [], openings)


def _likeliest_line(ranked: list[Candidate], search: Search, filling: Filling) -> Candidate | None:
    """Return the line that sums up the nearest conversation, unless a later fact outdates it."""
    if "episodes" not in search.scope.summary.sizes:
        return None
    for hit in _best_turns(ranked, search, filling)[:1]:
        lines = [hit] if hit.document.line else conversations.episode_of(search, hit)
        return next((line for line in lines[:1] if line.document.status == "active"), None)
    return None


def _best_turns(ranked: list[Candidate], search: Search, filling: Filling) -> list[Candidate]:
    """Return the best turn, or line of an episode, of each of the likeliest conversations."""
    found: dict[tuple[str, date], Candidate] = {}
    # A cue tells when a fact matters, and nothing about the conversation that gave it.
    told = [one for one in ranked if not one.document.cues]
    told += [one for one in search.pool.candidates.values() if one.document.line]
    if any(one.document.line for one in told):
        told.sort(key=lambda one: -one.score - _SUMS_UP * bool(one.document.line))
    for turn in (one if one.document.line else search.around.turn_of(one) for one in told):
        if turn and search.admits(turn) and not filling.has(turn.document.content):
            if len(found) == _CONVERSATIONS or not (turn.matches or turn.cosine >= _SAME_SUBJECT):
                break
            found.setdefault((turn.document.sources[0].session, turn.document.said.date()), turn)
    return list(found.values())


def _plans(search: Search, span: Span | None) -> Iterator[Entry | None]:
    for plan in plans.upcoming(search, search.scope.today, limit=_PLANS_READ):
        first = plans.first_day(plan.document)
        if not span or (first <= span.last and span.first <= (plan.document.due or first)):
            yield entries.plan(plan, search)


def _updates(undecided: list[str], facts: list[str], search: Search) -> list[Entry]:
    """Return what was said since the last job and may change one of these facts, latest first."""
    turns = search.fetch_ids(undecided) if undecided and facts else []
    turns.sort(key=lambda turn: turn.document.said, reverse=True)
    fresh = [entry for turn in turns if (entry := entries.statement(turn, search))]
    if not (fresh and (embed := search.scope.embedder)):
        return fresh
    cosines = embed([entry.text for entry in fresh]) @ embed(facts).T
    return [entry for entry, row in zip(fresh, cosines, strict=True) if row.max() >= _UPDATES]


def _facts_of(core: str) -> list[str]:
    return [in_first_person(line[2:]) for line in core.splitlines() if line.startswith("- ")]
