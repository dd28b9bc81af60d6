"""What was measured of one system, and the figures that follow from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import mean, median

from benchmarks.peers.adapters.protocol import TOP
from benchmarks.peers.sandbox import Usage
from benchmarks.peers.systems import System


def recall(cited: Sequence[str], evidence: Sequence[str]) -> float:
    """The share of the evidence among the first ten distinct messages."""
    return len(set(list(dict.fromkeys(cited))[:TOP]) & set(evidence)) / len(evidence)


def percentile(values: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is always a value that was seen."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


@dataclass
class Record:
    system: System
    turns: int = 0
    ingests: list[Usage] = field(default_factory=list)
    colds: list[Usage] = field(default_factory=list)
    warm_seconds: list[float] = field(default_factory=list)
    warm_cpu_seconds: float | None = None
    warm_megabytes: float = 0.0
    recalls: list[float] = field(default_factory=list)
    traces: list[list[str]] | None = None
    """For each deleted string, the files that still hold it."""

    @property
    def recall(self) -> float:
        return mean(self.recalls)

    @property
    def cold(self) -> float:
        return median(usage.seconds for usage in self.colds)

    @property
    def cold_cpu(self) -> float:
        return median(usage.cpu_seconds for usage in self.colds)

    @property
    def warm(self) -> float:
        return median(self.warm_seconds)

    @property
    def warm_cpu(self) -> float | None:
        spent = self.warm_cpu_seconds
        return None if spent is None else spent / len(self.warm_seconds)

    @property
    def per_turn(self) -> float:
        return sum(usage.seconds for usage in self.ingests) / self.turns

    @property
    def per_turn_cpu(self) -> float:
        return sum(usage.cpu_seconds for usage in self.ingests) / self.turns

    @property
    def ingest_megabytes(self) -> float:
        return max(usage.megabytes for usage in self.ingests)
