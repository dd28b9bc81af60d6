"""The report of `vault status`. It reads nothing that locking encrypts."""

from dataclasses import dataclass
from datetime import datetime

from hippocampus.privacy import vault_holds
from hippocampus.vault import outcomes, record_writer
from hippocampus.vault.record import Guardian, Plan, Request, Review
from hippocampus.workspace import Context


@dataclass
class OpenRequest:
    id: str
    request: Request
    agreed: list[str]
    objected: list[str]
    waits_for: str


@dataclass
class Status:
    locked: bool
    cause: str
    owner: str
    quorum: int | None
    guardians: dict[str, Guardian]
    holders: list[str]
    requests: list[OpenRequest]
    reviews: dict[str, Review]
    limited: list[str]
    paused_until: datetime | None
    harmful_events: int
    plan: Plan | None
    stage: str

    def summary(self) -> str:
        lines = [f"Locked ({self.cause})." if self.locked else "Open.", f"Owner: {self.owner}"]
        if self.quorum:
            lines.append(f"Recovery takes {self.quorum} of {len(self.holders)} guardians.")
        for name, one in self.guardians.items():
            share = "holds a share" if name in self.holders else "has no share until the next deal"
            lines.append(
                f"  {name}: {one.role}, {one.jurisdiction}; {share}; acts from "
                f"{one.acts_from:%Y-%m-%d}; last heard {one.heard:%Y-%m-%d}"
            )
        for case in self.requests:
            lines.append(f"Request {case.id} ({case.request.kind}): {case.request.reason}")
            lines.append(f"  agreed: {', '.join(case.agreed) or 'nobody'}; {case.waits_for}")
            if case.objected:
                lines.append(f"  objected: {', '.join(case.objected)}")
        for case_id, review in self.reviews.items():
            lines.append(
                f"Review of a {review.of} due {review.due:%Y-%m-%d %H:%M} UTC: "
                f"`hippocampus guardians review {case_id} --key FILE`"
            )
        lines += [f"Limited mode: {cause}." for cause in self.limited]
        if self.paused_until:
            lines.append(f"Paused by a guardian until {self.paused_until:%Y-%m-%d %H:%M} UTC.")
        if self.harmful_events:
            lines.append(f"Recent harmful events: {self.harmful_events}. Sharing is paused.")
        if plan := self.plan:
            lines.append(
                f"After {plan.after_days} days of absence: warn, lock, then {plan.then}. "
                f"Owner last seen {plan.owner_seen:%Y-%m-%d}; stage: {self.stage}."
            )
        return "\n".join(lines)


def status(context: Context) -> Status:
    record, now = record_writer.read(context.layout), context.now()
    lock = record_writer.read_lock(context.layout) if context.is_locked() else None
    paused = record.paused_until
    requests = [
        OpenRequest(
            case_id,
            case.request,
            [name for name, answer in case.answers.items() if answer.statement.agrees],
            [name for name, answer in case.answers.items() if not answer.statement.agrees],
            outcomes.obstacle(context, record, case) or "the next job carries it out",
        )
        for case_id, case in record.cases.items()
    ]
    return Status(
        locked=lock is not None,
        cause=lock.cause if lock else "",
        owner=record.owner,
        quorum=record.deal.quorum if record.deal else None,
        guardians=record.guardians,
        holders=list(record.holders),
        requests=requests,
        reviews=record.reviews,
        limited=vault_holds.read(context.layout).causes(now),
        paused_until=paused if paused and now < paused else None,
        harmful_events=len(record.recent_harm(context.policy(), now)),
        plan=record.plan,
        stage=record.succession_stage,
    )
