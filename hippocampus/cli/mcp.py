"""`mcp`: this memory as a server for other agents."""

from importlib.metadata import PackageNotFoundError, version
from typing import Annotated

from typer import Argument, Option

from hippocampus.cli.options import Json
from hippocampus.cli.terminal import context, is_attended, report
from hippocampus.mcp import snippets
from hippocampus.mcp.snippets import PROGRAMS, Program
from hippocampus.privacy.client_grants import client_name
from hippocampus.records.errors import BadInputError, HippocampusError

_NEEDS_SDK = (
    "The MCP server needs version 2 of the `mcp` package. In your clone of hippocampus, with the "
    'Python that runs it, run `pip install ".[mcp]"`.'
)


def mcp(
    program: Annotated[
        Program | None,
        Argument(
            case_sensitive=False,
            help="With --print-config: claude-code, codex, cursor or openclaw. Default: all.",
        ),
    ] = None,
    client: Annotated[
        str | None,
        Option(metavar="NAME", help="Whose grant applies. Default: the name in the handshake."),
    ] = None,
    relayed: Annotated[
        bool,
        Option(
            "--relayed", help="Strangers can cause this client's calls, so none counts as harm."
        ),
    ] = False,
    print_config: Annotated[
        bool, Option("--print-config", help="Print what a program needs to start the server.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Serve memories to an MCP client on stdio. Example: hippocampus mcp --print-config codex"""
    name = None if client is None else client_name(client)
    if print_config:
        _print_config(program, name, as_json=as_json)
        return
    if program:
        raise BadInputError(f"Did you mean `--print-config {program}`, or `--client {program}`?")
    if not _has_sdk():
        raise HippocampusError(_NEEDS_SDK)
    from hippocampus.mcp.server import serve

    # Another agent of the same host may be the client: its grant decides.
    current = context(visiting=True)
    if is_attended():
        current.console.notify("Waiting for an MCP client; see --print-config. Ctrl-D ends it.")
    serve(current, name, relayed=relayed)


def _print_config(program: Program | None, name: str | None, *, as_json: bool) -> None:
    """Print the snippets. For one program, stdout holds the snippet alone, ready to redirect."""
    current = context()
    wanted = [program] if program else PROGRAMS
    found = [snippets.snippet(one, current.layout.workspace, name) for one in wanted]
    if as_json:
        report(found, "", as_json=True)
    explain = current.console.notify if program else print
    for one in () if as_json else found:
        explain(f"# {one.program}: {one.instruction}")
        print(one.text, flush=True)
        explain(f"# Then grant it: {one.grant}")
        explain(f"# Warning: {one.warning}" if one.warning else "")
    if not _has_sdk():
        current.console.notify(_NEEDS_SDK)


def _has_sdk() -> bool:
    try:
        return version("mcp").startswith("2.")
    except PackageNotFoundError:
        return False
