"""The single writer: commit, then render, under the one lock."""

from collections.abc import Iterator
from contextlib import contextmanager

from hippocampus.records.errors import BadInputError
from hippocampus.storage import files
from hippocampus.storage.outside_changes import repairs_made
from hippocampus.storage.transaction import Transaction
from hippocampus.views import core_memories
from hippocampus.workspace import Context


@contextmanager
def changing(context: Context, *, wait: bool = True) -> Iterator[Transaction]:
    with context.store.locked(wait=wait):
        with context.store.transaction(context.now(), context.today()) as transaction:
            yield transaction
            if transaction.index_is_of_3_9_0:
                context.hooks.migrate(context, transaction.index.memories)
            if transaction.opened_index:
                transaction.notices += repairs_made(context.layout, transaction.index.repairs)
        if context.layout.erasing.exists():
            _finish_erasure(context)
        elif transaction.opened_index and not core_memories.is_file_current(context):
            core_memories.write_views(context, context.store.index(context.today()))


def _finish_erasure(context: Context) -> None:
    """Rewrite the views and scrub the caches after an erasure, even one that a crash cut short."""
    from hippocampus.search import indexing

    clean_up_here(context)
    indexing.scrub_server(context)
    context.layout.erasing.unlink()


def clean_up_here(context: Context) -> None:
    """Leave nothing in this machine's views and caches that the store no longer holds."""
    # No other commit needs these.
    from hippocampus.search import indexing
    from hippocampus.views.dashboard import writing

    layout = context.layout
    # A page under the shared name may be a sibling's, but those copy our memories into it too.
    had_page = layout.own_dashboard.exists() or layout.dashboard.exists()
    layout.dashboard.unlink(missing_ok=True)
    layout.own_dashboard.unlink(missing_ok=True)
    try:
        core_memories.write_views(context, context.store.index(context.today()))
        if had_page:
            writing.write_if_small(context)
    except BadInputError as error:
        context.console.notify(f"The views are deleted rather than rewritten: {error}")
        layout.core_file.unlink(missing_ok=True)
        layout.rendered_core.unlink(missing_ok=True)
    for folder in (layout.workspace, layout.memory, layout.home, layout.cache):
        for leftover in folder.glob(f"{files.TEMP_PREFIX}*"):
            leftover.unlink(missing_ok=True)
    context.store.purge()
    indexing.scrub(context)
