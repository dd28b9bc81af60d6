"""Reads the client's messages with a size limit, which the SDK's own reader lacks."""

import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import BinaryIO

import anyio.to_thread
from mcp import types

from hippocampus.storage import bounded

MAX_MESSAGE_BYTES = bounded.MIB
_ID = rb'"id"\s*:\s*(0|-?[1-9]\d{0,17}|"[\w .:/-]{0,128}")'
_OTHER = rb'"(?:jsonrpc|method)"\s*:\s*"[\w./-]*"'
# A request's id stands before its parameters or after them.
_ID_FIRST = re.compile(rb"\s*\{\s*(?:%b\s*,\s*)*%b\s*," % (_OTHER, _ID))
_ID_LAST = re.compile(rb",\s*%b(?:\s*,\s*%b)*\s*\}\s*\Z" % (_ID, _OTHER))
_END_BYTES = 512


async def messages(
    stream: BinaryIO, refuse: Callable[[types.JSONRPCError], Awaitable[None]]
) -> AsyncIterator[str]:
    """Yield each line. One over the limit is refused and passed over, and the rest go on."""
    while line := await anyio.to_thread.run_sync(stream.readline, MAX_MESSAGE_BYTES + 1):
        if len(line.removesuffix(b"\n")) <= MAX_MESSAGE_BYTES:
            yield line.decode(errors="replace")
        elif first := _ID_FIRST.match(line[:_END_BYTES]):
            await refuse(_too_large(first))
            await anyio.to_thread.run_sync(_end_of, line, stream)
        else:
            end = await anyio.to_thread.run_sync(_end_of, line, stream)
            await refuse(_too_large(_ID_LAST.search(end)))


def _end_of(start: bytes, stream: BinaryIO) -> bytes:
    """Read to the end of a line, keeping only its last bytes."""
    end = start[-_END_BYTES:]
    while not end.endswith(b"\n") and (more := stream.readline(MAX_MESSAGE_BYTES)):
        end = (end + more)[-_END_BYTES:]
    return end


def _too_large(found: re.Match[bytes] | None) -> types.JSONRPCError:
    text = str(bounded.too_large("The message", MAX_MESSAGE_BYTES, "Send a shorter one."))
    error = types.ErrorData(code=types.INVALID_REQUEST, message=text)
    return types.JSONRPCError(
        jsonrpc="2.0", id=json.loads(found[1]) if found else None, error=error
    )
