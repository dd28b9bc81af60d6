"""Takes the steps that change the host, and reports how each went."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from hippocampus.openclaw.command import Step
from hippocampus.records.errors import HippocampusError


@dataclass
class Applied:
    done: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


def take(
    notify: Callable[[str], None], steps: list[Step], applied: Applied, *, dry_run: bool
) -> None:
    """Apply each step, recording a failure and going on with the others."""
    for step in steps:
        try:
            if not dry_run:
                notify(f"- {step.description}")
                step.apply()
            applied.done.append(step.description)
        except (HippocampusError, OSError) as error:
            applied.failed.append(
                f"Could not {step.description}: {error}\n  To finish it: {step.by_hand}"
            )


def own_command() -> list[str]:
    # -P: the working directory may hold a folder of our name.
    return [sys.executable, "-P", "-m", "hippocampus"]
