"""The ways of saying what is to be erased."""

from dataclasses import replace
from datetime import date

from hippocampus.language.matching import WholeWords, all_words, content_words
from hippocampus.language.text import clean
from hippocampus.language.timestamps import day_of
from hippocampus.privacy import sensitive
from hippocampus.records import tags
from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import EpisodeFilter, MemoryFilter, TurnFilter
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory
from hippocampus.records.selection import Reach, Selection, of_turns
from hippocampus.records.turn import agent_in
from hippocampus.storage import notes, own_notes
from hippocampus.storage.journal import Journal
from hippocampus.storage.notes import Note
from hippocampus.storage.search_index.documents import EPISODE_PREFIX, episode_in
from hippocampus.workspace import Context


def by_text(text: str) -> Selection:
    if not any(character.isalnum() for character in clean(text)):
        raise BadInputError("--match needs a word or a number. To erase everything, use --all.")
    words = WholeWords(text)
    return Selection("match", words, follows=True, phrases=(text,), reach=Reach(words.cores))


def by_id(context: Context, identifier: str) -> Selection:
    """Select a memory with its history, a note, a message or a diary line, by its id."""
    name = identifier.strip().strip("[]").removeprefix("note:")
    layout, journal = context.layout, context.store.journal
    index = context.store.index(context.today())
    if memory := index.lookup(name):
        return of_memory(index.versions(name), memory)
    if sealed := [n for n in notes.intact(layout, notes.read_ledger(layout)) if n.name == name]:
        return of_note(sealed[0])
    if name.startswith(EPISODE_PREFIX) and (cited := _cited_by(journal, name)):
        return _of_messages(index, cited)
    key = name.rpartition("#")[2]
    if any(paragraph.key == key for paragraph in own_notes.all_paragraphs(layout)):
        return Selection("id", notes=frozenset([key]), reach=Reach())
    likely = journal.at([name]) or journal.turns(TurnFilter(mentioning=[name]))
    turns = [turn for turn in likely if name in (turn.ref, turn.id)]
    if not turns:
        raise BadInputError(
            "Nothing has that id. `hippocampus recall` shows ids, and `forget --match` takes words."
        )
    if len({turn.key for turn in turns}) > 1:
        raise BadInputError(
            f"{len(turns):,} messages have that id, in different conversations. Give one of: "
            f"{', '.join(turn.ref for turn in turns[-5:])}."
        )
    return _of_messages(index, {turn.ref for turn in turns})


def _cited_by(journal: Journal, line_id: str) -> set[str]:
    """Return the turns that a diary line rests on. While they stay, recall finds the same."""
    wanted, number = episode_in(line_id), line_id.rpartition("#")[2]
    told = journal.episodes(EpisodeFilter(ids=[wanted]))
    return {
        ref
        for episode in told
        for n, line in enumerate(episode.lines)
        if (episode.id, str(n)) == (wanted, number)
        for ref in line.turns or episode.turns
    }


def _of_messages(index: Index, refs: set[str]) -> Selection:
    memories = index.find(MemoryFilter(tagged=tags.citing(refs)))
    made = frozenset(m.id for m in memories if any(source.turn in refs for source in m.sources))
    return replace(of_turns("id", refs), facts=made)


def of_memory(memories: list[Memory], target: Memory) -> Selection:
    """Select a memory and the versions that it replaced, but none that replaced it."""
    ids = {target.id}
    replaced = [memory for memory in memories if memory.superseded_by]
    while earlier := {m.id for m in replaced if m.superseded_by in ids} - ids:
        ids |= earlier
    return Selection(
        "id",
        memory=lambda m: m.id in ids,
        follows=True,
        facts=frozenset(ids),
        reach=Reach.of_ids(ids),
    )


def of_note(note: Note) -> Selection:
    ref, name = note.entry.source.turn, frozenset([note.name])
    return Selection(
        "id",
        turn=lambda turn: turn.ref == ref,
        notes=name,
        follows=True,
        facts=name,
        reach=Reach.of_ids([ref]),
    )


def about(topic: str) -> Selection:
    """Select whatever has the topic's words. The preview adds the memories close in meaning."""
    if not content_words(topic):
        raise BadInputError("--about needs a topic, such as `--about 'my old job'`.")
    return Selection("about", all_words(topic), follows=True, phrases=(topic,))


def of_session(session: str) -> Selection:
    return Selection(
        "session",
        turn=lambda turn: session in (turn.session, turn.conversation),
        source=lambda source: source.session == session,
        follows=True,
    )


def learned_by(agent: str) -> Selection:
    """Select the chats of another agent that wrote to the store, and what only they gave."""
    return Selection(
        "agent",
        turn=lambda turn: agent_in(turn.agent) == agent,
        source=lambda source: source.learned_by == agent,
        follows=True,
    )


def before(day: date) -> Selection:
    return Selection(
        "before",
        memory=lambda memory: not memory.sources and memory.created < day,
        turn=lambda turn: turn.day < day,
        source=lambda source: source.timestamp is not None and day_of(source.timestamp) < day,
    )


def everything() -> Selection:
    return Selection("all", lambda text: True)


def admitted_by(context: Context, scope: str) -> Selection | None:
    """Select what a consent scope let in; return None for scopes that only let text out."""
    if scope == "sensitive":
        holds = sensitive.Sensitivity(context.embedder()).holds
        return Selection(scope, holds, memory=sensitive.is_sensitive, follows=True)
    if scope == "guests":
        return Selection(
            scope,
            memory=lambda m: m.voice == "guest",
            turn=lambda t: t.voice == "guest",
            follows=True,
        )
    return everything() if scope == "capture" else None
