"""`forget`: preview, erase, check, and say what is out of reach."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from hippocampus.api import erasing, ingest, tracing, upkeep
from hippocampus.api.context import Context
from hippocampus.api.erasing import Plan
from hippocampus.api.writing import changing
from hippocampus.core import shell
from hippocampus.core.errors import BadInputError
from hippocampus.core.selection import Selection
from hippocampus.core.text import count
from hippocampus.core.turn import Turn
from hippocampus.store import files, index_file, journal, notes, own_notes
from hippocampus.store.freshness import stamp
from hippocampus.store.index_file import CorruptIndexError
from hippocampus.store.layout import Layout
from hippocampus.store.store import DAMAGED, Transaction
from hippocampus.store.tombstones import Tombstones

_SESSIONS_NAMED = 5


@dataclass
class Receipt:
    erased: bool = False
    memories: list[str] = field(default_factory=list)
    turns: int = 0
    notes: int = 0
    files_scanned: int = 0
    # Files of ours in which the scan still found it.
    traces: list[str] = field(default_factory=list)
    out_of_reach: list[str] = field(default_factory=list)

    def summary(self) -> str:
        if not self.erased:
            return "Nothing was erased."
        ids = f" ({', '.join(self.memories[:10])}{'…' * (len(self.memories) > 10)})"
        is_empty = not (self.memories or self.turns or self.notes)
        lines = ["Nothing matched. Try other words, or an id from `hippocampus recall`."] * is_empty
        lines += [
            f"Erased {count(len(self.memories), 'memory', 'memories')}{ids * bool(self.memories)}, "
            f"{count(self.turns, 'turn')} and {count(self.notes, 'sealed note')}.",
            f"A scan still found it in: {', '.join(self.traces)}."
            if self.traces
            else f"A scan of our {count(self.files_scanned, 'file')} found no trace.",
            "Out of our reach:",
        ]
        return "\n".join([*lines, *(f"- {place}" for place in self.out_of_reach)])


def prepare(context: Context) -> None:
    """Nothing can veto erasure, so whatever would stop it is mended first."""
    context.require_store()
    with context.store.locked():
        _set_damage_aside(context)
        try:
            context.store.state()
        except BadInputError:
            with _despite_damage(context):
                upkeep.repair(context)
    with _despite_damage(context):
        if context.is_capturing():
            ingest.adopt_legacy_signals(context)
            for failure in ingest.read_sources(context).failures:
                context.console.notify(failure)


@contextmanager
def _despite_damage(context: Context) -> Iterator[None]:
    """For a step that needs our settings or the host's, which the erasure itself does not."""
    try:
        yield
    except BadInputError as error:
        context.console.notify(f"{error} The erasure goes on without it.")


def _set_damage_aside(context: Context) -> None:
    layout = context.layout
    with context.store.transaction(context.now(), context.today()) as transaction:
        for day in journal.days(layout):
            transaction.peek_day(day)
        try:
            notes.read_ledger(layout)
        except BadInputError:
            transaction.set_aside("ledger.json", layout.notes_ledger.read_bytes())
            transaction.write(layout.notes_ledger, None)
        try:
            if not context.store.is_index_as_written():
                context.store.index(transaction.today)
        except CorruptIndexError:
            context.console.notify("The index is corrupt, so its last good copy is restored first.")
            _restore_index(transaction)
        for path in transaction.staged_in(layout.backups):
            if path.name.startswith(DAMAGED):
                context.console.notify(f"What could not be read was moved to {path}.")


def _restore_index(transaction: Transaction) -> None:
    """Without a good copy, it starts afresh."""
    layout = transaction.layout
    if damaged := files.read_bytes(layout.index):
        transaction.set_aside("index.json", damaged)
    copy = files.read_bytes(layout.last_good)
    try:
        index_file.parse(copy, layout.last_good, transaction.today)
    except CorruptIndexError:
        transaction.set_aside("index.json", copy or b"")
        transaction.write(layout.last_good, None)
        copy = None
    transaction.write(layout.index, copy)


def preview(context: Context, selection: Selection) -> Plan:
    return erasing.plan(Transaction(context.store, context.now(), context.today()), selection)


def forget(context: Context, selection: Selection, approve: Callable[[Plan], bool]) -> Receipt:
    """`approve` sees the preview. No lock is held while it does."""
    layout, as_previewed = context.layout, _stamps(context.layout)
    rehearsal = Transaction(context.store, context.now(), context.today())
    previewed = erasing.plan(rehearsal, selection)
    if rehearsal.opened_days or rehearsal.index.repairs:  # Only the commit can mend what it met.
        as_previewed.clear()
    del rehearsal  # It holds the whole index.
    if (previewed or selection.kind == "all") and not approve(previewed):
        return Receipt()
    _clean_our_events(context, selection)  # First: after a crash, nobody knows what to look for.
    with changing(context) as transaction:
        is_current = _stamps(layout) == as_previewed
        found = previewed if is_current else erasing.plan(transaction, selection)
        unstored = _bury_in_sources(context, transaction, selection)
        erasing.carry_out(transaction, selection, found)
    receipt = Receipt(
        True, [memory.id for memory in found.memories], len(found.turns), len(found.notes)
    )
    scanned = tracing.scan(layout, selection, found)
    receipt.files_scanned = len(scanned)
    receipt.traces = [str(path.relative_to(layout.workspace)) for path in scanned if scanned[path]]
    receipt.out_of_reach = _in_the_owners_files(layout, selection)
    with _despite_damage(context):
        receipt.out_of_reach += _in_the_host(context, [*found.turns, *unstored])
    receipt.out_of_reach += _elsewhere(context)
    return receipt


def _stamps(layout: Layout) -> list[tuple[Path, str]]:
    """Of everything that a plan is made from."""
    paths = [layout.index, *layout.journal.glob("*"), *layout.notes.glob("*")]
    return [(path, stamp(path)) for path in sorted(paths)]


def _bury_in_sources(
    context: Context, transaction: Transaction, selection: Selection
) -> list[Turn]:
    """Turns that were never let in could be, once consent or the owner's accounts change."""
    found: list[Turn] = []
    with _despite_damage(context):
        if selection.kind not in ("sensitive", "guests"):
            found += (t for t in ingest.host_turns(context) if erasing.selects_turn(selection, t))
    Tombstones(transaction).bury(found)
    return found


def _clean_our_events(context: Context, selection: Selection) -> None:
    """`log-event` takes any text. Other skills' lines are theirs."""
    if selection.kind not in ("match", "about", "all"):
        return

    def is_trace(line: bytes) -> bool:
        fields = re.sub(rb'^\{"ts":"[^"]*","type":"hippocampus","event":|"\w+":', b"", line)
        return b'"type":"hippocampus"' in line and selection.holds(
            " ".join(re.findall(r'"(.*?)"', erasing.readable(fields)))
        )

    with context.store.locked():
        lines = (files.read_bytes(context.layout.events) or b"").splitlines(keepends=True)
        if any(map(is_trace, lines)):
            files.save(
                context.layout.events, b"".join(line for line in lines if not is_trace(line))
            )


def _in_the_owners_files(layout: Layout, selection: Selection) -> list[str]:
    own = own_notes.paths(layout)
    found = [p for p in own if any(part.key == selection.note for part in own_notes.paragraphs(p))]
    if selection.kind in ("match", "about"):
        loose = (p for at in (layout.workspace, layout.memory) for p in at.glob("*.[mM][dD]"))
        theirs = {*own_notes.every_path(layout), *loose}
        found += (
            path
            for path in sorted(theirs - {layout.core_file})
            if path.is_file() and selection.holds(erasing.readable(path.read_bytes()))
        )
    return [f"{path}, which is yours: edit it yourself" for path in found]


def _in_the_host(context: Context, turns: list[Turn]) -> list[str]:
    keys = sorted({turn.conversation for turn in turns if turn.conversation})
    host = context.host()
    deletes = " && ".join(
        f"openclaw sessions delete {shell.quote(key)} --yes"
        for key in keys[:_SESSIONS_NAMED] or ["KEY"]
    )
    more = len(keys) - _SESSIONS_NAMED
    others = f" (and likewise for {more:,} more)" if more > 0 else ""
    reindex = f"openclaw memory index --force --agent {shell.quote(host.agent)}"
    return [
        f"the host's transcripts and run traces: `{deletes}`{others} deletes whole conversations, "
        f"but keeps archives of them in {host.agent_dir / 'sessions'} and in its database",
        f"the host's search index: `{reindex}` rebuilds it",
    ]


def _elsewhere(context: Context) -> list[str]:
    grant = context.consent().scopes.get("model")
    sent_to = f"{', '.join(grant.providers)}, and " if grant and grant.providers else ""
    return [
        "files that you imported or exported, the workspace's git history, and your own backups",
        f"model providers: {sent_to}whichever the agent itself talks to",
    ]
