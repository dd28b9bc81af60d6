import io
import json
import os
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from fixtures.clock import stopped_at
from guarded import Guarded
from hypothesis import settings

from hippocampus.cli.running import run
from hippocampus.models import model_files
from hippocampus.records.settings import Settings

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "tests" / "fixtures"
COMMAND = [sys.executable, "-P", "-m", "hippocampus"]
MODELS = model_files.models_dir()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def absent(reason):
    """CI provides everything, so there a missing part is a failure."""
    if os.environ.get("HIPPOCAMPUS_TEST_EVERYTHING"):
        pytest.fail(reason)
    pytest.skip(reason)


@dataclass
class Ran:
    code: int
    out: str
    err: str


class Workspace:
    """Drives the command line in this process, as a user would from a shell."""

    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "work space"
        self.host = folder / "host"
        self.index = self.root / "memory" / "index.json"
        self.home = self.root / "memory" / "hippocampus"
        self._chats = 0

    def run(self, *args, stdin="", code=0):
        out, err = io.StringIO(), io.StringIO()
        typed = io.TextIOWrapper(io.BytesIO(stdin.encode()), encoding="utf-8")
        with redirect_stdout(out), redirect_stderr(err), patch("sys.stdin", typed):
            try:
                status = run([str(arg) for arg in args])
            except SystemExit as stop:
                status = stop.code or 0
        assert code is None or status == code, out.getvalue() + err.getvalue()
        return Ran(status, out.getvalue(), err.getvalue())

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).out)

    def write_chat(self, *turns, days_ago=0, speaker=None):
        """A new conversation as a file. "> " marks the agent's turns."""
        self._chats += 1
        start = datetime.now(UTC) - timedelta(days=days_ago)
        path = self.folder / f"chat{self._chats}.jsonl"
        rows = [
            {
                "id": f"c{self._chats}m{n}",
                "session": f"c{self._chats}",
                "timestamp": (start + timedelta(microseconds=10 * self._chats + n)).isoformat(),
                "role": "assistant" if text.startswith("> ") else "user",
                "text": text.removeprefix("> "),
                "speaker": speaker,
            }
            for n, text in enumerate(turns)
        ]
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def chat(self, *turns, **options):
        path = self.write_chat(*turns, **options)
        self.run("import", path)
        self.run("encode", "--no-llm")
        return path

    def contents(self, status="active"):
        return [m["content"] for m in self.json("list", "--all") if m["status"] == status]

    def holding(self, text):
        """The names of the workspace's files that hold the text, in any letter case."""
        wanted = text.lower().encode()
        found = (path for path in self.root.rglob("*") if path.is_file())
        return [path.name for path in found if wanted in path.read_bytes().lower()]


@pytest.fixture(autouse=True)
def within_one_day():
    """Ages count in UTC days, so a test that ran across midnight would see everything age."""
    if (left := -time.time() % 86_400) < 60:
        time.sleep(left)


@pytest.fixture(scope="session")
def models():
    try:
        settings = Settings()
        for name in (
            settings.embedding_model,
            settings.rerank_model,
            settings.entailment_model,
            settings.multilingual_model,
        ):
            model_files.fetch(name, MODELS)
    except model_files.FetchError as error:
        absent(str(error))
    return MODELS


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("HIPPOCAMPUS_SHARED", ROOT.parent / "shared"))
    if not (folder / "tools").is_dir():
        absent(f"the shared material is not at {folder}")
    return folder


@pytest.fixture
def bare(request, tmp_path, monkeypatch):
    """A workspace with nothing installed. Only tests marked `embeddings` get the models."""
    space = Workspace(tmp_path)
    if request.node.get_closest_marker("embeddings"):
        monkeypatch.setenv("HIPPOCAMPUS_MODELS", str(request.getfixturevalue("models")))
    else:
        monkeypatch.setenv("HIPPOCAMPUS_MODELS", str(tmp_path / "no-models"))
        monkeypatch.setattr(model_files, "fetch", lambda name, root: None)
    # No test cuts the power, so a sync would only wait.
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setenv("HIPPOCAMPUS_KEYS", str(tmp_path / "keys"))
    monkeypatch.setenv("WORKSPACE", str(space.root))
    monkeypatch.setenv("OPENCLAW_STATE_DIR", str(space.host))
    for name in ("AGENT_ID", "OPENCLAW_CONFIG_PATH", "THRESHOLD", "BATCH_SIZE"):
        monkeypatch.delenv(name, raising=False)
    # A developer's own OpenClaw must never be found.
    folders = os.environ["PATH"].split(os.pathsep)
    kept = [folder for folder in folders if not Path(folder, "openclaw").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join(kept))
    return space


@pytest.fixture
def ws(bare):
    bare.run("install", "--yes", "--standalone")
    return bare


@pytest.fixture
def vault(ws):
    with stopped_at(datetime.now(UTC) + timedelta(seconds=5)) as clock:
        ws.chat("I am allergic to quince.", "> Noted.", speaker="Marit")
        guarded = Guarded(ws, clock)
        guarded.as_owner("vault", "setup")
        yield guarded


@pytest.fixture
def council(vault):
    vault.convene()
    return vault
