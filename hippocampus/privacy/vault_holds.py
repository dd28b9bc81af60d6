"""What the vault asks of the rest of the store, read without loading the vault."""

from datetime import datetime

from msgspec import Struct

from hippocampus.records.errors import BadInputError
from hippocampus.storage import keys, mirrored_files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import parse_record


class Hold(Struct, frozen=True):
    """A cause of limited mode."""

    cause: str
    until: datetime | None = None


class Posted(Struct):
    holds: list[Hold] = []
    # For the owner, through the core block.
    notices: list[str] = []
    deal: dict[str, object] | None = None

    def causes(self, now: datetime) -> list[str]:
        return [hold.cause for hold in self.holds if not hold.until or now < hold.until]


def has_vault(layout: Layout) -> bool:
    return mirrored_files.read(layout, layout.vault_record) is not None


def read(layout: Layout) -> Posted:
    try:
        data = mirrored_files.read(layout, layout.vault_record)
        posted = parse_record(data, layout.vault_record, Posted) if data else Posted()
        if cause := _lost_terms(layout, posted):
            posted.holds.append(Hold(cause))
        return posted
    except (BadInputError, PermissionError):
        return Posted([Hold("the vault's record cannot be read")])


def _lost_terms(layout: Layout, posted: Posted) -> str:
    """Say how the guardians' terms were lost, so that deleting files is no way around them."""
    if keys.read(layout, layout.ratified.name):
        return ""
    if folder := keys.abandoned(layout, layout.ratified.name):
        return (
            f"this workspace had guardians, and its store-id has changed (put {folder.name[:32]} "
            f"back in {layout.store_id}; or, if this is a new store, delete {folder})"
        )
    is_lost = posted.deal and not layout.ratified.exists()
    return "the terms that the guardians agreed to are missing" if is_lost else ""
