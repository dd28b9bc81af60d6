"""Finds the Python that has hippocampus installed, and runs a command with it."""

import os
import subprocess
import sys
from pathlib import Path

SKILL = Path(__file__).resolve().parent.parent


def interpreter() -> str:
    pointer = SKILL / ".interpreter"
    recorded = [Path(os.fsdecode(pointer.read_bytes().strip()))] if pointer.exists() else []
    own = [SKILL / ".venv/bin/python", SKILL / ".venv/Scripts/python.exe"]
    # Where install.py puts it.
    usual = os.environ["LOCALAPPDATA"] if os.name == "nt" else Path.home() / ".local/share"
    installed = Path(os.environ.get("XDG_DATA_HOME") or usual, "hippocampus", "venv")
    own += [installed / "bin/python", installed / "Scripts/python.exe"]
    return next((str(path) for path in recorded + own if path.exists()), sys.executable)


def run(*command: str) -> None:
    # An agent's own copy of the skill serves that agent's store, not the main agent's.
    workspace = SKILL.parent.parent
    is_directed = os.environ.get("WORKSPACE") or os.environ.get("AGENT_ID")
    if not is_directed and (workspace / "memory" / "hippocampus").is_dir():
        os.environ["WORKSPACE"] = str(workspace)
    argv = [interpreter(), "-P", "-m", "hippocampus", *command, *sys.argv[1:]]
    if os.name == "nt":  # Its exec does not wait for the new program.
        sys.exit(subprocess.call(argv))
    os.execv(argv[0], argv)


if __name__ == "__main__":
    run()
