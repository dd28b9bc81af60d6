"""Takes an `index.json` that somebody else saved into the store.

The file names the revision that it was written from, so an edit can be told from an old copy.
Whatever the store has changed since that revision stays, and for the rest the file wins.
"""

import zlib
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import msgspec

from hippocampus.language.text import count
from hippocampus.language.timestamps import parse_moment
from hippocampus.records.index import Index
from hippocampus.records.lineage import ORIGINS
from hippocampus.records.memory import Memory
from hippocampus.storage import erasure_log, future_repair, index_file, old_copies
from hippocampus.storage.published_index import Published
from hippocampus.storage.stored_index import HEADER, StoredIndex
from hippocampus.storage.tombstones import FATES, Tombstones
from hippocampus.storage.transaction import ERASURE, Transaction

_INHERITED, _IDS_NAMED = 7, 5
# Stands for the top-level fields among the ids of memories.
_TOP = ""


@dataclass
class _Age:
    """How a file stands to the store."""

    # The latest revision of this store that went into the file, if that is known.
    base: str = ""
    # What the store has changed or removed since, other than by edits to this very file.
    newer: set[str] = field(default_factory=set)
    # It is older than the store, by nobody knows how much.
    is_older: bool = False
    # Another copy of the store wrote it, and may have given the same ids to other memories.
    is_foreign: bool = False
    erased_since: bool = False

    def lacks(self, name: str) -> bool:
        """Say whether the file may lack the store's latest change to a memory."""
        return self.is_older or name in self.newer


def adopt(transaction: Transaction, data: bytes) -> None:
    """Merge a file into the store, or raise if it cannot be read."""
    known = transaction.published
    if known and known.checksum == zlib.crc32(data):
        return
    if not transaction.opened_index:
        transaction.index = StoredIndex(transaction.records, transaction.today, {})
    index, published = transaction.index, known or Published()
    found = index_file.parse(data, transaction.layout.index, transaction.today, index.next_id)
    found.repairs += future_repair.mend(found.memories, transaction.now)
    form, revisions, written_at = index_file.take_ours(found.header)
    index.next_id = max(index.next_id, found.next_id)
    ours = {memory.id: memory for memory in index.memories}
    age = _age(transaction, revisions, _moment(written_at), ours)

    _renumber_clashes(found, ours, age, index)
    theirs = {memory.id: memory for memory in found.memories}
    differing = [memory for memory in found.memories if memory != ours.get(memory.id)]
    outdated = [memory for memory in differing if memory.id in ours and age.lacks(memory.id)]
    offered = [m for m in differing if m.id not in ours or not age.lacks(m.id)]
    taken = _not_erased(transaction, found, offered, ours, age)
    # Of a file that was never this store's, nothing can be said to have been deleted.
    may_delete = bool(known and (age.base or not revisions))
    missing = [name for name in ours if name not in theirs]
    deleted = {name for name in missing if may_delete and not age.lacks(name)}
    if deleted and not age.base:
        lost = [index_file.record_of(ours[name], transaction.today) for name in sorted(deleted)]
        transaction.back_up(msgspec.json.encode({"memories": lost}), "before-replacement")
    kept = {name: memory for name, memory in ours.items() if name not in deleted}
    index.memories = list((kept | {memory.id: memory for memory in taken}).values())
    index.header = _header(index.header, found.header, age)

    left_out, saved = len(offered) - len(taken), len(outdated) + len(missing) - len(deleted)
    if known and (left_out or saved):
        reworded = [memory.id for memory in outdated if memory.content != ours[memory.id].content]
        if (reworded or found.repairs) and not (left_out or age.erased_since):
            transaction.back_up(data, "before-merge")
        # The file that we last wrote is no old copy, though another machine has since moved on.
        if left_out or reworded or revisions[:1] != [known.revision]:
            old_copies.report(transaction, _explanation(saved, left_out, reworded))
    if left_out:
        old_copies.erase_again(transaction)
    if age.base != published.edited_from:
        published.edited_from, published.edits = age.base, {}
    if age.base:
        published.edits = published.edits | dict.fromkeys(deleted, 0)
        published.edits |= {memory.id: _checksum(memory) for memory in taken}
        published.edits |= {} if age.lacks(_TOP) else {_TOP: _checksum(index.header)}
    unknown = [one for one in revisions if transaction.records.changed("documents", one) is None]
    inherited = {one: published.inherited.get(one, "") for one in [*unknown, *published.inherited]}
    if revisions and revisions[0] in unknown and not (left_out or saved):
        inherited[revisions[0]] = inherited[revisions[0]] or transaction.changes.revision
    published.inherited = dict(list(inherited.items())[:_INHERITED])
    published.at = max(filter(None, [published.at, _moment(written_at)]), default=None)
    published.checksum, published.is_as_written = zlib.crc32(data), False
    published.is_due |= bool(left_out or saved)
    published.is_of_3_9_0 = form is None and bool(found.memories) and not published.is_due
    published.repairs = found.repairs
    # The file stands for this commit too, which makes a revision even if nothing else changes.
    transaction.changes.next_id, published.revision = index.next_id, transaction.changes.revision
    transaction.published = published


def _age(
    transaction: Transaction,
    revisions: list[str],
    written_at: datetime | None,
    ours: dict[str, Memory],
) -> _Age:
    records, published = transaction.records, transaction.published
    for named in revisions if published else ():
        revision = (published and published.inherited.get(named)) or named
        if (changed := records.changed("memories", revision)) is None:
            continue
        documents = records.changed("documents", revision) or []
        edits = published.edits if published and published.edited_from == revision else {}
        now = {name: _checksum(ours[name]) if name in ours else 0 for name in changed}
        now |= {_TOP: _checksum(transaction.index.header)} if HEADER in documents else {}
        return _Age(
            base=revision,
            newer={name for name, checksum in now.items() if edits.get(name) != checksum},
            is_foreign=named != revisions[0],
            erased_since=ERASURE in documents,
        )
    is_older = bool(published and published.at and written_at and written_at < published.at)
    has_erased = any(Tombstones(transaction).of(FATES))
    return _Age(is_older=is_older, is_foreign=bool(revisions), erased_since=is_older and has_erased)


def _renumber_clashes(found: Index, ours: dict[str, Memory], age: _Age, index: Index) -> None:
    """Give a new id to each memory whose own the store has given to another meanwhile."""
    new_ids = {
        memory.id: index.new_id()
        for memory in found.memories
        if (held := ours.get(memory.id))
        and (age.lacks(memory.id) or (age.is_foreign and not age.base))
        and _is_another(memory, held)
    }
    for memory in found.memories if new_ids else ():
        memory.id = new_ids.get(memory.id, memory.id)
        memory.superseded_by = new_ids.get(memory.superseded_by or "", memory.superseded_by)
        for links in memory.links:
            links[:] = [new_ids.get(link, link) for link in links]


def _is_another(one: Memory, other: Memory) -> bool:
    places = [{source.place for source in memory.sources} for memory in (one, other)]
    if one.content == other.content or places[0] & places[1]:
        return False
    return any(places) or one.created != other.created


def _not_erased(
    transaction: Transaction,
    found: Index,
    offered: list[Memory],
    ours: dict[str, Memory],
    age: _Age,
) -> list[Memory]:
    """Return the memories that no erasure covers, less the quotes that one took."""
    lineage = erasure_log.lineage_of(transaction.layout, found)
    fates = erasure_log.Fates(Tombstones(transaction).of(FATES), lineage)
    gone = {memory.id for memory in fates.erased(offered)}
    for memory in offered:
        if memory.id not in ours and transaction.published:
            # One that was deleted by hand has no tombstone, though it may hold erased words.
            is_in_doubt = age.erased_since and age.lacks(memory.id) and not age.is_foreign
            if is_in_doubt or fates.has_expired(memory):
                gone.add(memory.id)
    taken = [memory for memory in offered if memory.id not in gone]
    for memory in taken:
        fates.trim(memory)
    return taken


def _header(ours: dict[str, Any], theirs: dict[str, Any], age: _Age) -> dict[str, Any]:
    if age.erased_since:  # The fields of other tools may hold erased words too.
        return ours
    if not age.lacks(_TOP):
        return theirs
    origins = [one[ORIGINS] for one in (theirs, ours) if isinstance(one.get(ORIGINS), dict)]
    return theirs | ours | ({ORIGINS: origins[0] | origins[-1]} if origins else {})


def _explanation(saved: int, left_out: int, reworded: list[str]) -> str:
    parts = ["index.json was replaced by an older copy, as by git or a sync tool."]
    if saved:
        parts.append(f"{count(saved, 'newer memory was', 'newer memories were')} kept.")
    if left_out:
        parts.append(f"{count(left_out, 'erased memory stays', 'erased memories stay')} erased.")
    if reworded:
        parts.append(f"Its wording of {', '.join(reworded[:_IDS_NAMED])} was not taken.")
    return " ".join(parts)


def _checksum(value: Memory | dict[str, Any]) -> int:
    stable = msgspec.structs.replace(value, importance=0) if isinstance(value, Memory) else value
    return zlib.crc32(msgspec.json.encode(stable))


def _moment(value: object) -> datetime | None:
    try:
        return parse_moment(value)
    except ValueError:
        return None


def republish(transaction: Transaction) -> None:
    """Have the file written again from the store, if it has ever had one."""
    if published := transaction.published:
        published.is_as_written, published.is_due, published.checksum = False, True, -1
