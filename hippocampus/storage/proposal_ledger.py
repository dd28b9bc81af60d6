"""Records the proposals seen, as digests, counts and times only, so erasure can skip it."""

import hashlib
import hmac
import os
from datetime import date, datetime

from msgspec import Struct

from hippocampus.records.errors import BadInputError
from hippocampus.storage import keys
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import dump_json, parse_record
from hippocampus.storage.transaction import Transaction

_REJECTIONS_KEY = "rejections.key"


class Ledger(Struct, omit_defaults=True):
    # Digests of the ids and signatures of the events that were taken, with each event's time.
    seen: dict[str, datetime] = {}
    # Keyed digests of what the owner rejected.
    rejected: list[str] = []
    day: date | None = None
    # How much of each daily allowance is spent.
    spent: dict[str, int] = {}

    def spend(self, allowance: str, limit: int) -> bool:
        """Use one unit of a daily allowance; return False if none is left."""
        if self.spent.get(allowance, 0) >= limit:
            return False
        self.spent[allowance] = self.spent.get(allowance, 0) + 1
        return True


def read(transaction: Transaction) -> Ledger:
    path = transaction.layout.proposals
    data = transaction.read(path)
    try:
        ledger = Ledger() if data is None else parse_record(data, path, Ledger)
    except BadInputError as error:
        raise BadInputError(
            f"{error} Mend it, or delete it: recent events could then be replayed."
        ) from error
    if ledger.day != transaction.today:
        ledger.day, ledger.spent = transaction.today, {}
    return ledger


def write(transaction: Transaction, ledger: Ledger) -> None:
    transaction.write(transaction.layout.proposals, dump_json(ledger))


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def keyed_digest(layout: Layout, text: str) -> str:
    """Hash a text with a secret key, so that it cannot be guessed. The caller holds the lock."""
    if not (key := keys.read(layout, _REJECTIONS_KEY)):
        keys.save(layout, _REJECTIONS_KEY, key := os.urandom(32).hex().encode())
    return hmac.new(key, text.encode(), "sha256").hexdigest()[:32]
