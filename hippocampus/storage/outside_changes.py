"""Takes in whatever other programs have done to the store's files."""

from contextlib import suppress

from hippocampus.language.text import count
from hippocampus.records.errors import BadInputError
from hippocampus.storage import (
    day_files,
    erasure_log,
    files,
    format_1,
    index_edits,
    index_file,
    notes,
    old_copies,
    shared_files,
    tombstones,
)
from hippocampus.storage.freshness import stamp
from hippocampus.storage.layout import Layout
from hippocampus.storage.stored_index import StoredIndex
from hippocampus.storage.transaction import Transaction

_REPAIRS_SHOWN = 20


def stamps(layout: Layout) -> dict[str, str]:
    """Return a value for each part that changes when its files do."""
    parts = {
        "index": [layout.index],
        "consent": [layout.consent],
        "audit": [layout.audit, layout.audit_head],
        "tombstones": [layout.tombstones, tombstones.path_of(layout, tombstones.FATES)],
        "notes": [layout.notes_ledger],
        "days": [layout.journal, layout.episodes, layout.state],
    }
    return {name: " ".join(map(stamp, paths)) for name, paths in parts.items()}


def adopt(transaction: Transaction, *, beside_keys: bool, back_up: bool) -> BadInputError | None:
    """Merge the files into the store. Return why the index cannot be read, if it cannot."""
    layout, is_migration = transaction.layout, False
    if days := day_files.found_in(layout):
        is_migration = not transaction.published and format_1.is_here(layout)
        if is_migration and back_up:
            format_1.back_up(layout, days)
            transaction.notices.append(
                f"The store is now in format 2. Its files as they were are in {layout.format_1}."
            )
        day_files.adopt(transaction, days)
    shared_files.adopt_tombstones(transaction, beside_keys=beside_keys)
    # One that cannot be opened puts the store in limited mode, which says why.
    with suppress(PermissionError, IsADirectoryError, BadInputError):
        shared_files.adopt_consent(transaction)
        shared_files.adopt_audit(transaction)
    format_1.adopt_last_good(transaction)
    try:
        _adopt_index(transaction)
    except BadInputError as error:
        return error
    with suppress(OSError, BadInputError):  # Whatever reads the ledger says what is wrong with it.
        _check_notes(transaction)
    if (published := transaction.published) and (is_migration or published.is_due):
        if published.is_of_3_9_0:  # It is left to the first writer, like any other.
            return None
        # Written at once, so that no earlier release takes the store for its own.
        transaction.notices += repairs_made(layout, published.repairs)
        published.is_due, published.repairs = True, []
    return None


def repairs_made(layout: Layout, repairs: list[str]) -> list[str]:
    """Return a notice of the repairs to the index, if there were any."""
    if not repairs:
        return []
    made = count(len(repairs), "repair")
    lines = [f"Made {made} to the index; the original is in {layout.backups}:"]
    lines += repairs[:_REPAIRS_SHOWN]
    if len(repairs) > _REPAIRS_SHOWN:
        lines.append(f"and {len(repairs) - _REPAIRS_SHOWN:,} more")
    return ["\n  ".join(lines)]


def _check_notes(transaction: Transaction) -> None:
    layout = transaction.layout
    if ledger := notes.read_ledger(layout):
        stones = tombstones.Tombstones(transaction).of(tombstones.FATES)
        # Not the transaction's index, since opening that rewrites an edited `index.json`.
        index = StoredIndex(transaction.records, transaction.today, {})
        fates = erasure_log.Fates(stones, erasure_log.lineage_of(layout, index))
        if any(map(fates.covers_note, ledger.values())):
            message = "The sealed notes had gone back to an older copy. Erased ones stay erased."
            old_copies.report(transaction, message)
            old_copies.erase_again(transaction)


def _adopt_index(transaction: Transaction) -> None:
    path, published = transaction.layout.index, transaction.published
    if (data := files.read_bytes(path, index_file.MAX_BYTES)) is not None:
        index_edits.adopt(transaction, data)
    elif published:
        if not published.is_due:
            transaction.notices.append(
                f"{path} was missing, and is written again from the store. To erase every memory, "
                "run `hippocampus forget --all`."
            )
        index_edits.republish(transaction)
