"""Folders of transcripts that the encoding job reads. Adding one is the owner's consent to it."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.turn import Turn
from hippocampus.storage import audit, config
from hippocampus.storage.freshness import stamp
from hippocampus.transfer import history
from hippocampus.transfer.formats import documents, formats
from hippocampus.transfer.formats.background import Background
from hippocampus.transfer.formats.messages import Statement
from hippocampus.transfer.formats.skips import Skips
from hippocampus.transfer.history import Imported
from hippocampus.workspace import Context
from hippocampus.writer import changing


@dataclass(frozen=True)
class Folder:
    path: str
    exists: bool
    files_read: int


def listing(context: Context) -> list[Folder]:
    context.require_store()
    seen = context.store.state().followed
    return [
        Folder(str(folder), folder.is_dir(), len(seen.get(_digest(folder), ())))
        for folder in _folders(context)
    ]


def add(context: Context, folder: Path) -> bool:
    """Follow a folder; return False if it was already followed."""
    context.require("capture")
    folder = folder.expanduser().resolve()
    if not folder.is_dir():
        raise BadInputError(f"{folder} is not a folder. For one file, run `hippocampus import`.")
    if not str(folder).isprintable():
        raise BadInputError("That folder's name is not plain text. Rename it.")
    with context.store.locked():
        followed = _folders(context)
        if folder not in followed:
            _save(context, [*followed, folder], "follow")
    return folder not in followed


def remove(context: Context, folder: Path) -> None:
    """Stop following a folder. What was read from it stays."""
    context.require_store()
    folder = folder.expanduser().resolve()
    with context.store.locked():
        if folder not in _folders(context):
            raise BadInputError(f"{folder} is not followed. See `hippocampus sources list`.")
        _save(context, [other for other in _folders(context) if other != folder], "unfollow")


def read(context: Context, *, whole: bool = False) -> Imported:
    """Import the changed files, each from its start, since a new line can abandon a branch."""
    before, failures = context.store.state().followed, list[str]()
    # Stamped before it is read, so that what is appended meanwhile is read next time.
    found = {
        _digest(folder): {path: _digest(stamp(path)) for path in paths}
        for folder, paths in _listed(context, failures)
    }
    changed = {
        path: None
        for folder, stamps in found.items()
        for path, seen in stamps.items()
        if whole or before.get(folder, {}).get(_digest(path)) != seen
    }
    report, unopened = Imported(), set[Path]()
    try:
        if changed:
            report = history.take(context, list(changed), unopened=unopened, followed=True)
    except RefusedError as refusal:  # Consent was withdrawn while the files were being read.
        context.console.notify(str(refusal))
        return report
    after = {
        folder: {_digest(path): seen for path, seen in stamps.items() if path not in unopened}
        for folder, stamps in found.items()
    }
    if any(before.get(folder) != stamps for folder, stamps in after.items()):
        with changing(context) as transaction:
            transaction.state.followed |= after
    report.failures += failures
    return report


def turns(context: Context, failures: list[str]) -> Iterator[Turn]:
    """Yield every turn in the followed folders, storing none."""
    background = history.background_of(context)
    for _, paths in _listed(context, failures):
        for path in paths:
            try:
                yield from _turns_in(path, background, failures)
            except (BadInputError, OSError) as error:
                failures.append(str(error))


def _turns_in(path: Path, background: Background, failures: list[str]) -> Iterator[Turn]:
    for document in documents.in_file(path, background.skips, failures):
        if name := formats.recognise(document):
            for item in formats.read(document, name, background):
                yield from [item.turn()] if isinstance(item, Statement) else item


def _listed(context: Context, failures: list[str]) -> Iterator[tuple[Path, list[Path]]]:
    for folder in _folders(context):
        try:
            yield folder, list(history.files_in(context.layout, folder, Skips()))
        except OSError as error:
            failures.append(
                f"The followed folder {folder} could not be read ({error.strerror}). Bring it "
                "back, or stop following it with `hippocampus sources remove`."
            )


def _folders(context: Context) -> list[Path]:
    """Return the followed folders. A path in the settings may be relative to the workspace."""
    named = (Path(name).expanduser() for name in context.settings().sources if name.strip())
    return list(dict.fromkeys((context.layout.workspace / path).resolve() for path in named))


def _save(context: Context, folders: list[Path], action: str) -> None:
    path, kept = context.layout.config, set(map(_digest, folders))
    with changing(context) as transaction:
        transaction.write(path, config.updated(path, {"sources": list(map(str, folders))}))
        state = transaction.state
        state.followed = {name: seen for name, seen in state.followed.items() if name in kept}
        audit.record(transaction, action, folders=len(folders))


def _digest(name: Path | str) -> str:
    """Hash a path for the state file, which must hold no private text."""
    return hashlib.blake2b(os.fsencode(name), digest_size=8).hexdigest()
