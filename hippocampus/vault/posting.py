"""From the record: why the store is limited, and what the owner must be told.

A notice holds no count or countdown, since it is part of the core block.
"""

from datetime import datetime, timedelta

from hippocampus.privacy.vault_holds import Hold
from hippocampus.records.policy import Policy
from hippocampus.vault import spread, succession
from hippocampus.vault.record import Record

_CHECK_IN_WARNING = timedelta(days=30)


def post(record: Record, policy: Policy, now: datetime) -> None:
    record.holds = [Hold(fault) for fault in spread.drift(record, policy, now)]
    if any(review.of == "deadlock" for review in record.reviews.values()):
        record.holds.append(Hold("the guardians are deadlocked, and a review is owed"))
    if record.frozen_until and now < record.frozen_until:
        record.holds.append(Hold("the guardians have frozen it", record.frozen_until))
    record.notices = list(dict.fromkeys(_notices(record, policy, now)))


def _notices(record: Record, policy: Policy, now: datetime) -> list[str]:
    found = []
    for case in record.cases.values():
        if change := case.request.change:
            found.append(
                f"the guard `{change.name}` is to be loosened to {change.value:g}, "
                "if the guardians agree."
            )
        elif case.request.kind == "recovery":
            found.append("someone has asked the guardians to let a new key open this memory.")
    found += [f"a review of a {review.of} is owed." for review in record.reviews.values()]
    if spread.silent(record, policy, now + _CHECK_IN_WARNING):
        found.append("a guardian is due to check in.")
    if record.plan and succession.stage(record.plan) != "present":
        then = "erased" if record.plan.then == "erase" else "open to the guardians' recovery"
        found.append(
            f"after their long absence, memory is to be locked and then {then}. Writing to the "
            "agent, or `hippocampus vault succession --still-here`, stops that."
        )
    return found
