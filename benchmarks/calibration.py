"""How often `found` is right, and how often it is said of the wrong store.

    python -m benchmarks.calibration DATA/locomo [DATA/beam ...]

Each conversation's questions are put to its own store, and to the next conversation's.
"""

import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.labelled import conversations, store_of
from hippocampus.memories.recall import Recaller
from hippocampus.search.results import Answer, Options

THRESHOLDS = (0.3, 0.5, 0.7, 0.8, 0.9)


def cites_evidence(answer: Answer, question: dict[str, Any], results: int) -> bool:
    cited = {source.message for result in answer.results[:results] for source in result.sources}
    return not cited.isdisjoint(question["evidence"])


def report(folder: Path, scratch: Path) -> None:
    chats = list(conversations(folder))
    stores = [Recaller(store_of(c["messages"], scratch / str(n))) for n, c in enumerate(chats)]
    right, wrong = [], []
    for number, chat in enumerate(chats):
        for question in chat["questions"]:
            own, other = stores[number], stores[(number + 1) % len(stores)]
            right.append((own.recall(question["text"], Options(), peek=True), question))
            wrong.append(other.recall(question["text"], Options(), peek=True))
    for threshold in THRESHOLDS:
        found = [(answer, q) for answer, q in right if answer.confidence > threshold]
        shares = [
            mean(answer.confidence > threshold for answer in wrong),
            len(found) / len(right),
            mean(cites_evidence(answer, q, Options.top) for answer, q in found),
            mean(cites_evidence(answer, q, 1) for answer, q in found),
        ]
        print(f"| {folder.name} | {threshold} |", *(f"{share:.1%} |" for share in shares))


if __name__ == "__main__":
    print("| Data | Confidence above | Wrong store | Right store | Evidence cited | Cited first |")
    print("| --- " * 6 + "|")
    for argument in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            report(Path(argument), Path(scratch))
