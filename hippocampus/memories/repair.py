"""Repairs the index, the database and the state, and finishes taking in changes from outside."""

from hippocampus.capture.signals import is_signal
from hippocampus.erasure import reapply_erasures
from hippocampus.memories import shared_store
from hippocampus.privacy import consent
from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import MemoryFilter, TurnFilter
from hippocampus.search import indexing
from hippocampus.storage import old_copies
from hippocampus.storage.state import State, Waiting
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Context
from hippocampus.writer import changing


def repair(context: Context, *, restore: bool = False) -> int:
    """Repair the store, backing up what is replaced, and return the number of memories."""
    context.require_store()
    with context.store.locked():
        context.store.mend()
        if restore:
            if not context.store.has_good_copy():
                raise BadInputError(f"There is no last good copy of {context.layout.index}.")
            context.store.restore_index(lambda kept, data: kept.back_up(data, "before-restore"))
        mend_state(context)
        total = mend_index(context)
    indexing.update(context)
    return total


def mend_index(context: Context) -> int:
    """Back up and repair the index, as any writer that opens it does, and count its memories."""
    with changing(context) as transaction:
        return transaction.index.count(MemoryFilter())


def mend_state(context: Context) -> None:
    """Rebuild the state if it cannot be read, so that the transcripts are read again."""
    try:
        context.store.state()
    except BadInputError:
        with changing(context) as transaction:
            transaction.state = State()
            _queue_uncited_turns(transaction)
        context.console.notify("The store's state could not be read, and was rebuilt.")


def follow_up(context: Context) -> None:
    """Do the tasks that storage left when it took in an old copy, or files from elsewhere."""
    tasks = old_copies.tasks(context.store.records())
    if tasks & shared_store.TASKS:
        shared_store.tidy(context, tasks)
    if "consent" in tasks:
        with changing(context) as transaction:
            consent.keep_latest(transaction)
            old_copies.mark_done(transaction, "consent")
    try:
        if "queue" in tasks:
            with changing(context) as transaction:
                _queue_uncited_turns(transaction)
                old_copies.mark_done(transaction, "queue")
        if "erasures" in tasks:
            with changing(context) as transaction:
                if erased := reapply_erasures.within(transaction):
                    transaction.notices.append(f"Erased again: {erased.summary()}.")
                old_copies.mark_done(transaction, "erasures")
    except BadInputError as error:  # The command at hand may be the one that mends it.
        context.console.notify(f"{error} Until then, changes from elsewhere are only partly in.")


def _queue_uncited_turns(transaction: Transaction) -> None:
    cited = {source.turn for memory in transaction.index.memories for source in memory.sources}
    for turn in transaction.journal.turns(TurnFilter()):
        if is_signal(turn) and turn.ref not in cited:
            transaction.state.waiting.setdefault(turn.ref, Waiting())
