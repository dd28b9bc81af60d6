"""A throwaway store with its own keys, no host, no model, and a clock that a check moves."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

from hippocampus.admin import consent_prompt
from hippocampus.memories import consent_changes
from hippocampus.openclaw import store_owner
from hippocampus.privacy.consent import Consent
from hippocampus.records.errors import HippocampusError, RefusedError
from hippocampus.storage import config
from hippocampus.transfer import importing
from hippocampus.vault.keys import Key
from hippocampus.wiring import Features
from hippocampus.workspace import Context
from hippocampus.writer import changing

T = TypeVar("T")


class UnmetError(Exception):
    """A guard did not hold. The message says what happened instead."""


class Scratch(Context):
    def __init__(self, folder: Path, *, strict: bool) -> None:
        super().__init__(folder / "workspace", hooks=Features())
        self.folder = folder
        self.owner = Key.generate()
        # Done once, in the middle of the next call that reads memories.
        self.meanwhile: Callable[[], object] | None = None
        self._strict = strict
        # Never behind the files' own times, which would look like a clock that ran backward.
        self._now = datetime.now(UTC) + timedelta(minutes=1)

    def now(self) -> datetime:
        return self._now

    def embedder(self, *, multilingual: bool = False) -> None:
        interruption, self.meanwhile = self.meanwhile, None
        if interruption:
            interruption()

    def wait(self, **period: float) -> None:
        self._now += timedelta(**period)

    def by_mode(self, standard: T, strict: T) -> T:
        return strict if self._strict else standard

    def chats(self, texts: Iterable[tuple[str, str]]) -> Path:
        """Import what the owner says in each session, and return the file."""
        path, at = self.folder / f"{os.urandom(8).hex()}.jsonl", self._now.isoformat()
        rows = (
            {"id": f"{path.stem}-{n}", "session": name, "timestamp": at, "role": "user", "text": t}
            for n, (name, t) in enumerate(texts)
        )
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")
        importing.import_path(self, path)
        return path

    def status_of(self, word: str) -> str | None:
        """Return the status of the first memory that holds the word."""
        memories = self.store.index(self.today()).memories
        return next((memory.status for memory in memories if word in memory.content), None)

    def holding(self, word: str) -> list[str]:
        found = (path for path in self.layout.workspace.rglob("*") if path.is_file())
        return [path.name for path in found if word.encode() in path.read_bytes().lower()]


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise UnmetError(otherwise)


@contextmanager
def refused(
    saying: str, otherwise: str, kind: type[HippocampusError] = RefusedError
) -> Iterator[None]:
    """Require a refusal that holds `saying`, so that no other guard's passes for it."""
    try:
        yield
    except kind as refusal:
        require(saying in str(refusal), f"expected a refusal about {saying!r}, but got: {refusal}")
    else:
        raise UnmetError(otherwise)


@contextmanager
def allowed(what: str) -> Iterator[None]:
    try:
        yield
    except RefusedError as refusal:
        raise UnmetError(f"{what} was refused: {refusal}") from refusal


@contextmanager
def scratch_store(*, strict: bool) -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="hippocampus-conformance-") as name:
        folder = Path(name).resolve()
        with patch.dict(os.environ, _confining_variables(folder)):
            scratch = Scratch(folder, strict=strict)
            with changing(scratch) as transaction:
                path = scratch.layout.config
                transaction.write(path, config.updated(path, {"standalone": True}))
            consent_prompt.record(scratch, Consent(), "", agreed=True)
            if strict:
                consent_changes.set_retention(scratch, days=None, strict=True, keep_standing=None)
            yield scratch


def _confining_variables(folder: Path) -> dict[str, str]:
    """Return the variables that keep the process from the user's keys, hosts and models."""
    return {
        "WORKSPACE": str(folder / "workspace"),
        "HIPPOCAMPUS_KEYS": str(folder / "keys"),
        "HIPPOCAMPUS_MODELS": str(folder / "models"),
        "OPENCLAW_STATE_DIR": str(folder / "host"),
    } | dict.fromkeys(("OPENCLAW_CONFIG_PATH", "AGENT_ID", store_owner.CALLER), "")
