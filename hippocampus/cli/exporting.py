"""The command that takes everything out."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO, cast

from typer import Argument, Option

from hippocampus.cli.options import Json
from hippocampus.cli.terminal import context, report
from hippocampus.records.errors import BadInputError
from hippocampus.transfer import exporting

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


def export(
    path: Annotated[
        Path | None,
        Argument(help="A .json or .csv file, or a folder for markdown. Default: stdout."),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The same as PATH.")] = None,
    chosen: Annotated[
        str | None,
        Option("--format", metavar="json|markdown|csv", help="Default: by the name, else json."),
    ] = None,
    redact: Annotated[
        bool, Option("--redact", help="Replace names, handles and local paths, for sharing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write everything as JSON that import restores, as an Obsidian vault, or as CSV."""
    if path and output:
        raise BadInputError("Give PATH or --output, not both.")
    target, here = path or output, context()
    target = None if str(target) in ("-", "/dev/stdout") else target
    done = exporting.export(here, target or _stdout(), format=chosen, redact=redact)
    if target:
        report(done, done.summary(), as_json=as_json)
    else:
        here.console.notify(done.summary())
    if redact:
        here.console.notify("Redaction can miss names, and keeps the facts: read before sharing.")
    here.console.notify("An export is not encrypted, and `forget` cannot reach it.")


class _Text(io.RawIOBase):
    """Adapts a stdout that takes only text. Each piece of an export is whole characters."""

    def write(self, data: "ReadableBuffer") -> int:
        sys.stdout.write(bytes(data).decode())
        return len(bytes(data))


def _stdout() -> BinaryIO:
    """Return stdout as bytes, since Windows would turn CSV's CRLF into CR CR LF."""
    return cast(BinaryIO, getattr(sys.stdout, "buffer", None) or _Text())
