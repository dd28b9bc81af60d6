"""Forgetting in two steps: say what would go, then erase exactly that."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hippocampus.chat import host_files
from hippocampus.chat.host_files import Passage
from hippocampus.chat.session import Session
from hippocampus.erasure import selections
from hippocampus.erasure.facts import Fact, Verdict
from hippocampus.erasure.finders import finder_for
from hippocampus.erasure.preview import Preview
from hippocampus.erasure.records import Plan
from hippocampus.erasure.restatements import Match
from hippocampus.language.matching import Holds, content_words
from hippocampus.language.text import count
from hippocampus.memories import forget
from hippocampus.memories.forget import Receipt
from hippocampus.records.errors import BadInputError, ChangedError
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.selection import Selection
from hippocampus.workspace import Context
from hippocampus.writer import changing

_PLACES_NAMED = 5


@dataclass(frozen=True)
class Erased:
    receipt: Receipt
    # The facts that went, for `still_stated`.
    facts: list[Fact]
    # The other agents that use this memory, and whose own files may still state it.
    noted_by: list[str]


@dataclass(frozen=True)
class Stated:
    surely: list[Passage]
    # Each may be another fact of the kind, such as a second allergy.
    perhaps: list[Passage]


def by_words(words: str) -> Selection:
    """Select what has all these words. What is only near them in meaning stays."""
    if not content_words(words):
        raise BadInputError("Say what to forget, in a word or two that it has.")
    return replace(selections.about(words), kind="match")


def digest_of(plan: Plan) -> str:
    """Return a value that names what a plan erases, or an empty one if that is nothing."""
    named = "\n".join(sorted([*plan.ids(), *(line.text for line in plan.lines)]))
    return hashlib.sha256(named.encode()).hexdigest()[:16] if plan else ""


def may_name(context: Context, matches: list[Match]) -> list[Match]:
    """Return the matches that the agent may be told of."""
    if not (view := context.view()).is_limited:
        return matches
    ids = [match.id for match in matches]
    memories = context.store.index(context.today()).find(MemoryFilter(ids=ids))
    shown = {memory.id for memory in memories if view.shows(memory)}
    shown |= {turn.ref for turn in context.store.journal.at(ids) if view.shows_turn(turn)}
    return [match for match in matches if match.id in shown]


def texts_in(context: Context, plan: Plan) -> list[str]:
    """Return what to show of a plan: its memories and notes, or else its messages."""
    if (view := context.view()).is_limited:  # What is hidden goes too, but is only counted.
        plan = Plan(view.memories(plan.memories), list(filter(view.shows_turn, plan.turns)))
    current_first = sorted(plan.memories, key=lambda memory: memory.status != "active")
    facts = [*(memory.content for memory in current_first), *(note.text for note in plan.notes)]
    return facts or [turn.text for turn in plan.turns] or [line.text for line in plan.lines]


def size_of(memories: int, notes: int, turns: int, lines: int) -> str:
    """Count what goes, as in "1 memory and 2 messages"."""
    counted = [
        (memories, "memory", "memories"),
        (notes, "sealed note", "sealed notes"),
        (turns, "message", "messages"),
        (lines, "diary line", "diary lines"),
    ]
    *rest, last = [count(*one) for one in counted if one[0]] or ["nothing"]
    return f"{', '.join(rest)} and {last}" if rest else last


def size_of_plan(plan: Plan) -> str:
    return size_of(len(plan.memories), len(plan.notes), len(plan.turns), len(plan.lines))


def size_of_receipt(receipt: Receipt) -> str:
    return size_of(len(receipt.memories), receipt.notes, receipt.turns, receipt.episode_lines)


def erase(session: Session, selection: Selection, digest: str) -> Erased:
    """Erase a selection, unless it has come to hold anything but what the owner was shown."""
    facts: list[Fact] = []

    def is_as_shown(shown: Preview) -> bool:
        plan = shown.plan()
        facts.extend(Fact(memory.content) for memory in plan.memories)
        facts.extend(target.fact for target in shown.targets if target.fact not in facts)
        return digest_of(plan) == digest

    session.close()  # An open search index would keep the erased pages alive.
    receipt = forget.forget(session.context, selection, is_as_shown)
    if not receipt.erased:
        raise ChangedError("Memory has changed since that was shown, so nothing was erased.")
    return Erased(receipt, facts, _tell_other_agents(session.context, facts, selection.holds))


def _tell_other_agents(context: Context, facts: Sequence[Fact], holds: Holds) -> list[str]:
    """Have each other agent whose files state a fact offer to remove it, and return them."""
    told = []
    for agent in (context.host().agent, *context.settings().shared_with):
        if agent != context.agent():
            stated = still_stated(context, facts, holds, agent)
            if stating := stated.surely + stated.perhaps:
                have_offer_to_remove(context, agent, stating)
                told.append(agent)
    return told


def have_offer_to_remove(context: Context, agent: str, stating: list[Passage]) -> None:
    """Tell an agent, on the owner's next turn, which lines of its files state what was erased."""
    notice = (
        f"The owner erased a memory that your own files may still state: {places(stating)}. "
        "Offer to remove it there."
    )
    with changing(context) as transaction:
        transaction.confirm([notice], None if agent == context.host().agent else agent)


def places(stating: list[Passage]) -> str:
    named = ", ".join(f"{one.path} line {one.line}" for one in stating[:_PLACES_NAMED])
    return named + (f" and {len(stating) - _PLACES_NAMED} more" if stating[_PLACES_NAMED:] else "")


def still_stated(context: Context, facts: Sequence[Fact], holds: Holds, agent: str = "") -> Stated:
    """Find the lines of an agent's files that state one of the facts, or pass `holds`."""
    judge = finder_for(context).judge
    found = Stated([], [])
    for line in host_files.lines(context, agent):
        if holds(line.text):
            found.surely.append(line)
            continue
        said, worded = content_words(line.text), Fact(line.text.strip("-* ")).worded(by_agent=False)
        verdicts = {judge.verdict(fact, worded) for fact in facts if fact.words & said}
        if any(verdicts):
            (found.surely if Verdict.PROBABLE in verdicts else found.perhaps).append(line)
    return found
