"""The `diary` and `agenda` commands."""

from typing import Annotated

from typer import Argument, Option

from hippocampus.cli import terminal
from hippocampus.cli.options import Json
from hippocampus.memories import diary as reading
from hippocampus.memories.recall import caught_up
from hippocampus.views import agenda as agenda_view
from hippocampus.views import diary as diary_view


def diary(
    day: Annotated[
        list[str] | None,
        Argument(
            help="Such as yesterday, monday or 3 March. Default: the last day that you talked."
        ),
    ] = None,
    week: Annotated[bool, Option("--week", help="The seven days up to DAY, or today.")] = False,
    as_json: Json = False,
) -> None:
    """Show what each conversation did. Example: hippocampus diary yesterday"""
    context = terminal.context()
    with caught_up(context) as recaller:
        found = reading.diary(context, recaller, " ".join(day) if day else None, week=week)
    terminal.report(found, diary_view.render(found), as_json=as_json)


def agenda(
    days: Annotated[
        int | None, Option(metavar="N", min=0, help="Only today and the next N days.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what is coming up. Example: hippocampus agenda --days 7"""
    context = terminal.context()
    with caught_up(context) as recaller:
        found = reading.agenda(context, recaller, days)
    terminal.report(found, agenda_view.render(found), as_json=as_json)
