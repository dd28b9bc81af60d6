"""The digests and receipts that a store signs, and how an outsider verifies them."""

import hashlib
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from msgspec import Struct

from hippocampus.records.errors import BadInputError, HippocampusError, RefusedError
from hippocampus.storage import audit, files
from hippocampus.storage import keys as key_folder
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import dump_json, parse_record
from hippocampus.vault import key_files, keys
from hippocampus.vault.keys import Key
from hippocampus.workspace import Context
from hippocampus.writer import changing

KEY_NAME = "signing.key"
_NEW_KEY = "signing-key"
_PURPOSE = "attestation"


class _Statement(Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    """A signed statement. It forbids unknown fields, which would pass for signed."""


class Digest(_Statement, frozen=True, tag="digest"):
    at: datetime
    audit_entries: int
    # The hash of the last entry, which covers all before it.
    audit_head: str
    strict: bool
    policy_sha256: str

    def summary(self) -> str:
        mode = "strict" if self.strict else "standard"
        return (
            f"At {self.at:%Y-%m-%d %H:%M:%S} UTC the audit log was whole, and ended at entry "
            f"{self.audit_entries:,} ({self.audit_head}).\n"
            f"The policy was {self.policy_sha256}, in {mode} mode."
        )


class Revocation(_Statement, frozen=True, tag="revocation"):
    at: datetime
    scope: str
    # None for every client.
    client: str | None
    deadline: datetime

    def summary(self) -> str:
        whom = f"`{self.client}`" if self.client else "every client"
        return (
            f"`{self.scope}` was revoked for {whom} at {self.at:%Y-%m-%d %H:%M:%S} UTC. "
            f"No reply leaves under it after {self.deadline:%Y-%m-%d %H:%M:%S} UTC."
        )


class Attestation(Struct, frozen=True, forbid_unknown_fields=True):
    statement: Digest | Revocation
    card: str
    signature: str


def parse(data: bytes, name: object) -> Attestation:
    try:
        return parse_record(data, name, Attestation)
    except BadInputError as error:
        raise BadInputError(f"{error} Give a digest or a revocation receipt, unedited.") from error


def verify(data: bytes, name: object, card: str) -> Digest | Revocation:
    """Verify a statement against a trusted card, since a forger would put theirs in the file."""
    try:
        card = keys.parse_card(card)
    except BadInputError as error:
        raise BadInputError(
            "That is not a store's card. Its owner prints it with `hippocampus audit card`."
        ) from error
    signed = parse(data, name)
    if signed.card.lower() != card:
        raise HippocampusError(f"{name} is not from the store with that card. Do not rely on it.")
    if not keys.is_signed(card, signed.signature, _PURPOSE, signed.statement):
        raise HippocampusError(f"{name} was changed after it was signed. Do not rely on it.")
    return signed.statement


def card(context: Context) -> str:
    return _signing_key(context).card


def digest(context: Context) -> Attestation:
    context.require_store()
    with context.store.locked():
        consent = context.consent()
        if fault := consent.unreadable or audit.verify(context.layout).problem:
            raise RefusedError(
                f"Nothing was signed, since the records are in doubt ({fault}). "
                "`hippocampus doctor` says how to resolve it."
            )
        key = _signing_key(context)  # First, since a new one is logged.
        hashes = [entry["hash"] for entry in audit.entries(files.read_bytes(context.layout.audit))]
        terms = (f"{name}={value:.15g}\n" for name, value in sorted(consent.terms.values().items()))
        policy = hashlib.sha256("".join(terms).encode()).hexdigest()
        at = context.now().astimezone(UTC).replace(microsecond=0)
        statement = Digest(at, len(hashes), hashes[-1], consent.strict, policy)
    return Attestation(statement, key.card, key.sign(_PURPOSE, statement))


def receipt(context: Context, scope: str, client: str | None) -> Attestation:
    """Sign and save a receipt for a revocation that is already on disk."""
    at = context.now().astimezone(UTC)
    deadline = at + timedelta(seconds=context.policy().revocation_seconds)
    statement, key = Revocation(at, scope, client, deadline), _signing_key(context)
    signed = Attestation(statement, key.card, key.sign(_PURPOSE, statement))
    path = context.layout.revocation_receipt(at, signed.signature)
    with changing(context) as transaction:
        transaction.write(path, dump_json(signed))
    context.console.notify(f"{signed.statement.summary()} The signed receipt is {path}")
    return signed


def check(path: Path, trusted_card: str) -> Digest | Revocation:
    return verify(key_files.read_small(path), path, trusted_card)


def departure_from(layout: Layout, path: Path) -> str:
    """Say how the audit log differs from an earlier digest; empty if it has only grown.

    A log that was rewritten from its start is a whole chain, so only a digest shows it.
    """
    stored = key_folder.read(layout, KEY_NAME)
    cards = [Key.parse(stored, KEY_NAME).card] if stored else []
    data = key_files.read_small(path)
    if (signer := parse(data, path).card) not in (*cards, *_logged_cards(layout)):
        raise BadInputError(f"{path} is not from this store. Give one of its own digests.")
    earlier = verify(data, path, signer)
    if not isinstance(earlier, Digest):
        raise BadInputError(f"{path} is a receipt. Give a file from `hippocampus audit digest`.")
    entries = audit.entries(files.read_bytes(layout.audit))
    found = next(islice(entries, earlier.audit_entries - 1, None), {})
    if found.get("hash") == earlier.audit_head:
        return ""
    return f"it was cut or rewritten after the digest of {earlier.at:%Y-%m-%d %H:%M} UTC"


def _logged_cards(layout: Layout) -> list[str]:
    entries = audit.entries(files.read_bytes(layout.audit))
    return [str(entry.get("card")) for entry in entries if entry.get("action") == _NEW_KEY]


def _signing_key(context: Context) -> Key:
    """Return the store's signing key, making one if needed. It decrypts nothing."""
    layout = context.layout
    if not key_folder.read(layout, KEY_NAME):
        context.require_store()
        with changing(context) as transaction:
            if not key_folder.read(layout, KEY_NAME):
                key = Key.generate()
                transaction.write(key_folder.path_for(layout, KEY_NAME), key.as_file())
                audit.record(transaction, _NEW_KEY, card=key.card)
                if _logged_cards(layout):
                    context.console.notify(
                        "The store's signing key is not on this machine, so it has a new one. "
                        "Give outsiders the new card, from `hippocampus audit card`."
                    )
    path = key_folder.path_for(layout, KEY_NAME)
    try:
        return Key.parse(path.read_bytes(), path)
    except BadInputError as error:
        raise BadInputError(f"{path} is damaged. Delete it to have a new key made.") from error
