"""One system's store in a scratch folder, and what its processes cost. Needs `os.wait4`."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.peers.adapters.protocol import Message
from benchmarks.peers.systems import Argv, System
from hippocampus.models.model_files import models_dir

_REPOSITORY = Path(__file__).parents[2]
_QUIET = {
    "ANONYMIZED_TELEMETRY": "False",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "MEM0_TELEMETRY": "False",
    "ORT_DISABLE_TELEMETRY": "1",
}


class TrialError(Exception):
    """A system failed, or a figure would mean nothing."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    # A child starts with its parent's peak, so the harness imports nothing heavy.
    megabytes: float


class Process:
    def __init__(self, system: System, child: subprocess.Popen[bytes], log: Path) -> None:
        self._system, self._child, self._log = system, child, log

    def ask(self, question: str) -> list[str]:
        assert self._child.stdin
        try:
            self._child.stdin.write(f"{question}\n".encode())
            self._child.stdin.flush()
        except BrokenPipeError as error:
            raise self._failure("stopped") from error
        return self.answer()

    def answer(self) -> list[str]:
        assert self._child.stdout
        line = self._child.stdout.readline()
        if not line:
            raise self._failure("gave no answer")
        return self._system.cited(json.loads(line))

    def cpu_seconds(self) -> float | None:
        """So far, with its children's. Only Linux tells this of a running process."""
        return _cpu_seconds(self._child.pid) if sys.platform == "linux" else None

    def finish(self) -> tuple[float, float]:
        """Seconds of CPU, and the peak of resident memory in MB."""
        assert self._child.stdin and self._child.stdout
        self._child.stdin.close()
        self._child.stdout.read()
        _, status, used = os.wait4(self._child.pid, 0)
        self._child.returncode = os.waitstatus_to_exitcode(status)
        if status:
            raise self._failure(f"exited with {self._child.returncode}")
        unit = 1 if sys.platform == "darwin" else 1024
        return used.ru_utime + used.ru_stime, used.ru_maxrss * unit / 10**6

    def _failure(self, what: str) -> TrialError:
        self._child.wait()  # Its last words come after its pipes close.
        said = self._log.read_text("utf-8", "replace")[-2000:]
        return TrialError(f"{self._system.name} {what}:\n{said}")


class Sandbox:
    """`home` is the working, home and temporary folder, so it holds all that the system writes."""

    def __init__(self, system: System, cache: Path, folder: Path) -> None:
        self.system, self.home = system, folder / "home"
        self._program, self._folder = system.program(cache), folder
        self.home.mkdir(parents=True)
        self._env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(self.home),
            "TMPDIR": str(self.home),
            "WORKSPACE": str(self.home / "workspace"),
            "HIPPOCAMPUS_MODELS": str(models_dir()),
            "PEERS_MODEL": str(cache / "model"),
            "PYTHONPATH": str(_REPOSITORY),
            "PYTHONPYCACHEPREFIX": str(cache / "bytecode"),
            "NODE_COMPILE_CACHE": str(cache / "bytecode" / "node"),
            "PYTHONUTF8": "1",
            **_QUIET,
            **system.settings,
        }

    def create(self) -> None:
        self._run([self.system.create()])

    def ingest(self, messages: list[Message]) -> Usage:
        chat = self._folder / "chat.jsonl"
        chat.write_text("".join(json.dumps(message) + "\n" for message in messages))
        return self._run(self.system.ingest(chat))

    def delete(self, ids: list[str]) -> None:
        self._run(self.system.delete(ids))

    def ask_cold(self, question: str) -> Usage:
        """The clock stops at the answer, so a slow exit costs only CPU time."""
        started = time.perf_counter()
        with self.started(self.system.ask(question)) as process:
            process.answer()
            return Usage(time.perf_counter() - started, *process.finish())

    def ask_all(self, questions: list[str]) -> list[list[str]]:
        with self.started(self.system.serve()) as process:
            answers = [process.ask(question) for question in questions]
            process.finish()
        return answers

    @contextmanager
    def started(self, args: Argv) -> Iterator[Process]:
        log, pipe = self._folder / "stderr.txt", subprocess.PIPE
        argv = [*self._program, *args]
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                argv, stdin=pipe, stdout=pipe, stderr=errors, cwd=self.home, env=self._env
            ) as child,
        ):
            yield Process(self.system, child, log)

    def _run(self, commands: list[Argv]) -> Usage:
        started, costs = time.perf_counter(), []
        for args in commands:
            with self.started(args) as process:
                costs.append(process.finish())
        cpu_seconds, peaks = zip(*costs, strict=True)
        return Usage(time.perf_counter() - started, sum(cpu_seconds), max(peaks))


def _cpu_seconds(pid: int) -> float:
    process = Path("/proc", str(pid))
    try:
        # Its own user and system time, then those of the children that it has waited for.
        ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:15]
        children = (process / "task" / str(pid) / "children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):  # It ended, and its parent has its time.
        return 0.0
    own = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
    return own + sum(_cpu_seconds(int(child)) for child in children)
