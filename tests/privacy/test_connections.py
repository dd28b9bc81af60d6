"""What the commands connect to, seen below Python so that native libraries are seen too.

`connections.c` refuses everything but one stub on loopback, so nothing real is contacted.
"""

import hashlib
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from hippocampus.models import model_files
from hippocampus.records.settings import Settings
from tests.support.stub_model import StubModel, knowing
from tests.support.workspace import COMMAND, ROOT, absent

pytestmark = pytest.mark.server

MODEL_SETTINGS = ("embedding_model", "rerank_model", "entailment_model")
NATIVE_CONNECTION = """
import ctypes, socket, struct, sys
libc = ctypes.CDLL(None)
to = struct.pack("=H", socket.AF_INET) + struct.pack("!H4B8x", int(sys.argv[1]), 127, 0, 0, 1)
print(libc.connect(libc.socket(socket.AF_INET, socket.SOCK_STREAM, 0), to, len(to)))
print(libc.getaddrinfo(b"localhost", None, None, ctypes.byref(ctypes.c_void_p())) != 0)
"""


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    if sys.platform != "linux" or not shutil.which("cc"):
        absent("watching connections needs Linux and a C compiler")
    built = tmp_path_factory.mktemp("shim") / "connections.so"
    source = ROOT / "tests" / "support" / "connections.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, source, "-ldl"], check=True)
    return built


class Watched:
    """Runs programs in a new home, with none of this machine's variables.

    onnxruntime keeps quiet by itself where it finds one such as CI, which would hide a fault.
    """

    def __init__(self, shim, folder, port, **variables):
        self.home, self._log = folder / "home", folder / "connections.log"
        self.home.mkdir()
        self._variables = variables | {
            "HOME": str(self.home),
            "WORKSPACE": str(folder / "workspace"),
            "LD_PRELOAD": str(shim),
            "CONNECTIONS_LOG": str(self._log),
            "ALLOWED_PORT": str(port),
        }

    def run(self, *command):
        """What it printed, and what it connected to or looked up."""
        self._log.write_text("")
        done = subprocess.run(
            list(map(str, command)), env=self._variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr, set(self._log.read_text().split())

    def left_by_onnxruntime(self):
        """With telemetry on it saves a device id at once, and uploads only some time later."""
        return list(self.home.rglob("*onnxruntime*"))


class _Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        path = self.server.files.get(self.path)
        data = path.read_bytes() if path else b""
        self.send_response(200 if path else 404)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", hashlib.sha256(data).hexdigest())
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return data

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        """Quiet."""


@pytest.fixture
def hub(models):
    """A model hub on loopback that serves the default models."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hub) as server:
        server.asked, server.files = [], {}
        for name in (getattr(Settings(), setting) for setting in MODEL_SETTINGS):
            weights, tokenizer = model_files.locate(name, models)
            pinned = f"/{name}/resolve/{model_files.REVISIONS[name]}"
            server.files[f"{pinned}/onnx/model_quantized.onnx"] = weights
            server.files[f"{pinned}/tokenizer.json"] = tokenizer
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_watch_sees_and_refuses_what_native_code_connects_to(shim, tmp_path):
    with StubModel() as allowed, StubModel() as other:
        ports = [stub.url.split(":")[-1].removesuffix("/v1") for stub in (allowed, other)]
        watched = Watched(shim, tmp_path, ports[0])

        for port, result in zip(ports, ("0", "-1"), strict=True):
            printed, seen = watched.run(sys.executable, "-c", NATIVE_CONNECTION, port)

            assert printed.split() == [result, "True"]
            assert seen == {f"127.0.0.1:{port}", "localhost"}


@pytest.mark.embeddings
def test_install_encode_and_recall_connect_to_nothing_but_the_model_hub(shim, hub, tmp_path):
    address = f"127.0.0.1:{hub.server_port}"
    watched = Watched(shim, tmp_path, hub.server_port, HF_ENDPOINT=f"http://{address}")

    printed, seen = watched.run(*COMMAND, "install", "--yes", "--standalone")

    assert "could not be fetched" not in printed
    assert seen == {address}
    assert set(hub.asked) == set(hub.files)
    for command, expected in (
        (["import", ROOT / "examples" / "sample-chat.jsonl"], "Imported"),
        (["encode", "--no-llm"], "new memories"),
        (["recall", "where do I live?", "--deep"], "Groningen"),
    ):
        printed, seen = watched.run(*COMMAND, *command)

        assert expected in printed
        assert seen == set()
    assert watched.left_by_onnxruntime() == []


def test_a_model_decider_connects_to_nothing_but_its_server(shim, tmp_path):
    with StubModel(knowing({})) as stub:
        port = stub.url.split(":")[-1].removesuffix("/v1")
        watched = Watched(shim, tmp_path, port, OPENAI_BASE_URL=stub.url, OPENAI_API_KEY="made-up")
        config = Path(tmp_path, "workspace", "memory", "hippocampus", "config.toml")
        config.parent.mkdir(parents=True)
        no_models = "".join(f'{setting} = ""\n' for setting in MODEL_SETTINGS)
        config.write_text(f'{no_models}model = "openai/gpt-4o"\n')

        assert watched.run(*COMMAND, "install", "--yes", "--standalone")[1] == set()

        watched.run(*COMMAND, "import", ROOT / "examples" / "sample-chat.jsonl")

        assert watched.run(*COMMAND, "encode")[1] == {f"127.0.0.1:{port}"}
        assert stub.requests
