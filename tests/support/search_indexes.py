"""The back ends of `SearchIndex`, for the contract suite. A new one is a class in `BACK_ENDS`."""

import pytest

from hippocampus.storage import sqlite_files
from hippocampus.storage.search_index.sqlite import postings
from hippocampus.storage.search_index.sqlite.database import Database
from hippocampus.storage.search_index.sqlite.index import SqliteIndex


class Sqlite:
    def __init__(self, request):
        self._folder = request.getfixturevalue("tmp_path")
        # So that a few documents already give a term several lists.
        request.getfixturevalue("monkeypatch").setattr(postings, "_ROWS_PER_LIST", 8)

    def open(self):
        """Open one more connection to the same index, which starts empty."""
        return SqliteIndex(Database(self._folder / "search.sqlite"))

    def stored(self):
        """Return every byte of the index that is within an erasure's reach."""
        data = b""
        for path in self._folder.iterdir():
            with sqlite_files.opened(path) as file:
                data += file.read()
        return data


class Postgres:
    def __init__(self, request):
        self._owner = request.getfixturevalue("owner")

    def open(self):
        from hippocampus.storage.search_index.postgres.index import PostgresIndex

        return PostgresIndex(self._owner.address())

    def stored(self):
        return self._owner.rows()


BACK_ENDS = [
    pytest.param(Sqlite, id="sqlite"),
    pytest.param(Postgres, id="postgres", marks=pytest.mark.postgres),
]
