"""Import and export."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.background import BackgroundTask
from starlette.datastructures import UploadFile
from starlette.responses import FileResponse, Response

from hippocampus.records.errors import BadInputError
from hippocampus.transfer import exporting
from hippocampus.web.importing import Import
from hippocampus.web.visit import Visit

_ENDINGS = {"json": ".json", "csv": ".csv", "markdown": ""}


def show(visit: Visit) -> Response:
    return visit.page("transfer.html", job=visit.site.last_import)


def start_import(visit: Visit) -> Response:
    site, upload = visit.site, visit.given.get("file")
    visit.context.require_capture()
    if not (isinstance(upload, UploadFile) and upload.filename):
        raise BadInputError("Choose a file first.")
    if site.last_import and site.last_import.is_running:
        raise BadInputError("Another import is running. Wait until it has finished.")
    site.last_import = Import(upload.filename, upload.file)
    site.last_import.start(site.workspace)
    return visit.done(to="/privacy/transfer")


def export(visit: Visit) -> Response:
    if (chosen := visit.text("format")) not in _ENDINGS:
        raise BadInputError("Choose a format: JSON, Markdown or CSV.")
    # If the export fails, the folder is removed once nothing refers to it.
    folder = TemporaryDirectory(prefix="hippocampus-")
    path = Path(folder.name, f"memories-{visit.today()}{_ENDINGS[chosen]}")
    exporting.export(visit.context, path, format=chosen, redact=bool(visit.text("redact")))
    if path.is_dir():
        path = Path(shutil.make_archive(str(path), "zip", path))
    return FileResponse(path, filename=path.name, background=BackgroundTask(folder.cleanup))
