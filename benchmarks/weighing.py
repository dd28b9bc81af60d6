"""Time and peak memory of a command, each in a process of its own. Needs Linux or macOS."""

import subprocess
import sys
import time
from dataclasses import dataclass
from statistics import median

# A child's peak memory includes its parent's at the fork, so a small process starts and weighs it.
_WEIGH = """
import os, sys, time
started = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
wall, cpu = time.perf_counter() - started, used.ru_utime + used.ru_stime
print(wall, cpu, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), file=sys.stderr)
sys.exit(status != 0)
"""
_WEIGHING = [sys.executable, "-S", "-c", _WEIGH]


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float


def typical(costs: list[Cost]) -> Cost:
    """The median times, and the highest peak."""
    return Cost(
        median(cost.wall for cost in costs),
        median(cost.cpu for cost in costs),
        max(cost.megabytes for cost in costs),
    )


def run(*argv: str) -> tuple[Cost, str]:
    """Also gives what it printed."""
    done = subprocess.run([*_WEIGHING, *argv], capture_output=True, text=True, check=False)
    return _cost(done.returncode, done.stderr), done.stdout


def per_line(argv: list[str], lines: list[str]) -> Cost:
    """The cost of answering one more line: the median wait, and the mean processor time."""
    (start_up, _), (whole, waits) = _converse(argv, lines[:1]), _converse(argv, lines)
    return Cost(median(waits[1:]), (whole.cpu - start_up.cpu) / len(waits[1:]), whole.megabytes)


def _converse(argv: list[str], lines: list[str]) -> tuple[Cost, list[float]]:
    pipe, waits = subprocess.PIPE, []
    with subprocess.Popen(
        [*_WEIGHING, *argv], stdin=pipe, stdout=pipe, stderr=pipe, text=True
    ) as process:
        assert process.stdin and process.stdout
        for line in lines:
            started = time.perf_counter()
            print(line, file=process.stdin, flush=True)
            if not process.stdout.readline():
                break
            waits.append(time.perf_counter() - started)
        _, said = process.communicate()
    return _cost(process.returncode, said), waits


def _cost(status: int, said: str) -> Cost:
    if status:
        sys.exit(f"A measured command failed:\n{said}")
    return Cost(*map(float, said.splitlines()[-1].split()))
