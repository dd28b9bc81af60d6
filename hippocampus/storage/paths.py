"""Compares paths, also on file systems that ignore letter case."""

from pathlib import Path


def is_inside(path: Path, folder: Path) -> bool:
    """Say whether a path is in a folder. On macOS, `~/Work` and `~/work` are the same one."""
    path = path.resolve()
    if path.is_relative_to(folder.resolve()):
        return True
    present = (place for place in (path, *path.parents) if place.exists())
    return folder.exists() and any(map(folder.samefile, present))
