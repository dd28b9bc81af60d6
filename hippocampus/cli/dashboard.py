"""The command that writes the dashboard."""

from hippocampus.cli.options import Json
from hippocampus.cli.terminal import context, report
from hippocampus.views.dashboard.writing import write


def dashboard(as_json: Json = False) -> None:
    """Write the dashboard, one page to open in a browser, and print its path."""
    current = context()
    path = write(current)
    paths = {"path": str(path), "copy": str(current.layout.own_dashboard)}
    report(paths, str(path), as_json=as_json)
