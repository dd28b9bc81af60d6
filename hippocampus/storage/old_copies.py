"""Tells the owner that a file had gone back to an older copy, and lists what is left to do."""

from contextlib import suppress
from typing import Literal

from hippocampus.records.errors import BadInputError
from hippocampus.storage.protocol import Store
from hippocampus.storage.transaction import Transaction

# What only the layers above storage can do, once it has taken in a change from outside.
Task = Literal["erasures", "consent", "queue", "views", "caches", "spare copies"]
_TASKS = "task/"


def report(transaction: Transaction, message: str) -> None:
    """Say it now, in the owner's next chat, and in `doctor` until they have acknowledged it."""
    transaction.notices.append(message)
    with suppress(BadInputError):  # A damaged state is reported too, and must not stop this.
        transaction.confirm([message])
        transaction.state.old_copies[message] = transaction.now


def erase_again(transaction: Transaction) -> None:
    """Have erasures redone and the views drawn anew: old notes and pages may have come back too."""
    ask_for(transaction, "erasures")
    transaction.write(transaction.layout.erasing, b"")


def ask_for(transaction: Transaction, task: Task) -> None:
    transaction.changes.local |= task_values(task)


def task_values(*tasks: Task) -> dict[str, bytes | None]:
    return {_TASKS + task: b"" for task in tasks}


def done_values(*tasks: Task) -> dict[str, bytes | None]:
    return dict.fromkeys(task_values(*tasks))


def tasks(records: Store) -> set[str]:
    return {name.removeprefix(_TASKS) for name in records.local(_TASKS)}


def mark_done(transaction: Transaction, task: Task) -> None:
    transaction.changes.local |= done_values(task)
