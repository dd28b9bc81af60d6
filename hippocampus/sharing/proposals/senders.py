"""The owner's say over who may sign proposals."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from hippocampus.records.errors import BadInputError
from hippocampus.records.proposals import sender_name
from hippocampus.sharing import corroboration
from hippocampus.sharing.proposals import inbox_job
from hippocampus.sharing.proposals.intake import reindex
from hippocampus.sharing.proposals.promotion import Promoter
from hippocampus.storage import audit, files
from hippocampus.storage.senders import Keyring, Sender
from hippocampus.storage.store import Transaction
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
    """`key` is for a sender that already has one."""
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
        inbox_job.settle(context)
    return issued


def rotate(context: Context, typed: str, *, key: str | None = None) -> Issued:
    """The old key stops working at once. What it signed before still counts, as the same sender."""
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
        inbox_job.settle(context)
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
