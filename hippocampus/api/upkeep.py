"""Small jobs around the store: status, repair, settings and brain events."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import msgspec

from hippocampus.api import search_cache
from hippocampus.api.context import Context
from hippocampus.api.writing import changing
from hippocampus.core.errors import BadInputError
from hippocampus.core.text import clean, count
from hippocampus.encode.signals import is_signal
from hippocampus.guards import secrets
from hippocampus.store import config, events, files, journal
from hippocampus.store.state import JobRun, State, Usage, Waiting

_RESERVED_FIELDS = ("ts", "type", "event")
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(\.\d+)?")


@dataclass
class Status:
    workspace: str
    memories: dict[str, int]
    waiting: int
    set_aside: dict[str, str]
    unreadable_by_rules: int
    model_calls_today: Usage
    jobs: dict[str, JobRun]
    search: str

    def summary(self) -> str:
        held = ", ".join(f"{number:,} {status}" for status, number in self.memories.items())
        lines = [
            f"Store: {self.workspace}",
            f"Memories: {held or 'none'}",
            f"Search: {self.search}",
            f"Waiting for a decider: {count(self.waiting, 'signal')}",
            f"Model calls today: {self.model_calls_today.calls} "
            f"({self.model_calls_today.failed} failed)",
        ]
        for name, run in self.jobs.items():
            lines.append(f"Last {name}: {run.at:%Y-%m-%d %H:%M} UTC, {run.error or 'ok'}")
        if self.unreadable_by_rules:
            lines.append(
                "In a language that the rules do not know: "
                f"{count(self.unreadable_by_rules, 'message')}, "
                "searchable but not made memories"
            )
        for reason, number in Counter(self.set_aside.values()).items():
            lines.append(
                f"Set aside: {count(number, 'signal')}, as {reason}. Retry with "
                "`hippocampus encode --replay`."
            )
        return "\n".join(lines)


def status(context: Context) -> Status:
    context.require_store()
    state, index = context.store.state(), context.store.index(context.today())
    return Status(
        workspace=str(context.layout.workspace),
        memories=dict(Counter(memory.status for memory in index.memories)),
        waiting=len(state.pending()),
        set_aside=state.set_aside(),
        unreadable_by_rules=state.unreadable,
        model_calls_today=state.usage.get(context.today(), Usage()),
        jobs=state.jobs,
        search="words and meaning" if context.embedder() else "words only (no embedding model)",
    )


def repair(context: Context, *, restore: bool = False) -> int:
    """How many memories the index holds afterwards. Whatever is replaced is backed up first."""
    context.require_store()
    layout = context.layout
    with context.store.locked():
        if restore:
            good = files.read_bytes(layout.last_good)
            if good is None:
                raise BadInputError(f"There is no last good copy at {layout.last_good}.")
            with changing(context) as transaction:
                context.store.parse_index(good, transaction.today)
                if (current := files.read_bytes(layout.index)) not in (None, good):
                    transaction.back_up(current or b"", "before-restore")
                transaction.write(layout.index, good)
        _rebuild_state_if_unreadable(context)
        with changing(context) as transaction:
            total = len(transaction.index.memories)
    search_cache.update(context)
    return total


def _rebuild_state_if_unreadable(context: Context) -> None:
    """Transcripts are read again, and turns that gave no memory are decided again."""
    try:
        context.store.state()
    except BadInputError:
        memories = context.store.index(context.today()).memories
        cited = {source.turn for memory in memories for source in memory.sources}
        turns = (
            turn
            for day in journal.days(context.layout)
            for turn in journal.read_day(context.layout, day)
        )
        waiting = {
            turn.ref: Waiting() for turn in turns if is_signal(turn) and turn.ref not in cited
        }
        files.save(context.layout.state, msgspec.json.encode(State(waiting=waiting)))
        context.console.notify(f"{context.layout.state} could not be read, and was rebuilt.")


def configure(context: Context, changes: dict[str, Any]) -> dict[str, Any]:
    """All the settings, after the changes."""
    context.require_store()
    if changes:
        with changing(context) as transaction:
            transaction.write(context.layout.config, config.updated(context.layout.config, changes))
    return msgspec.structs.asdict(context.settings())


def log_event(context: Context, event: str, pairs: list[str]) -> None:
    fields: dict[str, object] = {}
    for pair in pairs:
        name, equals, value = clean(pair).partition("=")
        if not equals or not name or name in _RESERVED_FIELDS:
            raise BadInputError(
                "Give each field as key=value, with a key other than ts, type or event."
            )
        number = _NUMBER.fullmatch(value)
        if number and math.isfinite(float(value)):
            fields[name] = float(value) if number[1] else int(value)
        else:
            fields[name] = secrets.redact(value)
    events.log(context.layout, clean(event), fields, context.now())
