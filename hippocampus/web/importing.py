"""Imports an uploaded file in the background, and tells how far it is."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from hippocampus.language.text import count
from hippocampus.memories import encode, jobs
from hippocampus.transfer import importing
from hippocampus.wiring import open_workspace
from hippocampus.workspace import Console

_STEPS = {"Encoding": "Making memories", "Indexing": "Making it searchable"}


class Import(Console):
    """One import, followed by the encoding that makes memories of it."""

    def __init__(self, name: str, upload: BinaryIO) -> None:
        self.is_running = True
        self.step, self.done = "Reading", 0
        self.total: int | None = None
        self.lines: list[str] = []
        self.failure = ""
        self._folder = TemporaryDirectory(prefix="hippocampus-")
        # Some formats are told by their name, such as MEMORY.md.
        self.name = Path(name.replace("\0", "")).name[-60:].strip(". ") or "upload"
        self._path = Path(self._folder.name, self.name)
        with self._path.open("wb") as copy:
            shutil.copyfileobj(upload, copy)

    def start(self, workspace: Path) -> None:
        threading.Thread(target=self._run, args=[workspace], daemon=True).start()

    def notify(self, message: str) -> None:
        self.lines += message.replace(str(self._path), self.name).splitlines()

    @contextmanager
    def progress(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        def advance(amount: int) -> None:
            self.done += amount

        self.step, self.done, self.total = _STEPS.get(label, label), 0, total
        yield advance
        self.total = None

    def _run(self, workspace: Path) -> None:
        try:
            context = open_workspace(workspace, self)
            with self._folder:
                result = importing.import_path(context, self._path)
            self.notify(result.summary().replace(" Now run `hippocampus encode`.", ""))
            encoded = encode.encode(context)
            self.notify(f"Learned {count(encoded.new, 'new memory', 'new memories')}.")
            if encoded.waiting:
                self.notify(f"{count(encoded.waiting, 'message')} will be read by later jobs.")
            unread = result.failures if isinstance(result, importing.Imported) else []
            self.failure = " ".join([*unread[:5], *encoded.errors])
        except Exception as error:  # noqa: BLE001 - the page reports it, and there is no caller.
            self.failure = jobs.described(error)
        finally:
            self.failure = self.failure.replace(str(self._path), self.name)
            self.is_running = False
