"""Whether a path lies in a folder, also where names ignore letter case."""

from pathlib import Path


def is_inside(path: Path, folder: Path) -> bool:
    """By identity too: on macOS `~/Work` and `~/work` are one folder, and `resolve` keeps both."""
    path = path.resolve()
    if path.is_relative_to(folder.resolve()):
        return True
    present = (place for place in (path, *path.parents) if place.exists())
    return folder.exists() and any(map(folder.samefile, present))
