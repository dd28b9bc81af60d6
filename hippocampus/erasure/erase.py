"""Takes a selection out of the records and every source file, in one commit.

The commit also leaves a marker. Whichever writer sees it cleans the caches and removes it, so an
erasure that was interrupted is finished by the next run.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from hippocampus.erasure import backups, inbox, write_tombstones
from hippocampus.erasure.backups import drop_work_in_progress as drop_work_in_progress
from hippocampus.erasure.backups import readable as readable
from hippocampus.erasure.derived import Loss
from hippocampus.erasure.facts import Fact
from hippocampus.erasure.records import Plan, Records, episodes_near, sieve, texts_in
from hippocampus.language import quotes
from hippocampus.language.matching import Holds, content_words
from hippocampus.records import evidence, tags
from hippocampus.records.episode import Line
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.index import Index
from hippocampus.records.lineage import ORIGINS
from hippocampus.records.memory import Memory, Source
from hippocampus.records.selection import Selection
from hippocampus.records.turn import Turn, key_in
from hippocampus.storage import audit, notes, own_notes
from hippocampus.storage.journal import Journal
from hippocampus.storage.notes import Note
from hippocampus.storage.tombstones import OWN_NOTES, Tombstones
from hippocampus.storage.transaction import ERASURE, WITHDRAWAL, Transaction


def plan(transaction: Transaction, selection: Selection) -> Plan:
    return select(Records(transaction), selection)


def select(records: Records, selection: Selection) -> Plan:
    """Return what the selection covers for certain."""
    records.widen(selection.reach)
    chosen = {turn.ref for turn in records.turns if selects_turn(selection, turn)}
    # A conversation may be named by its key, which only its turns know.
    of_conversation = set(chosen) if selection.kind == "session" else set()

    def is_lost(source: Source) -> bool:
        return selection.source(source) or source.turn in of_conversation

    memories = [m for m in records.memories if _selects_memory(selection, m, is_lost)]
    memories = with_lessons(memories, records.memories)
    sealed = [n for n in records.notes if _selects_note(selection, n) or is_lost(n.entry.source)]
    if selection.follows:
        chosen |= {s.turn for memory in memories for s in memory.sources if not s.supports}
        records.add_exchanges(chosen.union(s.turn for m in memories for s in m.sources))
        found = Plan(memories, with_replies(records.turns, chosen, _supporting(memories)), sealed)
    else:
        keys = set(map(key_in, chosen))  # Quicker to compare than a turn's place.
        found = Plan(
            memories, [t for t in records.turns if t.key in keys and t.ref in chosen], sealed
        )
    found.lines = records.lines_lost(selection, found)
    return found


def _supporting(memories: list[Memory]) -> dict[str, set[str]]:
    """Return the keys of the memories' supporting turns, each with the words of its facts."""
    found: dict[str, set[str]] = {}
    for memory in memories:
        for source in filter(lambda source: source.supports, memory.sources):
            words = Fact.said_by(memory.speaker, memory.content).words | content_words(source.quote)
            found.setdefault(key_in(source.turn), set()).update(words)
    return found


def with_lessons(chosen: list[Memory], memories: list[Memory]) -> list[Memory]:
    """Add the lessons that come only from the chosen memories, since they restate them."""
    gone = {memory.id for memory in chosen}
    return chosen + [
        m
        for m in memories
        if m.lesson
        and m.id not in gone
        and m.lesson.came_from
        and gone.issuperset(m.lesson.came_from)
    ]


def _selects_memory(
    selection: Selection, memory: Memory, is_lost: Callable[[Source], bool]
) -> bool:
    if selection.memory(memory) or evidence.is_all_lost(memory.sources, is_lost):
        return True
    if selection.until and memory.first_said > selection.until:
        return False
    return selection.holds(memory.text) or _is_speaker(selection, memory.speaker)


def _selects_note(selection: Selection, note: Note) -> bool:
    if selection.until and note.entry.sealed > selection.until:
        return False
    return note.name in selection.notes or selection.holds(f"{note.text}\n{note.name}")


def selects_turn(selection: Selection, turn: Turn) -> bool:
    if selection.until and turn.said > selection.until:
        return False
    return (
        selection.turn(turn) or selection.holds(turn.text) or _is_speaker(selection, turn.speaker)
    )


def carry_out(
    transaction: Transaction, selection: Selection, found: Plan, *, rehearsal: bool = False
) -> list[Line]:
    """Erase what a plan lists, and return the lines of episodes that went with it.

    With `rehearsal`, change nothing outside the transaction.
    """
    loss = Loss(selection, found.memories, found.turns, found.restated)
    facts = loss.facts

    def holds(text: str) -> bool:
        return selection.holds(text) or any(fact.has_every_word_in(text) for fact in facts)

    affected = _affected(transaction.index, selection, found, loss)
    memories = list(map(copy, affected))
    ledger = notes.read_ledger(transaction.layout, transaction.read)
    cues = _erase_memories(transaction.index, affected, selection, found, loss)
    lines = list(_erase_lines(transaction.journal, selection, loss, found.lines))
    _erase_turns(transaction, found)
    _erase_notes(transaction, found, holds, rehearsal=rehearsal)
    backups.erase(transaction, selection, found, facts, cues=cues)
    if not rehearsal:
        inbox.erase_waiting(transaction.layout, selection, holds)
    write_tombstones.record(
        transaction, selection, memories=memories, ledger=ledger, turns=found.turns, lines=lines
    )
    unindexed = [
        (paragraph.key, "")
        for paragraph in own_notes.all_paragraphs(transaction.layout)
        if paragraph.key in selection.notes or selection.holds(paragraph.text)
    ]
    Tombstones(transaction).add(OWN_NOTES, unindexed)
    transaction.state.withdrawals += 1
    if selection.kind != "retention":
        transaction.mark(ERASURE, WITHDRAWAL)
    transaction.write(transaction.layout.erasing, b"")
    counts = {"memories": len(found.memories), "turns": len(found.turns), "notes": len(found.notes)}
    audit.record(transaction, "erase", by=selection.kind, **counts)
    return lines


def _is_speaker(selection: Selection, speaker: str | None) -> bool:
    return selection.kind == "match" and speaker is not None and selection.holds(speaker)


def with_replies(
    turns: list[Turn], chosen: set[str], supporting: dict[str, set[str]] | None = None
) -> list[Turn]:
    """Return the chosen turns, the `supporting` ones, and the agent's replies.

    A supporting turn may be mostly about something else, so a reply to one is taken only if it
    has one of the words that are given with its key.
    """
    keys = {key_in(ref) for ref in chosen}  # Every wording of a rewritten message.
    supporting, found = supporting or {}, []
    prompts: dict[str, str] = {}
    for turn in turns:
        if turn.voice != "agent":
            prompts[turn.session] = turn.key
        prompt = prompts.get(turn.session, turn.key)
        if (
            turn.key in keys
            or turn.key in supporting
            or prompt in keys
            or (prompt in supporting and supporting[prompt] & content_words(turn.text))
        ):
            found.append(turn)
    return found


def unlink_erased(survivors: list[Memory], gone: dict[str, Memory]) -> None:
    """Remove the survivors' links to erased memories, joining up their histories."""
    for memory in survivors:
        passed: set[str] = set()
        while memory.superseded_by in gone and memory.superseded_by not in passed:
            passed.add(memory.superseded_by)
            memory.superseded_by = gone[memory.superseded_by].superseded_by
        memory.kept_beside = [other for other in memory.kept_beside if other not in gone]
        if memory.lesson:
            memory.lesson.unlink(gone)


def _affected(index: Index, selection: Selection, found: Plan, loss: Loss) -> list[Memory]:
    """Return the memories that go, and every other that may lose a link, a quote or a label."""
    if not (reach := selection.reach):
        return list(index.memories)
    gone = {memory.id for memory in found.memories}
    cited = reach.turns.union(turn.ref for turn in found.turns)
    filters = [
        MemoryFilter(ids=gone),
        MemoryFilter(tagged=tags.linking_to(gone) | tags.citing(cited)),
        MemoryFilter(mentioning=reach.clues),
    ]
    if index.count(MemoryFilter(labelled=True, limit=1)):
        filters.append(MemoryFilter(labelled=True, tagged=tags.said_on(loss.days_around())))
        filters.append(MemoryFilter(labelled=True, mentioning=sieve(loss.clues())))
    return index.find_any(filters)


def _erase_memories(
    index: Index, affected: list[Memory], selection: Selection, found: Plan, loss: Loss
) -> list[str]:
    """Erase the plan's memories and clean the others. Return the cues that those lost."""
    cues = []
    gone = {memory.id: memory for memory in found.memories}
    erased_turns = {turn.ref for turn in found.turns}
    erased_words = frozenset().union(*(fact.words for fact in loss.facts))
    survivors = [memory for memory in affected if memory.id not in gone]
    index.remove(gone)
    unlink_erased(survivors, gone)

    def trimmed(source: Source, memory: Memory) -> Source:
        if source.turn not in erased_turns:
            return _own_quote(source, memory, selection.holds, ())
        if source.supports and selection.follows:  # No clause of it is the survivor's own.
            return replace(source, quote="")
        return _own_quote(source, memory, selection.holds, erased_words)

    for memory in survivors:
        if selection.until and memory.first_said > selection.until:
            continue
        cues += loss.clean(memory)
        left = evidence.intact(memory.sources, selection.source)
        memory.sources = [trimmed(source, memory) for source in left]
        memory.keywords = [word for word in memory.keywords if not selection.holds(word)]
        memory.category = "fact" if selection.holds(memory.category) else memory.category
        memory.unknown = _without(memory.unknown, selection.holds)
    ours = ("lastUpdated", "decayLastRun", ORIGINS)
    index.header = {
        name: value if name in ours else _without(value, selection.holds)
        for name, value in index.header.items()
    }
    return cues


def _erase_lines(
    journal: Journal, selection: Selection, loss: Loss, listed: list[Line]
) -> Iterator[Line]:
    """Erase the listed lines and any other that the loss takes, and yield them."""
    text_at, named = texts_in(journal), {(line.text, *line.turns) for line in listed}
    for episode in episodes_near(journal, selection, loss):
        rest = loss.rest_of(episode, text_at)
        rest.lines = [line for line in rest.lines if (line.text, *line.turns) not in named]
        yield from (line for line in episode.lines if line not in rest.lines)
        if rest != episode:
            journal.remove_episode(episode.id)
            if rest.lines:
                journal.put_episode(rest)


def _own_quote(source: Source, memory: Memory, selects: Holds, erased: Iterable[str]) -> Source:
    """Cut a sentence that gave two facts down to the clause that gave the survivor."""
    foreign = set(erased) - content_words(memory.content) if erased else None

    def holds(text: str) -> bool:
        return selects(text) or bool(foreign and foreign & content_words(text))

    if not source.quote or not holds(source.quote):
        return source
    return replace(source, quote=quotes.own_clause(source.quote, memory.content, holds))


def _without(value: Any, holds: Holds) -> Any:
    if isinstance(value, dict):
        return {name: _without(item, holds) for name, item in value.items() if not holds(name)}
    if isinstance(value, list):
        return [_without(item, holds) for item in value]
    return None if isinstance(value, str) and holds(value) else value


def _erase_turns(transaction: Transaction, found: Plan) -> None:
    refs = {turn.ref for turn in found.turns}
    transaction.journal.remove(refs)
    for ref in refs:
        transaction.state.waiting.pop(ref, None)
    Tombstones(transaction).bury(found.turns)


def _erase_notes(transaction: Transaction, found: Plan, holds: Holds, *, rehearsal: bool) -> None:
    layout = transaction.layout
    ledger = notes.read_ledger(layout, transaction.read)
    names = {note.name for note in found.notes}
    for path in layout.all_note_files():
        if path.name != notes.INDEX_NAME and path.stem not in names:
            is_intact = (
                path.stem in ledger and notes.digest(path.read_bytes()) == ledger[path.stem].sha256
            )
            if not is_intact and holds(f"{readable(path.read_bytes())}\n{path.stem}"):
                transaction.write(path, None)
                names |= {path.stem} if path.parent == layout.notes else set()
    for name in names:
        transaction.write(notes.path_of(layout, name), None)
        if (entry := ledger.pop(name, None)) and entry.canonical and not rehearsal:
            Path(entry.canonical).unlink(missing_ok=True)
    for entry in ledger.values():
        for amendment in entry.amendments:
            amendment.why = "" if holds(amendment.why) else amendment.why
    notes.save(transaction, ledger)
