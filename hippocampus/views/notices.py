"""What the core block asks the agent to pass on about the store's health.

Each is a fixed sentence: a count, a time or an error's text would change the block on every run.
"""

LIMITED = (
    "memory is in limited mode, so nothing new is kept or shared. Recall and erasure still work. "
    "`hippocampus doctor` says how to resolve it."
)
STATE_UNREADABLE = "the memory jobs cannot run. `hippocampus doctor` says why."
_FAILING = "job keeps failing. `hippocampus doctor` says why."


def failing(job: str) -> str:
    return f"the memory's `{job}` {_FAILING}"


def are_shown(notices: list[str], block: str) -> bool:
    """Whether a rendered block carries these notices of health, and no others."""
    # A memory's line starts with a dash, and may quote anything.
    told = [line for line in block.splitlines() if not line.startswith("- ")]
    shown = [line for line in told if line.endswith((LIMITED, STATE_UNREADABLE, _FAILING))]
    return len(shown) == len(notices) and all(map(str.endswith, shown, notices))
