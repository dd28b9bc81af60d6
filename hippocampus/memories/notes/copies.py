"""A sealed note's standalone copy, outside the store.

It is written after the commit that records it: written before, a crash could leave a copy that
no erasure knows of.
"""

from pathlib import Path

from hippocampus.storage import files, notes
from hippocampus.storage.layout import Layout
from hippocampus.storage.notes import Ledger
from hippocampus.workspace import Console


def write_due(layout: Layout, console: Console, ledger: Ledger) -> None:
    """The caller holds the lock, and saves the ledger."""
    due = {name: entry for name, entry in ledger.items() if entry.copy_due}
    for note in notes.intact(layout, due):
        copy = Path(note.entry.canonical)
        try:
            files.save(copy, notes.path_of(layout, note.name).read_bytes())
            note.entry.copy_due = False
        except OSError as error:
            console.notify(
                f"{copy} could not be written ({error.strerror}). The next job tries again."
            )
