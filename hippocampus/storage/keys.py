"""Keeps keys outside the workspace, which people put in git and agents can read."""

import hashlib
import os
import re
from pathlib import Path
from weakref import WeakKeyDictionary

from hippocampus.storage import files
from hippocampus.storage.freshness import stamp
from hippocampus.storage.layout import Layout

# The file that names the workspace which a key folder serves.
_CLAIM = "workspace"
_VARIABLES = ("HIPPOCAMPUS_KEYS", "XDG_CONFIG_HOME", "APPDATA", "HOME")
_FOUND: WeakKeyDictionary[Layout, tuple[Path | None, list[Path], list[str | None]]] = (
    WeakKeyDictionary()
)


def root() -> Path:
    if chosen := os.environ.get("HIPPOCAMPUS_KEYS"):
        return Path(chosen).expanduser().absolute()
    # Not platformdirs: on macOS it names another folder, and released keys are in this one.
    base = os.environ.get("APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME") or "~/.config"
    return Path(base).expanduser() / "hippocampus" / "keys"


def store_id(layout: Layout) -> str:
    """Return the store's id, which survives a move. It is empty until one is needed."""
    found = re.search(rb"[0-9a-f]{32}", files.read_bytes(layout.store_id) or b"")
    return found[0].decode() if found else ""


def folder(layout: Layout) -> Path | None:
    """Return the store's key folder. A moved store keeps it; a copy gets a new, empty one.

    Every look at the consent asks, so it is worked out again only if what decides it has changed.
    """
    variables = [os.environ.get(name) for name in _VARIABLES]
    if known := _FOUND.get(layout):
        found, deciding, seen = known
        if seen == [*variables, *map(stamp, deciding)]:
            return found
    seen = [*variables, stamp(layout.store_id)]
    found, deciding = _find_folder(layout)
    _FOUND[layout] = found, [layout.store_id, *deciding], [*seen, *map(stamp, deciding)]
    return found


def _find_folder(layout: Layout) -> tuple[Path | None, list[Path]]:
    """Return the key folder, and the files that decided which it is."""
    if not (known := store_id(layout)):
        return None, []
    first, workspace = _root_of(layout, known) / known, layout.workspace.resolve()
    place = hashlib.sha256(os.fsencode(workspace)).hexdigest()[:12]
    own, served = first.with_name(f"{known}-{place}"), _served_workspace(first)
    other = Layout(served) if served and served != workspace else None
    is_copy = other is not None and store_id(other) == known
    deciding = [root() / known, first / _CLAIM, own, *([other.store_id] if other else [])]
    return own if is_copy or own.is_dir() else first, deciding


def abandoned(layout: Layout, name: str) -> Path | None:
    """Find a key folder with that file which served this workspace under an earlier id."""
    others = (path.parent for path in root().glob(f"*/{name}") if path.parent != folder(layout))
    return next(
        (one for one in others if _served_workspace(one) == layout.workspace.resolve()), None
    )


def read(layout: Layout, name: str) -> bytes | None:
    own = folder(layout)
    return files.read_bytes(own / name) if own else None


def name_the_store(layout: Layout) -> None:
    """Give the store an id if it has none. The caller holds the lock."""
    if not store_id(layout):
        _save_id(layout, os.urandom(16).hex())


def _save_id(layout: Layout, known: str) -> None:
    files.save(layout.store_id, b"%s\n%s\n" % (known.encode(), bytes(root())))


def path_for(layout: Layout, name: str) -> Path:
    """Return a key's path, creating the id and folder if need be. The caller holds the lock."""
    name_the_store(layout)
    own = folder(layout)
    assert own
    if not own.exists() and own.parent == root():  # It may not be where it was at `install`.
        _save_id(layout, store_id(layout))
    files.save(own / _CLAIM, bytes(layout.workspace.resolve()))
    return own / name


def save(layout: Layout, name: str, data: bytes | None) -> None:
    """Save a key, or delete it for None. The caller holds the lock."""
    path = path_for(layout, name)
    if data is None:
        path.unlink(missing_ok=True)
    else:
        files.save(path, data)


def _root_of(layout: Layout, known: str) -> Path:
    """Return the keys' root, or the recorded one if this process lacks the shell's variables."""
    for line in (files.read_bytes(layout.store_id) or b"").splitlines()[1:2]:
        if not (root() / known).is_dir() and os.path.isdir(Path(os.fsdecode(line), known)):
            return Path(os.fsdecode(line))
    return root()


def _served_workspace(key_folder: Path) -> Path | None:
    claim = files.read_bytes(key_folder / _CLAIM)
    return Path(os.fsdecode(claim)) if claim else None
