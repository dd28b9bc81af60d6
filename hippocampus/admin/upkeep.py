"""Small jobs around the store: status, the audit log, settings and brain events."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from hippocampus import environment
from hippocampus.admin import agent_sharing
from hippocampus.language.text import clean, count
from hippocampus.memories import consent_changes, shared_store
from hippocampus.privacy import secrets
from hippocampus.privacy.consent import Consent
from hippocampus.records.errors import BadInputError, HippocampusError, RefusedError
from hippocampus.records.filters import MemoryFilter
from hippocampus.storage import audit, config, events, files, notes
from hippocampus.storage.layout import Layout
from hippocampus.storage.state import JobRun, Usage
from hippocampus.views import core_memories
from hippocampus.workspace import Context
from hippocampus.writer import changing

_RESERVED_FIELDS = ("ts", "type", "event")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(\.\d+)?")


@dataclass
class Status:
    workspace: str
    memories: dict[str, int]
    waiting: int
    set_aside: dict[str, str]
    unreadable_by_rules: int
    model_calls_today: Usage
    jobs: dict[str, JobRun]
    search: str
    limited: str
    # None unless a server holds the store.
    shared: shared_store.Standing | None
    # The terms of each other agent that uses the store.
    shared_with: dict[str, str]
    resting_since: datetime | None = None

    def summary(self) -> str:
        held = ", ".join(f"{number:,} {status}" for status, number in self.memories.items())
        lines = [
            f"Store: {self.workspace}",
            *([self.shared.summary()] if self.shared else []),
            f"Memories: {held or 'none'}",
            f"Search: {self.search}",
            f"Waiting for a decider: {count(self.waiting, 'signal')}",
            f"Model calls today: {self.model_calls_today.calls} "
            f"({self.model_calls_today.failed} failed)",
        ]
        if self.resting_since:
            lines.append(
                f"Resting since {self.resting_since:%Y-%m-%d}: nothing new is kept until "
                "`hippocampus wake`."
            )
        lines += (f"Shared with {agent}: {terms}" for agent, terms in self.shared_with.items())
        for name, run in self.jobs.items():
            lines.append(f"Last {name}: {run.at:%Y-%m-%d %H:%M} UTC, {run.error or 'ok'}")
        if self.unreadable_by_rules:
            lines.append(
                "In a language that the rules do not know: "
                f"{count(self.unreadable_by_rules, 'message')}, searchable but not made memories"
            )
        for reason, number in Counter(self.set_aside.values()).items():
            lines.append(
                f"Set aside: {count(number, 'signal')}, as {reason}. Retry with "
                "`hippocampus encode --replay`."
            )
        return "\n".join([*lines, self.limited]).rstrip()


def status(context: Context) -> Status:
    context.require_store()
    state, index = context.store.state(), context.store.index(context.today())
    return Status(
        workspace=str(context.layout.workspace),
        memories=index.count_by("status", MemoryFilter()),
        waiting=len(state.pending()),
        set_aside=state.set_aside(),
        unreadable_by_rules=state.unreadable,
        model_calls_today=state.usage.get(context.today(), Usage()),
        jobs=state.jobs,
        search="words and meaning" if context.embedder() else "words only (no embedding model)",
        limited=context.limited(),
        shared=shared_store.standing(context),
        shared_with=agent_sharing.describe(context),
        resting_since=context.consent().resting_since,
    )


def restart_audit(context: Context, approve: Callable[[str], bool]) -> bool:
    """Set a broken log aside, and start a chain whose first entry says so.

    `approve` is shown what the owner would be vouching for, since the log no longer does.
    """
    context.require_store()
    layout = context.layout
    if not (problem := context.audit.problem()):
        raise RefusedError("The audit log is whole, so it was not restarted.")
    if unreadable := context.consent().unreadable:
        raise RefusedError(f"The consent record comes first. {unreadable}")
    terms = _vouched_for(layout, context.consent())
    if not approve(f"The audit log is broken: {problem}. A new one would vouch for:\n{terms}"):
        return False
    with changing(context) as transaction:
        if _vouched_for(layout, context.consent()) != terms or not context.audit.problem():
            raise HippocampusError("The store changed while you were asked. Run the command again.")
        sealed, broken = _sealed_notes(layout), transaction.read(layout.audit) or b""
        if broken:
            transaction.set_aside(layout.audit.name, broken)
        transaction.write(layout.audit, None)
        transaction.write(layout.audit_head, None)
        digest = hashlib.sha256(broken).hexdigest()
        audit.record(transaction, "restart", problem=problem, broken_sha256=digest)
        # A note that the log does not know would be quarantined.
        for note in sealed:
            audit.record(transaction, "reseal", note=note.entry.id, sha256=note.entry.sha256)
    core_memories.sync(context)
    return True


def _vouched_for(layout: Layout, consent: Consent) -> str:
    sealed = [f"Sealed note: {note.name}" for note in _sealed_notes(layout)]
    return "\n".join([consent_changes.describe(consent), *sealed])


def _sealed_notes(layout: Layout) -> list[notes.Note]:
    """List the intact sealed notes that the remains of the log do not contradict."""
    entries = audit.entries(files.read_bytes(layout.audit))
    logged = {str(entry.get("note")): entry.get("sha256") for entry in entries}
    intact = notes.intact(layout, notes.read_ledger(layout))
    return [n for n in intact if logged.get(n.entry.id, n.entry.sha256) == n.entry.sha256]


def configure(context: Context, changes: dict[str, Any]) -> dict[str, Any]:
    """Apply the changes, and return all the settings."""
    context.require_store()
    if changes:
        with changing(context) as transaction:
            transaction.write(context.layout.config, config.updated(context.layout.config, changes))
        if changes.keys() & {"model", "decider"} and context.settings().uses_litellm:
            environment.add_litellm(context.console.notify)
            if not environment.has_litellm():
                context.console.notify(environment.litellm_missing())
    return msgspec.structs.asdict(context.settings())


def log_event(context: Context, event: str, pairs: list[str]) -> None:
    fields: dict[str, object] = {}
    for pair in pairs:
        name, equals, value = clean(pair).partition("=")
        if not equals or not name or name in _RESERVED_FIELDS:
            raise BadInputError(
                "Give each field as key=value, with a key other than ts, type or event."
            )
        number = _NUMBER.fullmatch(value)
        if number and math.isfinite(float(value)):
            fields[name] = float(value) if number[1] else int(value)
        else:
            fields[name] = secrets.redact(value)
    events.log(context.layout, clean(event), fields, context.now())
