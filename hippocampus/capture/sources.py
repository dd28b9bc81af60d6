"""Reads each source into the journal, and carries out the requests to forget that it holds."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, tzinfo
from itertools import islice
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hippocampus.capture import chat_requests, legacy_pending
from hippocampus.capture.ingest import Intake, admit, gate_for, report_misdated
from hippocampus.erasure.finders import finder_for
from hippocampus.language.requests import ForgetRequest
from hippocampus.openclaw import session_stores
from hippocampus.openclaw.config import HostConfig
from hippocampus.openclaw.transcripts import reader
from hippocampus.openclaw.transcripts.events import Interpreter, Reading
from hippocampus.records.errors import BadInputError
from hippocampus.records.turn import Turn
from hippocampus.storage.state import Cursor
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Console, Context
from hippocampus.writer import changing

_TURNS_PER_COMMIT = 10_000


class _SourcePass:
    """One pass over a source.

    A request to forget is carried out in the commit that moves the cursor past it, so a crash
    cannot lose it.
    """

    def __init__(self, context: Context, intake: Intake, *, for_host: bool = False) -> None:
        self._context, self._intake = context, intake
        self._gate = gate_for(context, for_host=for_host)
        self._repeated: list[tuple[Turn, ForgetRequest]] = []

    def take(self, transaction: Transaction, batches: Iterable[Iterable[Turn]]) -> None:
        asked = []
        for turns in map(iter, batches):
            while True:
                admitted = admit(transaction, self._gate, turns, self._intake)
                asked += admitted.requests
                if not admitted.stopped_at:
                    break
                done = chat_requests.forget_last_message(transaction, admitted.stopped_at)
                self._intake.confirmations.append(done)
        if asked or self._repeated:
            self._forget(transaction, asked)

    def _forget(self, transaction: Transaction, asked: list[tuple[Turn, ForgetRequest]]) -> None:
        """Carry out the requests to forget, last in each commit.

        A statement is looked for again in later commits, whose conversations may hold it too. Any
        other request is tried once, or it could point at a second fact.
        """
        finder = finder_for(self._context)
        for turn, request in self._repeated:
            chat_requests.forget_again(transaction, turn, request.topic, finder)
        for turn, request in asked:
            if confirmation := chat_requests.forget(transaction, turn, request, finder):
                self._intake.confirmations.append(confirmation)
        self._repeated += [(turn, one) for turn, one in asked if one.is_whole and one.is_statement]


def import_turns(context: Context, turns: Iterator[Turn], total: int) -> Intake:
    intake = Intake()
    with context.console.progress("Importing", total) as advance, context.store.locked():
        run = _SourcePass(context, intake)
        while chunk := list(islice(turns, _TURNS_PER_COMMIT)):
            with changing(context) as transaction:
                run.take(transaction, [chunk])
            advance(len(chunk))
    _report(context.console, intake)
    return intake


def read_sources(context: Context, *, whole: bool = False, wait: bool = True) -> Intake:
    """Journal what is new in the host's transcripts and, if `wait`, the followed folders."""
    intake = _read_host(context, whole=whole, wait=wait)
    if wait and context.settings().sources:
        added, failures = context.hooks.read_followed(context, whole=whole)
        intake.added += added
        intake.failures += failures
    return intake


def _read_host(context: Context, *, whole: bool, wait: bool) -> Intake:
    intake = Intake()
    if not context.has_host():
        return intake
    with context.store.locked(wait=wait), context.console.progress("Reading", None) as advance:
        if not context.is_capturing():  # It may have been withdrawn while we waited for the lock.
            return intake
        run = _SourcePass(context, intake, for_host=True)
        cursors = {} if whole else context.store.state().cursors
        for host in context.captured_hosts():
            earlier = len(intake.confirmations)
            for group in _grouped(_readings(context, host, cursors, intake.failures)):
                with changing(context) as transaction:
                    run.take(transaction, (reading.turns for reading in group))
                    for reading in group:
                        transaction.state.cursors[reading.name] = reading.cursor
                        advance(len(reading.turns))
            if confirmations := intake.confirmations[earlier:]:
                with changing(context) as transaction:
                    transaction.confirm(confirmations, _borrower(context, host))
        _report(context.console, intake)
    return intake


def adopt_legacy_signals(context: Context) -> None:
    """Journal the signals that 3.9.0 left waiting, before our files overwrite them."""
    layout = context.layout
    with context.store.locked():
        try:
            turns = list(legacy_pending.read(layout, context.now()))
        except BadInputError as error:
            # Ours is only a cache, but one from 3.9.0 may be all that is left of what it lists.
            with changing(context) as transaction:
                transaction.set_aside(layout.pending.name, transaction.read(layout.pending) or b"")
                transaction.write(layout.pending, None)
            context.console.notify(f"{error} It was moved to {layout.backups}.")
            return
        if turns:
            with changing(context) as transaction:
                _SourcePass(context, Intake()).take(transaction, [turns])
                transaction.write(layout.pending, None)


def host_turns(context: Context) -> Iterator[Turn]:
    """Yield every turn in the host and the followed folders, for an erasure to search."""
    failures: list[str] = []
    for host in context.captured_hosts() if context.has_host() else ():
        for reading in _readings(context, host, {}, failures):
            yield from reading.turns
    if context.settings().sources:
        yield from context.hooks.followed_turns(context, failures)
    for failure in failures:
        context.console.notify(failure)


def interpreter_for(context: Context, host: HostConfig | None = None) -> Interpreter:
    """Return the reader of an agent's events, by default the store's own agent's."""
    host = host or context.host()
    zone, label = _zone(context.console, host), context.agent_label(host.agent)
    return Interpreter.for_host(host, context.owners(), zone, label)


def _borrower(context: Context, host: HostConfig) -> str | None:
    return None if host.agent == context.host().agent else host.agent


def _readings(
    context: Context, host: HostConfig, cursors: Mapping[str, Cursor], failures: list[str]
) -> Iterator[Reading]:
    # Two agents may each have a conversation of one name.
    prefix = f"{host.agent}/" if _borrower(context, host) else ""
    own = {name[len(prefix) :]: at for name, at in cursors.items() if name.startswith(prefix)}
    readings = reader.read(
        host.agent_dir,
        own,
        interpreter_for(context, host),
        notify=context.console.notify,
        failures=failures,
        elsewhere=session_stores.elsewhere(host),
    )
    return (reading._replace(name=prefix + reading.name) for reading in readings)


def _report(console: Console, intake: Intake) -> None:
    report_misdated(console, intake)
    for confirmation in intake.confirmations:
        console.notify(confirmation)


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


def _zone(console: Console, host: HostConfig) -> tzinfo:
    name = host.timezone()
    try:
        return ZoneInfo(name) if name else UTC
    except (ZoneInfoNotFoundError, ValueError, OSError):
        console.notify(f"The host's time zone {name!r} is unknown, so dates count in UTC.")
        return UTC
