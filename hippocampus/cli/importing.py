"""Commands that bring history in."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hippocampus.cli.options import Json
from hippocampus.cli.terminal import context, report
from hippocampus.language.text import count
from hippocampus.records.errors import HippocampusError
from hippocampus.transfer import following, importing

Folder = Annotated[Path, Argument(metavar="DIR", help="The folder.")]

sources = Typer(no_args_is_help=True, help="Follow folders of transcripts.")


def import_file(
    file: Annotated[
        Path,
        Argument(
            help="A file, zip or folder: a ChatGPT, Claude, mem0 or hippocampus export; OpenClaw, "
            "Claude Code or Codex transcripts; an agent's workspace, notes or index.json; or "
            "JSONL turns."
        ),
    ],
    dry_run: Annotated[bool, Option("--dry-run", help="Count, and write nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Add history to the journal; the next encode makes memories of it."""
    result = importing.import_path(context(), file, dry_run=dry_run)
    report(result, result.summary(), as_json=as_json)
    if isinstance(result, importing.Imported) and result.failures:
        raise HippocampusError("\n".join(["Not all of it could be read.", *result.failures]))


@sources.command()
def add(folder: Folder, as_json: Json = False) -> None:
    """Have encode read a folder. Example: hippocampus sources add ~/.claude/projects"""
    current = context()
    is_new = following.add(current, folder)
    current.console.notify(
        "Each `hippocampus encode` now reads what is new there." if is_new else "Followed already."
    )
    list_folders(as_json)


@sources.command("list")
def list_folders(as_json: Json = False) -> None:
    """Show the followed folders."""
    folders = following.listing(context())
    lines = [
        f"{one.path}  ({count(one.files_read, 'file') + ' read' if one.exists else 'missing'})"
        for one in folders
    ]
    report(folders, "\n".join(lines) or "No folder is followed.", as_json=as_json)


@sources.command()
def remove(folder: Folder, as_json: Json = False) -> None:
    """Stop reading a folder. What was read from it stays."""
    following.remove(context(), folder)
    list_folders(as_json)
