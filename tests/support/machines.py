"""Several stores in one test, each standing for a machine."""

import json
import os
import shutil
from unittest.mock import patch

from hippocampus.transfer import restoring
from hippocampus.wiring import open_workspace
from tests.support import stored
from tests.support.workspace import Workspace


class Machine(Workspace):
    def __init__(self, folder, first_chat):
        folder.mkdir()
        super().__init__(folder)
        self._chats, self._exports = first_chat, 0

    def run(self, *args, **options):
        with patch.dict(os.environ, WORKSPACE=str(self.root)):
            return super().run(*args, **options)

    def export(self, *options):
        self._exports += 1
        path = self.folder / f"export{self._exports}.json"
        self.run("export", path, *options)
        return path

    def take(self, source, **options):
        path = source.export() if isinstance(source, Machine) else source
        return restoring.restore(open_workspace(self.root), path, **options)

    def sources(self):
        """Every file that is not a cache."""
        return stored.sources(self)

    def journal(self):
        return stored.turns(self.root)

    def memory(self, word):
        [found] = [m for m in self.json("list", "--all") if word in m["content"]]
        return found

    def edit_index(self, change):
        index = json.loads(self.index.read_text())
        change(index)
        self.index.write_text(json.dumps(index))


def machines(ws, number):
    """Copies of a new store, which has no id of its own yet."""
    made = [Machine(ws.folder / f"machine{n}", 100 * n) for n in range(number)]
    for machine in made:
        shutil.copytree(ws.root, machine.root)
        (machine.home / "store-id").unlink(missing_ok=True)
    return made


def rewritten(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))
    return path
