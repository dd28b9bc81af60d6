"""The files in a folder or a zip, each opened on demand. Only an inner zip is unpacked to disk."""

import io
import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import zstandard

from hippocampus.records.errors import BadInputError
from hippocampus.transfer.formats.skips import Skips

MAX_ZIP_BYTES = 64 * 2**30
# A zip may expand to this size at any ratio. Past it, chat logs reach about 10 to 1.
ANY_RATIO_BYTES, MAX_RATIO = 2**30, 200
MAX_ZIP_DEPTH = 3
# The most that is read at once: a zip's list of members, or a file that is parsed whole.
MAX_WHOLE_BYTES = 64 * 2**20
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_NEVER_HISTORY = frozenset({".git", "node_modules", "__MACOSX", ".venv"})
_A_TOOLS_FOLDER = "a folder of some tool's own"
OTHER_KIND = "a file of another kind"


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
    # The names of the folders above it, innermost last.
    folders: tuple[str, ...] = ()
    # Finds another file of the same folder by name.
    beside: Callable[[str], "Document | None"] = field(default=lambda _: None)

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

    def whole(self) -> bytes:
        data = self.head(MAX_WHOLE_BYTES + 1)
        if len(data) > MAX_WHOLE_BYTES:
            raise BadInputError(f"{self.place} is over {MAX_WHOLE_BYTES >> 20} MiB. Split it.")
        return data


def files_in(folder: Path, skips: Skips, *, besides: Collection[Path] = ()) -> Iterator[Path]:
    """Yield a folder's files, skipping links: consent to a folder does not cover their targets."""

    def refuse(error: OSError) -> None:
        raise error

    def is_wanted(path: Path) -> bool:
        if reason := "part of this store" if path in besides else _reason_to_pass(path):
            skips.add(reason, printable(str(path)))
        return not reason

    for parent, folders, names in os.walk(folder, onerror=refuse):
        here = Path(parent)
        folders[:] = [name for name in sorted(folders) if is_wanted(here / name)]
        yield from filter(is_wanted, (here / name for name in sorted(names, key=_reading_order)))


def _reason_to_pass(path: Path) -> str | None:
    if path.is_symlink():
        return "a link"
    if not path.is_dir():
        return None if path.is_file() else OTHER_KIND
    if path.name in _NEVER_HISTORY:
        return _A_TOOLS_FOLDER
    return None if os.access(path, os.R_OK | os.X_OK) else "a folder that cannot be opened"


def _reading_order(name: str) -> tuple[bool, str]:
    """Put first the files that say who is who."""
    return PurePosixPath(name).name.lower() not in ("user.md", "identity.md"), name


def of_file(path: Path) -> Document:
    """Return a file as a document, decompressing zstd, which Codex uses for older transcripts."""
    with path.open("rb") as raw:
        is_zstd = raw.read(4) == _ZSTD_MAGIC
    opener = partial(_open_zstd, path) if is_zstd else lambda: path.open("rb")
    stat = path.stat()
    modified = datetime.fromtimestamp(int(stat.st_mtime), UTC)

    def beside(name: str) -> Document | None:
        return of_file(other) if (other := path.with_name(name)).is_file() else None

    place, folders = printable(str(path)), path.absolute().parent.parts
    return Document(place, path.name, modified, opener, stat.st_size, 1.0, True, folders, beside)


def in_file(path: Path, skips: Skips, failures: list[str]) -> Iterator[Document]:
    """Yield the file itself, or the members of a zip and of the zips in it."""
    document = of_file(path)
    if document.head(4) not in ZIP_MAGIC:
        yield document
        return
    with _Capped(io.FileIO(path)) as file:
        yield from _Unzipper(path, skips, failures).members(file, document, 1)


class _Capped(io.BufferedReader):
    """Refuses a huge read, which is how `zipfile` loads a zip's whole list of members."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > MAX_WHOLE_BYTES:
            raise NotImplementedError("too many members")
        return super().read(size)


class _Unzipper:
    """Opens the zips of one file. All levels share one allowance of unpacked bytes."""

    def __init__(self, path: Path, skips: Skips, failures: list[str]) -> None:
        self._path, self._skips, self._failures = path, skips, failures
        self._room = min(_expansion_limit(path), MAX_ZIP_BYTES)

    def members(self, file: IO[bytes], outer: Document, depth: int) -> Iterator[Document]:
        try:
            archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, UnicodeError, OSError) as error:
            raise BadInputError(
                f"{outer.place} is a damaged or unfinished zip, or lists too many files. Download "
                "it again, or unpack it and import the folder."
            ) from error
        with archive:
            size = sum(member.file_size for member in archive.infolist())
            if size > self._room:
                raise _expands_too_far(self._path)
            self._room -= size
            for member in sorted(archive.infolist(), key=lambda one: _reading_order(one.filename)):
                if member.is_dir():
                    continue
                document = _of_member(archive, member, outer)
                if not _NEVER_HISTORY.isdisjoint(document.folders):
                    self._skips.add(_A_TOOLS_FOLDER, document.place)
                elif not document.name.lower().endswith(".zip"):  # A .docx is a zip too.
                    yield document
                elif depth == MAX_ZIP_DEPTH:
                    self._skips.add(f"over {MAX_ZIP_DEPTH} zips deep: unpack it", document.place)
                else:
                    yield from self._inner(document, depth + 1)

    def _inner(self, document: Document, depth: int) -> Iterator[Document]:
        """Yield an inner zip's members. It is read from its end, so it needs a file of its own."""
        with tempfile.TemporaryFile() as copy:
            try:
                with document.open() as packed:
                    shutil.copyfileobj(packed, copy)
                copy.flush()
                with _Capped(io.FileIO(copy.fileno(), closefd=False)) as file:
                    yield from self.members(file, document, depth)
            except BadInputError as error:
                self._failures.append(str(error))


def _of_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, outer: Document) -> Document:
    inner = PurePosixPath(member.filename.replace("\\", "/"))

    def beside(name: str) -> Document | None:
        other = archive.NameToInfo.get(member.filename.removesuffix(inner.name) + name)
        return _of_member(archive, other, outer) if other else None

    place = f"{outer.place}: {printable(member.filename)}"
    opener = partial(_open_member, archive, member, place)
    modified, size = _modified(member, outer.modified), member.compress_size
    ratio = max(member.file_size, 1) / max(size, 1)
    folders = inner.parent.parts
    return Document(place, inner.name, modified, opener, size, ratio, False, folders, beside)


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
        f"{printable(str(path))} expands more than {MAX_RATIO} times or past "
        f"{MAX_ZIP_BYTES >> 30} GiB. If you trust it, unpack it and import the folder."
    )


def _modified(member: zipfile.ZipInfo, otherwise: datetime) -> datetime:
    """Return a member's time, or `otherwise` if it is invalid or 1980, which means unknown."""
    try:
        said = datetime(*member.date_time, tzinfo=UTC)
    except ValueError:
        return otherwise
    return said if said.year > 1980 else otherwise


def printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name)
