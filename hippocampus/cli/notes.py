"""Commands for sealed notes."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hippocampus.cli.options import Json
from hippocampus.cli.terminal import context, report
from hippocampus.language.text import one_line
from hippocampus.memories.notes import commands
from hippocampus.records.errors import BadInputError
from hippocampus.storage.notes import Note, NoteType


def seal(
    text: Annotated[list[str], Argument(help="The statement, as it is to be kept.")],
    note_type: Annotated[
        NoteType | None, Option("--type", case_sensitive=False, help="Its kind.")
    ] = None,
    now: Annotated[bool, Option("--now", help="Also put it in the core.")] = False,
    canonical: Annotated[
        Path | None,
        Option(metavar="DIR", file_okay=False, help="Also write a standalone copy here."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Keep a statement word for word, free of decay and retention."""
    note = commands.seal(
        context(), " ".join(text), note_type=note_type, now=now, canonical=canonical
    )
    report(note, f"Sealed as {note.name}.", as_json=as_json)


def amend(
    name: Annotated[str, Argument(help="The note's name.")],
    why: Annotated[str, Option(help="The reason, for the log.")],
    text: Annotated[list[str] | None, Argument(help="The new statement.")] = None,
    accept: Annotated[bool, Option("--accept", help="Take the proposed amendment.")] = False,
    author: Annotated[str, Option(help="Who is amending it.")] = "owner",
    as_json: Json = False,
) -> None:
    """Change a sealed note, and log who did and why."""
    if accept == bool(text):
        raise BadInputError("Give either the new text or --accept.")
    note = commands.amend(context(), name, " ".join(text) if text else None, why=why, author=author)
    report(note, f"Amended {note.name}.", as_json=as_json)


def list_notes(as_json: Json = False) -> None:
    """Check the sealed notes and list them, stale ones marked."""
    found = commands.listing(context())
    report(found, "\n".join(map(_line, found)) or "No sealed notes.", as_json=as_json)


def _line(note: Note) -> str:
    rival = f" by {note.entry.contradicted_by}" if note.entry.contradicted_by else ""
    stale = f"  [stale: {note.entry.stale}{rival}]" if note.entry.stale else ""
    return f"{note.name}  ({note.entry.type})  {one_line(note.text)}{stale}"
