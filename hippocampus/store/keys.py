"""Keys live outside the workspace, which people put in git and agents can read."""

import os
import re
from pathlib import Path

from hippocampus.store import files
from hippocampus.store.layout import Layout


def root() -> Path:
    if chosen := os.environ.get("HIPPOCAMPUS_KEYS"):
        return Path(chosen).expanduser().absolute()
    base = os.environ.get("APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME") or "~/.config"
    return Path(base).expanduser() / "hippocampus" / "keys"


def store_id(layout: Layout) -> str:
    """Empty until the store has needed a key. It stays the same when the workspace moves."""
    found = re.search(rb"[0-9a-f]{32}", files.read_bytes(layout.store_id) or b"")
    return found[0].decode() if found else ""


def folder(layout: Layout) -> Path | None:
    known = store_id(layout)
    return root() / known if known else None


def read(layout: Layout, name: str) -> bytes | None:
    own = folder(layout)
    return files.read_bytes(own / name) if own else None


def path_for(layout: Layout, name: str) -> Path:
    """The caller holds the lock, since this may give the store its id."""
    if not store_id(layout):
        files.save(layout.store_id, f"{os.urandom(16).hex()}\n".encode())
    return root() / store_id(layout) / name


def save(layout: Layout, name: str, data: bytes | None) -> None:
    """None deletes it. The caller holds the lock."""
    path = path_for(layout, name)
    if data is None:
        path.unlink(missing_ok=True)
    else:
        files.save(path, data)
