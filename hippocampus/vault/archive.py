"""Files as one gzipped tar inside age, which `age -d | tar xz` opens."""

import io
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath, PureWindowsPath

from hippocampus.records.errors import BadInputError
from hippocampus.vault import keys
from hippocampus.vault.keys import Key

MAX_BYTES = 4 * 2**30
Member = tuple[str, bytes]


def pack(members: Iterable[Member], *recipients: str) -> bytes:
    """Compress and encrypt the files in memory, so that no plaintext reaches the disk."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=3) as tar:
        for name, data in members:
            header = tarfile.TarInfo(name)
            header.size, header.mode = len(data), 0o600
            tar.addfile(header, io.BytesIO(data))
    return keys.encrypt(packed.getvalue(), *recipients)


def unpack(data: bytes, key: Key, name: object) -> Iterator[Member]:
    unusable = f"{name} is not an archive of a store"
    room = MAX_BYTES
    try:
        with tarfile.open(fileobj=io.BytesIO(key.decrypt(data, name)), mode="r:*") as tar:
            for header in tar:
                if header.isdir():
                    continue
                path = PurePosixPath(header.name)
                anywhere = PureWindowsPath(header.name)  # It knows both slashes, and drives.
                leaves = anywhere.anchor or ".." in anywhere.parts
                if leaves or not header.isfile() or not (file := tar.extractfile(header)):
                    raise BadInputError(f"{unusable}: it holds a link, or a path outside one.")
                if (room := room - header.size) < 0:
                    raise BadInputError(f"{unusable}: it unpacks to over {MAX_BYTES >> 30} GB.")
                yield path.as_posix(), file.read()
    except (tarfile.TarError, zlib.error, EOFError) as error:
        raise BadInputError(f"{unusable}. Give one that `hippocampus backup` wrote.") from error
