"""How the time and size of each view of the web app grow with the store.

python -m benchmarks.web [--keep FOLDER] [--sizes 1000 100000] [--cpu]
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import median

import httpx

from benchmarks import synthetic
from benchmarks.scale import COMMAND, kept
from hippocampus.memories import browsing
from hippocampus.records.memory import Memory
from hippocampus.records.turn import Turn, turn_key
from hippocampus.wiring import open_workspace
from hippocampus.writer import changing

RATIO, KILOBYTES = 3, 300
_ROUNDS, _ROUNDS_AFTER_A_CHANGE = 9, 5
_NAMES = "Runa Tomas Ingrid Eirik Noor Okafor Marit Halvard Bergen Atlas".split()


def add_people(store: Path) -> None:
    """Give every view something to show: names, topics, plans and proposals."""
    context, chance = open_workspace(store), random.Random(0)
    if browsing.topics(context, limit=1):
        return
    with changing(context) as transaction:
        for number in range(200):
            one, other = chance.sample(_NAMES, 2)
            text = f"User and {one} made {synthetic.phrase(chance, 3)} with {other}"
            memory = Memory.fresh(transaction.index.new_id(), text, 0.6, transaction.today)
            memory.topic = f"topic {number % 20}"
            memory.status = "active" if number % 40 else "proposed"
            memory.event_date = None if number % 9 else transaction.today + timedelta(number)
            transaction.index.add(memory)


def views(store: Path, chance: random.Random) -> dict[str, str]:
    """Return each view's address. No question is asked twice."""
    older = chance.randrange(300, 900)
    [memory] = browsing.page(open_workspace(store), browsing.IN_USE, limit=1, offset=older)
    return {
        "Home": "/",
        "Memories": "/memories",
        "Memories, of a topic": "/memories?topic=topic 3",
        "Memories, of a week": "/memories?when=week",
        "Memories, of a person": "/memories?who=Runa",
        "Search": f"/memories?q={memory.content}",
        "A memory": f"/memory?id={memory.id}",
        "People": "/people",
        "A person": "/person?name=Runa",
        "Diary": "/diary",
        "A conversation": f"/conversation?at={memory.sources[0].turn}",
        "What the agent sees": "/agent",
        "The same, trying a message": f"/agent?q=do I like {synthetic.phrase(chance, 3)}",
        "Review": "/review",
        "Privacy": "/privacy",
        "What expires": "/privacy/expiry",
        "Audit trail": "/privacy/log",
        "Import and export": "/privacy/transfer",
    }


@contextmanager
def served(store: Path, *, cpu: bool) -> Iterator[tuple[httpx.Client, Callable[[], float]]]:
    """Run the app, and yield a signed-in client and the clock to time it by."""
    command = [*COMMAND, "--workspace", str(store), "ui", "--no-open", "--json"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as app:
        try:
            assert app.stdout
            link = httpx.URL(json.loads(app.stdout.readline())["url"])
            with httpx.Client(base_url=link.join("/"), trust_env=False, timeout=600) as browser:
                browser.get(link, follow_redirects=True).raise_for_status()
                yield browser, partial(_cpu_seconds, app.pid) if cpu else time.perf_counter
        finally:
            app.terminate()


def measure(stores: list[Path], *, cpu: bool) -> None:
    """Print a table. The stores take turns, so that a busy moment slows both alike."""
    chance = random.Random(0)
    times: dict[tuple[str, bool, Path], list[float]] = {}
    sizes: dict[str, int] = {}
    with ExitStack() as stack:
        browsers = {store: stack.enter_context(served(store, cpu=cpu)) for store in stores}
        for number in range(1 + _ROUNDS + _ROUNDS_AFTER_A_CHANGE):
            addresses, changed = {store: views(store, chance) for store in stores}, number > _ROUNDS
            for name in addresses[stores[0]]:
                for store, (browser, clock) in browsers.items():
                    if changed:
                        _change(store)
                    started = clock()
                    page = browser.get(addresses[store][name]).raise_for_status()
                    taken = 1000 * (clock() - started)
                    sizes[name] = max(sizes.get(name, 0), len(page.content))
                    if number:
                        times.setdefault((name, changed, store), []).append(taken)
    print("| View | ms | Ratio | ms, first after a change | Ratio | Largest, kB |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, size in sizes.items():
        cells = [name]
        for changed in (False, True):
            small, large = (median(times[name, changed, store]) for store in stores)
            cells += [f"{small:,.0f} → {large:,.0f}", f"{large / small:.1f}"]
        print(f"| {' | '.join(cells)} | {size / 1000:.0f} |")
    print(f"\nThe aims are a ratio of at most {RATIO}, and at most {KILOBYTES} kB.")


def _change(store: Path) -> None:
    """Journal a turn from outside the app, which then works everything out again."""
    with changing(open_workspace(store)) as transaction:
        now = transaction.now
        turn = Turn(turn_key(str(now), now), str(now), "new", now, "owner", "Is the kettle on?")
        transaction.journal.add([turn])


def _cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="keep the stores here, for the next run")
    parser.add_argument("--sizes", type=int, nargs=2, default=[1_000, 100_000])
    parser.add_argument("--cpu", action="store_true", help="the app's CPU time, on Linux")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        stores = [kept(folder / str(n), partial(synthetic.build, memories=n)) for n in args.sizes]
        for store in stores:
            add_people(store)
        measure(stores, cpu=args.cpu)


if __name__ == "__main__":
    main()
