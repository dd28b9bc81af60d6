"""Whether the shares are spread widely enough that no one court or office holds the key."""

import math
from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta

from hippocampus.records.policy import Policy
from hippocampus.vault.record import Guardian, VaultRecord


def entropy(guardians: Collection[Guardian]) -> float:
    """Return the entropy of their jurisdictions: 0 if all share one, 1 if no two do."""
    total = len(guardians)
    sizes = Counter(guardian.jurisdiction for guardian in guardians).values()
    return sum(n / total * math.log(total / n) for n in sizes) / math.log(total) if total > 1 else 0


def faults(guardians: Collection[Guardian], quorum: int, policy: Policy) -> list[str]:
    if not 2 <= quorum <= len(guardians):
        return [
            f"a quorum of {quorum} needs to be at least 2, and at most the {len(guardians)} named"
        ]
    found = []
    for what in ("jurisdiction", "role"):
        ((name, held),) = Counter(getattr(one, what) for one in guardians).most_common(1)
        if held >= quorum:
            found.append(f"the {what} `{name}` holds a quorum by itself")
    if (spread := entropy(guardians)) < policy.jurisdiction_entropy:
        found.append(f"jurisdiction entropy is {spread:.2f}, under {policy.jurisdiction_entropy}")
    return found


def silent(record: VaultRecord, policy: Policy, on: datetime) -> list[str]:
    longest = timedelta(days=policy.guardian_silence_days)
    return [name for name, guardian in record.holders.items() if on - guardian.heard > longest]


def drift(record: VaultRecord, policy: Policy, now: datetime) -> list[str]:
    """List what has gone wrong with the shares since they were dealt."""
    if not record.deal:
        return []
    present = record.holders
    if len(present) < record.deal.quorum:
        return ["too few guardians are left for a quorum, so their shares are orphaned"]
    found = faults(present.values(), record.deal.quorum, policy)
    if silent(record, policy, now):
        found.append("a guardian has been silent for too long, so their share is orphaned")
    return found
