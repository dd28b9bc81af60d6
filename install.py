#!/usr/bin/env python3
"""Makes an environment beside this file, installs hippocampus into it and sets it up.

    python3 install.py [OPTIONS]         the options are those of `hippocampus install`
    python3 install.py --test [ARGS]     run the quick tests instead; ARGS go to pytest
    python3 install.py --test -m ""      run every test that this machine can

It needs only the standard library.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
TOOLS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
OLDEST_PYTHON = (3, 11)
# `.ci/run` adds these.
QUICK_TIER = "not (host or node or browser or server or llm or packaging or slow)"


def require(step: str, remedy: str, *command: object) -> None:
    env = dict(os.environ, UV_PROJECT_ENVIRONMENT=str(ENVIRONMENT), VIRTUAL_ENV=str(ENVIRONMENT))
    if subprocess.call([str(part) for part in command], cwd=ROOT, env=env, stdout=sys.stderr):
        sys.exit(f"Could not {step}. {remedy}")


def find_uv() -> str:
    """uv installs exactly what the lock file names."""
    found = shutil.which("uv", path=str(TOOLS)) or shutil.which("uv")
    if found:
        return found
    remedy = "On Debian and Ubuntu, install python3-venv first."
    require("make an environment", remedy, sys.executable, "-m", "venv", ENVIRONMENT)
    require(
        "install uv", "Check the network.", TOOLS / "python", "-m", "pip", "install", "-q", "uv"
    )
    return str(TOOLS / "uv")


def main() -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("hippocampus needs Python 3.11 or later. Run this file with a newer python3.")
    testing = sys.argv[1:2] == ["--test"]
    print(f"Installing into {ENVIRONMENT}", file=sys.stderr, flush=True)
    sync = ["sync", "--quiet", "--frozen", "--inexact", "--compile-bytecode", "--all-extras"]
    sync += [] if testing else ["--no-dev"]
    sync += [] if (ENVIRONMENT / "pyvenv.cfg").exists() else ["--python", sys.executable]
    require("install the dependencies", "Check the network, then run this again.", find_uv(), *sync)
    python = str(TOOLS / "python")
    # uv compiles the dependencies but not this checkout, and Python may be told not to either.
    require(
        "compile the package",
        "Check the folder's permissions.",
        python,
        "-m",
        "compileall",
        "-q",
        "hippocampus",
    )
    if testing:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each worker compiles every test.
        pytest = [python, "-m", "pytest", "-n", "auto", "-m", QUICK_TIER]
        return subprocess.call([*pytest, *sys.argv[2:]], cwd=ROOT)
    return subprocess.call([python, "-P", "-m", "hippocampus", "install", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
