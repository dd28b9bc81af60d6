"""Reads what the plugin writes down, in `plugin/notes.js`. No note holds a message's words."""

from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hippocampus.storage import files
from hippocampus.storage.parsing import parse_record

FOLDER = "hippocampus-plugin-notes"


class Withheld(Struct, frozen=True):
    """The latest turn that got no memory because the host left something unsaid."""

    at: datetime
    channel: str
    unknown: Literal["chat", "sender"]


def withheld_path(state: Path, agent: str) -> Path:
    return state / FOLDER / f"withheld-{agent}.json"


def last_withheld(state: Path, agent: str) -> Withheld | None:
    path = withheld_path(state, agent)
    data = files.read_bytes(path)
    return parse_record(data, path, Withheld) if data else None


class _Package(Struct):
    folder: str


def is_package(state: Path) -> bool:
    """Say whether the host has the plugin as a package, and so keeps its code."""
    path = state / FOLDER / "package.json"
    data = files.read_bytes(path)
    return bool(data and Path(parse_record(data, path, _Package).folder, "install.py").exists())


class Forwards:
    """The messages that the host marked as forwarded. Its transcripts keep no such mark."""

    def __init__(self, state: Path) -> None:
        self._path = state / FOLDER / "forwarded.txt"

    def has(self, channel: str, sender: object, message_id: object, sent_ms: object) -> bool:
        """Say whether a message was forwarded. Ids repeat across chats, so its time counts too."""
        return f"{channel} {sender} {message_id} {sent_ms}".encode(errors="replace") in self._lines

    @cached_property
    def _lines(self) -> frozenset[bytes]:
        # Read late: a mark precedes its message, so it is there once the transcript is open.
        return frozenset((files.read_bytes(self._path) or b"").splitlines())
