"""Runs hippocampus, mem0, MemPalace and BM25 on the same conversations, and prints the tables."""

import argparse
import gzip
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.peers import deletion, enlarging, environments, report, trials
from benchmarks.peers.sandbox import Sandbox, TrialError
from benchmarks.peers.scoring import Record
from benchmarks.peers.systems import SYSTEMS, System

_COLD_RUNS = 5
_WARM_UP_TURNS = 10


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number from 1 up")
    return int(text)


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks.peers", description=__doc__)
    add, keys = parser.add_argument, [system.key for system in SYSTEMS]
    shared = Path(os.environ.get("HIPPOCAMPUS_SHARED", "../shared"))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hippocampus-peers")
    add("data", nargs="?", type=Path, default=shared / "data/locomo", help="labelled conversations")
    add("--conversations", type=_count, metavar="N", help="only the first N")
    add("--times", type=_count, default=1, metavar="N", help="stores N times as large, padded")
    add("--speed", action="store_true", help="leave out the deletion trial")
    add("--only", nargs="+", choices=keys, default=keys, metavar="SYSTEM", help=", ".join(keys))
    add("--cache", type=Path, default=cache, help="where environments are kept (%(default)s)")
    return parser


def prepared(systems: list[System], cache: Path) -> list[System]:
    environments.fetch_model(cache)
    ready = []
    for system in systems:
        if tool := environments.missing_tool(system.environment, cache):
            _say(f"Left out: {system.name}. Put {tool} on PATH to install it.")
            continue
        if system.environment:
            environments.install(system.environment, cache)
        ready.append(system)
    return ready


def measure(
    systems: list[System], chats: list[dict[str, Any]], cache: Path, *, with_deletion: bool
) -> list[Record]:
    records = [Record(system) for system in systems]
    # This also compiles each system's code and reads it into the page cache, off the clock.
    for record in records:
        _say(f"{'Deletion trial' if with_deletion else 'Warming up'}: {record.system.name}")
        with tempfile.TemporaryDirectory() as scratch:
            sandbox = Sandbox(record.system, cache, Path(scratch))
            if with_deletion and record.system.role != "limit":
                record.traces = deletion.run(sandbox, chats[0]["messages"])
            else:
                sandbox.create()
                sandbox.ingest(chats[0]["messages"][:_WARM_UP_TURNS])
    for number, chat in enumerate(chats, 1):
        _say(f"Conversation {number} of {len(chats)}")
        with tempfile.TemporaryDirectory() as scratch:
            entrants = [(Sandbox(r.system, cache, Path(scratch, r.system.key)), r) for r in records]
            trials.run(entrants, chat, cold_runs=math.ceil(_COLD_RUNS / len(chats)))
        _say("  Recall@10 so far: " + ", ".join(f"{r.system.key} {r.recall:.3f}" for r in records))
    return records


def main(argv: list[str] | None = None) -> None:
    options = parser()
    args = options.parse_args(argv)
    if not hasattr(os, "wait4"):
        options.error("this needs Linux or macOS, to weigh each process. On Windows, use WSL.")
    paths = sorted(args.data.glob("*.json.gz"))
    # Not through benchmarks.labelled, whose imports would add to every child's peak memory.
    chats = [json.loads(gzip.decompress(path.read_bytes())) for path in paths]
    if not chats or not all(chat.get("questions") for chat in chats):
        options.error(f"{args.data} has no *.json.gz files with questions. Name the locomo folder.")
    if args.times > 1 and len(chats) < 2:
        options.error("--times pads each store with the other conversations, so it needs two.")
    chats = [
        enlarging.enlarged(chat, [other for other in chats if other is not chat], args.times)
        for chat in chats[: args.conversations]
    ]
    systems = [system for system in SYSTEMS if system.key in args.only]
    cache = args.cache.resolve()
    try:
        if not (systems := prepared(systems, cache)):
            sys.exit("No system is left to measure.")
        records = measure(systems, chats, cache, with_deletion=not args.speed)
    except (TrialError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    tables = (report.quality(records), report.speed(records), report.aims(records))
    print("\n\n".join(filter(None, tables)))


def _say(notice: str) -> None:
    print(notice, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
