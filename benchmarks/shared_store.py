"""A warm recall on a shared store, beside a local one and mem0, and with many owners at once.

python -m benchmarks.shared_store URL --keep FOLDER [--turns 200000] [--owners 20] [--mem0]

The server must be on this Linux machine, since its processor time is read from /proc. The role
must be able to create schemas, and its password is taken from PGPASSWORD.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import numpy as np
import psycopg
from psycopg.types.json import Jsonb

from benchmarks import synthetic
from benchmarks.peers import environments
from benchmarks.peers.systems import interpreter
from benchmarks.scale import COMMAND, kept
from hippocampus.admin import connecting
from hippocampus.records.filters import TurnFilter
from hippocampus.search import indexing
from hippocampus.storage.postgres import address
from hippocampus.wiring import open_workspace

QUESTIONS, WARMING, TURNS_OF_EACH_OWNER = 200, 20, 2_000
_PEERS = Path("~/.cache/hippocampus-peers").expanduser()
_MEM0 = "mem0-postgres"

Database = psycopg.Connection[Any]


class Asker:
    """A running process that answers a question for each line."""

    def __init__(self, process: "subprocess.Popen[str]", db: Database) -> None:
        self._process = process
        self.waits: list[float] = []
        for question in questions(0, WARMING):
            self.ask(question)
        self._backends = _backends(db, process.pid)
        self.waits, self._before = [], self._used()

    def ask(self, question: str) -> None:
        assert self._process.stdin and self._process.stdout
        started = time.perf_counter()
        print(question, file=self._process.stdin, flush=True)
        if not self._process.stdout.readline():
            sys.exit(f"{self._process.args!r} stopped answering.")
        self.waits.append(time.perf_counter() - started)

    def used(self) -> tuple[float, float]:
        """Return the processor seconds since the warming up: its own, and the server's."""
        (own, server), (own_before, server_before) = self._used(), self._before
        return own - own_before, server - server_before

    def _used(self) -> tuple[float, float]:
        return _seconds(self._process.pid), sum(map(_seconds, self._backends))


def _seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _backends(db: Database, client: int) -> list[int]:
    """Find the server's processes that a client is connected to, by the ports of its sockets."""
    held = {os.readlink(one) for one in Path(f"/proc/{client}/fd").iterdir()}
    sockets = map(str.split, Path("/proc/net/tcp").read_text().splitlines()[1:])
    ports = [int(one[1].partition(":")[2], 16) for one in sockets if f"socket:[{one[9]}]" in held]
    select = "select pid from pg_stat_activity where client_port = any(%s)"
    return [pid for (pid,) in db.execute(select, [ports])]


@contextmanager
def running(db: Database, argv: list[str], **options: Any) -> Iterator[Asker]:
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, text=True, **options) as process:
        yield Asker(process, db)


@contextmanager
def bulk_loading(db: Database, index: str) -> Iterator[None]:
    """Build an index after the block, which is several times quicker than row by row."""
    [(definition,)] = db.execute("select pg_get_indexdef(%s::regclass)", [index])
    db.execute(f"drop index {index}".encode())
    yield
    db.execute("set maintenance_work_mem = '2GB'")
    db.execute(definition)


def share(db: Database, url: str, local: Path, workspace: Path) -> None:
    """Connect a copy of a local store to a schema of the same name."""
    schema = workspace.name
    db.execute(f"drop schema if exists {schema} cascade".encode())
    shutil.copytree(local, workspace)
    context, where = open_workspace(workspace), address.parse(url, schema)
    with synthetic.random_vectors():
        connecting.connect(context, where.with_password(os.environ.get("PGPASSWORD", "")))
        with bulk_loading(db, f"{schema}.nearest"):
            indexing.update(context, embed_at_most=sys.maxsize)
    for (table,) in db.execute("select tablename from pg_tables where schemaname = %s", [schema]):
        db.execute(f"vacuum analyze {schema}.{table}".encode())


def mem0_process(url: str, home: Path) -> tuple[list[str], dict[str, Any]]:
    argv = [str(interpreter(_PEERS / _MEM0)), "-m", "benchmarks.peers.adapters.mem0_postgres"]
    variables = {
        "PEERS_URL": url,
        "PEERS_MODEL": str(_PEERS / "model"),
        "PGOPTIONS": "-c search_path=mem0,public",
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "HOME": str(home),
        "HF_HUB_OFFLINE": "1",
        "MEM0_TELEMETRY": "False",
    }
    return argv, {"cwd": home, "env": os.environ | variables}


def load_mem0(db: Database, url: str, local: Path, home: Path) -> None:
    """Give mem0 the same turns, as the rows that `add` makes with no language model."""
    environments.install(_MEM0, _PEERS)
    environments.fetch_model(_PEERS)
    home.mkdir()
    db.execute("drop schema if exists mem0 cascade; create schema mem0")
    argv, options = mem0_process(url, home)
    subprocess.run([*argv, "create"], check=True, **options)
    noise, copying = np.random.default_rng(0), "copy mem0.mem0 from stdin (format binary)"
    with bulk_loading(db, "mem0.mem0_hnsw_idx"), db.cursor().copy(copying) as copy:
        copy.set_types(["uuid", "bytea", "jsonb"])
        for turn in open_workspace(local).store.journal.turns(TurnFilter()):
            vector = b"\x01\x80\0\0" + noise.standard_normal(384).astype(">f4").tobytes()
            payload = {"data": turn.text, "text_lemmatized": turn.text, "message": turn.id}
            payload |= {"user_id": "owner", "created_at": turn.timestamp.isoformat()}
            copy.write_row((uuid.uuid4(), vector, Jsonb(payload)))
    db.execute("vacuum analyze mem0.mem0")


def recalling(workspace: Path) -> list[str]:
    return [*COMMAND, "--workspace", str(workspace), "recall", "--batch", "--json", "--peek"]


def questions(seed: int, number: int) -> list[str]:
    chance = random.Random(seed)
    return [f"what about {synthetic.phrase(chance, n % 5 + 2)}?" for n in range(number)]


def row(name: str, askers: list[Asker], megabytes: float) -> str:
    waits = [1000 * wait for asker in askers for wait in asker.waits]
    own, server = (1000 * sum(a.used()[part] for a in askers) / len(waits) for part in (0, 1))
    figures = median(waits), quantiles(waits, n=20)[-1], own, server
    return f"| {name} | {' | '.join(f'{one:,.1f} ms' for one in figures)} | {megabytes:,.0f} MB |"


def megabytes_of(db: Database, schema: str) -> float:
    select = "select sum(pg_total_relation_size(oid)) from pg_class where relkind = 'r'"
    [(size,)] = db.execute(f"{select} and relnamespace = %s::regnamespace", [schema])
    return float(size) / 1e6


def in_turns(askers: dict[str, Asker], sizes: dict[str, float]) -> None:
    """Ask each the same questions in turn, so that a busy moment slows them all alike."""
    for question in questions(1, QUESTIONS):
        for asker in askers.values():
            asker.ask(question)
    for name, asker in askers.items():
        print(row(name, [asker], sizes[name]))


def at_once(db: Database, workspaces: list[Path]) -> None:
    with ExitStack() as stack, ThreadPoolExecutor(len(workspaces)) as pool:
        askers = [stack.enter_context(running(db, recalling(one))) for one in workspaces]
        started = time.perf_counter()
        list(pool.map(lambda asker: list(map(asker.ask, questions(2, QUESTIONS // 4))), askers))
        rate = sum(len(asker.waits) for asker in askers) / (time.perf_counter() - started)
        name = f"{len(askers)} owners at once, {TURNS_OF_EACH_OWNER:,} turns each"
        print(row(name, askers, megabytes_of(db, workspaces[0].name)))
    print(f"\nTogether they got {rate:.0f} answers a second.")


def main() -> None:
    parser = argparse.ArgumentParser(description="A warm recall on a shared store.")
    parser.add_argument("url", help="postgresql://USER@127.0.0.1/DATABASE, for scratch data")
    parser.add_argument("--keep", type=Path, required=True, help="build here, and reuse it")
    parser.add_argument("--turns", type=int, default=200_000)
    parser.add_argument("--owners", type=int, default=20)
    parser.add_argument("--mem0", action="store_true", help="also install and measure mem0")
    args = parser.parse_args()
    folder = args.keep.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    os.environ.pop("OPENCLAW_STATE_DIR", None)  # No real host's chats may be read.
    os.environ["HIPPOCAMPUS_KEYS"] = str(folder / "keys")

    def local_store(turns: int) -> Path:
        build = partial(synthetic.build, memories=turns // synthetic.TURNS_PER_MEMORY)
        return kept(folder / f"local_{turns}", build)

    with psycopg.connect(args.url, autocommit=True) as db:
        local, small = local_store(args.turns), local_store(TURNS_OF_EACH_OWNER)
        shared = kept(folder / f"shared_{args.turns}", partial(share, db, args.url, local))
        copy = partial(share, db, args.url, small)
        owners = [kept(folder / f"owner_{number}", copy) for number in range(args.owners)]
        if args.mem0:
            kept(folder / "mem0", partial(load_mem0, db, args.url, local))
        sizes = {
            "Local": sum(path.stat().st_size for path in local.rglob("*.sqlite")) / 1e6,
            "Shared": megabytes_of(db, shared.name),
        }
        print("| Warm recall | Median | 95th percentile | Client CPU | Server CPU | Size |")
        print("| --- " * 6 + "|")
        with ExitStack() as stack:
            askers = {
                "Local": stack.enter_context(running(db, recalling(local))),
                "Shared": stack.enter_context(running(db, recalling(shared))),
            }
            if args.mem0:
                argv, options = mem0_process(args.url, folder / "mem0")
                askers["mem0"] = stack.enter_context(running(db, [*argv, "serve"], **options))
                sizes["mem0"] = megabytes_of(db, "mem0")
            in_turns(askers, sizes)
        if owners:
            at_once(db, owners)


if __name__ == "__main__":
    main()
