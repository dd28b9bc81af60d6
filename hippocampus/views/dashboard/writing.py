"""Reads what the dashboard shows, and saves the page under both of its names."""

from pathlib import Path

from hippocampus.records.errors import BadInputError
from hippocampus.records.version import __version__
from hippocampus.storage import files
from hippocampus.storage.freshness import stamp
from hippocampus.storage.state import State
from hippocampus.views.dashboard import identity, siblings
from hippocampus.workspace import Context

_LARGEST_FILE = 1_000_000


def write(context: Context, *, afresh: bool = True) -> Path:
    """Save the page and return its path. Unless `afresh`, reuse its top half if still current."""
    # Here, so that commands which write no page do not wait for jinja2 to load.
    from hippocampus.views.dashboard import page

    context.require_store()
    layout = context.layout
    # Held until the page is saved, or it could bring back what an erasure has just removed.
    with context.store.locked():
        now, today = context.now(), context.today()
        described = _read_foreign(layout.workspace / "IDENTITY.md") or b""
        agent = identity.parse(described.decode("utf-8-sig", errors="replace"))
        material = page.Material(
            workspace=str(layout.workspace),
            identity=agent,
            picture=_picture(layout.workspace, agent.avatar),
            stamp=f"{__version__} {stamp(layout.index)} {stamp(layout.touches)}",
            consent=context.consent(),
            state=_state(context),
            sibling_files={s: _read_foreign(layout.memory / s.file) for s in siblings.SKILLS},
        )
        earlier = b"" if afresh else files.read_bytes(layout.own_dashboard) or b""
        rendered = page.render(
            material,
            lambda: context.store.index(today).memories,
            now=now,
            today=today,
            earlier=earlier,
        )
        files.save(layout.own_dashboard, rendered)
        files.save(layout.dashboard, rendered)
    return layout.dashboard


def _state(context: Context) -> State | str:
    try:
        return context.store.state()
    except BadInputError as error:
        return str(error)


def _picture(workspace: Path, avatar: str) -> str:
    """Return the avatar as a data URI, or "" if it cannot be used."""
    try:
        path = (workspace / avatar).resolve()
    except (OSError, ValueError, RuntimeError):  # No path at all, or a loop of links.
        return ""
    is_inside = path.is_relative_to(workspace.resolve())
    return identity.picture(_read_foreign(path) or b"") if is_inside else ""


def _read_foreign(path: Path) -> bytes | None:
    """Read another program's file: None if it is absent, and empty if it is unusable."""
    try:
        if not path.exists():
            return None
        # Reading a pipe would wait for ever.
        return path.read_bytes() if path.is_file() and path.stat().st_size <= _LARGEST_FILE else b""
    except OSError:
        return b""
