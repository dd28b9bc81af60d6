"""The back ends of `Store`, for the contract suite. A new one is a class in `BACK_ENDS`."""

import pytest

from hippocampus.storage import sqlite_files
from hippocampus.storage.local import database
from hippocampus.storage.local.sqlite_store import SqliteStore


class Sqlite:
    def __init__(self, request):
        self._folder = request.getfixturevalue("tmp_path")
        request.getfixturevalue("monkeypatch").setattr(database, "SYNCHRONOUS", "off")

    def open(self):
        """Open one more handle on the same store, as a second process would. It starts empty."""
        return SqliteStore.at(self._folder / "store.sqlite", self._folder / "lock", pytest.fail)

    def stored(self):
        """Return every byte of the store that `purge` must reach."""
        data = b""
        for path in self._folder.iterdir():
            with sqlite_files.opened(path) as file:
                data += file.read()
        return data


class Postgres(Sqlite):
    def __init__(self, request):
        super().__init__(request)
        self._owner = request.getfixturevalue("owner")

    def open(self):
        from hippocampus.storage.postgres.server import Server
        from hippocampus.storage.postgres.store import PostgresStore

        return PostgresStore(super().open(), Server(self._owner.address()))

    def stored(self):
        return super().stored() + self._owner.rows()


BACK_ENDS = [
    pytest.param(Sqlite, id="sqlite"),
    pytest.param(Postgres, id="postgres", marks=pytest.mark.postgres),
]
