"""Machines that work at the same time, while the server and the network fail."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest

from hippocampus import Hippocampus
from hippocampus.records.errors import BusyError
from hippocampus.records.filters import TurnFilter
from hippocampus.wiring import open_workspace
from hippocampus.writer import changing
from tests.support.machines import machines
from tests.support.postgres import Relay
from tests.support.stub_model import HOLD, StubModel, knowing

pytestmark = pytest.mark.postgres
ROUNDS, FRIENDS = 6, ["Runa", "Sindre", "Tuva", "Vebjorn", "Ylva", "Aksel"]


class Worker:
    """One machine's owner, who notes what was acknowledged and never repeats what was not."""

    def __init__(self, machine, letter, chats):
        self._memory, self._context = Hippocampus(machine.root), open_workspace(machine.root)
        self._letter, self._chats = letter, chats
        self.kept, self.erased, self.in_doubt = set(), set(), set()
        self.counted = self.failures = self.rounds = 0

    def work(self, is_calm):
        while self.rounds < ROUNDS or not is_calm.is_set():
            self.rounds += 1
            name = f"Zq{self._letter}{''.join('bcdfghjklm'[int(n)] for n in str(self.rounds))}vik"
            is_kept = self._tried(self._memory.remember, f"I have read {name}.")
            (self.kept if is_kept else self.in_doubt).add(name)
            self.counted += self._tried(self._count)
            self._tried(self._memory.import_path, self._chats[self.rounds % len(self._chats)])
            self._tried(self._memory.encode, no_llm=True)
            if self.rounds % 3 == 0 and self.kept:
                self._tried(self._memory.decay)
                self.kept.remove(name := min(self.kept))
                is_erased = self._tried(self._memory.forget, match=name)
                (self.erased if is_erased else self.in_doubt).add(name)

    def _count(self):
        """Read a value and write the next, which loses an update unless writers take turns."""
        with changing(self._context) as transaction:
            header = transaction.index.header
            header["counted"] = [*header.get("counted", []), self._letter]

    def _tried(self, action, *args, **options):
        with suppress(BusyError):
            action(*args, **options)
            return True
        self.failures += 1
        time.sleep(0.15)
        return False


def test_four_machines_lose_double_and_bring_back_nothing_through_crashes(ws, owner, cluster):
    four, chance, is_calm = machines(ws, 4), random.Random(0), threading.Event()
    chats = [four[0].write_chat(f"My friend {name} keeps bees.") for name in FRIENDS]
    workers = [Worker(machine, letter, chats) for machine, letter in zip(four, "aeio", strict=True)]

    def after_more_commits():
        [(wanted,)] = owner.sql("select count(*) + 12 from revisions")
        while owner.sql("select count(*) from revisions") < [(wanted,)]:
            assert not any(one.done() and one.result() for one in running)
            time.sleep(0.2)

    with ExitStack() as stack:
        relays = [stack.enter_context(closing(Relay(cluster.port))) for _ in four]
        for machine, relay in zip(four, relays, strict=True):
            machine.run("store", "connect", owner.url(relay.port), "--yes")
        with ThreadPoolExecutor(4) as pool:
            running = [pool.submit(worker.work, is_calm) for worker in workers]
            try:
                for moment in (b"commit\0", b"into records", b"commit\0"):
                    after_more_commits()
                    cluster.restart()
                    first, second = chance.sample(relays, 2)
                    first.cut()
                    second.cut_after = moment
                    after_more_commits()
                    for relay in relays:
                        relay.mend()
            finally:
                is_calm.set()
        for one in running:
            one.result()
        for chat in chats:
            four[0].run("import", chat)
        for machine in four:
            machine.run("encode", "--no-llm")

        listed = [machine.json("list", "--all") for machine in four]
        assert all(machine.json("doctor")["healthy"] for machine in four)
    kept, erased, in_doubt = (
        set().union(*(getattr(worker, part) for worker in workers))
        for part in ("kept", "erased", "in_doubt")
    )
    assert kept and erased and sum(worker.failures for worker in workers) >= 3
    assert listed == listed[:1] * 4
    said, store = [memory["content"] for memory in listed[0]], open_workspace(four[0].root).store
    turns = [turn.text for turn in store.journal.turns(TurnFilter())]
    for texts in (said, turns):
        times = {name: sum(name in text for text in texts) for name in (*kept, *FRIENDS, *in_doubt)}
        assert {times[name] for name in (*kept, *FRIENDS)} == {1} and max(times.values()) == 1
    assert {memory["timesReinforced"] for memory in listed[0]} == {1}
    counted = Counter(store.index(open_workspace(four[0].root).today()).header["counted"])
    for letter, worker in zip("aeio", workers, strict=True):
        assert worker.counted <= counted[letter] <= worker.rounds
    for name in erased:
        assert name.lower().encode() not in owner.rows().lower()
        assert not any(machine.holding(name) for machine in four)


@pytest.mark.server
@pytest.mark.usefixtures("forked_rehearsals")
def test_a_waiting_turn_is_sent_to_one_machines_model_only(apart, owner):
    first, second = apart
    with StubModel(HOLD, knowing({"keep bees": "User keeps bees"})) as model:
        for machine in apart:
            model.install(machine)
            machine.run("store", "connect", owner.url(), "--yes")
        first.run("import", first.write_chat("I keep bees."))
        with ThreadPoolExecutor() as pool:
            reading = pool.submit(Hippocampus(first.root).encode)
            assert model.holding.wait(120)
            assert "Another machine's model" in second.run("encode").err
            model.release()
            reading.result()
        second.run("encode")

    assert len(model.requests) == 1 and second.contents() == ["User keeps bees"]
