"""Gives a store what a model would have made of its conversations."""

from hippocampus.records.episode import Episode, Line
from hippocampus.records.filters import TurnFilter
from hippocampus.records.memory import Memory, Source
from hippocampus.wiring import open_workspace
from hippocampus.writer import changing


def said(ws, *turns, days_ago=9):
    """Journal a conversation, of which no memory is made, and return its turns."""
    path = ws.write_chat(*turns, days_ago=days_ago)
    ws.run("import", path)
    return list(
        open_workspace().store.journal.turns(TurnFilter(session=path.stem.replace("chat", "c")))
    )


def summed_up(turns, *, sensitive=(), **texts):
    """Store an episode whose lines, given by kind, rest on all of these turns."""
    refs, first = [turn.ref for turn in turns], turns[0]
    lines = [Line(kind, text, refs, kind in sensitive) for kind, text in texts.items()]
    episode = Episode(refs[0], first.session, first.said, turns[-1].said, refs, lines)
    with changing(open_workspace()) as transaction:
        transaction.journal.put_episode(episode)


def remembered(content, *turns, **fields):
    """Store a memory that is too faint for the core, and return its id."""
    context = open_workspace()
    with changing(context) as transaction:
        memory = Memory.fresh(transaction.index.new_id(), content, 0.5, context.today())
        memory.sources = [Source.of(turn, turn.text) for turn in turns]
        for name, value in fields.items():
            setattr(memory, name, value)
        transaction.index.memories.append(memory)
    return memory.id
