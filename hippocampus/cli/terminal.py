"""Data goes to stdout; notices, questions and progress go to stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic

import msgspec

from hippocampus.language.text import clean, count
from hippocampus.wiring import open_workspace
from hippocampus.workspace import Console, Context

# A bar for less than this would only flicker.
_PROGRESS_AFTER_SECONDS = 0.7
# Without a terminal, a log or an agent gets a line this often.
_SECONDS_A_LINE = 15


class Terminal(Console):
    def notify(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    def confirm(self, question: str) -> bool | None:
        answer = self.ask(f"{question} [y/N]")
        return None if answer is None else answer.strip().lower() in ("y", "yes")

    def ask(self, question: str) -> str | None:
        if not is_attended():
            return None
        print(f"{question} ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip()

    @contextmanager
    def progress(self, label: str, total: int | None) -> Iterator[Callable[[int], None]]:
        started, done = monotonic(), 0
        show: Callable[[int], None] | None = None

        def advance(amount: int) -> None:
            nonlocal done, show
            done += amount
            if not show and monotonic() - started > _PROGRESS_AFTER_SECONDS:
                show = stack.enter_context(_bar(label, total))
            if show:
                show(done)

        with ExitStack() as stack:
            yield advance if sys.stderr.isatty() else _in_lines(label, total, self.notify)


def _in_lines(
    label: str, total: int | None, notify: Callable[[str], None]
) -> Callable[[int], None]:
    started = told = monotonic()
    done = 0

    def advance(amount: int) -> None:
        nonlocal done, told
        done += amount
        if total and 0 < done < total and monotonic() - told >= _SECONDS_A_LINE:
            told = monotonic()
            minutes = round((told - started) * (total - done) / done / 60)
            left = f"about {count(minutes, 'minute')}" if minutes else "under a minute"
            notify(f"{label}: {done:,} of {total:,}, {left} left.")

    return advance


@contextmanager
def _bar(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)


def is_attended() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def context(
    *, agent: str | None = None, visiting: bool = False, may_borrow: bool = False
) -> Context:
    return open_workspace(console=Terminal(), agent=agent, visiting=visiting, may_borrow=may_borrow)


def report(data: object, text: str, *, as_json: bool) -> None:
    """Print the data as JSON, or the text without the escape codes that a memory may hold."""
    if as_json:
        print(msgspec.json.encode(data).decode(), flush=True)
    elif text:
        print(clean(text), flush=True)
