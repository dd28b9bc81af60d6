"""The host's command line."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hippocampus.language.text import one_line, shorten
from hippocampus.openclaw.variables import Variables
from hippocampus.records import shell
from hippocampus.records.errors import HippocampusError

# Only 2026.2.12 and 2026.9.6 have been run; where the change falls between them is a guess.
_FIRST_MODERN = (2026, 4)


class HostError(HippocampusError):
    """The host's command failed."""


class HostTimeoutError(HostError):
    """The host's command did not finish in time, and was killed."""


@dataclass(frozen=True)
class Step:
    """One change to the host, with the way to make it by hand should it fail."""

    description: str
    by_hand: str
    apply: Callable[[], object]


class OpenClaw:
    def __init__(self, binary: str, state: Path) -> None:
        self.binary = binary
        self._state = state

    @classmethod
    def find(cls, state: Path, remembered: str = "") -> "OpenClaw | None":
        """Find the host on the PATH, or where `install` found it: a job may have another PATH."""
        binary = shutil.which("openclaw") or shutil.which(remembered)
        return cls(binary, state) if binary else None

    @cached_property
    def version(self) -> tuple[int, ...]:
        found = re.search(r"(\d{4})\.(\d+)\.(\d+)", self.run("--version"))
        if not found:
            raise HostError("`openclaw --version` printed no version. Check the installation.")
        return tuple(map(int, found.groups()))

    @property
    def is_modern(self) -> bool:
        """Say whether the host has command jobs and `infer`, and tells a plugin who speaks."""
        return self.version >= _FIRST_MODERN

    def run(self, *args: str, timeout: float = 180) -> str:
        name = " ".join(["openclaw", *args[:2]])
        try:
            process = subprocess.Popen(
                [*_launcher(self.binary), *args],
                env=os.environ | Variables(self._state).for_the_host(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
                creationflags=shell.NO_WINDOW,
            )
        except OSError as error:
            raise HostError(f"`{name}` could not be started: {error.strerror}") from error
        with process:
            try:
                output, errors = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                _end(process)
                # Not chained: the original carries argv, which may hold a prompt.
                raise HostTimeoutError(f"`{name}` did not finish in {timeout:g} s") from None
            except BaseException:
                _end(process)
                raise
        if process.returncode:
            raise HostError(f"`{name}` failed: {shorten(one_line(errors.strip() or output), 300)}")
        return output

    def json(self, *args: str, timeout: float = 180) -> Any:
        output = self.run(*args, "--json", timeout=timeout)
        # Warnings and plugin logs may come first.
        for start in re.finditer(r"^\{", output, re.MULTILINE):
            try:
                return json.JSONDecoder().raw_decode(output, start.start())[0]
            except json.JSONDecodeError:
                continue
        raise HostError(f"`openclaw {' '.join(args[:2])}` printed no JSON")

    def step(self, description: str, *commands: Sequence[str]) -> Step:
        by_hand = " && ".join(shell.join(["openclaw", *command]) for command in commands)
        return Step(description, by_hand, lambda: [self.run(*command) for command in commands])


def _end(process: "subprocess.Popen[str]") -> None:
    """Kill a process and its children, since `openclaw` only launches the one that works."""
    if sys.platform == "win32":
        taskkill = ["taskkill", "/T", "/F", "/PID", str(process.pid)]
        subprocess.run(taskkill, capture_output=True, creationflags=shell.NO_WINDOW)
    else:
        with suppress(ProcessLookupError, PermissionError):  # All gone; macOS says the second.
            os.killpg(process.pid, signal.SIGKILL)


def _launcher(binary: str) -> list[str]:
    """Return the command that starts the host, avoiding npm's batch file on Windows.

    cmd.exe would run parts of a prompt as commands.
    """
    shim = Path(binary)
    if shim.suffix.lower() not in (".cmd", ".bat"):
        return [binary]
    node = shutil.which("node", path=shim.parent) or shutil.which("node")
    # A global install, and one in a project's node_modules/.bin.
    for packages in (shim.parent / "node_modules", shim.parent.parent):
        if node and (script := packages / "openclaw" / "openclaw.mjs").is_file():
            return [node, str(script)]
    raise HostError(
        f"{binary} is a batch file, which cannot be given text safely, and no openclaw.mjs and "
        "node were found for it. Install the host with `npm install -g openclaw`."
    )
