"""Commands that bring history in."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from hippocampus.api import ingest
from hippocampus.cli.options import Json
from hippocampus.cli.terminal import context, report
from hippocampus.core.text import count

sources = Typer(no_args_is_help=True, help="Follow folders of transcripts.")


def import_file(
    file: Annotated[Path, Argument(help="JSONL turns, or a JSON array of them.")],
    as_json: Json = False,
) -> None:
    """Add a chat file to the journal; the next encode makes memories of it."""
    intake = ingest.import_file(context(), file)
    left_out = "".join(f", {number:,} left out ({why})" for why, number in intake.left_out.items())
    text = (
        f"Imported {count(intake.added, 'turn')}, {intake.already_known:,} already known{left_out}."
    )
    report(intake, text + " Now run `hippocampus encode`." * bool(intake.added), as_json=as_json)
