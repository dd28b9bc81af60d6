"""Lets a command that only reads go on when the disk is full or read-only."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from hippocampus.storage import files
from hippocampus.workspace import Context


@contextmanager
def if_writable(context: Context, otherwise: str) -> Iterator[None]:
    """Skip a block's writes if the disk refuses them, and tell the owner `otherwise`."""
    try:
        yield
    except OSError as error:
        if not files.is_unwritable(error):
            raise
        context.console.notify(f"The store cannot be written to ({error.strerror}): {otherwise}.")


@contextmanager
def held_still(context: Context) -> Iterator[None]:
    """Hold the store's lock for a consistent read, or go without it on an unwritable disk."""
    with ExitStack() as held:
        with if_writable(context, "it is read without the lock"):
            held.enter_context(context.store.locked())
        yield
