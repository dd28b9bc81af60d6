"""What export and import cost on a large store, beside listing the same store.

Run `python -m benchmarks.export [MEMORIES]`. It needs a system with `os.wait4`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from benchmarks import synthetic
from benchmarks.labelled import empty_store
from hippocampus.search import indexing

_RESTORE = """
import sys
from pathlib import Path
from hippocampus import wiring
from hippocampus.transfer import restoring
restoring.restore(wiring.open_workspace(), Path(sys.argv[1]))
"""


def cost(workspace: Path, *args: str) -> tuple[float, float]:
    """Seconds of CPU, and the peak of resident memory in MB. No model is loaded."""
    places = {"WORKSPACE": str(workspace), "HIPPOCAMPUS_MODELS": str(workspace / "no-models")}
    process = subprocess.Popen(
        [sys.executable, *args], env=os.environ | places, stdout=subprocess.DEVNULL
    )
    if sys.platform == "win32":
        raise SystemExit("This benchmark needs `wait4`, which Windows does not have.")
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{args} failed.")
    per_megabyte = 10**6 if sys.platform == "darwin" else 10**6 / 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_megabyte


def build(folder: str, memories: str) -> None:
    with patch.object(indexing, "update"):
        synthetic.build(Path(folder, "full"), int(memories))
    empty_store(Path(folder, "empty"))


def main(memories: str = "100000") -> None:
    with tempfile.TemporaryDirectory() as folder:
        full, empty, file = Path(folder, "full"), Path(folder, "empty"), Path(folder, "all.json")
        # In a child, since a process starts with its parent's peak.
        builder = "import sys; from benchmarks.export import build; build(*sys.argv[1:])"
        cost(full, "-c", builder, folder, memories)
        jobs: dict[str, tuple[Path, *tuple[str, ...]]] = {
            "list --all --json": (full, "-m", "hippocampus", "list", "--all", "--json"),
            "export, JSON": (full, "-m", "hippocampus", "export", str(file)),
            "import, with the search cache": (empty, "-c", _RESTORE, str(file)),
        }
        costs = []
        for name, (workspace, *args) in jobs.items():
            costs.append(cost(workspace, *args))
            (seconds, peak), (base_seconds, base_peak) = costs[-1], costs[0]
            print(
                f"{name}: {seconds:.1f} s ({seconds / base_seconds:.1f}x), "
                f"{peak:.0f} MB ({peak / base_peak:.1f}x)",
                flush=True,
            )
        print(f"The export is {file.stat().st_size / 10**6:.0f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:])
