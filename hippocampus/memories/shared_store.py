"""This machine's duties to a shared store, and how it stands with the server."""

from dataclasses import dataclass, field

from hippocampus import writer
from hippocampus.erasure import backups, reapply_erasures
from hippocampus.records.errors import BadInputError, ServerError
from hippocampus.storage import old_copies
from hippocampus.storage.protocol import ChangeSet
from hippocampus.views import core_memories
from hippocampus.workspace import Context

TASKS: frozenset[old_copies.Task] = frozenset(["views", "caches", "spare copies"])


@dataclass
class Standing:
    server: str
    # Why the server cannot be used; empty if it can. The other machines are then unknown.
    problem: str = ""
    machines: list[str] = field(default_factory=list)
    # Those among them whose files may still hold what was erased.
    unconfirmed: list[str] = field(default_factory=list)
    # Those that have left, each with a copy.
    left: list[str] = field(default_factory=list)

    def summary(self) -> str:
        if self.problem:
            return (
                f"{self.problem} Meanwhile this machine's copy answers, and what is said is "
                "captured later."
            )
        text = f"Shared: {self.server}, with {', '.join(self.machines) or 'no other machine'}"
        if self.unconfirmed:
            text += f"\nYet to confirm an erasure: {', '.join(self.unconfirmed)}"
        return text

    def out_of_reach(self) -> list[str]:
        places = [
            f"the write-ahead log, backups and freed disk space of the server ({self.server})"
        ]
        if waited_for := ", ".join(self.unconfirmed) or (self.problem and "any other machine"):
            places.append(
                f"for now, the copy on {waited_for}, which has yet to confirm: it is erased when "
                "that next reaches the server, and `hippocampus status` shows when it has"
            )
        if self.machines:
            places.append(
                "your own notes on the other machines, and their hosts' transcripts: "
                "`hippocampus forget` there lists them"
            )
        if self.left:
            places.append(f"the copies that left with {', '.join(self.left)}")
        return places


def standing(context: Context) -> Standing | None:
    """Ask the server how things stand. Return None if the store is not shared."""
    if not (shared := context.store.shared()):
        return None
    found = Standing(context.layout.server.read_text("utf-8", "replace").strip(), shared.problem)
    try:
        for machine in () if shared.problem else shared.server.machines():
            if machine.has_left:
                found.left.append(machine.name)
            elif machine.id != shared.server.address.machine:
                found.machines.append(machine.name)
                if not machine.has_confirmed:
                    found.unconfirmed.append(machine.name)
    except ServerError as error:
        found.problem = str(error)
    return found


def tidy(context: Context, tasks: set[str]) -> None:
    """Bring this machine's files in line with what it has pulled. The lock is held."""
    layout, store = context.layout, context.store
    if "spare copies" in tasks:
        _drop_spare_copies(context)
    if "caches" in tasks:
        if layout.notes_ledger.exists():
            with writer.changing(context) as transaction:
                reapply_erasures.within(transaction)
        writer.clean_up_here(context)
    else:
        try:
            core_memories.write_views(context, store.index(context.today()))
        except BadInputError as error:
            context.console.notify(f"The views were not rewritten: {error}")
    store.backend.commit(ChangeSet("", local=old_copies.done_values(*TASKS)))


def _drop_spare_copies(context: Context) -> None:
    """Delete the copies made before a repair, since only the eraser knew what to look for."""
    context.store.restore_index(lambda transaction, damaged: None)
    with context.store.transaction(context.now(), context.today()) as transaction:
        backups.drop_work_in_progress(transaction)
        for path in context.layout.expiring_backups():
            transaction.write(path, None)
            transaction.notices.append(f"{path} is deleted, after an erasure on another machine.")
