"""Notices changes to the journal, or another folder of days, cheaply."""

import os
import time
from pathlib import Path

from hippocampus.storage.freshness import stamp

SWEEP_SECONDS = 30
_COARSEST_MTIME = 2


class JournalWatch:
    """Caches the stamp of each day's file, so that not every question has to check them all.

    A commit renames files into the folder, which changes the folder's own stamp. An edit in
    place does not, so every file is looked at again after a while.
    """

    def __init__(self, folder: Path, suffix: str) -> None:
        self._suffix = suffix
        self._folder = str(folder)
        self._days: dict[str, str] = {}
        self._folder_stamp = ""
        self._swept = 0.0

    def stamps(self) -> dict[str, str]:
        is_recent = 0 <= time.time() - self._swept < SWEEP_SECONDS
        return (
            self._days if is_recent and stamp(self._folder) == self._folder_stamp else self.sweep()
        )

    def sweep(self) -> dict[str, str]:
        self._swept, self._folder_stamp, self._days = time.time(), stamp(self._folder), {}
        if os.path.isdir(self._folder):
            if self._swept - os.stat(self._folder).st_mtime < _COARSEST_MTIME:
                self._folder_stamp = ""  # A second change in the same tick would not show.
            for name in os.listdir(self._folder):
                if name[len("2026-01-01") :] == self._suffix:
                    self._days[name[:10]] = stamp(f"{self._folder}/{name}")
        return self._days
