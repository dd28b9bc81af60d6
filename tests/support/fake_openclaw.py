"""A stand-in for the host: its config, and an `openclaw` command on PATH."""

import io
import os
import shlex
import subprocess
import sys
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

from tests.support import openclaw_command
from tests.support.openclaw_command import load, save

_SCRIPT = f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", openclaw_command.__file__])} "$@"\n'


class FakeHost:
    def __init__(self, state, workspace, monkeypatch):
        self.state = state
        self._workspace = workspace
        command = state / "bin" / "openclaw"
        command.parent.mkdir(parents=True)
        command.write_text(_SCRIPT)
        command.chmod(0o755)
        monkeypatch.setenv("PATH", f"{command.parent}{os.pathsep}{os.environ['PATH']}")
        shortened = SimpleNamespace(**vars(subprocess) | {"Popen": _start})
        monkeypatch.setattr("hippocampus.openclaw.command.subprocess", shortened)
        self.configure()
        self.behave(version="2026.9.6", failing=None, jobs=[], added=0)

    def configure(self, **config):
        defaults = {"workspace": str(self._workspace), "model": "mock/mock-1"}
        save(self.state / "openclaw.json", {"agents": {"defaults": defaults}, **config})

    def behave(self, **changes):
        save(self.state / "fake.json", load(self.state / "fake.json") | changes)

    @property
    def config(self):
        return load(self.state / "openclaw.json")

    @property
    def jobs(self):
        return load(self.state / "fake.json")["jobs"]


def _start(argv, *, env, **options):
    """Run the command in this process, unless a test has changed its script."""
    script = Path(argv[0])
    if script.is_file() and script.read_text() == _SCRIPT:
        return _InProcess(argv[1:], Path(env["OPENCLAW_STATE_DIR"]))
    return subprocess.Popen(argv, env=env, **options)


class _InProcess(AbstractContextManager):
    def __init__(self, args, state):
        self._args, self._state = args, state
        self.returncode = 0

    def __exit__(self, *_):
        return None

    def communicate(self, timeout):
        with redirect_stdout(io.StringIO()) as out:
            try:
                openclaw_command.main(self._args, self._state)
            except SystemExit as failure:
                self.returncode = 1
                return out.getvalue(), failure.code
        return out.getvalue(), ""
