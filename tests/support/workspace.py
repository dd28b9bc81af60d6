"""A workspace that a test drives through the command line."""

import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import pytest

from hippocampus.cli.running import run
from hippocampus.models import model_files

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
COMMAND = [sys.executable, "-P", "-m", "hippocampus"]
# The commit of 4.1.0.
RELEASE = "63dc74e"
MODELS = model_files.models_dir()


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

    def select(self, monkeypatch):
        """Point the commands at this workspace, and at its own host and keys."""
        monkeypatch.setenv("HIPPOCAMPUS_KEYS", str(self.folder / "keys"))
        monkeypatch.setenv("WORKSPACE", str(self.root))
        monkeypatch.setenv("OPENCLAW_STATE_DIR", str(self.host))

    def install(self):
        self.run("install", "--yes", "--standalone")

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
