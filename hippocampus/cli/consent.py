"""`consent`: what the owner has agreed to."""

from typing import Annotated, Literal

from typer import Argument, Option, Typer

from hippocampus.api import consenting, forgetting, selections
from hippocampus.cli.options import Json, Yes
from hippocampus.cli.privacy import approval
from hippocampus.cli.terminal import context, is_attended, report
from hippocampus.guards.consent import Direction, Scope

ScopeName = Annotated[Scope, Argument(case_sensitive=False, help="The scope.")]

consent = Typer(no_args_is_help=True, help="Show or change what you have agreed to.")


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
        receipt = forgetting.forget(current, selection, approval(current, selection, yes=yes))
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
