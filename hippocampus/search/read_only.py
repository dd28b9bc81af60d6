"""A command that only reads still answers when the disk is full or read-only."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from hippocampus.storage import files
from hippocampus.workspace import Context


@contextmanager
def if_writable(context: Context, otherwise: str) -> Iterator[None]:
    """For what a reader writes in passing. `otherwise` tells the owner what was left undone."""
    try:
        yield
    except OSError as error:
        if not files.is_unwritable(error):
            raise
        context.console.notify(f"The store cannot be written to ({error.strerror}): {otherwise}.")


@contextmanager
def held_still(context: Context) -> Iterator[None]:
    """The lock, for a reader of several files, where it can be had."""
    with ExitStack() as held:
        with if_writable(context, "it is read without the lock"):
            held.enter_context(context.store.locked())
        yield
