"""OpenClaw's own memory search, given the shared model through an endpoint on loopback.

Each message is an undated note. In longer notes a result would span many messages, and in dated
ones it would lose half its score for each 30 days of age.
"""

import json
import os
import secrets
import socket
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from benchmarks.peers.adapters import minilm
from benchmarks.peers.adapters.protocol import TOP, Adapter, Message, main, spoken

_LOOPBACK = "127.0.0.1"
_NOTES, _CONFIG, _PORTS = Path("workspace/memory"), Path("openclaw.json"), Path("ports.json")
_START_SECONDS = 300


class _Embeddings(BaseHTTPRequestHandler):
    model: Any

    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        vectors = self.model.embed(texts, batch_size=1)
        data = [{"index": n, "embedding": vector.tolist()} for n, vector in enumerate(vectors)]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())


class OpenClaw(Adapter):
    def __init__(self) -> None:
        self._command = json.loads(os.environ["PEERS_OPENCLAW"])
        os.environ["OPENCLAW_STATE_DIR"] = os.getcwd()
        self._gateway_port: int
        # The endpoint's address is part of the index's identity, so it must last.
        is_new = not _PORTS.exists()
        port, self._gateway_port = (0, _free_port()) if is_new else json.loads(_PORTS.read_text())
        self._endpoint = HTTPServer((_LOOPBACK, port), _Embeddings)
        if is_new:
            _PORTS.write_text(json.dumps([self._endpoint.server_port, self._gateway_port]))
        _Embeddings.model = minilm.load()
        threading.Thread(target=self._endpoint.serve_forever, daemon=True).start()

    def create(self) -> None:
        _NOTES.mkdir(parents=True)
        _CONFIG.write_text(json.dumps(_config(self._endpoint.server_port, self._gateway_port)))
        self._memory("index")

    def ingest(self, messages: list[Message]) -> None:
        for message in messages:
            _note(message["id"]).write_text(spoken(message) + "\n", "utf-8")
        self._memory("index")

    def search(self, question: str) -> list[str]:
        flags = ["--query", question, "--max-results", str(TOP), "--json"]
        return _ids(json.loads(self._memory("search", *flags)))

    def serve(self, questions: Iterable[str]) -> Iterator[list[str]]:
        """Warm, it is the agent's tool in a running gateway."""
        token = json.loads(_CONFIG.read_text())["gateway"]["auth"]["token"]
        argv = [*self._command, "gateway", "run"]
        with subprocess.Popen(argv, stdin=subprocess.DEVNULL) as gateway:
            try:
                self._await(gateway)
                for question in questions:
                    args = {"query": question, "maxResults": TOP}
                    body = json.dumps({"tool": "memory_search", "args": args})
                    reply = self._request("POST", "/tools/invoke", body, token)
                    yield _ids(json.loads(reply)["result"]["details"])
            finally:
                gateway.terminate()

    def delete(self, ids: list[str]) -> None:
        """`memory forget` is for sessions. A note is deleted as a file."""
        for id in ids:
            _note(id).unlink()
        self._memory("index")

    def _memory(self, *args: str) -> bytes:
        return subprocess.check_output([*self._command, "memory", *args, "--agent", "main"])

    def _request(self, method: str, path: str, body: str | None = None, token: str = "") -> bytes:
        connection = HTTPConnection(_LOOPBACK, self._gateway_port, timeout=_START_SECONDS)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            connection.request(method, path, body, headers | {"Content-Type": "application/json"})
            response = connection.getresponse()
            if response.status != 200:
                raise ConnectionError(f"{path} answered {response.status}: {response.read()!r}")
            return response.read()
        finally:
            connection.close()

    def _await(self, gateway: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                self._request("GET", "/readyz")
                return
            except ConnectionError:
                if gateway.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.5)


def _config(endpoint_port: int, gateway_port: int) -> dict[str, Any]:
    search = {
        "provider": "openai-compatible",
        "model": minilm.NAME,
        "remote": {"baseUrl": f"http://{_LOOPBACK}:{endpoint_port}/v1", "apiKey": "unused"},
        "query": {"minScore": 0},
    }
    no_dreaming = {"memory-core": {"config": {"dreaming": {"enabled": False}}}}
    return {
        "memory": {"search": search},
        "agents": {
            "defaults": {"workspace": str(_NOTES.parent.resolve()), "heartbeat": {"every": "0m"}}
        },
        "plugins": {"allow": ["memory-core"], "entries": no_dreaming},
        "gateway": {
            "mode": "local",
            "bind": "loopback",
            "port": gateway_port,
            "auth": {"mode": "token", "token": secrets.token_hex(16)},
            "controlUi": {"enabled": False},
        },
        "logging": {"file": str(Path("openclaw.log").resolve())},
        "browser": {"enabled": False},
        "cron": {"enabled": False},
        "discovery": {"mdns": {"mode": "off"}},
        "models": {"catalogRefresh": {"enabled": False}},
        "telemetry": {"enabled": False},
        "update": {"checkOnStart": False},
    }


def _free_port() -> int:
    with socket.create_server((_LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def _note(id: str) -> Path:
    return _NOTES / f"{quote(id, safe='')}.md"


def _ids(reply: dict[str, Any]) -> list[str]:
    if trouble := {key: reply[key] for key in ("error", "warning", "partial") if reply.get(key)}:
        raise SystemExit(f"OpenClaw's search was not whole: {trouble}")
    return [unquote(Path(result["path"]).stem) for result in reply["results"]]


if __name__ == "__main__":
    main(OpenClaw)
