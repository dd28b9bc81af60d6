"""The encoding job: read what is new, decide, commit, and bring the caches up to date."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from hippocampus.capture import deciders, deciding, ingest, model_run, pending, rereading, sources
from hippocampus.capture.deciding import Outcome
from hippocampus.language.text import count
from hippocampus.memories import expiry, jobs
from hippocampus.memories.notes import scan
from hippocampus.openclaw import memory_search
from hippocampus.openclaw.command import HostError, OpenClaw
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.index import ACTIVE
from hippocampus.search import indexing
from hippocampus.storage import events
from hippocampus.workspace import Context
from hippocampus.writer import changing

# An erasure or a change of consent makes a run read its signals again.
_FRESH_STARTS = 3
# Rereading stops at this share of the daily cap, so that what is said later today is still read.
_CALLS_FOR_REREADING = 0.75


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
    # Memories that a second reading sent to review, and the days that it has still to read.
    doubted: int = 0
    days_to_reread: int = 0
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
        if self.doubted:
            doubted = count(self.doubted, "memory", "memories")
            text += f" {doubted} that the model would not have made: see `hippocampus review`."
        if self.days_to_reread:
            text += f" {count(self.days_to_reread, 'day')} left to reread, which later runs do."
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
                    transaction.state.waiting[ref] = replace(
                        transaction.state.waiting[ref], failures=0, set_aside=""
                    )
        if not stop_before_deciding:
            report.decider = _decide_all(context, outcome, no_llm=no_llm, limit=limit)
        if not (stop_before_deciding or no_llm):
            report.decider = _go_on_rereading(context, outcome) or report.decider
        _finish(context, report, outcome, limit=limit if stop_before_deciding else None)
        run.error = " ".join(report.errors)
    return report


def apply_answer(context: Context, answer: str) -> Encoded:
    context.require_capture()
    report, outcome = Encoded("agent"), Outcome()
    pending.apply(context, answer, outcome)
    _finish(context, report, outcome)
    for line in outcome.dropped:
        context.console.notify(f"Left out {line}")
    if outcome.refusals:  # The agent wrote these words, so it may be shown them.
        retry = (
            "The rest was kept. Those signals still wait: `hippocampus summarize-pending` shows "
            "them again, as a new batch."
        )
        report.errors = [*(f"Refused: {one}" for one in outcome.refusals), retry]
    return report


def reread(context: Context) -> Encoded:
    """Have the model read the journal again, as far as today's calls go. Later runs go on."""
    context.require_capture()
    decider = deciders.choose(context.settings(), context.host())
    if decider is deciders.RULES:
        raise BadInputError(
            "Rereading needs a model, and the rules decide here. Run "
            "`hippocampus install --model NAME`, or `hippocampus config decider agent`."
        )
    context.consent().require("model")
    if not context.consent().allows_provider(decider.recipient.provider):
        raise RefusedError(
            f"There is no consent to send text to {decider.recipient}. {decider.recipient.remedy}"
        )
    with changing(context) as transaction:
        if not transaction.state.rereading:
            rereading.start(transaction, context.consent())
    return encode(context)


def _go_on_rereading(context: Context, outcome: Outcome) -> str:
    """Give the model queued days while it keeps up. Return its name if it was given any."""
    name = ""
    while (state := context.store.state()).rereading and model_run.has_time(outcome):
        decider, usage = _decider(context, no_llm=False), state.usage.get(context.today())
        is_spent = usage and usage.calls >= _CALLS_FOR_REREADING * context.settings().daily_calls
        if is_spent or state.pending() or outcome.failure or not context.is_capturing():
            break
        if not isinstance(decider, deciders.ModelDecider):
            break
        with changing(context) as transaction:
            rereading.draw(transaction, context.consent())
        name = _decide(context, outcome, no_llm=False, limit=None)
        with changing(context) as transaction:
            outcome.doubted += rereading.doubt_unconfirmed(transaction)
            if transaction.state.rereading == state.rereading:
                break
    return name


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
            transaction.redraw()
            transaction.state.reachable = reachable


def _decide_all(context: Context, outcome: Outcome, *, no_llm: bool, limit: int | None) -> str:
    """Decide the waiting signals, and an import's backlog for as long as the decider keeps up."""
    name = "none"
    while True:
        before = context.store.state()
        for _ in range(_FRESH_STARTS):
            if context.store.state().pending():
                name = _decide(context, outcome, no_llm=no_llm, limit=limit)
            state = context.store.state()
            if outcome.withdrawals in (None, state.withdrawals):
                break
        if state.due() or not state.backlog or state.pending() == before.pending():
            return name


def _decide(context: Context, outcome: Outcome, *, no_llm: bool, limit: int | None) -> str:
    pending.draw_on_backlog(context)
    decider = _decider(context, no_llm=no_llm, notify=True)
    if decider is deciders.RULES:
        with changing(context) as transaction:
            rereading.put_back(transaction.state)
    with changing(context) as transaction:
        if not context.is_capturing():
            return "none"
        signals = pending.waiting_signals(context, for_model=decider is not deciders.RULES)
        outcome.withdrawals = transaction.state.withdrawals
        # A turn that was deleted from the journal by hand no longer waits.
        for ref in set(transaction.state.due()) - {signal.turn.ref for signal in signals}:
            del transaction.state.waiting[ref]
        deciding.settle(transaction, [signal for signal in signals if not signal.text], outcome)
    signals = [signal for signal in signals if signal.text]
    signals = signals if limit is None else signals[max(len(signals) - limit, 0) :]
    decider.decide(context, signals, outcome)
    return decider.name


def _decider(context: Context, *, no_llm: bool, notify: bool = False) -> deciders.Decider:
    """Return the chosen decider, or the rules if its provider has no consent."""
    if no_llm:
        return deciders.RULES
    decider = deciders.choose(context.settings(), context.host(), context.host_model)
    recipient = decider.recipient
    if not recipient.provider or context.consent().allows_provider(recipient.provider):
        return decider
    if notify:
        context.console.notify(
            f"There is no consent to send text to {recipient}, so the local rules "
            f"decided. {recipient.remedy}"
        )
    return deciders.RULES


def _reindex_host_if_due(context: Context) -> list[str]:
    """Have the host index the core again, once for all the notes sealed since the last run."""
    if not context.store.state().reindex_due:
        return []
    with changing(context) as transaction:
        transaction.state.reindex_due = False
    config = context.host()
    host = OpenClaw.find(config.state, context.settings().host_command)
    try:
        if host and context.has_host() and memory_search.indexes_core(config):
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
    pending.write_files(context, limit=limit, refusals=outcome.refusals or None)
    scan.scan(context)
    report.errors += _reindex_host_if_due(context)
    indexing.update(context, may_fetch=True)
    state, changes = context.store.state(), outcome.changes
    report.signals_decided, report.model_calls = outcome.decided, outcome.model_calls
    report.new_ids = [memory.id for memory in changes.new]
    report.new, report.reinforced = len(changes.new), changes.reinforced
    report.superseded = changes.superseded
    report.total = context.store.index(context.today()).count(ACTIVE)
    report.waiting, report.set_aside = len(state.pending()), len(state.set_aside())
    report.doubted = outcome.doubted
    report.days_to_reread = len(state.rereading.days) if state.rereading else 0
    if outcome.failure:
        report.errors.append(f"The decider failed: {outcome.failure}. Its signals are kept.")
    if outcome.unreadable:
        context.console.notify(
            f"{count(outcome.unreadable, 'message')} in a language that the rules do not know "
            "can be searched, but gave no memories. A model decider reads any language."
        )
    counts = {"new": report.new, "reinforced": report.reinforced, "total": report.total}
    events.log(context.layout, "encoding", counts, context.now())
