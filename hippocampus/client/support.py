"""What the command line's parser and printer do, for callers in Python."""

import os
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from hippocampus.client import public
from hippocampus.erasure import selections
from hippocampus.language.timestamps import day_of
from hippocampus.memories import forget
from hippocampus.privacy import client_grants
from hippocampus.records.errors import BadInputError, HippocampusError
from hippocampus.records.selection import Selection
from hippocampus.storage.notes import Note
from hippocampus.transfer.history import Imported
from hippocampus.transfer.restoring import Restored
from hippocampus.workspace import Context

_T = TypeVar("_T")
_Name = TypeVar("_Name", bound=str)
StrPath = str | os.PathLike[str]


def one_of(choices: tuple[_Name, ...], given: str, what: str) -> _Name:
    for choice in choices:
        if choice == str(given).strip().lower():
            return choice
    raise BadInputError(f"`{what}` takes one of {', '.join(choices)}.")


def several(given: Sequence[str]) -> list[str]:
    """Return a list, treating a lone string as one item."""
    return [given] if isinstance(given, str) else list(given)


def raise_any(failures: list[str]) -> None:
    if failures:
        raise HippocampusError("\n".join(failures))


def path_of(given: StrPath) -> Path:
    """Return an absolute path. An empty one is refused: it would be the working directory."""
    if not os.fspath(given).strip() or "\0" in os.fspath(given):
        raise BadInputError("That is not a path. Name a file or a folder.")
    return Path(given).expanduser().absolute()


def day(given: date | None) -> date | None:
    """Reduce a datetime to its day, since it cannot be compared with a date."""
    if isinstance(given, datetime):
        return day_of(given) if given.tzinfo else given.date()
    return given


def selection(
    context: Context,
    name: str | None,
    match: str | None,
    about: str | None,
    session: str | None,
    before: date | None,
) -> Selection:
    if sum(value is not None for value in (name, match, about, session, before)) != 1:
        raise BadInputError("Give exactly one of id, match, about, session and before.")
    forget.prepare(context)
    if name is not None:
        return selections.by_id(context, name)
    if match is not None:
        return selections.by_text(match)
    if about is not None:
        return selections.about(about)
    if cutoff := day(before):
        return selections.before(cutoff)
    if not session:
        raise BadInputError("`session` is empty. A memory's sources name their sessions.")
    return selections.of_session(session)


def copied(internal: object, kind: type[_T], **fields: object) -> _T:
    """Build a public type from the attributes of the same names, and any `fields` that differ."""
    if fields:
        names = kind.__annotations__.keys() - fields.keys()
        internal = {name: getattr(internal, name) for name in names} | fields
    return msgspec.convert(internal, kind, from_attributes=True)


def note(sealed: Note) -> public.Note:
    return copied(sealed.entry, public.Note, name=sealed.name, text=sealed.text)


def imported(done: Imported | Restored) -> public.Imported:
    if isinstance(done, Imported):
        return copied(done, public.Imported, turns=done.added)
    tallies = (done.memories, done.turns, done.notes, done.own_notes)
    return public.Imported(
        turns=done.turns.added,
        already_known=done.turns.already_known,
        memories=done.memories.added,
        left_out=dict(sum((tally.left_out for tally in tallies), Counter())),
        skipped={},
        failures=[],
    )


def consent(context: Context) -> public.Consent:
    context.require_store()
    agreed, now = context.consent(), context.now()
    if agreed.unreadable:
        raise BadInputError(agreed.unreadable)
    granted = {name: client_grants.access_of(agreed, name, now) for name in agreed.clients}
    return public.Consent(
        scopes=[scope for scope in agreed.scopes if agreed.allows(scope)],
        clients={name: copied(access, public.Client) for name, access in granted.items() if access},
        retention_days=agreed.retention.days,
        strict=agreed.strict,
        resting=bool(agreed.resting_since),
    )
