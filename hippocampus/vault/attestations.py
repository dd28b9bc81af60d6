"""What a store signs for outsiders, and how they check it with nothing but its card."""

import hashlib
from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from hippocampus.records.errors import BadInputError, HippocampusError
from hippocampus.storage.parsing import parse_record
from hippocampus.vault import keys
from hippocampus.vault.keys import Key

_PURPOSE = "attestation"


class _Statement(Struct, frozen=True, tag_field="kind", forbid_unknown_fields=True):
    """A field that we did not read would pass for signed, so there may be none."""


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


def sign(statement: Digest | Revocation, key: Key) -> Attestation:
    return Attestation(statement, key.card, key.sign(_PURPOSE, statement))


def parse(data: bytes, name: object) -> Attestation:
    try:
        return parse_record(data, name, Attestation)
    except BadInputError as error:
        raise BadInputError(f"{error} Give a digest or a revocation receipt, unedited.") from error


def check(data: bytes, name: object, card: str) -> Digest | Revocation:
    """`card` must come from elsewhere: a forger would put their own in the file."""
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


def policy_hash(values: Mapping[str, float]) -> str:
    lines = (f"{name}={values[name]:.15g}\n" for name in sorted(values))
    return hashlib.sha256("".join(lines).encode()).hexdigest()
