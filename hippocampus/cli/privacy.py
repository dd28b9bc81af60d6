"""Commands for rest and retention."""

from typing import Annotated

from typer import Argument, Option

from hippocampus.cli import memories
from hippocampus.cli.options import Json
from hippocampus.cli.terminal import context, report
from hippocampus.language.text import count
from hippocampus.memories import consent_changes, expiry
from hippocampus.memories.notes import commands


def rest() -> None:
    """Pause capture, decay and retention. What is said meanwhile is never kept."""
    consent_changes.rest(context())
    print("Resting. Recall still works; `hippocampus wake` resumes the rest.")


def wake() -> None:
    """Resume after a rest, or after the clock was doubted."""
    print(f"Awake, after {count(consent_changes.wake(context()), 'day')} of rest.")


def renew(
    names: Annotated[
        list[str] | None, Argument(metavar="ID...", help="Memories or sealed notes.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Renew all that expire soon.")] = False,
    as_json: Json = False,
) -> None:
    """Keep memories for another period. With no id, list those that expire soon."""
    current = context()
    due = expiry.expiring(current)
    if not names and not every:
        text = "\n".join(
            f"{count(max(left, 0), 'day')} left: {memories.line(m)}" for m, left in due
        )
        data = [m.as_json() | {"daysLeft": left} for m, left in due]
        report(data, text or "Nothing expires soon.", as_json=as_json)
        return
    sealed = {note.name for note in commands.listing(current)}.intersection(names or ())
    for name in sealed:
        commands.confirm(current, name)
        current.console.notify(f"Confirmed the sealed note {name}.")
    ids = [name for name in names or () if name not in sealed] + [m.id for m, _ in due if every]
    if ids or as_json:
        memories.report_memories(expiry.renew(current, ids), as_json=as_json)
