"""`import`: a file, a zip or a folder, recognised by its content."""

from pathlib import Path

from hippocampus.capture import sources
from hippocampus.capture.ingest import Intake
from hippocampus.records.errors import BadInputError
from hippocampus.storage import export_file
from hippocampus.transfer import history, restoring
from hippocampus.transfer.formats import chat_file, documents, formats, skips
from hippocampus.transfer.history import Imported
from hippocampus.transfer.restoring import Restored
from hippocampus.workspace import Context

__all__ = ["Imported", "import_path"]


def import_path(context: Context, path: Path, *, dry_run: bool = False) -> Imported | Restored:
    """Import a file, zip or folder. The result is `Restored` for a file that `export` wrote."""
    context.require_capture()
    if path.is_dir():
        passed = skips.Skips()
        found = list(history.files_in(context.layout, path, passed))
        report = history.take(context, found, dry_run=dry_run, passed=passed)
        return _require_something_read(path, report)
    if not path.is_file():
        raise BadInputError(f"{path} is not a file or a folder. `import` takes {formats.KNOWN}.")
    if path.resolve() == context.layout.index.resolve():
        raise BadInputError(f"{path} is this store's own index. Edits to it count without import.")
    if export_file.is_export(path):
        return restoring.restore(context, path, dry_run=dry_run)
    document = documents.of_file(path)
    if document.head(4) not in documents.ZIP_MAGIC:
        name = formats.recognise(document, chosen=True)
        if name in (None, formats.OWN):
            return _import_own_format(context, path, dry_run=dry_run, is_certain=bool(name))
    return _require_something_read(
        path, history.take(context, [path], dry_run=dry_run, chosen=True)
    )


def _import_own_format(
    context: Context, path: Path, *, dry_run: bool, is_certain: bool
) -> Imported:
    """Import JSONL turns. Unrecognised files come here too, for an error that names the line."""
    try:
        if not dry_run:
            intake = import_chat(context, path)
            return Imported(**vars(intake), formats={formats.OWN: 1})
        _count_turns(path)
    except BadInputError as error:
        if is_certain:
            raise
        raise BadInputError(
            f"{path} is in no known format. `import` takes {formats.KNOWN}.\n"
            f"If it is meant as turns: {error}"
        ) from error
    return history.preview_own(context, chat_file.read(path))


def _require_something_read(path: Path, report: Imported) -> Imported:
    was_read = report.added or report.already_known or report.left_out
    if report.failures and not was_read:
        raise BadInputError(" ".join(report.failures[:5]))
    if not report.formats:
        reasons = skips.listing("Skipped", report.skipped, report.skipped_items)
        raise BadInputError(f"{path} holds nothing that `import` takes: {formats.KNOWN}.{reasons}")
    return report


def import_chat(context: Context, path: Path) -> Intake:
    """Import a file in our own chat format."""
    context.require_capture()
    if not path.is_file():
        raise BadInputError(f"{path} is not a file. Give the path of a JSONL or JSON chat.")
    return sources.import_turns(context, chat_file.read(path), _count_turns(path))


def _count_turns(path: Path) -> int:
    """Count the turns before any is stored, so that a bad line imports nothing."""
    total = sum(1 for _ in chat_file.read(path))
    if not total:
        raise BadInputError(f"{path} holds no turns. Each line is {chat_file.SHAPE}.")
    return total
