"""Serves the app on the loopback address."""

import socket
from pathlib import Path
from urllib.parse import urlencode

import uvicorn

from hippocampus.records.errors import BadInputError
from hippocampus.web import app, guard
from hippocampus.web.site import Site

_LOOPBACK = "127.0.0.1"


class Server:
    def __init__(self, workspace: Path, port: int, *, embed_at: str = "") -> None:
        """Start listening. With `embed_at` it only reads, for a proxy to show at that path."""
        try:
            self._socket = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise BadInputError(
                f"Port {port} cannot be used ({error.strerror}). Leave out --port for a free one."
            ) from error
        self.port: int = self._socket.getsockname()[1]
        self._site = Site(workspace, embed_at)
        # No access log: an address holds what was searched for.
        config = uvicorn.Config(
            app.build(self._site, self.port),
            access_log=False,
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)

    def link(self, memory_id: str = "") -> str:
        """Return a new address that signs one browser in, once."""
        asked = {"key": self._site.keys.new_link_key()} | ({"id": memory_id} if memory_id else {})
        return f"http://{_LOOPBACK}:{self.port}{guard.SIGN_IN}?{urlencode(asked)}"

    def run(self) -> None:
        try:
            self._server.run([self._socket])
        finally:
            self._site.close()

    def stop(self) -> None:
        self._server.should_exit = True
