"""The ways of saying what is to be erased."""

import re
from datetime import date

from hippocampus.api import memories as memory_api
from hippocampus.api.context import Context
from hippocampus.core.errors import BadInputError
from hippocampus.core.matching import all_terms, most_terms, whole_words
from hippocampus.core.memory import Memory
from hippocampus.core.moments import day_of
from hippocampus.core.selection import Selection, of_turns
from hippocampus.core.terms import terms
from hippocampus.core.text import clean
from hippocampus.core.turn import Turn
from hippocampus.encode.rules import lexicon
from hippocampus.guards import sensitive
from hippocampus.store import journal, notes, own_notes

_ABOUT_COSINE, _BROAD_COSINE = 0.42, 0.12


def by_text(text: str) -> Selection:
    if not any(character.isalnum() for character in clean(text)):
        raise BadInputError("--match needs a word or a number. To erase everything, use --all.")
    return Selection("match", whole_words(text))


def by_id(context: Context, identifier: str) -> Selection:
    """A memory with its history, a note, or a message, as recall names it."""
    name = identifier.strip().strip("[]").removeprefix("note:")
    if any(memory.id == name for memory in context.store.index(context.today()).memories):
        return _of_memory(context, name)
    layout = context.layout
    if sealed := [n for n in notes.intact(layout, notes.read_ledger(layout)) if n.name == name]:
        text, ref = sealed[0].text, sealed[0].entry.source.turn
        return Selection(
            "id", most_terms(text), turn=lambda turn: turn.ref == ref, note=name, follows=True
        )
    key = name.rpartition("#")[2]
    if any(paragraph.key == key for paragraph in own_notes.all_paragraphs(layout)):
        return Selection("id", note=key)
    turns = (turn for day in journal.days(layout) for turn in journal.read_day(layout, day))
    if refs := {turn.ref for turn in turns if name in (turn.ref, turn.id)}:
        return of_turns("id", refs)
    raise BadInputError(
        "Nothing has that id. `hippocampus recall` shows ids, and `forget --match` takes words."
    )


def _of_memory(context: Context, name: str) -> Selection:
    target = memory_api.get(context, name)
    versions = [m for m in memory_api.history(context, name) if m.last_said <= target.last_said]
    ids = {memory.id for memory in versions}
    statements = [_distinctive(memory) for memory in versions]
    echoes, restates = most_terms(*statements), all_terms(*statements)
    others = [m.content for m in context.store.index(context.today()).memories if m.id not in ids]
    # The agent can know a name that no other memory holds only from this one.
    names = {name for text in statements for name in re.findall(r"(?<= )[A-Z][^\W\d]{3,}", text)}
    rare = (
        whole_words(name)
        for name in names
        if not lexicon.is_known(name.lower()) and name.lower() not in lexicon.CALENDAR
    )
    only_here = [holds for holds in rare if not any(map(holds, others))]

    def repeats_it(turn: Turn) -> bool:
        """A restatement that no decider has seen yet would make the memory again."""
        if turn.voice == "agent":
            return echoes(turn.text) or any(holds(turn.text) for holds in only_here)
        # What another agent proposed is not made again by the owner's words, which may deny it.
        return target.voice != "peer" and turn.speaker == target.speaker and restates(turn.text)

    return Selection("id", memory=lambda memory: memory.id in ids, turn=repeats_it, follows=True)


def about(context: Context, topic: str) -> Selection:
    """Whatever uses the topic's words, and the memories that are close to it in meaning."""
    if not terms(topic):
        raise BadInputError("--about needs a topic, such as `--about 'my old job'`.")
    close: set[str] = set()
    memories = context.store.index(context.today()).memories
    if (embedder := context.embedder()) and memories:
        cosines = embedder([memory.content for memory in memories]) @ embedder([topic])[0]
        # "Health" is far from "has diabetes" as a vector, so sensitive memories get a lower bar.
        is_broad = sensitive.names_a_sensitive_topic(topic)
        close = {
            m.id
            for m, cosine in zip(memories, cosines, strict=True)
            if cosine
            >= (_BROAD_COSINE if is_broad and sensitive.is_sensitive(m) else _ABOUT_COSINE)
        }
    return Selection("about", most_terms(topic), memory=lambda m: m.id in close, follows=True)


def of_session(session: str) -> Selection:
    return Selection(
        "session",
        turn=lambda turn: session in (turn.session, turn.conversation),
        source=lambda source: source.session == session,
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
    """None for the scopes that let text out rather than in."""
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


def _distinctive(memory: Memory) -> str:
    return memory.content.removeprefix("User wants the agent")
