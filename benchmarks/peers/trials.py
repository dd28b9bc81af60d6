"""One conversation, put to every system in turns so that all meet the same load."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from benchmarks.peers.sandbox import Process, Sandbox
from benchmarks.peers.scoring import Record, recall

Entrant = tuple[Sandbox, Record]
Question = dict[str, Any]

# Question by question, each would find the processor's caches filled by another: not warm.
_ROUND = 25
# Lets the last system's threads stop spinning.
_PAUSE_SECONDS = 0.05


def run(entrants: Sequence[Entrant], chat: dict[str, Any], cold_runs: int) -> None:
    questions = [one | {"text": " ".join(one["text"].split())} for one in chat["questions"]]
    for sandbox, record in entrants:
        sandbox.create()
        record.ingests.append(sandbox.ingest(chat["messages"]))
        record.turns += len(chat["messages"])
    _warm(entrants, questions)
    # Last, so that everyone's code is compiled and in the page cache.
    for question in questions[:cold_runs]:
        for sandbox, record in entrants:
            record.colds.append(sandbox.ask_cold(question["text"]))


def _warm(entrants: Sequence[Entrant], questions: list[Question]) -> None:
    with ExitStack() as stack:
        running = []
        for sandbox, record in entrants:
            process = stack.enter_context(sandbox.started(sandbox.system.serve()))
            process.ask("What is new?")  # Not one that is timed, which a cache could then answer.
            running.append((process, record))
        for number, start in enumerate(range(0, len(questions), _ROUND)):
            for process, record in _rotated(running, number):
                time.sleep(_PAUSE_SECONDS)
                _ask(process, record, questions[start : start + _ROUND])
        for process, record in running:
            record.warm_megabytes = max(record.warm_megabytes, process.finish()[1])


def _ask(process: Process, record: Record, questions: list[Question]) -> None:
    before = process.cpu_seconds()
    for question in questions:
        started = time.perf_counter()
        cited = process.ask(question["text"])
        record.warm_seconds.append(time.perf_counter() - started)
        record.recalls.append(recall(cited, question["evidence"]))
    after = process.cpu_seconds()
    if before is not None and after is not None:
        record.warm_cpu_seconds = (record.warm_cpu_seconds or 0) + after - before


def _rotated(running: list[tuple[Process, Record]], by: int) -> Iterator[tuple[Process, Record]]:
    return (running[(n + by) % len(running)] for n in range(len(running)))
