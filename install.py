#!/usr/bin/env python3
"""Install hippocampus for this user, and set it up. Run it again to update.

    python3 install.py [OPTIONS]       install, ask for consent, and set up OpenClaw
    python3 install.py --env-only      only install; ask nothing, and print the command's path
    python3 install.py --test [ARGS]   run the quick tests in ./.venv; ARGS go to pytest

The program goes in ~/.local/share/hippocampus and its command in ~/.local/bin, so this folder
may then be moved or deleted. XDG_DATA_HOME and XDG_BIN_HOME choose other places.

The usual options; `hippocampus install --help` lists them all:
    --dry-run            list the changes, and make none
    --yes                agree without being asked
    --standalone         make a store, and touch no host
    --agent ID           the host's agent that it is for
    --owner CHANNEL:ID   your chat account, such as telegram:12345
    --model NAME         a litellm model to use instead of the host's
    --no-cron            schedule no jobs
"""

# This file needs only the standard library of Python 3.8: uv fetches a newer Python if it must.
from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
CHECKOUT_ENV = ROOT / ".venv"
WINDOWS = os.name == "nt"
OLDEST_PYTHON = (3, 11)
# `.ci/run` adds these.
QUICK_TIER = "not (host or node or browser or server or postgres or llm or packaging or slow)"
IN_MEMORY = "/dev/shm"
# What the package is built from.
LOCK_FILES = ("pyproject.toml", "uv.lock")
SOURCES = (*LOCK_FILES, "SKILL.md", "hippocampus", "agentdir", "memory", "scripts", "examples")
# In the environment. `hippocampus/environment.py` reads it.
RECEIPT = "hippocampus.json"
SYNC = ["sync", "--quiet", "--frozen", "--inexact", "--compile-bytecode"]
WITHOUT_MODELS = [f"--no-install-package={name}" for name in ("onnxruntime", "onnx", "ml-dtypes")]
EXTRAS = {"mcp": "the MCP server", "vault": "the vault and signed proposals"}
CHECK_NETWORK = "Check the network and the free disk space, then try again."


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def tool(environment: Path, name: str) -> Path:
    return environment / (f"Scripts/{name}.exe" if WINDOWS else f"bin/{name}")


def run(*command: object, environment: Path | None = None) -> subprocess.CompletedProcess[str]:
    """Run a program with no terminal. `environment` is the one that uv is to work on."""
    chosen = ("UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV") if environment else ()
    return subprocess.run(
        [str(part) for part in command],
        cwd=ROOT,
        env={**os.environ, **dict.fromkeys(chosen, str(environment))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def require(step: str, remedy: str, *command: object, environment: Path | None = None) -> None:
    done = run(*command, environment=environment)
    if done.returncode:
        sys.exit(f"{(done.stdout + done.stderr).strip()}\nCould not {step}. {remedy}")


def fetch_uv(folder: Path) -> str:
    """Put uv, which installs exactly what the lock file names, in a folder."""
    say("Fetching the installer, uv")
    version = re.findall(r'name = "uv"\s+version = "(.+)"', (ROOT / "uv.lock").read_text("utf-8"))
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        remedy = "Install uv or, on Debian and Ubuntu, run `sudo apt install python3-venv`."
        require("make an environment", remedy, sys.executable, "-m", "venv", scratch)
        pip = [tool(Path(scratch), "python"), "-m", "pip", "install", "-q", f"uv=={version[0]}"]
        require("fetch uv", CHECK_NETWORK, *pip)
        fetched = tool(Path(scratch), "uv")
        return str(fetched.replace(folder / fetched.name))


def lasting_uv(folder: Path) -> str:
    """Return a uv that will outlive this checkout."""
    found = shutil.which("uv", path=str(folder)) or shutil.which("uv")
    return found if found and ROOT not in Path(found).resolve().parents else fetch_uv(folder)


def make_environment(uv: str, environment: Path) -> None:
    python = tool(environment, "python")
    if python.exists() and not run(python, "-c", "").returncode:
        return
    oldest = ".".join(map(str, OLDEST_PYTHON))
    wanted = sys.executable if sys.version_info >= OLDEST_PYTHON else f">={oldest}"
    say(f"Making a Python environment in {environment}")
    remedy = f"Install Python {oldest} or later, or check the network so that uv can fetch it."
    require("make an environment", remedy, uv, "venv", "--clear", "--python", wanted, environment)


def parts_with_wheels(uv: str, environment: Path) -> tuple[list[str], list[str]]:
    """Return uv's flags for the parts that this machine can run, and notices of the others.

    Only the lock file is read, so a network failure is never taken for a missing wheel.
    """
    trial = [uv, *SYNC, "--dry-run", "--offline", "--no-build", "--no-dev", "--no-install-project"]

    def has_wheels(*flags: str) -> bool:
        return not run(*trial, *flags, environment=environment).returncode

    flags, notices = ["--no-dev"], []
    remedy = "Run this file with another version of Python, or update uv."
    require(
        "find libraries for this machine", remedy, *trial, *WITHOUT_MODELS, environment=environment
    )
    if not has_wheels():
        flags += WITHOUT_MODELS
        notices.append("onnxruntime has no build for this machine, so search matches words only.")
    for extra, purpose in EXTRAS.items():
        if has_wheels(*WITHOUT_MODELS, f"--extra={extra}"):
            flags.append(f"--extra={extra}")
        else:
            notices.append(f"Left out, as a library has no build for this machine: {purpose}.")
    return flags, notices


def extras_added(environment: Path) -> list[str]:
    """Once hippocampus has added litellm or psycopg, it is updated with the rest."""
    added = {
        "litellm": tool(environment, "litellm").exists(),
        "postgres": any(environment.glob("[Ll]ib/**/site-packages/psycopg")),
    }
    return [f"--extra={extra}" for extra in added if added[extra]]


def source_digest() -> str:
    digest = hashlib.sha256()
    for name in SOURCES:
        for path in sorted([ROOT / name, *(ROOT / name).rglob("*")]):
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(os.fsencode(path.relative_to(ROOT)) + b"\0" + path.read_bytes())
    return digest.hexdigest()


def origin() -> dict[str, str]:
    """Say where this copy came from, for `hippocampus update`."""
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        return {"folder": str(ROOT)}
    url = run("git", "remote", "get-url", "origin").stdout.strip()
    branch = run("git", "branch", "--show-current").stdout.strip()
    return {"folder": str(ROOT), "url": url, "branch": branch}


def current_receipt(environment: Path) -> dict[str, object] | None:
    """Return the environment's receipt, if it was built from these sources and still runs."""
    try:
        receipt: dict[str, object] = json.loads((environment / RECEIPT).read_bytes())
        runs = not run(tool(environment, "hippocampus"), "--version").returncode
    except (OSError, ValueError):
        return None
    return receipt if runs and receipt.get("digest") == source_digest() else None


def build(environment: Path) -> None:
    """Install a copy of this package, and its locked dependencies, unless they are there."""
    receipt = current_receipt(environment)
    if not receipt:
        environment.parent.mkdir(parents=True, exist_ok=True)
        uv, added = lasting_uv(environment.parent), extras_added(environment)
        make_environment(uv, environment)
        flags, notices = parts_with_wheels(uv, environment)
        say("Installing hippocampus and its libraries; this can take a few minutes")
        sync = [uv, *SYNC, *flags, *added, "--no-editable", "--reinstall-package=hippocampus"]
        require("install hippocampus", CHECK_NETWORK, *sync, environment=environment)
        for name in LOCK_FILES:
            shutil.copyfile(ROOT / name, environment / name)
        for notice in notices:
            say(notice)
        receipt = {"digest": source_digest(), "sync": [uv, *SYNC, *flags]}
    (environment / RECEIPT).write_text(json.dumps({**receipt, **origin()}), "utf-8")


def sync_checkout(uv: str, *flags: str) -> None:
    """Bring .venv, which runs this checkout in place, up to date."""
    make_environment(uv, CHECKOUT_ENV)
    require("install the libraries", CHECK_NETWORK, uv, *SYNC, *flags, environment=CHECKOUT_ENV)
    # uv compiles the dependencies but not this checkout, and Python may be told not to either.
    compile_all = [tool(CHECKOUT_ENV, "python"), "-m", "compileall", "-q", "hippocampus"]
    require("compile the package", "Check the folder's permissions.", *compile_all)


def refresh_earlier_environment(uv: str) -> None:
    """Keep the .venv of an earlier release working: MCP clients and scripts may name it."""
    added = extras_added(CHECKOUT_ENV)
    flags, _ = parts_with_wheels(uv, CHECKOUT_ENV)
    sync_checkout(uv, *flags, *added)


def put_on_path(command: Path) -> None:
    folder = Path(os.environ.get("XDG_BIN_HOME") or Path.home() / ".local/bin")
    link = folder / command.name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if WINDOWS:  # A link needs privileges there, and the launcher names its Python in full.
            shutil.copyfile(command, link)
        elif not link.exists() or link.resolve() == tool(CHECKOUT_ENV, "hippocampus"):
            link.unlink(missing_ok=True)
            link.symlink_to(command)
        elif not link.samefile(command):
            say(f"{link} is another program, and was left alone. Ours is {command}")
            return
    except OSError as error:
        say(f"Could not write {link} ({error.strerror}). The command is {command}")
        return
    found = shutil.which("hippocampus")
    if found and link.samefile(found):
        return
    if WINDOWS:
        say(f"To run `hippocampus` from anywhere, add {folder} to Path in your user variables.")
    else:
        say("To run `hippocampus` from anywhere, add this line to your shell's profile:")
        say(f'  export PATH={shlex.quote(str(folder))}:"$PATH"')


def user_environment() -> Path:
    usual = os.environ["LOCALAPPDATA"] if WINDOWS else Path.home() / ".local/share"
    return Path(os.environ.get("XDG_DATA_HOME") or usual, "hippocampus", "venv").absolute()


def set_up(environment: Path, options: list[str]) -> int:
    python = str(tool(environment, "python"))
    return subprocess.call([python, "-P", "-m", "hippocampus", "install", *options])


def is_roomy(folder: str) -> bool:
    """Say whether the tests could keep their files, and run their scripts, in a folder."""
    if sys.platform != "linux" or not os.access(folder, os.W_OK):
        return False
    return shutil.disk_usage(folder).free > 2**33 and not os.statvfs(folder).f_flag & os.ST_NOEXEC


def test(arguments: list[str]) -> int:
    say(f"Installing into {CHECKOUT_ENV}")
    found = shutil.which("uv", path=str(tool(CHECKOUT_ENV, "uv").parent)) or shutil.which("uv")
    with tempfile.TemporaryDirectory() as scratch:
        sync_checkout(found or fetch_uv(Path(scratch)), "--all-extras")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each worker compiles every test.
    if is_roomy(IN_MEMORY):  # A tenth faster than on a disk.
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", IN_MEMORY)
    pytest = [str(tool(CHECKOUT_ENV, "python")), "-m", "pytest", "-n", "auto", "-m", QUICK_TIER]
    return subprocess.call([*pytest, *arguments], cwd=ROOT)


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["--test"]:
        return test(arguments[1:])
    if {"-h", "--help"} & set(arguments):
        print(__doc__, end="")
        return 0
    if "--env-only" in arguments and len(arguments) > 1:
        say("--env-only takes no other option. Give those to `hippocampus install` afterwards.")
        return 2
    environment = user_environment()
    if "--dry-run" in arguments:
        if current_receipt(environment):
            return set_up(environment, arguments)
        say(f"Would install into {environment}. This trial uses a temporary folder.")
        with tempfile.TemporaryDirectory() as scratch:
            build(Path(scratch, "venv"))
            return set_up(Path(scratch, "venv"), arguments)
    build(environment)
    # A developer's has pytest, and is left to --test.
    if tool(CHECKOUT_ENV, "hippocampus").exists() and not tool(CHECKOUT_ENV, "pytest").exists():
        refresh_earlier_environment(lasting_uv(environment.parent))
    put_on_path(tool(environment, "hippocampus"))
    if "--env-only" in arguments:
        sys.stdout.buffer.write(os.fsencode(tool(environment, "hippocampus")) + b"\n")
        return 0
    return set_up(environment, arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except OSError as error:
        sys.exit(f"Could not install hippocampus: {error}. Check permissions and free disk space.")
    except KeyboardInterrupt:
        sys.exit("Stopped. Run this again to finish the install.")
