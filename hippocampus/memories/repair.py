"""Repairs the index, the state file and the episodes."""

import msgspec

from hippocampus.capture.signals import is_signal
from hippocampus.records.errors import BadInputError
from hippocampus.search import indexing
from hippocampus.storage import episodes, files, journal
from hippocampus.storage.state import State, Waiting
from hippocampus.workspace import Context
from hippocampus.writer import changing


def repair(context: Context, *, restore: bool = False) -> int:
    """Repair the store, backing up what is replaced, and return the number of memories."""
    context.require_store()
    layout = context.layout
    with context.store.locked():
        if restore:
            good = files.read_bytes(layout.last_good)
            if good is None:
                raise BadInputError(f"There is no last good copy at {layout.last_good}.")
            with changing(context) as transaction:
                context.store.parse_index(good, transaction.today)
                if (current := files.read_bytes(layout.index)) not in (None, good):
                    transaction.back_up(current or b"", "before-restore")
                transaction.write(layout.index, good)
        _rebuild_state_if_unreadable(context)
        mend_episodes(context)
        total = mend_index(context)
    indexing.update(context)
    return total


def mend_index(context: Context) -> int:
    """Back up and repair the index, as any writer that opens it does, and count its memories."""
    with changing(context) as transaction:
        return len(transaction.index.memories)


def mend_episodes(context: Context) -> None:
    """Move what cannot be read to the backups. The journal still has those conversations."""
    with changing(context) as transaction:
        episodes.salvage_all(transaction)
        moved = transaction.staged_in(context.layout.backups)
    for path in moved:
        context.console.notify(f"Episodes that could not be read were moved to {path}.")


def _rebuild_state_if_unreadable(context: Context) -> None:
    """Rebuild the state, so that transcripts are read again and uncited turns decided again."""
    try:
        context.store.state()
    except BadInputError:
        layout, memories = context.layout, context.store.index(context.today()).memories
        cited = {source.turn for memory in memories for source in memory.sources}
        waiting = {
            turn.ref: Waiting()
            for day in journal.days(layout)
            for turn in journal.read_day(layout, day)
            if is_signal(turn) and turn.ref not in cited
        }
        files.save(layout.state, msgspec.json.encode(State(waiting=waiting)))
        context.console.notify(f"{layout.state} could not be read, and was rebuilt.")
