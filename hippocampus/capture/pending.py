"""The work in progress as files, and the agent as decider.

`signals.jsonl` lists the waiting signals. `pending-memories.json` is the batch that the agent
answers with `encode --apply`.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import orjson
from msgspec import Struct

from hippocampus.capture import deciding, reading, rereading, sources
from hippocampus.capture import signals as signal_source
from hippocampus.capture.deciding import Outcome
from hippocampus.capture.decision import Signal
from hippocampus.capture.extractors import prompt
from hippocampus.capture.extractors.extractor import Refusal, Window
from hippocampus.capture.extractors.model import AgentExtractor
from hippocampus.capture.extractors.rules import RuleExtractor
from hippocampus.capture.signals import Permitted
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.errors import BadInputError, ModelError
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.scores import SCORES, Kind
from hippocampus.storage import files
from hippocampus.storage.parsing import dump_json
from hippocampus.storage.state import State
from hippocampus.workspace import Context
from hippocampus.writer import changing

_FORMAT = 1
_NOT_WAITING = "That batch is no longer waiting. Run `hippocampus summarize-pending` for the next."


@dataclass(frozen=True)
class Batch:
    signals: int
    waiting: int
    text: str


class _Part(Struct):
    turn: str
    offset: int


class _Shown(Struct):
    id: str


class _Offered(Struct):
    """What the batch file says of the window that the agent was given."""

    pending: list[_Part] = []
    memories: list[_Shown] = []
    turns: list[str] | None = None
    refused: list[Refusal] = []


def waiting_signals(
    context: Context, limit: int | None = None, *, for_model: bool = True
) -> list[Signal]:
    """Return the waiting signals in the order they were said; with a limit, the latest."""
    permitted = Permitted(context.consent(), Sensitivity(context.embedder()))
    due = signal_source.load(
        context.store.journal, context.store.state().due(), for_model=for_model
    )
    found = list(map(permitted.signal, due))
    return found if limit is None else found[max(len(found) - limit, 0) :]


def draw_on_backlog(context: Context) -> None:
    if context.store.state().backlog:
        with changing(context) as transaction:
            transaction.state.draw_on_backlog()


def write_files(
    context: Context,
    *,
    limit: int | None = None,
    size: int | None = None,
    refusals: Sequence[Refusal] | None = None,
) -> Batch:
    """Write both files from the journal as it is now. The last refusals stay until replaced."""
    with changing(context) as transaction:
        waiting = waiting_signals(context, limit)
        consent = context.consent()
        readable = [
            signal
            for signal in waiting
            if signal.text and not consent.was_revoked_at("model", signal.turn.timestamp)
        ]
        if refusals is None:
            refusals = _offered(context).refused if waiting else []
        window = reading.next_window(context, transaction.state, readable, refusals, size=size)
        transaction.write(context.layout.signals, b"".join(map(_signal_line, waiting)))
        transaction.write(context.layout.pending, _batch_file(window))
    naming = f'Put "batch": "{_name_of(window)}" before "facts".'
    text = f"{prompt.INSTRUCTIONS}{naming}\n\n{prompt.task(window)}" if window else ""
    return Batch(len(window.signals), len(waiting), text)


def next_for_agent(context: Context, size: int) -> Batch:
    """Return the agent's next batch. It needs `model` consent, as the agent's model reads it."""
    context.require_capture()
    context.consent().require("model")
    sources.adopt_legacy_signals(context)
    draw_on_backlog(context)
    with context.store.locked():
        while True:
            with changing(context) as transaction:
                rereading.draw(transaction, context.consent())
            with changing(context) as transaction:
                wordless = [signal for signal in waiting_signals(context) if not signal.text]
                deciding.settle(transaction, wordless, Outcome())
                rereading.doubt_unconfirmed(transaction)
            deciding.keep_from_model(context, waiting_signals(context), Outcome())
            if not wordless:
                return write_files(context, size=size)


def apply(context: Context, answer: str, outcome: Outcome) -> None:
    """Apply the agent's answer, after the same checks as any model's."""
    with changing(context) as transaction:
        window = _offered_window(context, transaction.state)
        named = re.search(r'"batch"\s*:\s*"(\w+)"', answer)
        if not window or (named and named[1] != _name_of(window)):
            raise BadInputError(_NOT_WAITING)
        try:
            extraction = AgentExtractor(answer, reading.meaning_check(context)).extract(window)
        except ModelError as error:
            raise BadInputError(
                f"Nothing was applied: {error}. `hippocampus summarize-pending` shows the shape."
            ) from error
        reading.commit(context, transaction, window, extraction, outcome)


def _offered(context: Context) -> _Offered:
    """Read the batch file. One that 3.9.0 or a model wrote offers nothing."""
    try:
        return msgspec.json.decode(files.read_bytes(context.layout.pending) or b"{}", type=_Offered)
    except msgspec.DecodeError:
        return _Offered()


def _offered_window(context: Context, state: State) -> Window:
    offered, chars = _offered(context), context.settings().batch_chars
    waiting = {signal.turn.ref: signal for signal in waiting_signals(context)}
    shown_then = MemoryFilter(ids=[shown.id for shown in offered.memories])
    known = {m.id: m for m in context.store.index(context.today()).find(shown_then)}
    try:
        batch = [signal_source.part_of(waiting[p.turn], p.offset, chars) for p in offered.pending]
        memories = [known[shown.id] for shown in offered.memories]
    except KeyError as error:
        raise BadInputError(_NOT_WAITING) from error
    window = reading.same_window(context, state, batch, memories, offered.turns)
    if offered.turns not in (None, [said.turn.ref for said in window.turns.values()]):
        raise BadInputError(_NOT_WAITING)
    return window


def _name_of(window: Window) -> str:
    """Name a batch by its contents, so that a late or repeated answer can be refused."""
    parts = [
        *(signal.id for signal in window.signals),
        *(memory.id for memory in window.memories),
        *(said.turn.ref for said in window.turns.values()),
    ]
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


def _batch_file(window: Window) -> bytes:
    pending = []
    for number, signal in enumerate(window.signals, 1):
        guessed = RuleExtractor(None).extract(Window([signal_source.for_rules(signal)]))
        kinds = [decision.fact.kind for decision in guessed.decisions]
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
    shown = enumerate(window.memories, 1)
    return dump_json(
        {
            "hippocampusFormat": _FORMAT,
            "batch": _name_of(window),
            "pending": pending,
            "memories": [{"memory": n, "id": m.id, "fact": m.content} for n, m in shown],
            "turns": [said.turn.ref for said in window.turns.values()],
            "refused": msgspec.to_builtins(list(window.refusals)),
        }
    )
