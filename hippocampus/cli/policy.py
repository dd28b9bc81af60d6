"""`policy`: the thresholds of every guard."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hippocampus.cli.options import Json
from hippocampus.cli.terminal import context, report
from hippocampus.privacy.ratified import GOVERNED
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.vault import policy_changes as policies
from hippocampus.workspace import Context

policy = Typer(no_args_is_help=True, help="Show or change the guards' thresholds.")


@policy.command()
def show(as_json: Json = False) -> None:
    """Show each threshold, with its standard and strict value."""
    rows = policies.listing(context())
    lines = [f"{'':27}{'now':>7}{'standard':>10}{'strict':>8}"] + [
        f"{row.name:27}{row.value:7g}{row.standard:10g}{row.strict:8g}  {row.meaning}"
        + (" (A looser value in consent.json is ignored.)" if row.edit_ignored else "")
        for row in rows
    ]
    report(rows, "\n".join(lines).replace(" " * 4, "name", 1), as_json=as_json)


@policy.command("set")
def set_value(
    name: Annotated[str, Argument(help="A threshold, as `policy show` names it.")],
    value: Annotated[str, Argument(help="Its new value.")],
    reason: Annotated[str, Option(help="For the guardians: why it should be looser.")] = "",
    key: Annotated[Path | None, Option(metavar="FILE", help="Your key, to sign that.")] = None,
    rollback: Annotated[
        str | None, Option(metavar="VALUE", help="What to go back to. Default: today's value.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Change a threshold. With guardians, a looser value prints a request for them instead."""
    current = context()
    name, number = policies.parse(name, value)
    current.require_store()
    if policies.needs_guardians(current.layout, current.consent(), name, number):
        _ask_guardians(current, name, number, reason, key, rollback)
        return
    policies.apply(current, name, number)
    report({"name": name, "value": number}, f"`{name}` is now {number:g}.", as_json=as_json)


def _ask_guardians(
    current: Context, name: str, value: float, reason: str, key: Path | None, rollback: str | None
) -> None:
    from hippocampus.cli.guardians import print_paper
    from hippocampus.vault import key_files, requests
    from hippocampus.vault.record import Change

    if not key or not reason.strip():
        raise RefusedError(
            f"That would loosen `{name}`, which is for the guardians to approve. "
            "Run it again with --reason TEXT and --key FILE to ask them."
        )
    today = policies.current(current.consent(), name)
    back = today if rollback is None else policies.parse(name, rollback)[1]
    if GOVERNED[name].is_looser(back, than=today):
        raise BadInputError(f"--rollback must be no looser than today's value, {today:g}.")
    owner, change = key_files.read_key(key), Change(name, value, float(back))
    print_paper(requests.open_request(current, "policy", reason, change=change, owner=owner))
    current.console.notify(f"To roll it back: `hippocampus policy set {name} {back:g}`.")
