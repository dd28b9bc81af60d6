"""The commands that show the memories in a browser."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option

from hippocampus.cli.options import Json
from hippocampus.cli.terminal import context, is_attended, report
from hippocampus.views.dashboard.writing import write


def ui(
    memory_id: Annotated[str, Argument(metavar="[ID]", help="Open at this memory.")] = "",
    port: Annotated[
        int, Option(metavar="N", min=0, max=65_535, help="Listen here. 0 takes any free port.")
    ] = 0,
    no_open: Annotated[bool, Option("--no-open", help="Only print the link.")] = False,
    embed_at: Annotated[str, Option(hidden=True)] = "",
    as_json: Json = False,
) -> None:
    """See and change what your agent knows, in a browser on this computer."""
    import webbrowser

    from hippocampus.web.server import Server

    current = context()
    if not current.is_locked():  # The app says that it is, and opens once it no longer is.
        current.require_store()
    server = Server(current.layout.workspace, port, embed_at=embed_at)

    def print_link() -> str:
        link = server.link(memory_id)
        report({"url": link}, link, as_json=as_json)
        return link

    def read_input() -> None:
        while os.read(0, 1024):  # A thread that waits in `sys.stdin` aborts Python at its exit.
            print_link()
        server.stop()

    link, has_keyboard = print_link(), _is_in_the_foreground()
    if has_keyboard:
        current.console.notify("The link signs in once. Enter prints another; Ctrl-C stops.")
    if has_keyboard or embed_at:  # The plugin's app must end with the gateway.
        _in_background(read_input)
    if not no_open:
        _in_background(lambda: webbrowser.open(link))
    server.run()


def _is_in_the_foreground() -> bool:
    """Say whether the terminal is ours to read. Reading it after `ui &` would suspend the app."""
    if sys.platform == "win32" or not is_attended():
        return is_attended()
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # It is a terminal, but not the one that controls this process.
        return False


def _in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


def dashboard(as_json: Json = False) -> None:
    """Write the dashboard, one page to read offline, and print its path."""
    current = context()
    path = write(current)
    paths = {"path": str(path), "copy": str(current.layout.own_dashboard)}
    report(paths, str(path), as_json=as_json)
