"""What the vault asks of the rest of the store, read without loading the vault."""

from datetime import datetime

from msgspec import Struct

from hippocampus.core.errors import BadInputError
from hippocampus.store import anchored
from hippocampus.store.layout import Layout
from hippocampus.store.parsing import parse_record


class Hold(Struct, frozen=True):
    """A cause of limited mode."""

    cause: str
    until: datetime | None = None


class Posted(Struct):
    holds: list[Hold] = []
    # For the owner, through the core block.
    notices: list[str] = []

    def causes(self, now: datetime) -> list[str]:
        return [hold.cause for hold in self.holds if not hold.until or now < hold.until]


def has_vault(layout: Layout) -> bool:
    return anchored.read(layout, layout.vault_record) is not None


def read(layout: Layout) -> Posted:
    try:
        data = anchored.read(layout, layout.vault_record)
        return parse_record(data, layout.vault_record, Posted) if data else Posted()
    except (BadInputError, PermissionError):
        return Posted([Hold("the vault's record cannot be read")])
