"""Commands for rest, retention and erasure."""

from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option

from hippocampus.api import consenting, expiry, forgetting, notes, selections
from hippocampus.api.context import Context
from hippocampus.api.erasing import Plan
from hippocampus.cli import memories
from hippocampus.cli.options import DryRun, Json, Yes
from hippocampus.cli.terminal import context, is_attended, report
from hippocampus.core.errors import BadInputError, RefusedError
from hippocampus.core.moments import day_of, parse_moment
from hippocampus.core.selection import Selection
from hippocampus.core.text import clean, count, one_line, shorten

_PREVIEWED = 12


def rest() -> None:
    """Pause capture, decay and retention. What is said meanwhile is never kept."""
    consenting.rest(context())
    print("Resting. Recall still works; `hippocampus wake` resumes the rest.")


def wake() -> None:
    """Resume after a rest, or after the clock was doubted."""
    print(f"Awake, after {count(consenting.wake(context()), 'day')} of rest.")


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
        report(
            [m.as_json() | {"daysLeft": left} for m, left in due],
            text or "Nothing expires soon.",
            as_json=as_json,
        )
        return
    sealed = {note.name for note in notes.listing(current)}.intersection(names or ())
    for name in sealed:
        notes.confirm(current, name)
        current.console.notify(f"Confirmed the sealed note {name}.")
    ids = [name for name in names or () if name not in sealed] + [m.id for m, _ in due if every]
    if ids or as_json:
        memories.report_memories(expiry.renew(current, ids), as_json=as_json)


def forget(
    identifier: Annotated[
        str | None, Argument(metavar="[ID]", help="A memory, sealed note or message.")
    ] = None,
    match: Annotated[
        str | None, Option(metavar="TEXT", help="Whatever holds these whole words.")
    ] = None,
    about: Annotated[str | None, Option(metavar="TOPIC", help="Whatever is about this.")] = None,
    session: Annotated[str | None, Option(metavar="S", help="One conversation.")] = None,
    before: Annotated[
        str | None, Option(metavar="DATE", help="What was said before this day.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Everything. Needs a terminal.")] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Erase something from every file of ours, after a preview. Example: forget --match Runa"""
    given = [value for value in (identifier, match, about, session, before) if value is not None]
    if len(given) + everything != 1:
        raise BadInputError("Give one of ID, --match, --about, --session, --before or --all.")
    if everything and not is_attended():
        raise RefusedError(
            "`forget --all` needs a terminal, so that no agent or script can run it."
        )
    current = context()
    forgetting.prepare(current)
    if identifier is not None:
        selection = selections.by_id(current, identifier)
    elif match is not None:
        selection = selections.by_text(match)
    elif about is not None:
        selection = selections.about(current, about)
    elif session is not None:
        selection = selections.of_session(session)
    elif before is not None:
        try:
            selection = selections.before(day_of(parse_moment(before)))
        except ValueError as error:
            raise BadInputError(f"--before: {error}.") from error
    else:
        selection = selections.everything()
    if dry_run:
        plan = forgetting.preview(current, selection)
        data = {
            "memories": [m.as_json() for m in plan.memories],
            "turns": plan.turns,
            "notes": plan.notes,
        }
        report(data, _preview(plan), as_json=as_json)
        return
    receipt = forgetting.forget(current, selection, approval(current, selection, yes=yes))
    report(receipt, receipt.summary(), as_json=as_json)


def approval(current: Context, selection: Selection, *, yes: bool) -> Callable[[Plan], bool]:
    def approve(plan: Plan) -> bool:
        current.console.notify(_preview(plan))
        if yes and selection.kind != "all":
            return True
        answer = current.console.confirm("Erase these for good?")
        if answer is None:
            raise RefusedError("Nothing was erased. To erase these, run it again with --yes.")
        return answer

    return approve


def _preview(plan: Plan) -> str:
    groups = {
        count(len(plan.memories), "memory", "memories"): [
            f"{m.id}  {m.content}" for m in plan.memories
        ],
        count(len(plan.turns), "turn"): [f"{turn.day}  {turn.text}" for turn in plan.turns],
        count(len(plan.notes), "sealed note"): [f"{note.name}  {note.text}" for note in plan.notes],
    }
    lines = []
    for heading, items in groups.items():
        shown = [shorten(one_line(clean(item)), 110) for item in items[:_PREVIEWED]]
        lines += [f"{heading}:", *(f"  {item}" for item in shown)] if items else []
        lines += ["  …"] * (len(items) > _PREVIEWED)
    return "\n".join(lines) or "Nothing matches."
