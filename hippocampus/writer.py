"""The single writer: commit, then render, under the one lock."""

from collections.abc import Iterator
from contextlib import contextmanager

from hippocampus.language.text import count
from hippocampus.records.errors import BadInputError
from hippocampus.storage import files
from hippocampus.storage.layout import Layout
from hippocampus.storage.store import Transaction
from hippocampus.views import core_memories
from hippocampus.workspace import Console, Context

_REPAIRS_SHOWN = 20


@contextmanager
def changing(context: Context, *, wait: bool = True) -> Iterator[Transaction]:
    with context.store.locked(wait=wait):
        with context.store.transaction(context.now(), context.today()) as transaction:
            yield transaction
            if transaction.opened_index and transaction.index_is_of_3_9_0:
                context.hooks.migrate(context, transaction.index.memories)
        if transaction.opened_index:
            _report_repairs(context.layout, context.console, transaction.index.repairs)
        if context.layout.erasing.exists():
            _finish_erasure(context)
        elif transaction.opened_index:
            core_memories.write_views(context, transaction.index)


def _finish_erasure(context: Context) -> None:
    """Rewrite the views and scrub the caches after an erasure, even one that a crash cut short."""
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
            writing.write(context)
    except BadInputError as error:
        context.console.notify(f"The views are deleted rather than rewritten: {error}")
        layout.core_file.unlink(missing_ok=True)
        layout.rendered_core.unlink(missing_ok=True)
    for folder in (layout.workspace, layout.memory, layout.home, layout.cache):
        for leftover in folder.glob(f"{files.TEMP_PREFIX}*"):
            leftover.unlink(missing_ok=True)
    indexing.scrub(context)
    layout.erasing.unlink()


def _report_repairs(layout: Layout, console: Console, repairs: list[str]) -> None:
    if repairs:
        made = count(len(repairs), "repair")
        lines = [f"Made {made} to the index; the original is in {layout.backups}:"]
        lines += repairs[:_REPAIRS_SHOWN]
        if len(repairs) > _REPAIRS_SHOWN:
            lines.append(f"and {len(repairs) - _REPAIRS_SHOWN:,} more")
        console.notify("\n  ".join(lines))
