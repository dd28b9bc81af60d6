"""Lets a check stop any HTTP request that litellm is about to send, whatever the provider."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self
from urllib.parse import urlsplit

# Both the instructions and the task have this word. A request for a token does not.
PROMPT_MARK = "signals"
_CLIENTS = ("httpx", "httpx2")
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> Self | None:
        """Return the server that a URL names, or None if it names none."""
        try:
            parts = urlsplit(url.strip() if "//" in url else f"https://{url.strip()}")
            host = (parts.hostname or "").encode("idna").decode()
            return cls(host, parts.port or _USUAL_PORTS.get(parts.scheme, 0)) if host else None
        except ValueError:
            return None

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class Stopped(BaseException):
    """A check stopped a request. Not an `Exception`, which litellm would wrap or retry."""

    def __init__(self, address: Address) -> None:
        super().__init__(str(address))
        self.address = address


Check = Callable[[Address], None]
_check: ContextVar[Check | None] = ContextVar("check", default=None)
_hooking = threading.Lock()


@contextmanager
def checked(check: Check) -> Iterator[None]:
    """Call `check` before each request of this thread that holds a prompt, redirects included.

    It raises `Stopped` to keep the request from being sent. Other threads are not affected.
    """
    with _hooking:
        for name in filter(find_spec, _CLIENTS):
            _hook(name)
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


@cache
def _hook(client: str) -> None:
    transport_type = import_module(client).HTTPTransport
    send = transport_type.handle_request
    direct = cache(transport_type)

    def handle_request(transport: Any, request: Any) -> Any:
        check = _check.get()
        if not check or not _holds_prompt(request):
            return send(transport, request)
        url = request.url
        check(Address(url.raw_host.decode(), url.port or _USUAL_PORTS.get(url.scheme, 0)))
        # The server that HTTP_PROXY names would read it. Of HTTPS, a proxy sees only the address.
        return send(direct() if url.scheme == "http" else transport, request)

    transport_type.handle_request = handle_request


def _holds_prompt(request: Any) -> bool:
    is_opaque = "content-encoding" in request.headers
    return is_opaque or PROMPT_MARK.encode() in request.read() + request.url.query
