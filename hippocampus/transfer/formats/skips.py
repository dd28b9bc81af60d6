"""What an import passed over: how much for each reason, and where it is."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

# For each reason. Past these, entries are only counted.
MAX_NAMED, MAX_PRINTED = 10_000, 20


@dataclass
class Skip:
    """A file, or an entry of one. An entry is named by its place, since its text may be private."""

    reason: str
    file: str
    entry: str = ""
    count: int = 1

    def __str__(self) -> str:
        place = f"{self.file}, {self.entry}" if self.entry else self.file
        return place if self.count == 1 else f"{place} ({self.count:,})"


class Skips:
    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.named: list[Skip] = []
        self._listed = Counter[str]()

    def add(self, reason: str, file: str, entry: str = "", count: int = 1) -> None:
        if not count:
            return
        self.counts[reason] += count
        if self._listed[reason] < MAX_NAMED:
            self._listed[reason] += 1
            self.named.append(Skip(reason, file, entry, count))

    def add_all(self, counts: Mapping[str, int], file: str, entry: str = "") -> None:
        for reason, count in counts.items():
            self.add(reason, file, entry, count)

    @contextmanager
    def within(self, file: str, entry: str = "") -> Iterator[Counter[str]]:
        """Lend a counter of reasons, whose counts are then put down to this place."""
        counts = Counter[str]()
        try:
            yield counts
        finally:
            self.add_all(counts, file, entry)


def listing(verb: str, counts: Mapping[str, int], named: list[Skip]) -> str:
    """Format each reason with the first of its places, each on a new line."""
    lines = []
    for reason, total in Counter(counts).most_common():
        places = [skip for skip in named if skip.reason == reason]
        lines += [f"{verb} {total:,}: {reason}.", *(f"  {skip}" for skip in places[:MAX_PRINTED])]
        if len(places) > MAX_PRINTED:
            rest = total - sum(skip.count for skip in places[:MAX_PRINTED])
            lines.append(f"  and {rest:,} more; --json names up to {MAX_NAMED:,}")
    return "".join(f"\n{line}" for line in lines)
