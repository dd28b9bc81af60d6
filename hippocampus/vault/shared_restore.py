"""Restores a backup's records into a shared store in one commit, so no machine sees it empty."""

from pathlib import Path

import msgspec

from hippocampus.records.episode import Episode
from hippocampus.records.filters import EpisodeFilter, TurnFilter
from hippocampus.storage import day_files, erasure_log, index_file
from hippocampus.storage.state import State
from hippocampus.storage.transaction import ERASURE, WITHDRAWAL, Transaction


def replace_records(transaction: Transaction, wanted: dict[Path, bytes]) -> dict[Path, bytes]:
    """Make the store's records those of an archive's files, and return its other files."""
    layout, journal, index = transaction.layout, transaction.journal, transaction.index
    rest = dict(wanted)
    written = rest.pop(layout.index, None)
    found = index_file.parse(rest.pop(layout.last_good, written), layout.index, transaction.today)
    index_file.take_ours(found.header)
    index.memories, index.header = found.memories, found.header
    index.next_id = max(index.next_id, found.next_id)
    erasure_log.lineage_of(layout, index).keep_home()

    journal.remove([turn.ref for turn in journal.turns(TurnFilter())])
    for episode in journal.episodes(EpisodeFilter()):
        journal.remove_episode(episode.id)
    for path in wanted:
        if path.parent == layout.journal:
            journal.add(day_files.read_turns(rest.pop(path))[0])
        elif path.parent == layout.episodes:
            for episode in msgspec.json.decode(rest.pop(path), type=list[Episode]):
                journal.put_episode(episode)

    restored, before = msgspec.json.decode(rest.pop(layout.state), type=State), transaction.state
    restored.withdrawals = before.withdrawals + 1
    transaction.state = restored
    transaction.mark(ERASURE, WITHDRAWAL)
    return rest
