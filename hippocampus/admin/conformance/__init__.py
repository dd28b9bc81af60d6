"""Ten checks that this installation's guards hold, each on a scratch store of its own.

A check states its own numbers. Read from the registry, they would agree with any value.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from hippocampus.admin.conformance import guardianship, outsiders, promotion, retention
from hippocampus.admin.conformance.scratch import Scratch, UnmetError, scratch_store
from hippocampus.records.errors import BadInputError

Mode = Literal["standard", "strict"]
MODES: tuple[Mode, ...] = ("standard", "strict")
CHECKS: dict[str, Callable[[Scratch], None]] = {
    "dormancy trigger": outsiders.dormancy_trigger,
    "corroboration gate": promotion.corroboration_gate,
    "plurality floor": promotion.plurality_floor,
    "revocation deadline": outsiders.revocation_deadline,
    "break-glass scope": guardianship.break_glass_scope,
    "metadata surface": outsiders.metadata_surface,
    "retention boundary": retention.retention_boundary,
    "guardian diversity": guardianship.guardian_diversity,
    "jurisdiction conflict": guardianship.jurisdiction_conflict,
    "erasure finality": retention.erasure_finality,
}


@dataclass(frozen=True)
class Outcome:
    name: str
    mode: Mode
    # Empty if it passed.
    failure: str


def named(typed: Sequence[str]) -> list[str]:
    """Return the checks with these names, or all of them if none is given."""
    by_letters = {_letters(name): name for name in CHECKS}
    if any(_letters(name) not in by_letters for name in typed):
        raise BadInputError(f"No check has that name. There are: {', '.join(CHECKS)}.")
    return list(dict.fromkeys(by_letters[_letters(name)] for name in typed)) or list(CHECKS)


def run(names: Sequence[str]) -> Iterator[Outcome]:
    return (run_one(name, mode) for name in names for mode in MODES)


def run_one(name: str, mode: Mode) -> Outcome:
    try:
        with scratch_store(strict=mode == "strict") as scratch:
            CHECKS[name](scratch)
    except UnmetError as unmet:
        return Outcome(name, mode, str(unmet))
    except Exception as error:  # noqa: BLE001 - A crash is reported, and the others still run.
        return Outcome(name, mode, f"it stopped at a {type(error).__name__}: {error}")
    return Outcome(name, mode, "")


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))
