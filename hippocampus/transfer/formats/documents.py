"""The files in a folder or a zip, each opened on demand and never unpacked to disk."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import zstandard

from hippocampus.records.errors import BadInputError

MAX_ZIP_BYTES = 64 * 2**30
# A zip may expand to this size at any ratio. Past it, chat logs reach about 10 to 1.
ANY_RATIO_BYTES, MAX_RATIO = 2**30, 200
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_NEVER_HISTORY = frozenset({".git", "node_modules", "__MACOSX", ".venv"})


@dataclass(frozen=True)
class Document:
    # For messages: the path, followed by the member's name if it is in a zip.
    place: str
    name: str
    modified: datetime
    opener: Callable[[], IO[bytes]]
    # The bytes that it takes on disk, and how many of the unpacked bytes each of those makes.
    size: int
    ratio: float = 1.0
    is_whole_file: bool = True

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as raw:
                yield raw
        except (zipfile.BadZipFile, zlib.error, EOFError, zstandard.ZstdError) as error:
            raise BadInputError(f"{self.place} is damaged. Download or copy it again.") from error

    @contextmanager
    def text(self, errors: str = "strict") -> Iterator[IO[str]]:
        with self.open() as raw:
            encoding = json.detect_encoding(raw.read(4))
        with self.open() as raw:
            try:
                yield io.TextIOWrapper(raw, encoding, errors)
            except UnicodeError as error:
                raise BadInputError(
                    f"{self.place} is not UTF-8 or UTF-16 text. Save the file as UTF-8."
                ) from error

    def head(self, size: int) -> bytes:
        with self.open() as raw:
            return raw.read(size)


def files_in(folder: Path, *, besides: Collection[Path] = ()) -> Iterator[Path]:
    """Yield a folder's files, skipping links: consent to a folder does not cover their targets."""

    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        here = Path(parent)
        folders[:] = sorted(
            name
            for name in folders
            if name not in _NEVER_HISTORY
            and here / name not in besides
            and os.access(here / name, os.R_OK | os.X_OK)
        )
        paths = (here / name for name in sorted(names))
        yield from (p for p in paths if p not in besides and p.is_file() and not p.is_symlink())


def of_file(path: Path) -> Document:
    """Return a file as a document, decompressing zstd, which Codex uses for older transcripts."""
    with path.open("rb") as raw:
        is_zstd = raw.read(4) == _ZSTD_MAGIC
    opener = partial(_open_zstd, path) if is_zstd else lambda: path.open("rb")
    stat = path.stat()
    modified = datetime.fromtimestamp(int(stat.st_mtime), UTC)
    return Document(_printable(str(path)), path.name, modified, opener, stat.st_size)


def in_file(path: Path) -> Iterator[Document]:
    """Yield the file itself, or the members of a zip."""
    document = of_file(path)
    if document.head(4) not in ZIP_MAGIC:
        yield document
        return
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise BadInputError(
            f"{document.place} is a damaged or unfinished zip. Download it again."
        ) from error
    with archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > min(_expansion_limit(path), MAX_ZIP_BYTES):
            raise _expands_too_far(path)
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            inner = PurePosixPath(member.filename.replace("\\", "/"))
            if not member.is_dir() and _NEVER_HISTORY.isdisjoint(inner.parts):
                place = f"{document.place}: {_printable(member.filename)}"
                opener = partial(_open_member, archive, member, place)
                modified, size = _modified(member, document.modified), member.compress_size
                ratio = max(member.file_size, 1) / max(size, 1)
                yield Document(place, inner.name, modified, opener, size, ratio, False)


def watched(document: Document, advance: Callable[[int], None]) -> Document:
    """Return the same document, reporting to `advance` how many bytes on disk have been read."""
    told = 0

    def tell(position: int) -> None:
        nonlocal told
        reached = min(int(position / document.ratio), document.size)
        if reached > told:
            advance(reached - told)
            told = reached

    return replace(document, opener=lambda: io.BufferedReader(_Counted(document.opener(), tell)))


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, place: str) -> IO[bytes]:
    # The library unpacks the other methods without a bound on memory.
    is_bounded = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & 1 or not is_bounded:
        raise BadInputError(
            f"{place} has a password or an unusual compression. Unpack the zip, and import the "
            "folder."
        )
    return archive.open(member)


class _Counted(io.RawIOBase):
    def __init__(self, source: Any, tell: Callable[[int], None]) -> None:
        self._source, self._tell, self._position = source, tell, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read(min(len(buffer), 2**20))
        buffer[: len(data)] = data
        self._position += len(data)
        self._tell(self._position)
        return len(data)

    def close(self) -> None:
        self._source.close()
        super().close()


def _open_zstd(path: Path) -> IO[bytes]:
    limit = _expansion_limit(path)

    def check(position: int) -> None:
        if position > limit:
            raise _expands_too_far(path)

    reader = zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True)
    return io.BufferedReader(_Counted(reader, check))


def _expansion_limit(path: Path) -> int:
    return max(ANY_RATIO_BYTES, MAX_RATIO * path.stat().st_size)


def _expands_too_far(path: Path) -> BadInputError:
    return BadInputError(
        f"{_printable(str(path))} expands more than {MAX_RATIO} times or past "
        f"{MAX_ZIP_BYTES >> 30} GiB. If you trust it, unpack it and import the folder."
    )


def _modified(member: zipfile.ZipInfo, otherwise: datetime) -> datetime:
    """Return a member's time, or `otherwise` if it is invalid or 1980, which means unknown."""
    try:
        said = datetime(*member.date_time, tzinfo=UTC)
    except ValueError:
        return otherwise
    return said if said.year > 1980 else otherwise


def _printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name)
