"""The host's command line."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hippocampus.core.errors import HippocampusError
from hippocampus.core.text import one_line, shorten

# Only 2026.2.12 and 2026.9.6 have been run; where the change falls between them is a guess.
_FIRST_MODERN = (2026, 4)


class HostError(HippocampusError):
    """The host's command failed."""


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
        """`remembered` is where `install` found it: a job may run with another PATH."""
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
        """Whether it has command jobs and `infer`, and tells a plugin who is speaking."""
        return self.version >= _FIRST_MODERN

    def run(self, *args: str, timeout: float = 180) -> str:
        name = " ".join(["openclaw", *args[:2]])
        try:
            done = subprocess.run(
                [self.binary, *args],
                env=os.environ | {"OPENCLAW_STATE_DIR": str(self._state)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            # Not chained: the original carries argv, which may hold a prompt.
            raise HostError(f"`{name}` did not finish in {timeout:g} s") from None
        except OSError as error:
            raise HostError(f"`{name}` could not be started: {error.strerror}") from error
        if done.returncode:
            reason = shorten(one_line(done.stderr.strip() or done.stdout), 300)
            raise HostError(f"`{name}` failed: {reason}")
        return done.stdout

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
        by_hand = " && ".join(shlex.join(["openclaw", *command]) for command in commands)
        return Step(description, by_hand, lambda: [self.run(*command) for command in commands])
