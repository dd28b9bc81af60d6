"""Connects a workspace to a shared store, and disconnects it.

Connecting is three steps, each of them atomic: the server takes this store's records, the local
store becomes a copy of the server's, and the address is saved. Until the last, the workspace works
on its own as before, and the earlier ones change nothing when they are repeated.
"""

import shutil
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from hippocampus.capture.merging import describe_clashes
from hippocampus.language.text import count
from hippocampus.memories import attribution, consent_changes
from hippocampus.privacy import consent, consent_merge, vault_holds
from hippocampus.records.errors import BadInputError, RefusedError, ServerError
from hippocampus.records.filters import EpisodeFilter, MemoryFilter, TurnFilter
from hippocampus.search import indexing
from hippocampus.storage import audit, erasure_log, files, old_copies
from hippocampus.storage.postgres import address
from hippocampus.storage.postgres.address import Address
from hippocampus.storage.postgres.schema import NoStoreError
from hippocampus.storage.postgres.server import Server
from hippocampus.storage.postgres.store import PostgresStore
from hippocampus.storage.protocol import ChangeSet, Store
from hippocampus.storage.store import WorkspaceStore
from hippocampus.storage.transaction import Transaction
from hippocampus.transfer import joining
from hippocampus.transfer.joining import Joined
from hippocampus.workspace import Context, on_this_machine
from hippocampus.writer import changing

# The rest are embedded by the following jobs, and found by their words meanwhile.
_EMBEDDED_AT_ONCE = 5_000


@dataclass
class Connected:
    server: str
    dry_run: bool
    # The other machines that use the store.
    machines: list[str] = field(default_factory=list)
    # What it held before.
    memories_there: int = 0
    joined: Joined = field(default_factory=Joined)
    # The consent that then holds on every machine, if that is new to any of them.
    consent: str = ""

    def summary(self) -> str:
        joined, others = self.joined, ", ".join(self.machines) or "no other machine"
        lines = [
            f"{'Server' if self.dry_run else 'Connected to'}: {self.server}",
            f"It had {count(self.memories_there, 'memory', 'memories')}, and is used by {others}.",
        ]
        ours = {"Memories": joined.memories, "Turns": joined.turns, "Diary": joined.episode_lines}
        lines += [f"{name} from here: {tally}." for name, tally in ours.items() if tally]
        lines += describe_clashes(joined.renumbered, joined.superseded)
        if joined.erased:
            lines.append(f"Erased there, as they were here: {joined.erased.summary()}.")
        if self.consent:
            lines += ["One consent holds on all the machines:", self.consent]
        lines.append(
            "Your memories, conversations and notes are readable by whoever runs that server, and "
            "its backups are out of an erasure's reach."
        )
        return "\n".join(lines)


def preview(context: Context, where: Address) -> Connected:
    """Work out what connecting would do. Nothing is sent to the server, or made there."""
    _require_shareable(context)
    with _barely_locked(context):
        server = Server(address.of_this_machine(where, context.layout))
    report = Connected(str(where), dry_run=True)
    try:
        server.db.open(wait=True)
    except NoStoreError:
        _count_everything(context.store.records(), report.joined)
        return report
    with _barely_locked(context):
        _send(context, server, report)
    return report


def connect(context: Context, where: Address) -> Connected:
    _require_shareable(context)
    layout, report = context.layout, Connected(str(where), dry_run=False)
    with _barely_locked(context):
        server = Server(address.of_this_machine(where, layout), may_create=True)
        server.db.open(wait=True)
        if layout.server.exists():
            context.console.notify("Until this has finished, the workspace is on its own.")
            layout.server.unlink()
    with context.store.locked(), server.locked(wait=True):
        with changing(context) as transaction:
            transaction.redraw()  # Which also saves what was recalled lately, under today's ids.
            _name_own_agent(context, transaction)
        server.enrol(f"{socket.gethostname()}:{layout.workspace}")
        _send(context, server, report)
        ours = context.store.local
        PostgresStore(ours, server).pull(afresh=not server.has_had(ours.revision()))
        address.save(layout, server.address)
    context.require_store()
    with changing(context) as transaction:
        if report.joined.erased:
            transaction.write(layout.erasing, b"")
    indexing.update(context, embed_at_most=_EMBEDDED_AT_ONCE)
    context.store.follow()
    return report


def disconnect(context: Context, *, offline: bool = False) -> int:
    """Leave with a whole local store, and return how many memories it has."""
    if not offline:
        context.require_store()
    shared = _require_connected(context)
    with _barely_locked(context) if offline else context.store.locked():
        if not offline:
            if shared.problem:
                raise ServerError(
                    f"{shared.problem} To leave with the store as this machine last saw it, "
                    "add --offline."
                )
            with changing(context) as transaction:
                audit.record(transaction, "disconnect")
            shared.server.confirm(shared.revision())
            shared.server.release(shared.server.address.machine)
        address.delete(context.layout)
    indexing.update(context, embed_at_most=_EMBEDDED_AT_ONCE)
    return context.store.records().count(MemoryFilter())


def give_up_on(context: Context, name: str) -> None:
    """Stop waiting for another machine, such as one that was lost, to confirm erasures."""
    context.require_store()
    server = _require_connected(context).server
    others = [m for m in server.machines() if m.id != server.address.machine and not m.has_left]
    if not (named := [machine for machine in others if machine.name == name]):
        known = ", ".join(machine.name for machine in others) or "none"
        raise BadInputError(f"No other machine has that name. The others are: {known}.")
    for machine in named:
        server.release(machine.id)


def _name_own_agent(context: Context, transaction: Transaction) -> None:
    """Say whose the memories are, or every other machine would take them for its own agent's."""
    agent, index = attribution.own_agent(context), transaction.index
    if agent and not erasure_log.lineage_of(context.layout, index).was_shared:
        attribution.stamp(index, on_this_machine(agent))


def _barely_locked(context: Context) -> AbstractContextManager[None]:
    """Take the local lock without catching up, which could need the server that is to be left."""
    return context.store.local.writing(wait=True)


def _require_connected(context: Context) -> PostgresStore:
    if not (shared := context.store.shared()):
        raise BadInputError("This workspace is connected to no server, so nothing was changed.")
    return shared


def _require_shareable(context: Context) -> None:
    context.require_store()
    if vault_holds.has_vault(context.layout):
        raise RefusedError(
            "This store has a vault, which could not lock or erase the copies on a server and "
            "other machines. To share the memories, `export` them and `import` them into a "
            "workspace that has none."
        )
    if explanation := context.limited():
        raise RefusedError(explanation)
    if not context.consent().scopes or context.consent().uninstalled_since:
        raise RefusedError("Run `hippocampus install` first, and then connect.")


def _send(context: Context, server: Server, report: Connected) -> None:
    """Give the server what it lacks, or for a dry run only report it. The local lock is held."""
    ours, me = context.store.local, server.address.machine
    report.machines = [m.name for m in server.machines() if m.id != me and not m.has_left]
    if not server.head().revision:
        _count_everything(ours, report.joined)
        if not report.dry_run:
            _move(context, server)
        return
    with _copy_of(context, server) as copy:
        report.memories_there = copy.backend.count(MemoryFilter())
        if server.has_had(ours.revision()):
            return
        if report.dry_run:
            _merge(context, Transaction(copy, context.now(), context.today()), server, report)
            return
        with copy.transaction(context.now(), context.today()) as transaction:
            _merge(context, transaction, server, report)
    layout, joined = context.layout, report.joined
    kept = layout.backups / f"audit.before-connect.{context.now():%Y%m%dT%H%M%S}.jsonl"
    files.save(kept, files.read_bytes(layout.audit) or b"")
    if any(tally.left_out for tally in (joined.memories, joined.turns, joined.episode_lines)):
        ours.commit(ChangeSet("", local=old_copies.task_values("spare copies")))


def _move(context: Context, server: Server) -> None:
    """Make the local store, as it is, the server's first revision."""
    with changing(context) as transaction:
        _log(transaction, server.address)
        erasure_log.lineage_of(context.layout, transaction.index).keep_home()
    ours = context.store.local
    server.commit(
        ChangeSet(
            "",
            ours.revision(),
            memories=list(ours.memories(MemoryFilter())),
            turns=ours.turns(TurnFilter()),
            episodes=list(ours.episodes(EpisodeFilter())),
            documents=dict(ours.documents("")),
            next_id=ours.next_id(),
        )
    )


def _merge(context: Context, shared: Transaction, server: Server, report: Connected) -> None:
    before = [context.consent(), consent.read(shared.layout)]
    report.joined = joining.merge(context, shared)
    _log(shared, server.address)
    after = consent_changes.describe(consent_merge.merged(before[1], before[0]))
    if any(consent_changes.describe(one) != after for one in before):
        report.consent = after


def _log(transaction: Transaction, where: Address) -> None:
    audit.record(transaction, "connect", server="{host}:{port}".format_map(where.parameters))


def _count_everything(ours: Store, joined: Joined) -> None:
    joined.memories.added, joined.turns.added = ours.count(MemoryFilter()), ours.count_turns()
    joined.episode_lines.added = sum(len(one.lines) for one in ours.episodes(EpisodeFilter()))


@contextmanager
def _copy_of(context: Context, server: Server) -> Iterator[WorkspaceStore]:
    """Open the shared store in a scratch workspace, which the next writer deletes after a kill."""
    shutil.rmtree(context.layout.joining, ignore_errors=True)
    copy = WorkspaceStore(
        context.layout.joining, clock=lambda: (context.now(), context.today()), is_scratch=True
    )
    shared = copy.backend = PostgresStore(copy.local, server)
    try:
        shared.pull()
        with copy.alone():
            yield copy
    finally:
        copy.local.database.close()
        shutil.rmtree(context.layout.joining, ignore_errors=True)
