"""Time and peak memory of each command as the store grows, and a verdict on each target.

python -m benchmarks.scale [--keep FOLDER] [--sizes 3000 30000 100000] [--cpu] [--released SRC]
"""

import argparse
import json
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks import parsing, synthetic, weighing
from benchmarks.weighing import Cost
from hippocampus.workspace import Context

COMMAND = [sys.executable, "-P", "-m", "hippocampus"]
NEW_TURNS = 100
ENCODE, EMPTY, DECAY = f"`encode`, {NEW_TURNS} new turns", "`encode`, nothing new", "`decay`"
COLD, WARM, CORE = "Cold recall", "Warm recall", "`load-core`"
BLOCK = "Warm block"
REMEMBER, EDIT, FORGET_ID = "`remember`", "`edit`", "`forget ID`"
FIRST_EMPTY = "`encode`, nothing new, after another write"
BARE, RELEASED = "`python -c pass`", "`forget --match` in an earlier release"
FORGET, DASHBOARD = "`forget --match`", "`dashboard`"
# How many times longer each may take for ten times the data.
GROWTH = {
    **dict.fromkeys([REMEMBER, EDIT, ENCODE], 2),
    **dict.fromkeys([FORGET, FORGET_ID, COLD], 3),
    **dict.fromkeys([DECAY, DASHBOARD, WARM], 12),
}
EMPTY_RATIO, FORGET_MEGABYTES, FORGET_SHARE = 10, 400, 0.1
# "Flat" is at most this many times longer from the smallest store to the largest.
FLAT = 1.25
BLOCK_RATIO = 1.5
COLD_SECONDS, WARM_SECONDS, WARM_MEGABYTES, PARSE_SECONDS = 0.5, 0.1, 500, 3
_ROUNDS, _WRITING_ROUNDS = 7, 3

Costs = dict[int, dict[str, Cost]]
# What is measured, the figure, its limit, and their unit.
Target = tuple[str, float, float, str]


def kept(folder: Path, make: Callable[[Path], object]) -> Path:
    """Built again each day, since an older store's turns would be past their retention."""
    mark = folder.with_name(f"{folder.name}.built-{datetime.now(UTC):%Y-%m-%d}")
    if not (mark.exists() and folder.exists()):
        print(f"Building {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        make(folder)
        mark.touch()
    return folder


def timed(store: Path, *args: str) -> Cost:
    return weighing.run(*COMMAND, "--workspace", str(store), *args)[0]


def writers(store: Path) -> dict[str, Cost]:
    """Run each everyday write once, and check that it did its work."""
    command, chat = [*COMMAND, "--workspace", str(store)], store.with_name("chat.jsonl")
    name, costs = synthetic.write_chat(chat, NEW_TURNS), {}

    def run(label: str, *args: str) -> Any:
        costs[label], printed = weighing.run(*command, *args, "--json")
        return json.loads(printed)

    timed(store, "import", str(chat))
    encoded = run(ENCODE, "encode", "--no-llm")
    [memory] = run(REMEMBER, "remember", f"My boat is called {name[::-1].title()}")
    edited = run(EDIT, "edit", memory["id"], memory["content"].replace("boat", "canoe"))
    receipts = [
        run(FORGET, "forget", "--match", name, "--yes"),
        run(FORGET_ID, "forget", edited["id"], "--yes"),
    ]
    if not encoded["new"] or any(one["traces"] or not one["memories"] for one in receipts):
        sys.exit(f"The work was not done: {encoded} {receipts}")
    return costs


def released_forget(source: Path, folder: Path, size: int) -> Cost:
    """Time `forget --match` of the release whose source is there, on a store that it built."""
    python = ["/usr/bin/env", f"PYTHONPATH={source}", sys.executable, "-P"]
    build = "import pathlib, sys, benchmarks.synthetic as s; s.build(pathlib.Path(sys.argv[1]), %d)"
    store = kept(
        folder / f"released-{size}", lambda at: weighing.run(*python, "-c", build % size, str(at))
    )
    command, chat = [*python, "-m", "hippocampus", "--workspace", str(store)], folder / "chat.jsonl"
    name = synthetic.write_chat(chat, 2)
    weighing.run(*command, "import", str(chat))
    weighing.run(*command, "encode", "--no-llm")
    return weighing.run(*command, "forget", "--match", name, "--yes")[0]


def measure(stores: dict[int, Path]) -> Costs:
    for store in stores.values():
        if not Context(store).embedder():
            sys.exit("There is no embedding model. `hippocampus install` fetches it.")
    costs: Costs = {
        size: {DECAY: timed(store, "decay"), DASHBOARD: timed(store, "dashboard")}
        for size, store in stores.items()
    }
    written = [list(map(writers, stores.values())) for _ in range(_WRITING_ROUNDS)]
    for size, runs in zip(stores, zip(*written, strict=True), strict=True):
        costs[size] |= {name: weighing.typical([one[name] for one in runs]) for name in runs[0]}
        costs[size][FIRST_EMPTY] = timed(stores[size], "encode", "--no-llm")
        bare = [weighing.run(sys.executable, "-c", "pass")[0] for _ in range(_ROUNDS)]
        costs[size][BARE] = weighing.typical(bare)
    chance = random.Random(1)
    questions = [f"what about {synthetic.phrase(chance, n % 5 + 2)}?" for n in range(101)]
    quick: dict[str, Callable[[int], list[str]]] = {
        EMPTY: lambda _: ["encode", "--no-llm"],
        CORE: lambda _: ["load-core"],
        COLD: lambda number: ["recall", questions[number], "--peek"],
    }
    for name, args in quick.items():
        # The stores take turns, so that a busy moment slows them all alike.
        rounds = [[timed(store, *args(n)) for store in stores.values()] for n in range(_ROUNDS)]
        for size, taken in zip(stores, zip(*rounds, strict=True), strict=True):
            costs[size][name] = weighing.typical(list(taken))
    for size, store in stores.items():
        batch = [*COMMAND, "--workspace", str(store), "recall", "--batch", "--json", "--peek"]
        costs[size][WARM] = weighing.per_line(batch, questions)
        # As the plugin asks: with the turns before, and in words that are sure to get a block.
        turns = [
            {"prompt": f"{question} I wonder", "messages": [{"role": "user", "text": before}]}
            for before, question in pairwise([questions[-1], *questions])
        ]
        costs[size][BLOCK] = weighing.per_line([*batch, "--hook"], list(map(json.dumps, turns)))
    return costs


def targets(costs: Costs, seconds: Callable[[Cost], float]) -> Iterator[Target]:
    def ratio(name: str, small: int, large: int) -> tuple[str, float]:
        grown = seconds(costs[large][name]) / seconds(costs[small][name])
        return f"{name}, {small:,} to {large:,}", grown

    for name, limit in GROWTH.items():
        for small, large in pairwise(costs):
            if large == 10 * small:
                yield *ratio(name, small, large), limit, "×"
    for name in (EMPTY, CORE) if len(costs) > 1 else ():
        yield *ratio(name, min(costs), max(costs)), FLAT, "×"
    for size, at_size in costs.items():
        for name in (EMPTY, FIRST_EMPTY) if size == max(costs) else ():
            share = seconds(at_size[name]) / seconds(at_size[BARE])
            yield f"{name}, against {BARE}", share, EMPTY_RATIO, "×"
        if RELEASED in at_size:
            share = seconds(at_size[FORGET]) / seconds(at_size[RELEASED])
            yield f"{FORGET} at {size:,}, against that release", share, FORGET_SHARE, "×"
    if middle := costs.get(10_000):
        yield f"{COLD} at 10,000", 1000 * seconds(middle[COLD]), 1000 * COLD_SECONDS, " ms"
        yield (
            f"{BLOCK} against warm recall, at 10,000",
            seconds(middle[BLOCK]) / seconds(middle[WARM]),
            BLOCK_RATIO,
            "×",
        )
    if largest := costs.get(100_000):
        yield f"{WARM} at 100,000", 1000 * seconds(largest[WARM]), 1000 * WARM_SECONDS, " ms"
        yield f"{WARM} at 100,000, memory", largest[WARM].megabytes, WARM_MEGABYTES, " MB"
        for name in (FORGET, FORGET_ID):
            yield f"{name} at 100,000, memory", largest[name].megabytes, FORGET_MEGABYTES, " MB"


def parsing_targets(folder: Path, *, by_cpu: bool) -> Iterator[Target]:
    for generation in parsing.GENERATIONS:
        host = kept(folder / generation, partial(parsing.write, generation=generation))
        wall, cpu, _ = parsing.read(host)
        name = f"Parsing {parsing.MEGABYTES} MB of {generation} transcripts"
        yield name, cpu if by_cpu else wall, PARSE_SECONDS, " s"


def report(costs: Costs, found: list[Target]) -> str:
    def cell(cost: Cost) -> str:
        scale, unit, digits = (1, "s", 1) if cost.cpu >= 2 else (1000, "ms", 0)
        wall, cpu = (f"{scale * taken:,.{digits}f}" for taken in (cost.wall, cost.cpu))
        return f"{wall} ({cpu}) {unit}, {cost.megabytes:,.0f} MB"

    rows = [["Wall (processor) time, peak memory", *(f"{size:,} memories" for size in costs)]]
    rows.append(["---"] * len(rows[0]))
    for name in costs[max(costs)]:
        rows.append([name, *(cell(one[name]) if name in one else "" for one in costs.values())])
    rows += [[], ["Target", "Measured", "At most", "Verdict"], ["---"] * 4]
    for name, figure, limit, unit in found:
        verdict = "met" if figure <= limit else "missed"
        rows.append([name, f"{figure:.{2 * (figure < 20)}f}{unit}", f"{limit:g}{unit}", verdict])
    return "\n".join(f"| {' | '.join(row)} |" if row else "" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Each command's cost as the store grows.")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build here, and reuse it")
    parser.add_argument("--sizes", type=int, nargs="+", default=[3_000, 30_000, 100_000])
    parser.add_argument("--cpu", action="store_true", help="judge by processor time")
    parser.add_argument("--released", type=Path, metavar="SRC", help="compare with this checkout")
    args = parser.parse_args()
    os.environ.pop("OPENCLAW_STATE_DIR", None)  # No real host's chats may be read.
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        os.environ["HIPPOCAMPUS_KEYS"] = str(folder / "keys")
        stores = {
            size: kept(folder / f"store-{size}", partial(synthetic.build, memories=size))
            for size in sorted(args.sizes)
        }
        costs = measure(stores)
        if args.released:
            largest = max(stores)
            costs[largest][RELEASED] = released_forget(args.released.absolute(), folder, largest)
        found = list(targets(costs, lambda cost: cost.cpu if args.cpu else cost.wall))
        print(report(costs, [*found, *parsing_targets(folder, by_cpu=args.cpu)]))


if __name__ == "__main__":
    main()
