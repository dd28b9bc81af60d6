"""The inbox and the receipts. Other programs write there, so no name or file type is trusted.

Nothing is deleted through a commit, which would follow a link.
"""

import hashlib
import os
import shutil
import stat
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from hippocampus.records.proposals import MAX_EVENT_BYTES, ProposalRefusedError, Receipt
from hippocampus.storage import files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import dump_json
from hippocampus.storage.transaction import Transaction

_WRITING_SECONDS = 120
# Neither follows a link nor waits on a pipe, should one have taken the file's place.
_SAFE_OPEN_FLAGS = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


@dataclass(frozen=True)
class Dropped:
    path: Path
    found: os.stat_result

    @property
    def is_plain_file(self) -> bool:
        return stat.S_ISREG(self.found.st_mode)

    @property
    def is_temporary(self) -> bool:
        """Whether `propose` is still writing it, or was killed while it did."""
        return self.path.name.startswith(files.TEMP_PREFIX)

    def is_fresh(self, now: datetime) -> bool:
        """Say whether its sender may still be writing it."""
        return self.is_plain_file and abs(now.timestamp() - self.found.st_mtime) < _WRITING_SECONDS

    def read(self) -> bytes:
        if not self.is_plain_file or self.found.st_nlink > 1:
            raise ProposalRefusedError("not_a_file")
        try:
            with open(os.open(self.path, os.O_RDONLY | _SAFE_OPEN_FLAGS), "rb") as file:
                data = file.read(MAX_EVENT_BYTES + 1) or b""
        except OSError as error:
            raise ProposalRefusedError("not_a_file", f"Opening it: {error.strerror}.") from error
        if len(data) > MAX_EVENT_BYTES:
            raise ProposalRefusedError("too_large")
        return data

    def remove(self) -> None:
        """Delete it, unless it has changed since it was listed."""
        current = _dropped(self.path)
        if current and stat.S_ISDIR(current.found.st_mode):
            shutil.rmtree(self.path)
        elif current and _identity(current.found) == _identity(self.found):
            self.path.unlink(missing_ok=True)


def listed(folder: Path) -> list[Dropped]:
    """List a folder's entries. In a linked folder, which may have other uses, list only events."""
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    if folder.is_symlink():
        paths = [path for path in paths if path.suffix == ".json" and not path.is_dir()]
    return [found for path in paths if (found := _dropped(path))]


def note_answered(transaction: Transaction, done: list[Dropped]) -> None:
    """Record events as answered in this commit, so that a crash cannot make them look replayed."""
    if done:
        transaction.write(transaction.layout.inbox_answered, b"\n".join(map(_digest, done)))


def answered(layout: Layout) -> list[Dropped]:
    digests = set((files.read_bytes(layout.inbox_answered) or b"").split())
    return [one for one in listed(layout.inbox) if _digest(one) in digests] if digests else []


def clear(layout: Layout, done: list[Dropped]) -> None:
    for dropped in done:
        dropped.remove()
    layout.inbox_answered.unlink(missing_ok=True)


def _digest(dropped: Dropped) -> bytes:
    try:
        content = dropped.read()
    except ProposalRefusedError as refusal:
        content = refusal.reason.encode()
    return hashlib.sha256(os.fsencode(dropped.path.name) + b"/" + content).hexdigest().encode()


def receipt_path(layout: Layout, event_id: str) -> Path:
    return layout.receipts / f"{event_id}.json"


def is_accepted(layout: Layout, event_id: str) -> bool:
    found = _dropped(receipt_path(layout, event_id))
    return found is not None and found.is_plain_file and b'"accepted"' in found.path.read_bytes()


def leave_receipt(transaction: Transaction, receipt: Receipt) -> None:
    path = receipt_path(transaction.layout, receipt.event_id)
    if (planted := _dropped(path)) and not planted.is_plain_file:
        planted.remove()
    transaction.write(path, dump_json(receipt))


def drop_receipts(layout: Layout, *, before: datetime) -> None:
    for receipt in listed(layout.receipts):
        if receipt.found.st_mtime < before.timestamp():
            receipt.remove()


def _dropped(path: Path) -> Dropped | None:
    try:
        return Dropped(path, path.lstat())
    except FileNotFoundError:
        return None


def _identity(found: os.stat_result) -> tuple[int, int, int]:
    return found.st_ino, found.st_size, found.st_mtime_ns
