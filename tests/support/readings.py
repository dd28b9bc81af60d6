"""Writes episodes, cues and joint statements into a store, as a model's reading would."""

from contextlib import contextmanager

from hippocampus.records.episode import Episode, Line
from hippocampus.records.filters import EpisodeFilter, TurnFilter
from hippocampus.records.memory import Memory, Source
from hippocampus.wiring import open_workspace
from hippocampus.writer import changing


def turns_of(ws):
    return list(open_workspace(ws.root).store.journal.turns(TurnFilter()))


def talk(ws, *texts, **options):
    """Import a conversation, decide nothing about it, and return its turns."""
    ws.run("import", ws.write_chat(*texts, **options))
    with changing(open_workspace(ws.root)) as transaction:
        transaction.state.waiting.clear()
    return [turn for turn in turns_of(ws) if turn.session == f"c{ws._chats}"]


def episode_of(turns, lines, **marks):
    """`lines` maps each text to the numbers of the turns that it cites."""
    first, refs = turns[0], [turn.ref for turn in turns]
    told = [Line("done", text, [refs[n] for n in cited], **marks) for text, cited in lines.items()]
    return Episode(first.ref, first.session, first.timestamp, turns[-1].timestamp, refs, told)


def put(transaction, episode):
    transaction.journal.put_episode(episode)


def tell(ws, turns, lines, **marks):
    with changing(open_workspace(ws.root)) as transaction:
        put(transaction, episode_of(turns, lines, **marks))


def learn(ws, content, *statements, **fields):
    """Store a memory. A statement is a turn, or a list of turns of which the last leads."""
    with changing(open_workspace(ws.root)) as transaction:
        memory = Memory.fresh(transaction.index.new_id(), content, 0.8, transaction.today)
        for statement in statements:
            *support, lead = statement if isinstance(statement, list) else [statement]
            memory.sources += [Source.of(turn, turn.text, supports=lead.ref) for turn in support]
            memory.sources.append(Source.of(lead, lead.text))
        for name, value in fields.items():
            setattr(memory, name, value)
        transaction.index.memories.append(memory)
    return memory.id


@contextmanager
def writing(ws):
    with changing(open_workspace(ws.root)) as transaction:
        yield transaction


def stored(ws):
    return open_workspace(ws.root).store.journal.episodes(EpisodeFilter())


def lines(ws):
    return [line.text for episode in stored(ws) for line in episode.lines]


def cues(ws):
    return {m["id"]: m.get("cues", []) for m in ws.json("list", "--all")}
