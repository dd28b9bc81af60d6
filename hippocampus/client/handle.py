"""An open store, as Python holds one: what every call of the facade goes through."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from hippocampus.client.support import StrPath, path_of
from hippocampus.records.errors import HippocampusError
from hippocampus.wiring import open_workspace
from hippocampus.workspace import Context


class Handle:
    def __init__(self, workspace: StrPath | None = None, *, agent: str | None = None) -> None:
        """Open a store, by default the command line's. Nothing is written."""
        folder = None if workspace is None else path_of(workspace)
        context = open_workspace(folder, agent=agent)
        self._workspace = context.layout.workspace
        self._context: Context | None = context

    @property
    def workspace(self) -> Path:
        return self._workspace

    def close(self) -> None:
        """Release the local model. Every change is already on disk."""
        self._context = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Hippocampus({str(self._workspace)!r})"

    @contextmanager
    def _using(self) -> Iterator[Context]:
        if not (context := self._context):
            raise HippocampusError(f"This is closed. Open the store again with {self!r}.")
        try:
            yield context
        except sqlite3.OperationalError as error:
            raise HippocampusError(
                f"The search cache failed ({error}). Check the disk's space and permissions; "
                f"{context.layout.cache} is safe to delete."
            ) from error
