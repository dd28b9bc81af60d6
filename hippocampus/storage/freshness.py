"""Checks whether the cached core is still current.

`load-core` answers from here alone, so this imports next to nothing.
"""

import os
import time
import zlib

INDEX = "memory/index.json"
CONFIG = "memory/hippocampus/config.toml"
CONSENT = "memory/hippocampus/consent.json"
TOUCHES = "memory/hippocampus/touches"
AUDIT = "memory/hippocampus/audit.jsonl"
AUDIT_HEAD = "memory/hippocampus/audit.head"
VAULT_LOCK = "memory/hippocampus/vault/lock.json"
SERVER = "memory/hippocampus/database/server"
RENDERED_CORE = "memory/hippocampus/cache/core.txt"


def stamp(path: "str | os.PathLike[str]") -> str:
    """Return a string that changes whenever the file is replaced or edited."""
    try:
        stat = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return "-"
    return f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def core_stamp(workspace: str) -> str:
    inputs = (INDEX, CONFIG, CONSENT, TOUCHES, AUDIT, AUDIT_HEAD, VAULT_LOCK)
    today = str(int(time.time() // 86_400))
    return " ".join([today, *(stamp(os.path.join(workspace, name)) for name in inputs)])


def sealed(made_from: str, body: bytes) -> bytes:
    """Prefix the core with its inputs' stamp and a checksum, so that damage is noticed."""
    return f"{made_from} {zlib.crc32(body)}\n".encode() + body


def fresh_core(workspace: str) -> bytes | None:
    """Return the cached core, or None if anything that it was made from has changed."""
    try:
        with open(os.path.join(workspace, RENDERED_CORE), "rb") as file:
            heading, body = file.readline(), file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return body if heading + body == sealed(core_stamp(workspace), body) else None
