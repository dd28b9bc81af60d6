"""The one writer of the vault's record. It works whether the store is locked or open."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta
from pathlib import Path

from hippocampus.privacy.vault_holds import Hold
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.policy import Policy
from hippocampus.storage import audit, files, locked_store, mirrored_files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import dump_json, parse_record
from hippocampus.vault import spread
from hippocampus.vault.keys import Key
from hippocampus.vault.record import Lock, VaultRecord
from hippocampus.views import core_memories
from hippocampus.workspace import Context

_CLOCK_TOLERANCE = timedelta(minutes=5)
_CHECK_IN_WARNING = timedelta(days=30)
# For each change under way, the files that are to be committed with the record.
_along: ContextVar[dict[Path, bytes | None]] = ContextVar("along")


def read(layout: Layout) -> VaultRecord:
    if not (data := mirrored_files.read(layout, layout.vault_record)):
        raise BadInputError("This store has no vault. Run `hippocampus vault setup --key FILE`.")
    try:
        return parse_record(data, layout.vault_record, VaultRecord)
    except BadInputError as error:
        raise BadInputError(f"{error} Restore it from git or a backup.") from error


def read_lock(layout: Layout) -> Lock | None:
    path, along = layout.vault_lock, _along.get({})
    data = along[path] if path in along else files.read_bytes(path)
    return None if data is None else parse_record(data, path, Lock)


@contextmanager
def changing(context: Context, owner: Key | None = None) -> Iterator[VaultRecord]:
    """Yield the record, and then save it. With `owner`, refuse any key but the owner's."""
    read(context.layout)  # Before the lock, which would make folders where there is no store.
    with context.store.locked(dormant_too=True):
        record = read(context.layout)
        if owner:
            require_owner(context.now(), record, owner)
        along: dict[Path, bytes | None] = {}
        token = _along.set(along)
        try:
            yield record
        finally:
            _along.reset(token)
        save(context, record, along)


def also(changes: Mapping[Path, bytes | None]) -> None:
    """Commit these files with the record. Call it inside `changing`."""
    _along.get().update(changes)


def save(context: Context, record: VaultRecord, along: Mapping[Path, bytes | None] = {}) -> None:
    """Commit the record, its audit entries and the files in `along` together."""
    layout, now = context.layout, context.now()
    before = (record.holds, record.notices)
    record.latest = max(record.latest, now)
    _update_holds_and_notices(record, context.policy(), now)
    if locked_store.is_locked(layout) or along.get(layout.vault_lock):
        # The log is in the archives, so its entries wait in the record.
        context.store.save_files({**_copies(layout, record), **along})
        return
    is_news = before != (record.holds, record.notices)
    with context.store.transaction(now, context.today()) as transaction:
        for entry in record.unlogged:
            details = {name: value for name, value in entry.items() if name != "action"}
            audit.record(transaction, str(entry["action"]), **details)
        record.unlogged = []
        for path, data in {**_copies(layout, record), **along}.items():
            transaction.write(path, data)
        if is_news:  # After a crash, the next job then renders the views.
            transaction.write(layout.core_stamp, None)
    if is_news:
        render_views(context)


def _copies(layout: Layout, record: VaultRecord) -> dict[Path, bytes | None]:
    return mirrored_files.changes(layout, layout.vault_record, dump_json(record))


def render_views(context: Context) -> None:
    """Rewrite the views, only reporting a damaged index: it must not stop the vault."""
    try:
        core_memories.sync(context)
    except BadInputError as error:
        context.console.notify(f"The views were not rewritten: {error}")


def require_owner(now: datetime, record: VaultRecord, key: Key) -> None:
    """Refuse any key but the owner's, and mark the owner as present."""
    if key.card not in record.owners:
        raise RefusedError(
            "That is not the owner's key, so nothing was changed. Give the file from `vault "
            "setup`, or from the latest `vault rotate`."
        )
    record.note_presence(now)


def require_steady_clock(now: datetime, record: VaultRecord) -> None:
    if now < record.latest - _CLOCK_TOLERANCE:
        raise RefusedError(
            f"The clock has run backward from {record.latest:%Y-%m-%d %H:%M} UTC, so no deadline "
            "can be judged. Set it right. If it is right, the owner says so by running "
            "`hippocampus vault unlock --key FILE`."
        )


def _update_holds_and_notices(record: VaultRecord, policy: Policy, now: datetime) -> None:
    record.holds = [Hold(fault) for fault in spread.drift(record, policy, now)]
    if record.is_deadlocked:
        record.holds.append(Hold("the guardians are deadlocked, and a review is owed"))
    if record.frozen_until and now < record.frozen_until:
        record.holds.append(Hold("the guardians have frozen it", record.frozen_until))
    record.notices = list(dict.fromkeys(_notices(record, policy, now)))


def _notices(record: VaultRecord, policy: Policy, now: datetime) -> list[str]:
    """Return what the owner must be told, with no count or countdown: it is part of the core."""
    found = []
    for case in record.cases.values():
        if change := case.request.change:
            found.append(
                f"the guard `{change.name}` is to be loosened to {change.value:g}, "
                "if the guardians agree."
            )
        elif case.request.kind == "recovery":
            found.append("someone has asked the guardians to let a new key open this memory.")
    found += [f"a review of a {review.of} is owed." for review in record.reviews.values()]
    if spread.silent(record, policy, now + _CHECK_IN_WARNING):
        found.append("a guardian is due to check in.")
    if record.plan and record.succession_stage != "present":
        then = "erased" if record.plan.then == "erase" else "open to the guardians' recovery"
        found.append(
            f"after their long absence, memory is to be locked and then {then}. Writing to the "
            "agent, or `hippocampus vault succession --still-here`, stops that."
        )
    return found
