"""A newly installed workspace, which tests copy: copying takes a tenth of the time."""

import shutil
import time

import pytest

from hippocampus.storage.freshness import stamp
from tests.support.workspace import Workspace

# The store records when it was installed, and tests take that to be a moment ago.
_FRESH_SECONDS = 3


class Template:
    def __init__(self, folder):
        self._space = Workspace(folder)
        self._made = time.monotonic()
        with pytest.MonkeyPatch.context() as patch:
            self._space.select(patch)
            self._space.install()
        root = self._space.root
        self._files = {
            path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()
        }
        stamps = {name: stamp(root / name).encode() for name in self._files}
        everything = b"".join(self._files.values())
        self._stamps = {name: found for name, found in stamps.items() if found in everything}

    def is_fresh(self):
        return time.monotonic() - self._made < _FRESH_SECONDS

    def copy_to(self, root):
        """Copy the workspace, with the paths and file stamps that it records brought up to date.

        With the old stamps, the store would take its index for one that was edited by hand.
        """
        shutil.copytree(self._space.root, root)
        changes = {old: stamp(root / name).encode() for name, old in self._stamps.items()}
        changes[bytes(self._space.root)] = bytes(root)
        for name, data in self._files.items():
            if name.suffix == ".sqlite":  # The search index catches up by itself.
                continue
            for old, new in changes.items():
                data = data.replace(old, new)
            if data != self._files[name]:
                (root / name).write_bytes(data)
