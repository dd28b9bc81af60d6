"""One key file for each person: an age identity, from which their signing key is derived."""

import re
from dataclasses import dataclass
from functools import cached_property

import msgspec

from hippocampus.records.errors import BadInputError, HippocampusError
from hippocampus.storage.parsing import decode_loosely
from hippocampus.vault import MISSING_EXTRA

try:
    import pyrage
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric import ed25519
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF
except ModuleNotFoundError as error:
    raise HippocampusError(MISSING_EXTRA) from error

_IDENTITY = re.compile(r"AGE-SECRET-KEY-1[0-9A-Z]{58}", re.IGNORECASE)
_CARD = re.compile(r"(age1[0-9a-z]{58}):([0-9a-f]{64})")


class WrongKeyError(BadInputError):
    """It was encrypted to another key, or has been damaged."""


@dataclass(frozen=True, repr=False)
class Key:
    secret: str

    @classmethod
    def generate(cls) -> "Key":
        return cls(str(pyrage.x25519.Identity.generate()))

    @classmethod
    def parse(cls, data: bytes, name: object) -> "Key":
        remedy = "Give a file with an AGE-SECRET-KEY-1 line, as `age-keygen` writes."
        if not (found := _IDENTITY.search(decode_loosely(data))):
            raise BadInputError(f"{name} holds no key. {remedy}")
        try:
            return cls(str(pyrage.x25519.Identity.from_str(found[0].upper())))
        except pyrage.IdentityError as error:
            raise BadInputError(f"The key in {name} is mistyped or damaged. {remedy}") from error

    def as_file(self) -> bytes:
        return f"# public key: {self.recipient}\n# card: {self.card}\n{self.secret}\n".encode()

    @property
    def recipient(self) -> str:
        return str(pyrage.x25519.Identity.from_str(self.secret).to_public())

    @property
    def card(self) -> str:
        """The public half: where to encrypt to, and what verifies a signature."""
        return f"{self.recipient}:{self._signer.public_key().public_bytes_raw().hex()}"

    @cached_property
    def _signer(self) -> ed25519.Ed25519PrivateKey:
        derivation = HKDF(SHA256(), 32, salt=None, info=b"hippocampus signing key 1")
        return ed25519.Ed25519PrivateKey.from_private_bytes(derivation.derive(self.secret.encode()))

    def sign(self, purpose: str, statement: object) -> str:
        return self._signer.sign(_message(purpose, statement)).hex()

    def decrypt(self, data: bytes, name: object) -> bytes:
        try:
            return bytes(pyrage.decrypt(data, [pyrage.x25519.Identity.from_str(self.secret)]))
        except pyrage.DecryptError as error:
            raise WrongKeyError(
                f"{name} does not open with this key ({error}). Use the key that it was made for; "
                "if this is that key, the file is damaged, so use another copy."
            ) from error


def encrypt(data: bytes, *recipients: str, armored: bool = False) -> bytes:
    """Encrypt to each recipient, given as an age public key or a card."""
    return bytes(pyrage.encrypt(data, [_recipient(text) for text in recipients], armored))


def parse_card(typed: str) -> str:
    card = "".join(typed.split()).lower()
    if not _CARD.fullmatch(card):
        raise BadInputError(
            "That is not a card. Its holder prints theirs with `hippocampus guardians keygen FILE`."
        )
    _recipient(card)
    return card


def is_signed(card: str, signature: str, purpose: str, statement: object) -> bool:
    try:
        verifier = ed25519.Ed25519PublicKey.from_public_bytes(bytes.fromhex(card[-64:]))
        verifier.verify(bytes.fromhex(signature), _message(purpose, statement))
    except (InvalidSignature, ValueError):
        return False
    return True


def canonical(statement: object) -> bytes:
    return msgspec.json.encode(statement, order="sorted")


def _message(purpose: str, statement: object) -> bytes:
    """Return the bytes to sign. The purpose keeps a signature from serving another."""
    return f"hippocampus {purpose}\n".encode() + canonical(statement)


def _recipient(text: str) -> object:
    try:
        return pyrage.x25519.Recipient.from_str(text.partition(":")[0].strip().lower())
    except pyrage.RecipientError as error:
        raise BadInputError(
            "That is not an age public key, or it is mistyped. One starts with age1."
        ) from error
