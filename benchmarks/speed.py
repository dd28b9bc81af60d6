"""Recall and `load-core` on a large store, beside a bare Python started in the same run.

python -m benchmarks.speed [MEMORIES]      10,000 by default, with five times as many turns
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.synthetic import TURNS_PER_MEMORY, build, phrase

COMMAND = str(Path(sys.executable).with_name("hippocampus"))
# A child's peak memory includes its parent's at the fork, so a small process starts and weighs it.
_WEIGH = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def seconds(*argv: str) -> float:
    started = time.perf_counter()
    subprocess.run(argv, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def megabytes(*argv: str) -> float:
    peak = int(subprocess.check_output([sys.executable, "-c", _WEIGH, *argv]))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def warm_seconds(questions: list[str]) -> list[float]:
    argv = [COMMAND, "recall", "--batch", "--json", "--peek"]
    taken = []
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdin and process.stdout
        for question in questions:
            started = time.perf_counter()
            print(question, file=process.stdin, flush=True)
            if not process.stdout.readline():
                sys.exit("recall stopped")
            taken.append(time.perf_counter() - started)
    return taken[1:]


def main(memories: int, workspace: Path) -> None:
    build(workspace, memories)
    os.environ["WORKSPACE"] = str(workspace)
    chance = random.Random(1)
    questions = [f"what about {phrase(chance, chance.randint(2, 6))}?" for _ in range(201)]
    pairs = [
        (seconds(sys.executable, "-c", "pass"), seconds(COMMAND, "load-core")) for _ in range(31)
    ]
    bare = median(pair[0] for pair in pairs)
    rows = {
        "`python -c pass`": bare,
        "`load-core`": median(pair[1] for pair in pairs),
        "Warm recall": median(warm_seconds(questions)),
        "Cold recall": median(seconds(COMMAND, "recall", q, "--peek") for q in questions[:9]),
    }
    print(f"{memories:,} memories and {memories * TURNS_PER_MEMORY:,} turns\n")
    print("| | Median | Times a bare Python |\n| --- | --- | --- |")
    for name, taken in rows.items():
        print(f"| {name} | {taken * 1000:.0f} ms | {taken / bare:.1f} |")
    print(
        f"\nA cold recall peaks at {megabytes(COMMAND, 'recall', questions[0], '--peek'):.0f} MB."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 10_000, Path(scratch))
