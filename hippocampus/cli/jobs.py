"""The scheduled jobs, and the steps of them that 3.9.0's scripts name."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hippocampus.admin import upkeep
from hippocampus.capture import pending
from hippocampus.cli.options import Json, Threshold
from hippocampus.cli.terminal import context, report
from hippocampus.language.text import count
from hippocampus.memories import decay as decaying
from hippocampus.memories import encode as encoding
from hippocampus.memories import idling
from hippocampus.records.errors import HippocampusError
from hippocampus.records.scores import CORE
from hippocampus.storage import bounded
from hippocampus.storage.parsing import decode
from hippocampus.views import core_memories

MAX_DECISIONS_BYTES = 4 * bounded.MIB

Limit = Annotated[int | None, Option(min=0, metavar="N", help="Only the latest N signals.")]


def encode(
    whole: Annotated[
        bool, Option("--whole", help="Read every source again from its start.")
    ] = False,
    no_llm: Annotated[bool, Option("--no-llm", help="Decide with the local rules.")] = False,
    limit: Limit = None,
    replay: Annotated[bool, Option("--replay", help="Retry signals that were set aside.")] = False,
    no_spawn: Annotated[bool, Option("--no-spawn", help="Stop before the decider.")] = False,
    apply: Annotated[
        Path | None,
        Option(
            exists=True,
            dir_okay=False,
            allow_dash=True,
            help="Apply the agent's decisions from this file, or - for stdin.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Turn new conversation into memories."""
    if apply:
        data = bounded.read_given(apply, MAX_DECISIONS_BYTES)
        encoded = encoding.apply_answer(context(), decode(data, apply))
    else:
        current = context()
        run = partial(
            encoding.encode,
            current,
            whole=whole,
            no_llm=no_llm,
            limit=limit,
            replay=replay,
            stop_before_deciding=no_spawn,
        )
        encoded = idling.encode(current, run)
    _finish(encoded, encoded.summary(), as_json=as_json)


def reread(as_json: Json = False) -> None:
    """Have the model read the journal again, to improve memories that were made without it.

    Memories gain cues, conversations gain episodes, and what the model would not have kept goes
    to `review`. Edits and pins stay. It stops short of the daily cap, and later runs go on.
    """
    encoded = encoding.reread(context())
    text = encoded.summary()
    if encoded.decider == "none" and context().store.state().rereading:
        text += " The rest is queued for the next runs of the decider."
    _finish(encoded, text, as_json=as_json)


def preprocess(
    full: Annotated[bool, Option("--full", help="Read every source again from its start.")] = False,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """Read new turns and write the waiting ones to memory/signals.jsonl."""
    encoded = encoding.encode(context(), whole=full, limit=limit, stop_before_deciding=True)
    text = (
        f"Read {count(encoded.turns_read, 'new turn')}; {count(encoded.waiting, 'signal')} waiting."
    )
    _finish(encoded, text, as_json=as_json)


def summarize_pending(
    batch_size: Annotated[
        int, Option(envvar="BATCH_SIZE", min=1, max=200, help="Signals in the batch.")
    ] = 30,
    as_json: Json = False,
) -> None:
    """Print the next batch for the agent to decide."""
    batch = pending.next_for_agent(context(), batch_size)
    text = (
        f"{batch.text}\n{batch.signals} of {batch.waiting} waiting. "
        "Give the reply to `hippocampus encode --apply -`."
    )
    report(batch, text if batch.text else "No signals are waiting.", as_json=as_json)


def decay(as_json: Json = False) -> None:
    """Fade memories by the days since they were last used."""
    decayed = decaying.decay(context())
    report(decayed, decayed.summary(), as_json=as_json)


def load_core(
    threshold: Threshold = CORE,
    place: Annotated[list[str] | None, Option(hidden=True)] = None,
    unknown_sender: Annotated[bool, Option("--unknown-sender", hidden=True)] = False,
    as_json: Json = False,
) -> None:
    """Print the core memories."""
    loaded = core_memories.load(
        context(may_borrow=True), threshold, places=place or [], unknown_sender=unknown_sender
    )
    data = {
        "memories": [memory.as_json() for memory in loaded.memories],
        "left_out": loaded.left_out,
    }
    report(data, loaded.text, as_json=as_json)


def sync_core(threshold: Threshold = CORE, as_json: Json = False) -> None:
    """Rewrite HIPPOCAMPUS_CORE.md."""
    current = context()
    written = core_memories.sync(current, threshold)
    data = {
        "path": str(current.layout.core_file),
        "memories": len(written.memories),
        "left_out": written.left_out,
    }
    text = f"Wrote {count(len(written.memories), 'memory', 'memories')} to {data['path']}."
    report(data, text, as_json=as_json)


def log_event(
    event: Annotated[str, Argument(help="The event's name.")],
    fields: Annotated[
        list[str] | None, Argument(metavar="KEY=VALUE...", help="Its fields.")
    ] = None,
) -> None:
    """Append an event to memory/brain-events.jsonl."""
    upkeep.log_event(context(), event, fields or [])


def _finish(encoded: encoding.Encoded, text: str, *, as_json: bool) -> None:
    report(encoded, text, as_json=as_json)
    if encoded.errors:
        raise HippocampusError("\n".join(encoded.errors))
