"""Passes turns through the guards into the journal. It erases nothing."""

import uuid
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from hippocampus.capture import sealing
from hippocampus.capture.signals import is_signal
from hippocampus.language import requests
from hippocampus.language.requests import ForgetRequest
from hippocampus.language.text import count
from hippocampus.privacy import secrets
from hippocampus.privacy.admission import Gate, LeftOut
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.errors import RefusedError
from hippocampus.records.turn import COMMAND_SESSION, Turn, turn_key
from hippocampus.storage.state import Waiting
from hippocampus.storage.tombstones import Tombstones
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Console, Context


@dataclass
class Intake:
    added: int = 0
    already_known: int = 0
    # Turns dated in the future.
    misdated: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    # Transcripts that could not be read.
    failures: list[str] = field(default_factory=list)
    strangers: set[str] = field(default_factory=set)
    # What became of requests to seal or forget.
    confirmations: list[str] = field(default_factory=list)


@dataclass
class Admitted:
    # The turns that are new to the journal.
    turns: list[Turn] = field(default_factory=list)
    # The requests to forget a topic.
    requests: list[tuple[Turn, ForgetRequest]] = field(default_factory=list)
    # A bare "forget that". The turns after it are still unread.
    stopped_at: Turn | None = None


def admit(transaction: Transaction, gate: Gate, turns: Iterator[Turn], intake: Intake) -> Admitted:
    """Journal and queue new turns. The caller carries out the requests, in this transaction.

    It stops at a bare "forget that", whose erasure decides what may enter after it.
    """
    tombstones, withheld, admitted = Tombstones(transaction), [], Admitted()
    for offered in turns:
        turn = gate.admit(offered, erased=tombstones.covers(offered))
        if isinstance(turn, LeftOut):
            intake.left_out[turn.reason] += 1
            if offered.voice == "guest" and offered.speaker:
                intake.strangers.add(offered.speaker)
            if turn.for_good:
                withheld.append(offered)
            if turn.forget and turn.forget.topic:
                admitted.requests.append((offered, turn.forget))
            elif turn.forget:
                admitted.stopped_at = offered
                break
            continue
        if transaction.journal.has(turn.ref):
            intake.already_known += 1
            continue
        turn = turn.entering(transaction.today, transaction.now)
        admitted.turns.append(turn)
        intake.misdated += turn.is_misdated
        transaction.journal.add([turn])
        if is_signal(turn):
            transaction.state.waiting[turn.ref] = Waiting()
        if turn.session == COMMAND_SESSION or turn.voice != "owner" or turn.speaker:
            continue
        if sealed := requests.to_seal(turn.text):
            intake.confirmations.append(_seal(transaction, sealed.statement, turn))
        if request := requests.to_forget(turn.text):
            admitted.requests.append((turn, request))
    tombstones.bury(withheld)
    transaction.state.carried = gate.carried()
    intake.added += len(admitted.turns)
    return admitted


def journal_words(context: Context, transaction: Transaction, text: str) -> Turn:
    """Journal words from the command line, less any secret or private text, or refuse them."""
    message_id, now = uuid.uuid4().hex[:12], transaction.now
    key, agent = turn_key(message_id, now), context.agent_label(context.agent())
    offered = Turn(key, message_id, COMMAND_SESSION, now, "owner", text, agent=agent)
    intake = Intake()
    admitted = admit(transaction, gate_for(context), iter([offered]), intake).turns
    if not admitted or admitted[0].text != secrets.redact(text):
        reason = next(iter(intake.left_out), "sensitive")
        raise RefusedError(f"That was not stored ({reason}). See `hippocampus consent show`.")
    transaction.state.waiting.pop(admitted[0].ref, None)
    transaction.state.carried.pop(COMMAND_SESSION, None)
    return admitted[0]


def gate_for(context: Context, *, for_host: bool = False) -> Gate:
    consent = context.consent().for_jobs() if for_host else context.consent()
    sensitivity = Sensitivity(context.embedder())
    carried, writers = context.store.state().carried, context.writers() if for_host else {}
    return Gate(consent, carried, sensitivity, context.host().agent, writers)


def report_misdated(console: Console, intake: Intake) -> None:
    if intake.misdated:
        console.notify(
            f"{count(intake.misdated, 'turn')} dated in the future: counted as said yesterday, so "
            "what you say today comes first. Check the clock here and where they were written."
        )


def _seal(transaction: Transaction, statement: str, turn: Turn) -> str:
    try:
        sealing.seal(transaction, statement, turn)
    except RefusedError as refusal:
        return str(refusal)
    return f"Sealed the note of {turn.timestamp:%Y-%m-%d %H:%M}. `hippocampus notes` shows it."
