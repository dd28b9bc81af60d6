"""Splits a recovery key among the guardians with SLIP-39, and puts it together again."""

from collections.abc import Iterable, Mapping
from datetime import datetime

import msgspec
from msgspec import Struct

from hippocampus.records.errors import HippocampusError, RefusedError
from hippocampus.vault import MISSING_EXTRA, keys
from hippocampus.vault.keys import Key
from hippocampus.vault.record import Deal, Guardian, Lock

try:
    from shamir_mnemonic import MnemonicError, combine_mnemonics, generate_mnemonics
except ModuleNotFoundError as error:
    raise HippocampusError(MISSING_EXTRA) from error

# SLIP-39's limit.
MAX_GUARDIANS = 16


class Share(Struct, frozen=True):
    """One guardian's share, with its terms inside, where the store cannot shorten them."""

    recipient: str
    words: str
    acts_from: datetime
    delay_hours: int


def deal(guardians: Mapping[str, Guardian], quorum: int, delay_hours: int, now: datetime) -> Deal:
    key = Key.generate()
    (mnemonics,) = generate_mnemonics(1, [(quorum, len(guardians))], key.secret.encode())
    sealed = {}
    for (name, guardian), words in zip(guardians.items(), mnemonics, strict=True):
        share = msgspec.json.encode(Share(key.recipient, words, guardian.acts_from, delay_hours))
        sealed[name] = keys.encrypt(share, guardian.card, armored=True).decode()
    return Deal(now, quorum, key.recipient, sealed)


def combine(dealt: Deal, shares: Iterable[Share]) -> Key:
    words = list({share.words: None for share in shares if share.recipient == dealt.recipient})
    failure = "The shares do not make the recovery key. Issue a new token, and ask again."
    try:
        key = Key(combine_mnemonics(words[: dealt.quorum]).decode("ascii"))
    except (MnemonicError, UnicodeDecodeError) as error:
        raise RefusedError(failure) from error
    if Key.parse(key.secret.encode(), "The shares").recipient != dealt.recipient:
        raise RefusedError(failure)
    return key


def wrap(lock: Lock, archive_key: Key, dealt: Deal | None) -> None:
    """Encrypt the archives' key so that only this deal's quorum can recover it."""
    lock.wrapped, lock.deals = archive_key.secret if dealt else "", []
    if dealt:
        wrap_again(lock, dealt)


def wrap_again(lock: Lock, dealt: Deal) -> None:
    """Encrypt the wrapped key to a new deal too, so that earlier shares alone are useless."""
    if lock.wrapped:
        lock.wrapped = keys.encrypt(lock.wrapped.encode(), dealt.recipient, armored=True).decode()
        lock.deals.append(dealt)


def unwrap(lock: Lock, shares: list[Share]) -> Key:
    data = lock.wrapped.encode()
    for dealt in reversed(lock.deals):
        data = combine(dealt, shares).decrypt(data, "The guardians' copy of the key")
    return Key.parse(data, "The guardians' copy of the key")
