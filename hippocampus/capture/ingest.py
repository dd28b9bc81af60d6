"""From the sources, through the guards, into the journal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hippocampus.capture import chat_file, chat_requests, legacy_pending
from hippocampus.capture.signals import is_signal
from hippocampus.erasure.finders import finder_for
from hippocampus.language import requests
from hippocampus.language.text import count
from hippocampus.openclaw import session_stores
from hippocampus.openclaw.transcripts import reader
from hippocampus.openclaw.transcripts.events import Interpreter, Reading
from hippocampus.privacy.admission import Gate, LeftOut
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.errors import BadInputError
from hippocampus.records.turn import Turn
from hippocampus.storage.state import Cursor, Waiting
from hippocampus.storage.store import Transaction
from hippocampus.storage.tombstones import Tombstones
from hippocampus.workspace import Context
from hippocampus.writer import changing

COMMAND_SESSION = "command-line"
_TURNS_PER_COMMIT = 10_000
_CONFIRMATIONS_KEPT = 5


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


def import_file(context: Context, path: Path) -> Intake:
    context.require_capture()
    if not path.is_file():
        raise BadInputError(f"{path} is not a file. Give the path of a JSONL or JSON chat.")
    total = count_turns(path)
    intake, turns = Intake(), chat_file.read(path)
    with context.console.progress("Importing", total) as advance, context.store.locked():
        gate = gate_for(context)
        while chunk := list(islice(turns, _TURNS_PER_COMMIT)):
            with changing(context) as transaction:
                admit(transaction, gate, chunk, intake)
                _forget_as_asked(context, transaction, gate, intake)
            advance(len(chunk))
    _confirm(context, intake, in_chat=False)
    return intake


def count_turns(path: Path) -> int:
    """Reads it through, so that a bad line imports nothing rather than half."""
    total = sum(1 for _ in chat_file.read(path))
    if not total:
        raise BadInputError(f"{path} holds no turns. Each line is {chat_file.SHAPE}.")
    return total


def read_sources(context: Context, *, whole: bool = False, wait: bool = True) -> Intake:
    """Everything new in the host's transcripts and, for a caller that can wait, in the folders."""
    intake = _read_host(context, whole=whole, wait=wait)
    if wait and context.settings().sources:
        from hippocampus.transfer import following  # It builds on this module.

        followed = following.read(context, whole=whole)
        intake.added += followed.added
        intake.failures += followed.failures
    return intake


def _read_host(context: Context, *, whole: bool, wait: bool) -> Intake:
    intake = Intake()
    if not context.has_host():
        return intake
    with context.store.locked(wait=wait), context.console.progress("Reading", None) as advance:
        if not context.is_capturing():  # It may have been withdrawn while we waited for the lock.
            return intake
        gate = gate_for(context, for_host=True)
        cursors = {} if whole else context.store.state().cursors
        for group in _grouped(_readings(context, cursors, intake.failures)):
            with changing(context) as transaction:
                for reading in group:
                    admit(transaction, gate, reading.turns, intake)
                    transaction.state.cursors[reading.name] = reading.cursor
                    advance(len(reading.turns))
                _forget_as_asked(context, transaction, gate, intake)
        _confirm(context, intake, in_chat=True)
    return intake


def adopt_legacy_signals(context: Context) -> None:
    """Before their files are overwritten with ours."""
    with context.store.locked():
        try:
            turns = list(legacy_pending.read(context.layout, context.now()))
        except BadInputError as error:
            _set_pending_aside(context, error)
            return
        if turns:
            with changing(context) as transaction:
                gate, intake = gate_for(context), Intake()
                admit(transaction, gate, turns, intake)
                _forget_as_asked(context, transaction, gate, intake)
                transaction.write(context.layout.pending, None)


def _set_pending_aside(context: Context, error: BadInputError) -> None:
    """Ours is only a cache, but one from 3.9.0 may be all that is left of what it lists."""
    layout = context.layout
    with changing(context) as transaction:
        transaction.set_aside(layout.pending.name, transaction.read(layout.pending) or b"")
        transaction.write(layout.pending, None)
    context.console.notify(f"{error} It was moved to {layout.backups}.")


def admit(
    transaction: Transaction, gate: Gate, turns: Iterable[Turn], intake: Intake
) -> list[Turn]:
    """The turns that are new to the journal. Those that are signals now wait for a decider."""
    known: dict[str, set[str]] = {}
    tombstones, withheld, added = Tombstones(transaction), [], []
    for offered in turns:
        turn = gate.admit(offered, erased=tombstones.covers(offered))
        if isinstance(turn, LeftOut):
            intake.left_out[turn.reason] += 1
            intake.strangers.update(
                [offered.speaker] if offered.voice == "guest" and offered.speaker else []
            )
            withheld += [offered] if turn.for_good else []
            if turn.forget and turn.forget.topic:
                gate.requests.append((offered, turn.forget))
            elif turn.forget:
                intake.confirmations.append(chat_requests.forget_last_message(transaction, offered))
                tombstones = Tombstones(transaction)
            continue
        day = str(turn.day)
        if day not in known:
            known[day] = {stored.ref for stored in transaction.journal_day(day)}
        if turn.ref in known[day]:
            intake.already_known += 1
            continue
        known[day].add(turn.ref)
        turn = turn.entering(transaction.today, transaction.now)
        added.append(turn)
        intake.misdated += turn.is_misdated
        transaction.journal_day(day).append(added[-1])
        if is_signal(turn):
            transaction.state.waiting[turn.ref] = Waiting()
        if turn.session == COMMAND_SESSION or turn.voice != "owner" or turn.speaker:
            continue
        if confirmation := chat_requests.seal(transaction, turn):
            intake.confirmations.append(confirmation)
        if request := requests.to_forget(turn.text):
            gate.requests.append((turn, request))
    tombstones.bury(withheld)
    transaction.state.carried = gate.carried()
    intake.added += len(added)
    return added


def _forget_as_asked(
    context: Context, transaction: Transaction, gate: Gate, intake: Intake
) -> None:
    """Carry out the requests to forget, last in each commit.

    A statement is looked for again in later commits, whose conversations may hold it too. Any
    other request is tried once, or it could point at a second fact.
    """
    if not gate.requests:
        return
    finder = finder_for(context)
    for turn, request in gate.requests[: gate.requests_confirmed]:
        chat_requests.forget_again(transaction, turn, request.topic, finder)
    for turn, request in gate.requests[gate.requests_confirmed :]:
        if confirmation := chat_requests.forget(transaction, turn, request, finder):
            intake.confirmations.append(confirmation)
    gate.requests = [(t, one) for t, one in gate.requests if one.is_whole and one.is_statement]
    gate.requests_confirmed = len(gate.requests)


def gate_for(context: Context, *, for_host: bool = False) -> Gate:
    consent = context.consent().for_jobs() if for_host else context.consent()
    sensitivity = Sensitivity(context.embedder())
    return Gate(consent, context.store.state().carried, sensitivity, context.host().agent)


def host_turns(context: Context) -> Iterator[Turn]:
    """Every turn in the host and the followed folders, for an erasure to look through."""
    failures: list[str] = []
    for reading in _readings(context, {}, failures) if context.has_host() else ():
        yield from reading.turns
    if context.settings().sources:
        from hippocampus.transfer import following

        yield from following.turns(context, failures)
    for failure in failures:
        context.console.notify(failure)


def _readings(
    context: Context, cursors: Mapping[str, Cursor], failures: list[str]
) -> Iterator[Reading]:
    host = context.host()
    interpreter = Interpreter.for_host(host, context.owners(), _zone(context))
    return reader.read(
        host.agent_dir,
        cursors,
        interpreter,
        notify=context.console.notify,
        failures=failures,
        elsewhere=session_stores.elsewhere(host),
    )


def report_misdated(context: Context, intake: Intake) -> None:
    if intake.misdated:
        context.console.notify(
            f"{count(intake.misdated, 'turn')} dated in the future: counted as said yesterday, so "
            "what you say today comes first. Check the clock here and where they were written."
        )


def _confirm(context: Context, intake: Intake, *, in_chat: bool) -> None:
    report_misdated(context, intake)
    for confirmation in intake.confirmations:
        context.console.notify(confirmation)
    if in_chat and intake.confirmations:
        with changing(context) as transaction:
            queued = transaction.state.confirmations + intake.confirmations
            transaction.state.confirmations = queued[-_CONFIRMATIONS_KEPT:]


def _grouped(readings: Iterable[Reading]) -> Iterator[list[Reading]]:
    group: list[Reading] = []
    turns = 0
    for reading in readings:
        group.append(reading)
        turns += len(reading.turns)
        if turns >= _TURNS_PER_COMMIT:
            yield group
            group, turns = [], 0
    if group:
        yield group


def _zone(context: Context) -> tzinfo:
    name = context.host().timezone()
    try:
        return ZoneInfo(name) if name else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        context.console.notify(f"The host's time zone {name!r} is unknown, so dates count in UTC.")
        return UTC
