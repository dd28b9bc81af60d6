"""Commands for consent, retention, erasure and the audit log."""

from collections.abc import Callable
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from hippocampus.api import consenting, expiry, forgetting, notes, selections, upkeep
from hippocampus.api.context import Context
from hippocampus.api.erasing import Plan
from hippocampus.cli import memories
from hippocampus.cli.options import DryRun, Json, Yes
from hippocampus.cli.terminal import context, is_attended, report
from hippocampus.core.errors import BadInputError, HippocampusError, RefusedError
from hippocampus.core.moments import day_of, parse_moment
from hippocampus.core.selection import Selection
from hippocampus.core.text import clean, count, one_line, shorten
from hippocampus.guards.consent import Direction, Scope
from hippocampus.store import audit as audit_log

_PREVIEWED = 12
ScopeName = Annotated[Scope, Argument(case_sensitive=False, help="The scope.")]

consent = Typer(no_args_is_help=True, help="Show or change what you have agreed to.")
audit = Typer(no_args_is_help=True, help="Check the log of consent changes, erasures and seals.")


@consent.command("show")
def show(as_json: Json = False) -> None:
    """Show each scope, the retention period and any exclusions."""
    current = context()
    current.require_store()
    report(current.consent(), consenting.describe(current.consent()), as_json=as_json)


@consent.command()
def grant(scope: ScopeName, yes: Yes = False, as_json: Json = False) -> None:
    """Agree to a scope. For `model`, to the provider that is set now."""
    consenting.grant(context(), scope)
    show(as_json)


@consent.command()
def revoke(
    scope: ScopeName,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Also erase what `sensitive` or `guests` admitted.")
    ] = False,
    keep: Annotated[
        bool, Option("--keep", help="Keep what the scope admitted, without asking.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Withdraw a scope at once, and offer to erase what it admitted."""
    current = context()
    consenting.revoke(current, scope)
    show(as_json)
    selection = selections.admitted_by(current, scope)
    if not selection or keep:
        return
    if (is_attended() and not yes) or (yes and scope != "capture"):
        forgetting.prepare(current)
        receipt = forgetting.forget(current, selection, _approval(current, selection, yes=yes))
        current.console.notify(receipt.summary())
    else:
        command = "forget --all" if scope == "capture" else f"consent revoke {scope} --yes"
        current.console.notify(
            f"What it admitted is still stored. `hippocampus {command}` erases it."
        )


@consent.command()
def exclude(
    place: Annotated[
        str, Argument(help="An agent's id, a channel, or a conversation's key or id.")
    ],
    only: Annotated[
        Literal["reading", "writing"] | None,
        Option(
            "--from",
            help="reading: it is given no memories. writing: nothing said there is kept. "
            "Default: both.",
        ),
    ] = None,
    undo: Annotated[bool, Option("--undo", help="End the exclusion.")] = False,
    as_json: Json = False,
) -> None:
    """Keep an agent, channel or conversation apart from memory."""
    directions: list[Direction] = [only] if only else ["reading", "writing"]
    consenting.exclude(context(), place, directions, undo=undo)
    show(as_json)


@consent.command()
def retention(
    days: Annotated[int | None, Option(min=1, max=36_500, help="Keep things this long.")] = None,
    strict: Annotated[
        bool | None,
        Option("--strict/--standard", help="Strict: everything expires, and is erased."),
    ] = None,
    keep_standing: Annotated[
        bool | None,
        Option("--keep-standing/--expire-standing", help="Whether standing and pinned facts stay."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Set how long things are kept."""
    consenting.set_retention(context(), days=days, strict=strict, keep_standing=keep_standing)
    show(as_json)


@audit.command()
def verify(as_json: Json = False) -> None:
    """Find an edited, removed or truncated entry."""
    current = context()
    current.require_store()
    with current.store.locked():
        verified = audit_log.verify(current.layout)
    whole = f"The audit log is whole: {count(verified.entries, 'entry', 'entries')}."
    report(verified, "" if verified.problem else whole, as_json=as_json)
    if verified.problem:
        raise HippocampusError(
            f"{current.layout.audit} is broken: {verified.problem}. Restore it from git or a "
            "backup, and check `hippocampus consent show`. Without a copy, `hippocampus audit "
            "restart` starts a new one."
        )


@audit.command()
def restart(yes: Yes = False, as_json: Json = False) -> None:
    """Set a broken log aside and start a new one, which ends limited mode."""
    current = context()

    def approve(terms: str) -> bool:
        current.console.notify(terms)
        answer = yes or current.console.confirm("Is all of that as you left it?")
        if answer is None:
            raise RefusedError("Nothing was changed. If that is right, run it again with --yes.")
        return answer

    restarted = upkeep.restart_audit(current, approve)
    done = f"A new audit log is started. What was left of the old is in {current.layout.backups}."
    report({"restarted": restarted}, done if restarted else "Nothing was changed.", as_json=as_json)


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
    receipt = forgetting.forget(current, selection, _approval(current, selection, yes=yes))
    report(receipt, receipt.summary(), as_json=as_json)


def _approval(current: Context, selection: Selection, *, yes: bool) -> Callable[[Plan], bool]:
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
