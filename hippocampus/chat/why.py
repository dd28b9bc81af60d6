"""`/memory why`: what the agent was given for its last reply, and where each piece came from."""

from dataclasses import dataclass
from datetime import datetime

from hippocampus.chat import browsing
from hippocampus.chat.session import Session
from hippocampus.chat.wording import bullet, day_name, paragraphs, plain
from hippocampus.language.matching import content_words
from hippocampus.language.text import count
from hippocampus.memories import injection
from hippocampus.records.filters import MemoryFilter, TurnFilter
from hippocampus.records.memory import Memory, second_hand
from hippocampus.views import core_memories
from hippocampus.workspace import Context

_SHOWN, _SOURCES_SHOWN = 5, 3
_SPEAKERS = {"owner": "You said", "agent": "The agent said", "peer": "Another agent said"}


@dataclass(frozen=True)
class _Given:
    text: str
    lines: list[str]


def of_memory(session: Session, typed: str) -> str:
    context = session.context
    memory = browsing.memory_named(context, typed)
    status = "" if memory.status == "active" else f"It is {memory.status}, and no longer in use."
    return paragraphs(
        [bullet(memory.content, memory.id, 500), *_origins(context, memory)[:_SOURCES_SHOWN]],
        _learned_by(context, memory),
        status,
    )


def of_last_reply(session: Session) -> str:
    context = session.context
    session.caught_up()
    if not (turn_at := injection.last_turn_at(context)):
        return "The agent has not replied with memory yet."
    given = _given(session, turn_at)
    if not given:
        return "Memory gave the agent nothing for its last reply."
    reply = _words_of_reply(context, turn_at)
    echoed = sorted(
        (one for one in given if content_words(one.text) & reply),
        key=lambda one: -len(content_words(one.text) & reply),
    )
    shown = (echoed or given)[:_SHOWN]
    heading = "**The last reply may rest on**" if echoed else "**For its last reply the agent had**"
    others = len(given) - len(shown)
    return paragraphs(
        [heading, *(line for one in shown for line in one.lines)],
        f"It also had {count(others, 'other thing')} from memory." if others else "",
    )


def _given(session: Session, turn_at: datetime) -> list[_Given]:
    """Return what the agent looked up, then the turn's block, then the core."""
    context, block = session.context, injection.last(session.context)
    added = block.added if block and block.at == turn_at else []
    ids = [name for name, at in session.looked_up.items() if at >= turn_at]
    ids += [one.id for one in added]
    memories = context.store.index(context.today()).find(MemoryFilter(ids=ids))
    core = core_memories.load(context).memories
    view = context.view()
    known = {memory.id: _of_memory(context, memory) for memory in view.memories(memories + core)}
    for turn in context.store.journal.turns(TurnFilter(refs=[name for name in ids if "/" in name])):
        if view.shows_turn(turn):
            said = f"{_SPEAKERS.get(turn.voice, 'Someone said')} {day_name(context, turn.said)}"
            known[turn.ref] = _Given(turn.text, [f"• {said}: “{plain(turn.text)}”"])
    for one in added:
        if one.reason == "conversation":
            known[one.id] = _Given(one.content, [f"• From an earlier chat: {plain(one.content)}"])
    return [known[name] for name in dict.fromkeys([*ids, *(m.id for m in core)]) if name in known]


def _of_memory(context: Context, memory: Memory) -> _Given:
    return _Given(
        memory.content, [bullet(memory.content, memory.id), *_origins(context, memory)[:1]]
    )


def _learned_by(context: Context, memory: Memory) -> str:
    """Name the agents that were told it, where there is more than one that could have been."""
    if not (memory.learned_by() or context.settings().shared_with):
        return ""
    return f"Learned by {plain(' and '.join(memory.learned_by(context.host().agent)))}."


def _origins(context: Context, memory: Memory) -> list[str]:
    """Say where a memory came from, the latest source first."""
    if origin := second_hand(memory.sources):
        return [f"↳ Imported from {plain(origin)}"]
    who = _SPEAKERS.get(memory.voice, "Someone said") if not memory.speaker else "Someone said"
    return [
        f"↳ You corrected it {day_name(context, source.said)}"
        if source.message.startswith("edit of")
        else f"↳ {who} {day_name(context, source.said)}: “{plain(source.quote)}”"
        for source in reversed(memory.sources)
        if source.said and source.quote and not source.supports
    ] or [f"↳ Stored {day_name(context, memory.created)}"]


def _words_of_reply(context: Context, turn_at: datetime) -> set[str]:
    """Return the words of the first reply since then, or none if it was not journalled."""
    turns = context.store.journal.turns(TurnFilter(after=turn_at))
    is_own = context.view().is_own
    replies = (t.text for t in turns if t.voice == "agent" and not t.group and is_own(t.agent))
    return content_words(next(replies, ""))
