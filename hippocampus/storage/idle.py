"""Answers an `encode` that has nothing to do, from the stamps of what the last one looked at.

It runs before anything else is imported, so it imports next to nothing.
"""

import os
import time
import zlib

from hippocampus.storage.freshness import stamp

MARK = "memory/hippocampus/cache/idle"
# The time of the last run that was answered from the mark.
LAST_RUN = "memory/hippocampus/cache/idle-run"
EVENTS = "memory/brain-events.jsonl"
_VARIABLES = ("OPENCLAW_", "HIPPOCAMPUS_", "AGENT_ID", "HOME")
_TIME = "%Y-%m-%dT%H:%M:%SZ"


def mark(stamps: dict[str, str], text: str, as_json: str, event: str) -> bytes:
    """Return a mark that holds today while these files keep their stamps.

    `text` and `as_json` are what such a run prints, and `event` is what it logs after its time.
    """
    body = os.fsencode(
        "\0".join([text, as_json, event, *(x for pair in stamps.items() for x in pair)])
    )
    return _heading(body) + body


def stamp_of(path: str) -> str:
    """Return a file's stamp, or for `folder/*` those of its files, whose names may be private."""
    folder, name = os.path.split(path)
    if name != "*" or not os.path.isdir(folder):
        return stamp(path)
    return " ".join(stamp(os.path.join(folder, file)) for file in sorted(os.listdir(folder)))


def answer(workspace: str, *, as_json: bool) -> bytes | None:
    """Record an idle run and return what it prints; or None, if a real one is needed."""
    try:
        with open(os.path.join(workspace, MARK), "rb") as file:
            heading, body = file.readline(), file.read()
        if heading != _heading(body):
            return None
        text, in_json, event, *watched = body.split(b"\0")
        stamps = zip(watched[::2], watched[1::2], strict=True)
        if any(stamp_of(os.fsdecode(path)).encode() != seen for path, seen in stamps):
            return None
        now = time.strftime(_TIME, time.gmtime()).encode()
        with open(os.path.join(workspace, EVENTS), "r+b", buffering=0, opener=_appending) as file:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                return None
            file.write(b'{"ts":"%s",%s\n' % (now, event))
        with open(os.path.join(workspace, LAST_RUN), "wb", opener=_appending) as file:
            file.write(now)
    except OSError:  # The real run meets the same, and explains it.
        return None
    return (in_json if as_json else text) + b"\n"


def _heading(body: bytes) -> bytes:
    """Tie a mark to its contents, the day, this release, and the variables that locate things."""
    chosen = sorted(pair for pair in os.environ.items() if pair[0].startswith(_VARIABLES))
    setting = ascii([chosen, stamp(__file__)]).encode()
    return b"%d %d\n" % (time.time() // 86_400, zlib.crc32(body, zlib.crc32(setting)))


def _appending(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_APPEND, 0o600)
