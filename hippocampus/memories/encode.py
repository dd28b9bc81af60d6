"""The encoding job: read what is new, decide, commit, and bring the caches up to date."""

from dataclasses import dataclass, field

from hippocampus.capture import deciders, deciding, ingest, pending, sources
from hippocampus.capture.deciding import Outcome
from hippocampus.language.text import count
from hippocampus.memories import expiry, jobs
from hippocampus.memories.notes import scan
from hippocampus.openclaw import memory_search
from hippocampus.openclaw.command import HostError, OpenClaw
from hippocampus.search import indexing
from hippocampus.storage import events
from hippocampus.storage.state import Waiting
from hippocampus.workspace import Context
from hippocampus.writer import changing

# An erasure or a change of consent makes a run read its signals again.
_FRESH_STARTS = 3


@dataclass
class Encoded:
    decider: str = "none"
    turns_read: int = 0
    signals_decided: int = 0
    new: int = 0
    reinforced: int = 0
    superseded: int = 0
    total: int = 0
    waiting: int = 0
    set_aside: int = 0
    model_calls: int = 0
    new_ids: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def summary(self) -> str:
        new = count(self.new, "new memory", "new memories")
        text = (
            f"Read {count(self.turns_read, 'new turn')}: {new}, {self.reinforced:,} reinforced, "
            f"{self.superseded:,} superseded, {self.total:,} in all."
        )
        if self.waiting:
            text += f" {count(self.waiting, 'signal')} still waiting."
        if self.set_aside:
            text += (
                f" {count(self.set_aside, 'signal')} set aside: see `hippocampus status`, "
                "and retry with `hippocampus encode --replay`."
            )
        return text


def encode(
    context: Context,
    *,
    whole: bool = False,
    no_llm: bool = False,
    limit: int | None = None,
    replay: bool = False,
    stop_before_deciding: bool = False,
    read_host: bool = True,
) -> Encoded:
    report, outcome = Encoded(), Outcome()
    with jobs.recorded(context, "encode") as run:
        if not _may_capture(context):
            return report
        expiry.check_clock(context)
        _adopt_changes(context)
        sources.adopt_legacy_signals(context)
        if context.consent().uninstalled_since:
            context.console.notify(
                "What is said after `uninstall` is not read until `hippocampus install`."
            )
        if read_host:
            intake = sources.read_sources(context, whole=whole)
            _explain_strangers(context, intake)
            report.turns_read, report.errors = intake.added, intake.failures
        if replay:
            with changing(context) as transaction:
                for ref in transaction.state.set_aside():
                    transaction.state.waiting[ref] = Waiting(transaction.state.waiting[ref].offset)
        if not stop_before_deciding:
            report.decider = _decide_all(context, outcome, no_llm=no_llm, limit=limit)
        _finish(context, report, outcome, limit=limit if stop_before_deciding else None)
        run.error = " ".join(report.errors)
    return report


def apply_answer(context: Context, answer: str) -> Encoded:
    context.require_capture()
    report, outcome = Encoded("agent"), Outcome()
    pending.apply(context, answer, outcome)
    _finish(context, report, outcome)
    return report


def _may_capture(context: Context) -> bool:
    if context.limited():  # `jobs.recorded` has said so.
        return False
    consent = context.consent()
    if consent.resting_since:
        context.console.notify(
            "Memory is resting, so nothing was read. `hippocampus wake` resumes."
        )
    elif not consent.allows("capture"):
        remedy = "consent grant capture" if consent.scopes else "install"
        context.console.notify(
            f"Nothing was read: there is no consent to capture. `hippocampus {remedy}` gives it."
        )
    return context.is_capturing()


def _adopt_changes(context: Context) -> None:
    """Repair the index and render the views if it, or who can reach the agent, has changed."""
    reachable = bool(context.others_can_reach())
    if not context.store.is_index_as_written() or reachable != context.store.state().reachable:
        with changing(context) as transaction:
            transaction.state.total = len(transaction.index.active())
            transaction.state.reachable = reachable


def _decide_all(context: Context, outcome: Outcome, *, no_llm: bool, limit: int | None) -> str:
    """Decide the waiting signals, and an import's backlog for as long as the decider keeps up."""
    while True:
        before = context.store.state()
        for _ in range(_FRESH_STARTS):
            name = _decide(context, outcome, no_llm=no_llm, limit=limit)
            state = context.store.state()
            if outcome.withdrawals in (None, state.withdrawals):
                break
        if state.due() or not state.backlog or state.pending() == before.pending():
            return name


def _decide(context: Context, outcome: Outcome, *, no_llm: bool, limit: int | None) -> str:
    if not context.store.state().pending():
        return "none"
    pending.draw_on_backlog(context)
    with changing(context) as transaction:
        if not context.is_capturing():
            return "none"
        signals = pending.waiting_signals(context)
        outcome.withdrawals = transaction.state.withdrawals
        # A turn that was deleted from the journal by hand no longer waits.
        for ref in set(transaction.state.due()) - {signal.turn.ref for signal in signals}:
            del transaction.state.waiting[ref]
        deciding.settle(context, transaction, [], [s for s in signals if not s.text], outcome)
    signals = [signal for signal in signals if signal.text]
    signals = signals if limit is None else signals[max(len(signals) - limit, 0) :]
    decider = deciders.RULES if no_llm else deciders.choose(context.settings(), context.host())
    recipient = decider.recipient
    if recipient.provider and not context.consent().allows_provider(recipient.provider):
        context.console.notify(
            f"There is no consent to send text to {recipient}, so the local rules "
            f"decided. {recipient.remedy}"
        )
        decider = deciders.RULES
    decider.decide(context, signals, outcome)
    return decider.name


def _reindex_host_if_due(context: Context) -> list[str]:
    """Have the host index the core again, once for all the notes sealed since the last run."""
    if not context.store.state().reindex_due:
        return []
    with changing(context) as transaction:
        transaction.state.reindex_due = False
    config = context.host()
    host = OpenClaw.find(config.state, context.settings().host_command)
    try:
        if host and context.has_host() and memory_search.is_shared(config):
            host.run("memory", "index", "--agent", config.agent)
    except HostError as error:
        return [f"{error}. Run it by hand to let the host search the new core notes."]
    return []


def _explain_strangers(context: Context, intake: ingest.Intake) -> None:
    if intake.strangers and not context.owners():
        context.console.notify(
            "No owner is known, so the messages of these senders were left out: "
            f"{', '.join(sorted(intake.strangers)[:8])}. If one is you, run "
            "`hippocampus install --owner CHANNEL:ID`."
        )


def _finish(
    context: Context, report: Encoded, outcome: Outcome, *, limit: int | None = None
) -> None:
    pending.write_files(context, limit=limit)
    scan.scan(context)
    report.errors += _reindex_host_if_due(context)
    indexing.update(context, may_fetch=True)
    state, changes = context.store.state(), outcome.changes
    report.signals_decided, report.model_calls = outcome.decided, outcome.model_calls
    report.new_ids = [memory.id for memory in changes.new]
    report.new, report.reinforced = len(changes.new), changes.reinforced
    report.superseded, report.total = changes.superseded, state.total
    report.waiting, report.set_aside = len(state.pending()), len(state.set_aside())
    if outcome.failure:
        report.errors.append(f"The decider failed: {outcome.failure}. Its signals are kept.")
    if outcome.unreadable:
        context.console.notify(
            f"{count(outcome.unreadable, 'message')} in a language that the rules do not know "
            "can be searched, but gave no memories. A model decider reads any language."
        )
    counts = {"new": report.new, "reinforced": report.reinforced, "total": report.total}
    events.log(context.layout, "encoding", counts, context.now())
