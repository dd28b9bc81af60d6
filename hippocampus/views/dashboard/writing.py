"""Reads what the dashboard shows, and saves the page under both of its names."""

from pathlib import Path

from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.version import __version__
from hippocampus.storage import files, injections
from hippocampus.storage.freshness import stamp
from hippocampus.storage.state import State
from hippocampus.views import core_memories
from hippocampus.views.dashboard import identity, siblings
from hippocampus.workspace import Context

_LARGEST_FILE = 1_000_000
# Drawing the page costs as much as reading the store, which a single change must not.
REDRAWN_UP_TO = 2_000
_BEHIND = (
    b'<p id="behind" class="notice">Memories have changed since this page was written. The daily '
    b"job writes it again, and the app is always current.</p>"
)


def write(context: Context, *, afresh: bool = True) -> Path:
    """Save the page and return its path. Unless `afresh`, reuse its top half if still current."""
    # Here, so that commands which write no page do not wait for jinja2 to load.
    from hippocampus.views.dashboard import page

    context.require_store()
    layout = context.layout
    # Held until the page is saved, or it could bring back what an erasure has just removed.
    with context.store.locked():
        now, today = context.now(), context.today()
        agent, picture = read_identity(layout.workspace)
        material = page.Material(
            workspace=str(layout.workspace),
            identity=agent,
            picture=picture,
            stamp=f"{__version__} {stamp(layout.index)} {stamp(layout.touches)}",
            consent=context.consent(),
            state=read_state(context),
            given=next(iter(injections.read(layout, now).blocks()), None),
            sibling_files={s: _read_foreign(layout.memory / s.file) for s in siblings.SKILLS},
        )
        earlier = b"" if afresh else files.read_bytes(layout.own_dashboard) or b""
        rendered = page.render(
            material,
            lambda: (
                context.store.index(today).memories,
                {memory.id for memory in core_memories.load(context.as_own_agent()).memories},
            ),
            now=now,
            today=today,
            earlier=earlier,
        )
        files.save(layout.own_dashboard, rendered)
        files.save(layout.dashboard, rendered)
    return layout.dashboard


def refresh(context: Context) -> None:
    """Follow a change to the memories: draw the page again, or in a large store say on it so."""
    layout = context.layout
    with context.store.locked():
        if not layout.own_dashboard.exists():
            return
        if _is_small(context):
            write(context)
            return
        for path in (layout.own_dashboard, layout.dashboard):
            _mark_as_behind(path)


def write_if_small(context: Context) -> None:
    """Bring the page up to date after a job or an erasure. A large store's waits for `decay`."""
    layout = context.layout
    if _is_small(context):
        write(context, afresh=False)
    elif (
        page := layout.own_dashboard
    ).exists() and page.stat().st_mtime < layout.index.stat().st_mtime:
        refresh(context)


def _is_small(context: Context) -> bool:
    index = context.store.index(context.today(), despite_damage=True)
    return index.count(MemoryFilter(limit=REDRAWN_UP_TO + 1)) <= REDRAWN_UP_TO


def _mark_as_behind(path: Path) -> None:
    if not path.is_file():
        return
    with path.open("r+b") as page:
        is_ours = b'content="hippocampus"' in page.read(1_000)  # A sibling skill may write it too.
        page.seek(max(path.stat().st_size - len(_BEHIND), 0))
        if page.read() != _BEHIND and is_ours:
            page.write(_BEHIND)


def read_identity(workspace: Path) -> tuple[identity.Identity, str]:
    """Return who the agent is, and its avatar as a data URI if it has one."""
    described = _read_foreign(workspace / "IDENTITY.md") or b""
    agent = identity.parse(described.decode("utf-8-sig", errors="replace"))
    return agent, _picture(workspace, agent.avatar)


def read_state(context: Context) -> State | str:
    """Return the state, or why it cannot be read."""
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
