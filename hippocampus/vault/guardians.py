"""Adds and revokes guardians, deals their shares, and rotates the owner's key."""

from datetime import timedelta

from hippocampus.language.text import clean, one_line
from hippocampus.privacy import ratified
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.storage import keys as key_folder
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import dump_json
from hippocampus.vault import approvals, dormancy, keys, record_writer, shares, spread
from hippocampus.vault.keys import Key, WrongKeyError
from hippocampus.vault.record import Deal, Guardian, Role, VaultRecord
from hippocampus.workspace import Context

_MAX_LABEL_CHARS = 64


def add(
    context: Context, key: Key, name: str, card: str, role: Role, jurisdiction: str
) -> Guardian:
    """Add a guardian. The same name and card again records a move or a new role."""
    name, jurisdiction, card = _label(name), _label(jurisdiction), keys.parse_card(card)
    with record_writer.changing(context, key) as record:
        known, now = record.guardians.get(name), context.now()
        if known and known.card != card:
            raise BadInputError(f"`{name}` has another card. Revoke them first.")
        taken = [record.owner, *(one.card for one in record.guardians.values() if one is not known)]
        if any(set(card.split(":")) & set(other.split(":")) for other in taken):
            raise RefusedError("That card is already in use here. Each guardian makes their own.")
        if not known and len(record.guardians) == shares.MAX_GUARDIANS:
            raise BadInputError(f"There can be {shares.MAX_GUARDIANS} guardians. Revoke one first.")
        acts_from = now + timedelta(context.policy().guardian_cooldown_days)
        if known and known.role == role:
            acts_from = known.acts_from
        record.guardians[name] = Guardian(card, role, jurisdiction, acts_from, now)
        record.log("guardian-add", role=role)
    return record.guardians[name]


def deal(context: Context, key: Key, quorum: int) -> Deal:
    with record_writer.changing(context, key) as record:
        if faults := spread.faults(record.guardians.values(), quorum, context.policy()):
            raise RefusedError(
                f"No shares were dealt: {'; '.join(faults)}. Add guardians of other jurisdictions "
                "and roles, or choose another --quorum."
            )
        if not ratified.read(context.layout):
            context.require_store()
            record_writer.also(ratified.changes(context.layout, context.consent().terms))
        for guardian in record.guardians.values():
            guardian.heard = context.now()
        archive_key = _archive_key(context, key)
        dealt = _new_deal(context, record, record.guardians, quorum)
        _wrap_archive_key(context.layout, dealt, archive_key)
    if not approvals.satisfies("highest", record.guardians, record):
        context.console.notify(
            f"Break-glass and the weightiest changes need {approvals.NEEDS['highest']}, which "
            "these guardians cannot give."
        )
    return dealt


def revoke(context: Context, key: Key, name: str) -> None:
    with record_writer.changing(context, key) as record:
        if not record.guardians.pop(_label(name), None):
            raise BadInputError("No guardian has that name. `hippocampus vault status` lists them.")
        record.log("guardian-revoke")
        if record.deal:
            deal_again(context, record, _archive_key(context, key))
        if not record.guardians:
            record.deal = None
            record_writer.also(ratified.changes(context.layout, None))


def rotate(context: Context, old: Key, new: Key) -> None:
    """Replace the owner's key and the recovery key. If it is cut short, run it again."""
    if old == new:
        raise BadInputError(
            "Both files hold the same key. Give --new-key a name that is not in use."
        )
    with record_writer.changing(context) as record:
        if record.owner != new.card:
            record_writer.require_owner(context.now(), record, old)
        if any(guardian.card == new.card for guardian in record.guardians.values()):
            raise RefusedError("That is a guardian's key. Name a new file.")
        archive_key = _archive_key(context, old, new)
        if archive_key:
            record_writer.also(dormancy.key_file(context.layout, archive_key, new.card))
        record.belongs_to(new.card)
        record.log("rotate")
        _close_cases(context.layout, record)
        if record.deal:
            deal_again(context, record, archive_key)


def deal_without_reading(
    context: Context, record: VaultRecord, holders: dict[str, Guardian]
) -> None:
    """Deal new shares without the archives' key, which break-glass does not have."""
    assert record.deal
    dealt = _new_deal(context, record, holders, record.deal.quorum)
    if lock := record_writer.read_lock(context.layout):
        shares.wrap_again(lock, dealt)
        record_writer.also({context.layout.vault_lock: dump_json(lock)})


def close_case(layout: Layout, record: VaultRecord, case_id: str) -> None:
    """Close a request and delete its key, so that no share sent to it can be read."""
    del record.cases[case_id]
    record_writer.also({key_folder.path_for(layout, request_key_name(case_id)): None})


def _close_cases(layout: Layout, record: VaultRecord) -> None:
    for case_id in list(record.cases):
        close_case(layout, record, case_id)


def request_key_name(case_id: str) -> str:
    return f"request-{case_id}.key"


def deal_again(context: Context, record: VaultRecord, archive_key: Key | None) -> None:
    """Deal new shares to the present holders; with too few, record a deal that opens nothing."""
    assert record.deal
    if len(record.holders) >= (quorum := record.deal.quorum):
        _new_deal(context, record, record.holders, quorum)
    else:
        record.deal = Deal(context.now(), quorum, Key.generate().recipient, {})
        _close_cases(context.layout, record)
    _wrap_archive_key(context.layout, record.deal, archive_key)


def _wrap_archive_key(layout: Layout, dealt: Deal, archive_key: Key | None) -> None:
    if archive_key and (lock := record_writer.read_lock(layout)):
        shares.wrap(lock, archive_key, dealt)
        record_writer.also({layout.vault_lock: dump_json(lock)})


def _new_deal(
    context: Context, record: VaultRecord, holders: dict[str, Guardian], quorum: int
) -> Deal:
    _close_cases(context.layout, record)  # They were put to other shares.
    record.log("deal", quorum=quorum, guardians=len(holders))
    record.deal = shares.deal(holders, quorum, context.policy().recovery_delay_hours, context.now())
    return record.deal


def _archive_key(context: Context, key: Key, otherwise: Key | None = None) -> Key | None:
    """Return the archives' key, or None if the store is open."""
    if not context.is_locked():
        return None
    try:
        return dormancy.open_key(context.layout, key)
    except WrongKeyError:
        if not otherwise:
            raise
        return dormancy.open_key(context.layout, otherwise)


def _label(typed: str) -> str:
    label = one_line(clean(typed)).casefold()
    if not 0 < len(label) <= _MAX_LABEL_CHARS:
        raise BadInputError(f"A name or jurisdiction takes 1 to {_MAX_LABEL_CHARS} characters.")
    return label
