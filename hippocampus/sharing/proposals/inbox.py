"""The half-hourly job: verify and answer what waits in the inbox, then promote."""

from dataclasses import dataclass, field
from datetime import timedelta

from hippocampus.language.text import count
from hippocampus.memories import jobs, tamper_events
from hippocampus.privacy import signed_events
from hippocampus.privacy.consent import Consent
from hippocampus.records.policy import REGISTRY
from hippocampus.records.proposals import Offer, ProposalRefusedError, Receipt
from hippocampus.sharing.proposals.intake import UNVERIFIED, Intake, reindex
from hippocampus.sharing.proposals.promotion import Promoter
from hippocampus.storage import inbox, proposal_ledger
from hippocampus.storage.inbox import Dropped
from hippocampus.storage.senders import Keyring
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Context
from hippocampus.writer import changing

# No policy can let an older event in, so its id need not be kept.
_REMEMBERED = timedelta(hours=REGISTRY["proposal_age_hours"].bounds[1])


@dataclass
class Handled:
    accepted: int = 0
    # By reason.
    refused: dict[str, int] = field(default_factory=dict)
    # Files left for the next run.
    waiting: int = 0
    # Ids of memories.
    proposed: list[str] = field(default_factory=list)
    promoted: list[str] = field(default_factory=list)
    demoted: list[str] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)

    def summary(self) -> str:
        reasons = ", ".join(f"{reason} {times:,}" for reason, times in self.refused.items())
        refused = f"{sum(self.refused.values()):,}" + (f" ({reasons})" if reasons else "")
        lines = [f"Accepted {count(self.accepted, 'proposal')} and refused {refused}."]
        if self.waiting:
            lines.append(f"{count(self.waiting, 'file')} left for the next run.")
        for ids, what in (
            (self.proposed, "New, for `hippocampus proposals list`"),
            (self.promoted, "Corroborated, and now in use"),
            (self.demoted, "Only proposed again, as your own words differ"),
        ):
            if ids:
                lines.append(f"{what}: {', '.join(ids[:10])}{'…' if len(ids) > 10 else ''}")
        return "\n".join(lines)


def run(context: Context) -> Handled:
    report = Handled()
    with jobs.recorded(context, "inbox"):
        if context.limited():  # Nothing could be logged, so nothing is decided.
            report.waiting = len(inbox.listed(context.layout.inbox))
            return report
        if paused := _paused(context.consent()):
            context.console.notify(f"{paused}, so no proposal is taken or promoted.")
        with context.store.locked():
            inbox.clear(context.layout, inbox.answered(context.layout))
            with changing(context) as transaction:
                done = _InboxRun(context, transaction, report).process()
                inbox.note_answered(transaction, done)
            # After the commit, so that a crash loses nothing.
            inbox.clear(context.layout, done)
        if not paused and Keyring(context.layout).active:
            _promote(context, report)
        if report.accepted or report.promoted or report.demoted:
            reindex(context)
    return report


def _paused(consent: Consent) -> str:
    if consent.resting_since:
        return "Memory is resting"
    if not consent.allows("capture"):
        return "The owner has not agreed to `capture`"
    return "The owner has revoked `share`" if consent.is_revoked("share") else ""


def _promote(context: Context, report: Handled) -> None:
    if held := tamper_events.slowed(context):
        context.console.notify(f"Promotion waits for a later run. {held}")
    with changing(context) as transaction:
        promoter = Promoter(context, transaction)
        report.demoted = promoter.demote_contradicted()
        report.promoted = [] if held else promoter.promote_corroborated()
    report.proposed = [one for one in report.proposed if one not in report.promoted]


class _InboxRun:
    def __init__(self, context: Context, transaction: Transaction, report: Handled) -> None:
        self._transaction = transaction
        self._policy = context.policy()
        self._keyring = Keyring(context.layout)
        self._intake = Intake(context, transaction)
        self._ledger = self._intake.ledger
        self._report = report
        self._verified: list[tuple[Offer, str]] = []

    def process(self) -> list[Dropped]:
        """Answer each event in the inbox, and return the files that can be removed."""
        layout, horizon = self._transaction.layout, self._transaction.now - _REMEMBERED
        self._ledger.seen = {mark: at for mark, at in self._ledger.seen.items() if at >= horizon}
        inbox.drop_receipts(layout, before=horizon)
        found = inbox.listed(layout.inbox)
        done = [dropped for dropped in found if self._verify(dropped)]
        for offer, signature in sorted(self._verified, key=lambda pair: pair[0].at):
            try:
                self._take(offer, signature)
            except ProposalRefusedError as refusal:
                self._refuse(offer.event_id, offer.origin, refusal)
        self._intake.close()
        self._report.waiting = len(found) - len(done)
        self._report.proposed = self._intake.new_ids
        return done

    def _verify(self, dropped: Dropped) -> bool:
        """Queue or refuse one file. Return False if its sender may still be writing it."""
        if dropped.is_temporary:
            return not dropped.is_fresh(self._transaction.now)
        event_id, origin = signed_events.id_in(dropped.path.name), UNVERIFIED
        try:
            if not event_id:
                raise signed_events.IncompleteError("bad_id")
            signed = signed_events.verify(signed_events.parse(dropped.read()), self._keyring)
            origin = signed.origin
            self._verified.append((signed_events.offer_in(signed, event_id), signed.signature))
        except ProposalRefusedError as refusal:
            is_incomplete = isinstance(refusal, signed_events.IncompleteError)
            if is_incomplete and dropped.is_fresh(self._transaction.now):
                return False
            self._refuse(event_id, origin, refusal)
        return True

    def _take(self, offer: Offer, signature: str) -> None:
        # The signature too, since an event that does not state its id could be renamed.
        marks = [proposal_ledger.digest(offer.origin, part) for part in (offer.event_id, signature)]
        if any(mark in self._ledger.seen for mark in marks):
            raise ProposalRefusedError("replay")
        signed_events.require_timely(offer, self._policy, self._transaction.now)
        self._intake.take(offer)
        self._ledger.seen |= dict.fromkeys(marks, offer.at)
        self._report.accepted += 1
        self._answer(Receipt(offer.event_id, "accepted", self._transaction.now))

    def _refuse(self, event_id: str, origin: str, refusal: ProposalRefusedError) -> None:
        self._report.refused[refusal.reason] = self._report.refused.get(refusal.reason, 0) + 1
        self._intake.note_refusal(origin, refusal.reason)
        if not event_id:
            return
        if origin == UNVERIFIED:
            # A forgery must not replace the answer to a real event, nor junk fill the disk.
            is_answered = inbox.is_accepted(self._transaction.layout, event_id)
            if is_answered or not self._ledger.spend("receipts", self._policy.proposals_per_day):
                return
        now = self._transaction.now
        self._answer(Receipt(event_id, "refused", now, refusal.reason, refusal.detail))

    def _answer(self, receipt: Receipt) -> None:
        inbox.leave_receipt(self._transaction, receipt)
        self._report.receipts.append(receipt)
