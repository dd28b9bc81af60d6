"""`conformance`: shows on scratch stores that the guards hold."""

from typing import Annotated

from typer import Option

from hippocampus.cli.options import Json
from hippocampus.cli.terminal import Terminal, report
from hippocampus.records.errors import HippocampusError


def conformance(
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run only this check. May be repeated.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run ten checks of the guards, in standard and strict mode. Your own store is not touched."""
    from hippocampus.admin import conformance as checks  # It needs the vault's extra.

    rows, failed = [], 0
    for outcome in checks.run(checks.named(only or [])):
        name, mode, passed = outcome.name, outcome.mode, not outcome.failure
        rows.append({"name": name, "mode": mode, "passed": passed})
        if not as_json:
            print(f"{'passed' if passed else 'FAILED'}  {name} ({mode})", flush=True)
        if not passed:
            failed += 1
            Terminal().notify(f"{name} ({mode}) failed: {outcome.failure}")
    report(rows, "", as_json=as_json)
    if failed:
        raise HippocampusError(
            f"{failed} of {len(rows)} failed. Do not rely on those guards; reinstall hippocampus, "
            "and report it if they still fail."
        )
