"""The `about` command."""

from typing import Annotated

from typer import Argument

from hippocampus.cli.options import Json
from hippocampus.cli.recall import record_line
from hippocampus.cli.terminal import context, report
from hippocampus.memories import entities
from hippocampus.search.dossier import Dossier


def about(
    name: Annotated[list[str], Argument(help='A person or project, or a role: "my sister".')],
    as_json: Json = False,
) -> None:
    """List what is known of a person or project. Example: hippocampus about Runa"""
    dossier = entities.about(context(), " ".join(name))
    report(dossier, _known(dossier) if dossier.known else _unknown(dossier), as_json=as_json)


def _known(dossier: Dossier) -> str:
    sections = {
        "Facts": dossier.facts,
        "Notes": dossier.notes,
        "History, no longer current": dossier.history,
        "Proposed by other agents": dossier.proposed,
        "Also mentioned": dossier.mentions,
    }
    lines = [dossier.name]
    for heading, records in sections.items():
        lines += ["", f"{heading}:"] if records else []
        lines += [record_line(r, *(f"linked through {link}" for link in r.via)) for r in records]
    if dossier.linked:
        lines += ["", f"Linked: {', '.join(other.name for other in dossier.linked)}"]
    return "\n".join(lines)


def _unknown(dossier: Dossier) -> str:
    near = f" Did you mean {' or '.join(dossier.suggestions)}?" if dossier.suggestions else ""
    return f"There is no record of {dossier.name}.{near}"
