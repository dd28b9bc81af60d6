"""The daily job: enforce retention, check the sealed notes and fade the memories."""

from dataclasses import dataclass, field

from hippocampus.language.text import count
from hippocampus.memories import expiry, jobs
from hippocampus.memories.notes import scan
from hippocampus.records.scores import BACKGROUND, decayed
from hippocampus.search import indexing
from hippocampus.storage import events
from hippocampus.storage.index_repair import as_date
from hippocampus.workspace import Context
from hippocampus.writer import changing


@dataclass
class Decayed:
    decayed: int = 0
    total: int = 0
    # Under 0.2: reported, never deleted for it.
    low_importance: list[str] = field(default_factory=list)
    retention: expiry.Expired = field(default_factory=expiry.Expired)

    def summary(self) -> str:
        text = f"{self.decayed:,} of {count(self.total, 'memory', 'memories')} faded."
        if low := self.low_importance:
            more = "…" if len(low) > 10 else ""
            text += f" {len(low):,} under {BACKGROUND}: {', '.join(low[:10])}{more}"
        return text + self.retention.summary()


def decay(context: Context) -> Decayed:
    report = Decayed()
    with jobs.recorded(context, "decay"):
        if context.is_locked():
            return report
        if context.consent().resting_since:
            context.console.notify(
                "Memory is resting, so nothing fades. `hippocampus wake` resumes."
            )
            return report
        if expiry.check_clock(context) and not context.limited():
            report.retention = expiry.enforce(context)
        scan.scan(context)
        with changing(context) as transaction:
            index, today = transaction.index, transaction.today
            last_run = as_date(index.header.get("decayLastRun"))
            for memory in index.active():
                before = decayed(
                    memory.strength, memory.last_accessed, last_run or memory.last_accessed
                )
                report.total += 1
                report.decayed += memory.importance < before
                if memory.importance < BACKGROUND and not (memory.standing or memory.pinned):
                    report.low_importance.append(memory.id)
            index.header["decayLastRun"] = today.isoformat()
        indexing.update(context, may_fetch=True)
        counts = {"decayed": report.decayed, "low_importance": len(report.low_importance)}
        events.log(context.layout, "decay", counts, context.now())
    return report
