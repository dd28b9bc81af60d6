"""The Python environment that we run in: where it came from, and adding libraries to it."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path

import msgspec

from hippocampus.language.text import one_line, shorten
from hippocampus.records import shell
from hippocampus.records.errors import BadInputError, HippocampusError

# As in pyproject.toml. We are not on PyPI, so the command that we print cannot name our extra.
LITELLM, PSYCOPG = "litellm>=1.114.2,<2", "psycopg[binary]>=3.2"


class Receipt(msgspec.Struct):
    """What `install.py` leaves in an environment that it made."""

    # The command that installs the locked libraries.
    sync: list[str]
    # The folder that it was run in, and that folder's git remote and branch.
    folder: str
    url: str = ""
    branch: str = ""


def receipt() -> Receipt | None:
    """Return the receipt, or None if the environment is the owner's own."""
    path = Path(sys.prefix, "hippocampus.json")
    try:
        return msgspec.json.decode(path.read_bytes(), type=Receipt)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise BadInputError(f"{path} is damaged. Run `python3 install.py` again.") from error


def has_litellm() -> bool:
    return find_spec("litellm") is not None


def litellm_missing() -> str:
    return f"A model of your choice needs litellm, which is not installed. Run: {_remedy(LITELLM)}"


def add_litellm(notify: Callable[[str], None]) -> None:
    """Install the locked litellm if it is missing. An environment of the owner's is left alone."""
    if has_litellm() or not (ours := receipt()):
        return
    notify("- install litellm, which a model of your choice needs")
    _add(ours, "litellm")


def require_postgres(notify: Callable[[str], None]) -> None:
    """Install the locked psycopg if it is missing, or say how to."""
    if find_spec("psycopg"):
        return
    if not (ours := receipt()):
        raise BadInputError(
            f"A shared store needs psycopg, which is not installed. Run: {_remedy(PSYCOPG)}"
        )
    notify("- install psycopg, which a shared store needs")
    _add(ours, "postgres")
    invalidate_caches()


def _add(ours: Receipt, extra: str) -> None:
    only_libraries = ["--project", sys.prefix, "--no-install-project", f"--extra={extra}"]
    here = dict.fromkeys(("UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"), sys.prefix)
    run(f"install {extra}", [*ours.sync, *only_libraries], here)


def run(step: str, command: Sequence[str], variables: Mapping[str, str] | None = None) -> None:
    """Run a program that downloads something, and raise with what it said if it fails."""
    try:
        done = subprocess.run(
            command,
            env=os.environ | dict(variables or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            creationflags=shell.NO_WINDOW,
        )
    except FileNotFoundError as error:
        raise HippocampusError(
            f"Could not {step}: {command[0]} was not found. Install it, then try again."
        ) from error
    if done.returncode:
        said = shorten(one_line(done.stderr), 400)
        raise HippocampusError(f"Could not {step}: {said}\nMend that, then try again.")


def _remedy(library: str) -> str:
    if receipt():
        return "hippocampus install"
    if find_spec("pip"):
        return shell.join([sys.executable, "-m", "pip", "install", library])
    return shell.join(["uv", "pip", "install", "--python", sys.executable, library])
