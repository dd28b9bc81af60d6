"""Runs a model over many texts in batches, on the spare cores, while the caller goes on."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from functools import cache
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

Input = TypeVar("Input")
Output = TypeVar("Output")

# A run costs about as much as a dozen tokens, so a larger batch would gain next to nothing.
_TOKENS_PER_BATCH = 256
_MAX_CORES = 4


@cache
def _spare_cores() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor  # Slow to import, for a recall.

    return ThreadPoolExecutor(max(min(os.cpu_count() or 1, _MAX_CORES) - 1, 1))


def by_length(tokens: Mapping[str, Sized]) -> Iterator[list[str]]:
    """Group texts that have the same number of tokens, so that no batch needs padding."""
    groups: dict[int, list[str]] = defaultdict(list)
    for text, ids in tokens.items():
        groups[len(ids)].append(text)
    for length, texts in sorted(groups.items(), reverse=True):
        count = -(-len(texts) // max(_TOKENS_PER_BATCH // length, 1))
        yield from (texts[start::count] for start in range(count))


class Runs(Generic[Input, Output]):
    """Starts to call `run` on each input. It should hold the interpreter's lock only briefly."""

    def __init__(self, run: Callable[[Input], Output], inputs: Sequence[Input]) -> None:
        self._run = run
        self._started = [(given, _spare_cores().submit(run, given)) for given in inputs]

    def is_done(self) -> bool:
        return all(future.done() for _, future in reversed(self._started))

    def outputs(self) -> list[Output]:
        """Wait for them all. The caller's core joins in, from the other end."""
        own = {f: self._run(given) for given, f in reversed(self._started) if f.cancel()}
        return [own[future] if future in own else future.result() for _, future in self._started]
