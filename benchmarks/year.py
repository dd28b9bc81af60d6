"""A year of daily chat and both jobs, on a moved clock: what is remembered, and what grows.

python -m benchmarks.year [DAYS]      365 by default; after that only the chatter goes on
"""

import cProfile
import json
import os
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from benchmarks import life
from hippocampus.admin import install
from hippocampus.memories import decay, encode
from hippocampus.openclaw.transcripts.reader import DATABASE
from hippocampus.views import core_memories as core
from hippocampus.views.dashboard import writing
from hippocampus.wiring import Features
from hippocampus.workspace import Context

# Ahead of the real clock, which stamps the files: a job distrusts a clock that is behind them.
NEW_YEAR = datetime(2061, 1, 1, tzinfo=UTC)
QUARTER = 91
_SEED = 1
# Counting calls slows a day down, so only these days are counted and only the others are timed.
_COUNTED_EVERY = QUARTER // 7
_HOST_SCHEMA = """
    create table session_windows (
        session_id text primary key, session_key text, chat_type text, channel text, spawned_by text
    );
    create table transcript_events (
        session_id text, seq integer, event_json text, event_zstd blob,
        primary key (session_id, seq)
    );
    create table transcript_rewrite_watermarks (session_id text primary key, generation text);
    insert into session_windows values ('chat', 'agent:main:main', 'direct', 'telegram', null);
"""


class MovedContext(Context):
    moment = NEW_YEAR

    def now(self) -> datetime:
        return self.moment


@dataclass
class Day:
    """As things stood once both jobs had run. A day has either its time or its counts."""

    core: str
    seconds: float | None = None
    calls: int | None = None
    files_opened: int | None = None
    turns: int = 0
    # By status, and by kind of file.
    memories: Counter[str] = field(default_factory=Counter)
    bytes: Counter[str] = field(default_factory=Counter)


@dataclass
class Year:
    context: MovedContext
    days: list[Day] = field(default_factory=list)

    def quarters(self) -> list[list[Day]]:
        ends = range(len(self.days) % QUARTER, len(self.days) + 1, QUARTER)
        return [self.days[start:end] for start, end in pairwise(ends)]


class Host:
    """The transcripts of OpenClaw 2026.9, where one direct chat goes on for ever."""

    def __init__(self, state: Path) -> None:
        self._path = state / "agents" / "main" / DATABASE
        self._path.parent.mkdir(parents=True)
        self._events = 0
        config = {"commands": {"ownerAllowFrom": ["telegram:1001"]}}
        (state / "openclaw.json").write_text(json.dumps(config))
        with closing(sqlite3.connect(self._path)) as db:
            db.executescript(_HOST_SCHEMA)

    def chat(self, exchanges: list[tuple[str, str]], start: datetime) -> None:
        owner = {"senderIsOwner": True, "senderId": "1001", "transport": {"channel": "telegram"}}
        with closing(sqlite3.connect(self._path)) as db, db:
            db.execute("pragma synchronous = off")
            for number, (said, reply) in enumerate(exchanges):
                at = start + timedelta(hours=number)
                self._add(db, at, {"role": "user", "content": said, "__openclaw": owner})
                answer = {"role": "assistant", "content": [{"type": "text", "text": reply}]}
                self._add(db, at + timedelta(seconds=5), answer)

    def _add(self, db: sqlite3.Connection, at: datetime, message: Mapping[str, object]) -> None:
        self._events += 1
        event = {"type": "message", "id": f"{self._events:08x}", "timestamp": at.isoformat()}
        row = (self._events, json.dumps(event | {"message": message}))
        db.execute("insert into transcript_events values ('chat', ?, ?, null)", row)


def live(workspace: Path, state: Path, *, days: int = life.DAYS, timed: bool = True) -> Year:
    """`state` must be the folder that OPENCLAW_STATE_DIR names.

    Untimed, the dashboard is drawn on counted days only: it is half the work, and no job reads it.
    """
    host, year = Host(state), Year(MovedContext(workspace, hooks=Features()))
    context = year.context
    install.install(context, install.InstallOptions(yes=True, standalone=True))
    for number, exchanges in enumerate(life.conversations(NEW_YEAR.date(), days, _SEED)):
        midnight = NEW_YEAR + timedelta(number)
        host.chat(exchanges, midnight + timedelta(hours=8))
        context.moment = midnight + timedelta(hours=23)
        counted = (days - 1 - number) % _COUNTED_EVERY == 0
        with nullcontext() if timed or counted else patch.object(writing, "write"):
            year.days.append(_run_jobs(context, counted=counted))
    return year


def _run_jobs(context: Context, *, counted: bool) -> Day:
    def jobs() -> None:
        if errors := encode.encode(context).errors:
            raise RuntimeError(" ".join(errors))
        decay.decay(context)

    profile, started = cProfile.Profile(), time.process_time()
    profile.runcall(jobs) if counted else jobs()
    taken, text = time.process_time() - started, context.layout.core_file.read_text("utf-8")
    if not counted:
        return Day(text, seconds=taken)
    entries = profile.getstats()
    return Day(
        text,
        calls=sum(entry.callcount for entry in entries),
        files_opened=sum(e.callcount for e in entries if str(e.code).endswith("io.open>")),
        turns=context.store.journal.count(),
        memories=Counter(m.status for m in context.store.index(context.today()).memories),
        bytes=_sizes(context),
    )


def _sizes(context: Context) -> Counter[str]:
    layout = context.layout
    kinds = {
        layout.database.parent: "database",
        layout.index: "index",
        layout.backups: "backups",
        layout.tombstones: "tombstones",
        layout.audit: "audit log",
        layout.events: "event log",
        layout.cache: "search cache",
        layout.dashboard: "dashboard",
        layout.own_dashboard: "dashboard",
    }
    sizes: Counter[str] = Counter()
    for entry in layout.registry:
        sizes[kinds.get(entry.path, "other")] += sum(path.stat().st_size for path in entry.files())
    return sizes


def per_day(days: list[Day], measure: str) -> float:
    return float(mean(found for day in days if (found := getattr(day, measure)) is not None))


def report(year: Year) -> str:
    quarters = year.quarters()
    ends = [quarter[-1] for quarter in quarters]
    first = per_day(quarters[0], "seconds")
    rows = {
        "Run time a day, against Q1": [f"{per_day(q, 'seconds') / first:.2f}" for q in quarters],
        "Function calls a day": [f"{per_day(q, 'calls'):,.0f}" for q in quarters],
        "Files opened a day": [f"{per_day(q, 'files_opened'):,.0f}" for q in quarters],
        "Characters in the core": [f"{len(day.core):,}" for day in ends],
        "Turns": [f"{day.turns:,}" for day in ends],
    }
    for status in ("active", "archived", "superseded"):
        rows[f"Memories, {status}"] = [f"{day.memories[status]:,}" for day in ends]
    for kind, _ in ends[-1].bytes.most_common():
        rows[f"kB: {kind}"] = [f"{day.bytes[kind] / 1000:,.0f}" for day in ends]
    rows["kB in all"] = [f"{day.bytes.total() / 1000:,.0f}" for day in ends]
    heading = [f"Q{number}" for number in range(1, len(ends) + 1)]
    table = [["", *heading], ["---"] * (len(ends) + 1), *([k, *v] for k, v in rows.items())]
    lines = "\n".join(f"| {' | '.join(cells)} |" for cells in table)
    return f"{lines}\n\nA day of Q1 took {first * 1000:.0f} ms of CPU."


def main(days: int, scratch: Path) -> None:
    os.environ["OPENCLAW_STATE_DIR"] = str(scratch / "host")
    os.environ["HIPPOCAMPUS_KEYS"] = str(scratch / "keys")
    os.environ.pop("OPENCLAW_CONFIG_PATH", None)
    year = live(scratch / "workspace", scratch / "host", days=days)
    print(core.load(year.context).text, report(year), sep="\n")
    print(f"The whole run took {time.process_time():.0f} s.")


if __name__ == "__main__":
    wanted = sys.argv[1] if sys.argv[1:] else str(life.DAYS)
    if not wanted.isdecimal() or int(wanted) < QUARTER:
        sys.exit(f"DAYS must be a whole number of at least {QUARTER}.")
    with tempfile.TemporaryDirectory() as folder:
        main(int(wanted), Path(folder))
