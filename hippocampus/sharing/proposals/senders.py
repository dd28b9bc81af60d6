"""Adds, rotates and revokes senders, and schedules the inbox job while there are any."""

import secrets
import shlex
from dataclasses import dataclass
from datetime import datetime

from hippocampus.openclaw import cron
from hippocampus.openclaw.command import HostError, OpenClaw
from hippocampus.openclaw.steps import Applied, own_command, take
from hippocampus.records.errors import BadInputError
from hippocampus.records.proposals import sender_name
from hippocampus.sharing import corroboration
from hippocampus.sharing.proposals.intake import reindex
from hippocampus.sharing.proposals.promotion import Promoter
from hippocampus.storage import audit, files
from hippocampus.storage.layout import Layout
from hippocampus.storage.senders import Keyring, Sender
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Context
from hippocampus.writer import changing

_MAX_NAME_CHARS = 40
_KEY_CHARS = range(16, 1025)


@dataclass(frozen=True)
class Issued:
    name: str
    key: str
    inbox: str
    receipts: str


@dataclass(frozen=True)
class Listed:
    name: str
    # "active", "revoked", or "key missing" on a machine that the key was not brought to.
    status: str
    added: datetime
    rotated: datetime | None
    revoked: datetime | None


@dataclass(frozen=True)
class Revoked:
    name: str
    # Memories that had been corroborated with its help, and are only proposed again.
    demoted: list[str]


def add(context: Context, typed: str, *, key: str | None = None, schedule: bool = True) -> Issued:
    """Register a sender, with a new key unless it brings its own."""
    context.require("capture")
    name = sender_name(typed)
    if not 0 < len(name) <= _MAX_NAME_CHARS or any(mark in typed for mark in "/\\"):
        raise BadInputError(
            f"A sender's name has 1 to {_MAX_NAME_CHARS} letters, digits or dashes."
        )
    with changing(context) as transaction:
        keyring = Keyring(context.layout)
        if name in keyring.active:
            raise BadInputError(
                f"{name} is already a sender. `hippocampus senders rotate {name}` gives a new key."
            )
        twins = [other for other in keyring.active if corroboration.same_name(name, other)]
        issued = _issue(transaction, keyring, name, key)
        keyring.senders[name] = Sender(secrets.token_hex(8), transaction.now)
        keyring.save(transaction)
        audit.record(transaction, "add sender", sender=name)
    if twins:
        context.console.notify(
            f"The name is like {', '.join(twins)}, so they will not corroborate one another."
        )
    if context.consent().is_revoked("share"):
        context.console.notify("Proposals are refused until `hippocampus consent grant share`.")
    if schedule:
        _schedule_inbox_job(context)
    return issued


def rotate(context: Context, typed: str, *, key: str | None = None) -> Issued:
    """Replace a sender's key at once. What the old one signed still counts as theirs."""
    context.require_store()
    with changing(context) as transaction:
        keyring = Keyring(context.layout)
        name = _active(keyring, typed)
        issued = _issue(transaction, keyring, name, key)
        keyring.senders[name].rotated = transaction.now
        keyring.save(transaction)
        audit.record(transaction, "rotate sender", sender=name)
    return issued


def revoke(context: Context, typed: str) -> Revoked:
    context.require_store()
    with changing(context) as transaction:
        keyring = Keyring(context.layout)
        name = _active(keyring, typed)
        keyring.senders[name].revoked = transaction.now
        keyring.save(transaction)
        keyring.set_key(transaction, name, None)
        audit.record(transaction, "revoke sender", sender=name)
        promoter = Promoter(context, transaction, keyring)
        demoted = promoter.demote_unsupported(keyring.senders[name].key_id)
    reindex(context)
    if not keyring.active:
        _schedule_inbox_job(context)
    return Revoked(name, demoted)


def listing(context: Context) -> list[Listed]:
    context.require_store()
    keyring = Keyring(context.layout)
    return [
        Listed(
            name,
            "revoked" if one.revoked else "active" if keyring.key_of(name) else "key missing",
            one.added,
            one.rotated,
            one.revoked,
        )
        for name, one in keyring.senders.items()
    ]


def _active(keyring: Keyring, typed: str) -> str:
    if (name := sender_name(typed)) not in keyring.active:
        state = "was revoked" if name in keyring.senders else "is not a sender"
        raise BadInputError(f"{name[:_MAX_NAME_CHARS]!r} {state}. See `hippocampus senders list`.")
    return name


def _issue(transaction: Transaction, keyring: Keyring, name: str, key: str | None) -> Issued:
    if key is None:
        key = secrets.token_hex(32)
    elif len(key) not in _KEY_CHARS or not key.isprintable() or "\ufffd" in key:
        raise BadInputError(
            f"A key is one line of {_KEY_CHARS[0]} to {_KEY_CHARS[-1]:,} characters. "
            "Leave out --key-file to have one made."
        )
    elif holders := [other for other in keyring.active if keyring.key_of(other) == key]:
        raise BadInputError(
            f"That is already the key of {holders[0]}. Leave out --key-file to have one made."
        )
    layout = transaction.layout
    for folder in (layout.inbox, layout.receipts):
        files.make_folder(folder)
    keyring.set_key(transaction, name, key)
    return Issued(name, key, str(layout.inbox), str(layout.receipts))


def _schedule_inbox_job(context: Context) -> None:
    """Add or remove the inbox job, and touch no other."""
    wanted, settings = inbox_jobs(context.layout), context.settings()
    config = None if settings.standalone else context.host()
    host = OpenClaw.find(config.state, settings.host_command) if config else None
    if not host or not config:
        for job in wanted:
            context.console.notify(
                "No host runs this store's jobs. Run `hippocampus inbox` to read the inbox, or "
                f"add this line to your crontab:\n  {job.schedule} {shlex.join(job.argv)}"
            )
        return
    applied = Applied()
    try:
        present = [job for job in cron.our_jobs(host, config.agent) if job["name"] == cron.INBOX]
        steps = cron.plan(host, config.agent, wanted, present)
        take(context.console.notify, steps, applied, dry_run=False)
    except HostError as error:
        applied.failed.append(
            f"Could not list the host's jobs: {error}\n  Start the gateway and run "
            f"`hippocampus install` to {'schedule' if wanted else 'remove'} {cron.INBOX}."
        )
    for failure in applied.failed:
        context.console.notify(failure)


def inbox_jobs(layout: Layout) -> list[cron.Job]:
    argv = [*own_command(), "--workspace", str(layout.workspace), "inbox"]
    return [cron.Job(cron.INBOX, "*/30 * * * *", argv)] if Keyring(layout).active else []
