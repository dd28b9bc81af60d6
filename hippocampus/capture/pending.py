"""The work in progress as files, and the agent as decider.

`signals.jsonl` lists the waiting signals. `pending-memories.json` is the batch that the agent
answers with `encode --apply`.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import orjson

from hippocampus.capture import checks, deciding, model_run, prompt, reply, sources
from hippocampus.capture import signals as signal_source
from hippocampus.capture.deciding import Outcome
from hippocampus.capture.decision import Signal
from hippocampus.capture.rules import decider as rules
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.errors import BadInputError, ModelError
from hippocampus.records.memory import Memory
from hippocampus.records.scores import SCORES, Kind
from hippocampus.storage import files
from hippocampus.storage.index_file import FORMAT
from hippocampus.storage.parsing import dump_json, parse_json
from hippocampus.workspace import Context
from hippocampus.writer import changing

_NOT_WAITING = "That batch is no longer waiting. Run `hippocampus summarize-pending` for the next."


@dataclass(frozen=True)
class Batch:
    signals: int
    waiting: int
    text: str


def waiting_signals(context: Context, limit: int | None = None) -> list[Signal]:
    """Return the waiting signals in the order they were said; with a limit, the latest."""
    found = signal_source.load(context.layout, context.store.state().due())
    consent = context.consent()
    if not consent.allows("guests"):
        found = [replace(s, text="") if s.turn.voice == "guest" else s for s in found]
    if consent.is_revoked("sensitive"):
        without = Sensitivity(context.embedder()).without
        found = [replace(s, text=without(s.text), question=without(s.question)) for s in found]
    return found if limit is None else found[max(len(found) - limit, 0) :]


def draw_on_backlog(context: Context) -> None:
    if context.store.state().backlog:
        with changing(context) as transaction:
            transaction.state.draw_on_backlog()


def write_files(context: Context, *, limit: int | None = None, size: int | None = None) -> Batch:
    """Write both files from the journal as it is now."""
    settings = context.settings()
    with changing(context) as transaction:
        waiting = waiting_signals(context, limit)
        batch = signal_source.next_batch(
            (signal for signal in waiting if signal.text),
            transaction.state.waiting,
            count=size or settings.batch_signals,
            chars=settings.batch_chars,
        )
        memories = []
        if batch:
            index = context.store.index(context.today())
            memories = model_run.nearby_memories(context.consent(), index, batch)
        transaction.write(context.layout.signals, b"".join(map(_signal_line, waiting)))
        transaction.write(context.layout.pending, _batch_file(batch, memories))
    naming = f'Put "batch": "{_name_of(batch, memories)}" before "decisions".'
    text = f"{prompt.INSTRUCTIONS}{naming}\n\n{prompt.task(batch, memories)}" if batch else ""
    return Batch(len(batch), len(waiting), text)


def next_for_agent(context: Context, size: int) -> Batch:
    """Return the agent's next batch. It needs `model` consent, as the agent's model reads it."""
    context.require_capture()
    context.consent().require("model")
    sources.adopt_legacy_signals(context)
    draw_on_backlog(context)
    with changing(context) as transaction:
        wordless = [signal for signal in waiting_signals(context) if not signal.text]
        deciding.settle(context, transaction, [], wordless, Outcome())
    with context.store.locked():
        deciding.keep_from_model(context, waiting_signals(context), Outcome())
        return write_files(context, size=size)


def apply(context: Context, answer: str, outcome: Outcome) -> None:
    """Apply the agent's answer, after the same checks as any model's."""
    try:
        parsed = reply.parse(answer)
    except ModelError as error:
        raise BadInputError(
            f"Nothing was applied: {error}. `hippocampus summarize-pending` shows the shape."
        ) from error
    with changing(context) as transaction:
        batch, memories = _current_batch(context)
        named = re.search(r'"batch"\s*:\s*"(\w+)"', answer)
        if not batch or (named and named[1] != _name_of(batch, memories)):
            raise BadInputError(_NOT_WAITING)
        verdict = checks.judge(parsed, batch, memories)
        model_run.apply_verdict(context, transaction, verdict, outcome)


def _current_batch(context: Context) -> tuple[list[Signal], list[Memory]]:
    path = context.layout.pending
    document = parse_json(files.read_bytes(path) or b"{}", path)
    waiting = {signal.turn.ref: signal for signal in waiting_signals(context)}
    known = {memory.id: memory for memory in context.store.index(context.today()).memories}
    chars = context.settings().batch_chars
    try:
        batch = [
            signal_source.part_of(waiting[item["turn"]], item["offset"], chars)
            for item in document["pending"]
        ]
        return batch, [known[item["id"]] for item in document["memories"]]
    except (KeyError, TypeError) as error:
        raise BadInputError(_NOT_WAITING) from error


def _name_of(batch: Sequence[Signal], memories: Sequence[Memory]) -> str:
    """Name a batch by its contents, so that a late or repeated answer can be refused."""
    parts = [*(signal.id for signal in batch), *(memory.id for memory in memories)]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:8]


def _signal_line(signal: Signal) -> bytes:
    turn = signal.turn
    record = {
        "id": turn.id,
        "timestamp": turn.timestamp.isoformat(),
        "role": turn.role,
        "text": turn.text,
    }
    return orjson.dumps(record) + b"\n"


def _batch_file(batch: Sequence[Signal], memories: Sequence[Memory]) -> bytes:
    pending = []
    for number, signal in enumerate(batch, 1):
        kinds = [decision.fact.kind for decision in rules.decide(signal, Meaning(None))]
        kind: Kind = max(kinds, key=SCORES.__getitem__, default="knowledge")
        pending.append(
            {
                "signal": number,
                "id": signal.turn.id,
                "turn": signal.turn.ref,
                "offset": signal.offset,
                "raw_text": signal.text,
                "role": signal.turn.role,
                "score": SCORES[kind],
                "reason": kind,
                "created": signal.turn.day,
            }
        )
    known = [{"memory": n, "id": m.id, "fact": m.content} for n, m in enumerate(memories, 1)]
    header = {"hippocampusFormat": FORMAT, "batch": _name_of(batch, memories)}
    return dump_json({**header, "pending": pending, "memories": known})
