"""The agents that may sign proposals. Their names are in the workspace, and their keys outside."""

from datetime import datetime

from msgspec import Struct

from hippocampus.records.errors import BadInputError
from hippocampus.records.proposals import sender_name
from hippocampus.storage import files, keys
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode_loosely, dump_json, parse_record
from hippocampus.storage.transaction import Transaction


class Sender(Struct, omit_defaults=True):
    # Random, so it tells nothing of the key. A rotation keeps it; adding the name again does not.
    key_id: str
    added: datetime
    rotated: datetime | None = None
    revoked: datetime | None = None


class _File(Struct):
    senders: dict[str, Sender] = {}


class Keyring:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        data = files.read_bytes(layout.senders)
        try:
            listed = {} if data is None else parse_record(data, layout.senders, _File).senders
        except BadInputError as error:
            raise BadInputError(
                f"{error} Mend it, or delete it and run `hippocampus senders add` for each sender."
            ) from error
        self.senders = {sender_name(name): sender for name, sender in listed.items()}

    @property
    def active(self) -> dict[str, Sender]:
        return {name: sender for name, sender in self.senders.items() if not sender.revoked}

    def key_of(self, name: str) -> str:
        """Return a sender's key, or "" if this machine does not have it."""
        return key_in(keys.read(self._layout, _file_of(name)) or b"")

    def set_key(self, transaction: Transaction, name: str, key: str | None) -> None:
        path = keys.path_for(self._layout, _file_of(name))
        transaction.write(path, None if key is None else f"{key}\n".encode())

    def counted_as(self) -> dict[str, str]:
        """Map each active key id to the first id with the same key, so a shared key counts once."""
        first: dict[str, str] = {}
        return {
            sender.key_id: first.setdefault(self.key_of(name) or sender.key_id, sender.key_id)
            for name, sender in self.active.items()
        }

    def save(self, transaction: Transaction) -> None:
        transaction.write(self._layout.senders, dump_json(_File(self.senders)))


def key_in(data: bytes) -> str:
    return decode_loosely(data).strip()


def _file_of(name: str) -> str:
    return f"sender-{name}.key"
