"""Carries out the owner's requests to forget. Each returns a confirmation that quotes nothing."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from hippocampus.erasure import erase, selections
from hippocampus.erasure import preview as erasure_preview
from hippocampus.erasure.facts import Fact, Verdict
from hippocampus.erasure.records import Plan, Records
from hippocampus.erasure.restatements import Finder, Match, Target
from hippocampus.language.matching import all_words, content_words
from hippocampus.language.requests import ForgetRequest
from hippocampus.language.terms import terms
from hippocampus.language.text import count
from hippocampus.records.memory import Memory
from hippocampus.records.selection import Reach, Selection, of_turns
from hippocampus.records.turn import Turn
from hippocampus.storage.transaction import Transaction

# Nobody previews an erasure that is asked for in chat.
MAX_TURNS_ERASED_FROM_CHAT = 40
_JUST_SAID = timedelta(minutes=30)
_IDS_NAMED = 5
_UNCLEAR = "may have been a request to forget"
# The cosine of a memory that is worth asking about: after a clear request, and after a vague one.
_NEAR, _CLOSE = 0.3, 0.55


def forget_last_message(transaction: Transaction, asked_in: Turn) -> str:
    """Erase the owner's message before a bare "forget that"."""
    days = (asked_in.day - timedelta(days=1), asked_in.day)
    turns = (turn for day in days for turn in transaction.journal.on(str(day)))
    selection = of_turns("chat", {turn.ref for turn in _just_said(turns, asked_in)[-1:]})
    return _erase(transaction, selection, erase.plan(transaction, selection), asked_in, [])


def forget(
    transaction: Transaction, asked_in: Turn, request: ForgetRequest, finder: Finder
) -> str | None:
    """Erase the one fact that a request points at, or tell the agent to ask which is meant.

    Returns None for a message that was hardly a request, and points at nothing that is stored.
    """
    if not request.topic:
        return _question(asked_in, ["their message before it"], _UNCLEAR)
    records = Records(transaction)
    finder.gather(records, [Fact.in_first_person(request.topic)])
    # A memory may have a verb in another form: "study" is "studies" there.
    starts = (
        word.rstrip("iy") or word for word in {*terms(request.topic), *content_words(request.topic)}
    )
    records.widen(Reach(words=frozenset(starts)) | Reach.of_ids(finder.nearest(request.topic)))
    earlier = records.without(Plan(turns=[asked_in]), until=asked_in.timestamp)
    memories = [memory for memory in earlier.memories if memory.is_fact]
    meant = _memories_meant(request, memories, finder)
    own_turns = [turn for turn in earlier.turns if turn.voice == "owner" and not turn.speaker]
    mentions = [turn for turn in own_turns if request.is_named_by(turn.text)]
    offered = [m.id for m in meant] or [turn.ref for turn in reversed(mentions)]
    if not request.is_whole:
        offered = offered or [m.id for m in finder.closest(request.topic, memories, floor=_CLOSE)]
        return _question(asked_in, offered, _UNCLEAR) if offered else None
    notes = [note.name for note in earlier.notes if request.is_named_by(note.text)]
    if len(meant) > 1:
        return _question(asked_in, offered, "asks to forget something, but fits several facts")
    if meant:
        selection = selections.of_memory(transaction.index.versions(meant[0].id), meant[0])
    elif request.is_statement and Fact(request.topic).is_english:
        selection = Selection("chat", follows=True, reach=Reach())
    elif len(notes) == 1:
        selection = selections.of_note(next(n for n in earlier.notes if n.name == notes[0]))
    else:
        selection = of_turns("chat", {turn.ref for turn in mentions if len(mentions) == 1})
    statement = request.topic if request.is_statement else ""
    selection = replace(selection, kind="chat", until=asked_in.timestamp, statement=statement)
    preview = erasure_preview.make(records, selection, finder)
    found = preview.plan()
    gone = found.ids()
    # "Forget my plan", just after speaking of another plan, is about that one.
    rivals = [turn.ref for turn in _just_said(mentions, asked_in) if turn.ref not in gone]
    if found and rivals and not request.is_statement:
        return _question(
            asked_in, [*offered, *rivals], "asks to forget something, but fits several things"
        )
    if not found:
        near = finder.closest(request.topic, memories, floor=_NEAR)
        # "My therapist" is not the subject of "I see a therapist", but may well be what is meant.
        has_its_words = all_words(request.topic)
        worded = [turn.ref for turn in reversed(own_turns) if has_its_words(turn.text)]
        others = [*offered, *notes, *(worded or (m.id for m in near))]
        others += (match.id for match in preview.doubtful)
        if others:
            return _question(asked_in, others, "asks to forget something, but nothing fits exactly")
    left = [*preview.left(), *(Match.of(turn) for turn in mentions if turn.ref not in gone)]
    return _erase(transaction, selection, found, asked_in, [match.id for match in left])


def forget_again(transaction: Transaction, asked_in: Turn, statement: str, finder: Finder) -> None:
    """Erase a statement from the conversations that were read after the request to forget it."""
    selection = Selection(
        "chat", follows=True, until=asked_in.timestamp, statement=statement, reach=Reach()
    )
    turns = Records(transaction, only_turns=True)
    found = erasure_preview.make(turns, selection, finder).plan()
    _erase(transaction, selection, found, asked_in, [])


def _memories_meant(request: ForgetRequest, memories: list[Memory], finder: Finder) -> list[Memory]:
    """Return the memories that the request may mean; of one fact's versions, the latest."""
    named = [m for m in memories if request.is_named_by(Target.of(m).fact.worded(by_agent=False))]
    if request.is_statement:
        stated = Target(Fact.in_first_person(request.topic))
        verdicts = finder.in_records([stated], list(memories))
        same = [m for m in memories if verdicts.get(m.id) is Verdict.PROBABLE]
        saying_more = [
            memory
            for memory in named
            if finder.judge.verdict(stated.fact, Target.of(memory).fact.worded(by_agent=False))
            is Verdict.PROBABLE
        ]
        # Duplicates are one fact, and the others go as its restatements.
        return same[-1:] or saying_more or _in_the_past(request.topic, memories)
    ids = {memory.id for memory in named}
    return [memory for memory in named if memory.superseded_by not in ids]


def _in_the_past(statement: str, memories: list[Memory]) -> list[Memory]:
    """Return the outdated memories that "I used to work at Nokia" states in another tense."""
    said = set(terms(statement)) - {"use"}
    outdated = (memory for memory in memories if memory.status == "superseded")
    return [memory for memory in outdated if set(terms(memory.content)) == said]


def _erase(
    transaction: Transaction, selection: Selection, found: Plan, asked_in: Turn, left: list[str]
) -> str:
    asked = f"The request to forget of {asked_in.timestamp:%Y-%m-%d %H:%M}"
    if len(found.turns) > MAX_TURNS_ERASED_FROM_CHAT:
        ids = [memory.id for memory in found.memories] or [found.turns[0].ref]
        return _question(asked_in, ids, f"would erase {len(found.turns):,} turns")
    if not found:
        return f"{asked} matched nothing that is stored."
    erase.carry_out(transaction, selection, found)
    memories = count(len(found.memories), "memory", "memories")
    turns, notes = count(len(found.turns), "turn"), count(len(found.notes), "note")
    done = f"{asked} erased {memories}, {turns} and {notes}."
    return f"{done} These may mention it too, and were left: {_listed(left)}." if left else done


def _question(asked_in: Turn, ids: list[str], doubt: str) -> str:
    return (
        f"Nothing was erased: the message of {asked_in.timestamp:%Y-%m-%d %H:%M} {doubt}. "
        f"Ask the owner whether they meant {_listed(ids)}; "
        "`hippocampus forget ID --dry-run` shows what would go."
    )


def _listed(ids: list[str]) -> str:
    ids = list(dict.fromkeys(ids))
    more = f" and {len(ids) - _IDS_NAMED:,} more" if len(ids) > _IDS_NAMED else ""
    return ", ".join(ids[:_IDS_NAMED]) + more


def _just_said(turns: Iterable[Turn], asked_in: Turn) -> list[Turn]:
    return [
        turn
        for turn in turns
        if (turn.session, turn.voice) == (asked_in.session, "owner")
        and asked_in.timestamp - _JUST_SAID < turn.said <= asked_in.timestamp
    ]
