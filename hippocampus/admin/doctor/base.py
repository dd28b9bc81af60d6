"""What a check is given, and what it reports."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from hippocampus.openclaw.command import OpenClaw, Step
from hippocampus.openclaw.config import HostConfig
from hippocampus.storage.state import State
from hippocampus.workspace import Context

Concern = Literal["safety", "privacy", "quality", "availability"]
INSTALL = "Run `hippocampus install`."
AUTOMATIC = "Run `hippocampus doctor --fix`."


class Subject:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.layout = context.layout

    @cached_property
    def state(self) -> State:
        return self.context.store.state()

    @cached_property
    def config(self) -> HostConfig:
        return self.context.host()

    @property
    def is_standalone(self) -> bool:
        return self.context.settings().standalone

    @cached_property
    def host(self) -> OpenClaw | None:
        if self.is_standalone:
            return None
        return OpenClaw.find(self.config.state, self.context.settings().host_command)


@dataclass(frozen=True)
class Finding:
    code: str
    concern: Concern
    problem: str
    fix: str
    # A fault makes `doctor` exit 1; anything else is a warning.
    is_fault: bool = False
    # Only for a fix that loses nothing, shows nobody more, and undoes no choice of the owner's.
    repair: Callable[[], object] | None = None

    def as_json(self) -> dict[str, Any]:
        return {
            "code": self.code,
            "class": self.concern,
            "level": "fault" if self.is_fault else "warning",
            "problem": self.problem,
            "fix": self.fix,
            "fixable": self.repair is not None,
        }


# A string says what the check saw, for its line in the report.
Observations = Iterator[Finding | str]


@dataclass
class Checked:
    name: str
    seen: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # It needs something that an earlier check found broken.
    blocked: bool = False

    @property
    def status(self) -> str:
        if self.findings:
            return "fault" if any(f.is_fault for f in self.findings) else "warning"
        return "skipped" if self.blocked else "ok"


@dataclass
class Report:
    checks: list[Checked]
    limited: bool
    fixed: list[Finding] = field(default_factory=list)
    failed_fixes: list[str] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return [finding for check in self.checks for finding in check.findings]

    @property
    def faults(self) -> int:
        return sum(finding.is_fault for finding in self.findings)

    def as_json(self) -> dict[str, Any]:
        return {
            "healthy": not self.faults,
            "limited": self.limited,
            "checks": [{"name": c.name, "status": c.status, "seen": c.seen} for c in self.checks],
            "findings": [{"check": c.name} | f.as_json() for c in self.checks for f in c.findings],
            "fixed": [finding.code for finding in self.fixed],
            "failed_fixes": self.failed_fixes,
        }

    def summary(self) -> str:
        lines = [f"Fixed: {finding.problem}" for finding in self.fixed] + self.failed_fixes
        for check in self.checks:
            blocked = ["cannot finish until the above is mended"] if check.blocked else []
            seen = check.seen + blocked
            lines.append(f"{check.status:9}{check.name:13}{'; '.join(seen)}".rstrip())
            for finding in check.findings:
                lines.append(f"{'':9}[{finding.concern}] {finding.problem}")
                lines.append(f"{'':9}Fix: {finding.fix}")
        if self.limited:
            lines.append("Limited mode: nothing is captured or shared. Recall and erasure work.")
        if fixable := sum(finding.repair is not None for finding in self.findings):
            lines.append(f"`hippocampus doctor --fix` can mend {fixable} of these.")
        return "\n".join(lines if self.findings else [*lines, "All is well."])


def apply_all(steps: list[Step]) -> None:
    for step in steps:
        step.apply()
