"""After any history, a forgotten name is in no byte of the workspace and nothing else is hurt.

Each chat gets an episode, and each memory cues, from a careless model that also names what other
chats told it.
"""

import itertools
import json
import shutil
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support import readings
from tests.support.faults import before_each_step
from tests.support.workspace import Workspace

FACTS = st.sampled_from(
    [
        "My cat is called {}.",
        "I live in {}.",
        "My therapist is Dr {}.",
        "I work at {} and I keep bees.",
        "Remember that the spare key is with {}.",
        "Seal this: my first boat was the {}.",
    ]
)
# The write before which the process dies; a command with fewer writes finishes.
CRASHES = st.none() | st.integers(0, 30)
PICKS = st.integers(0, 50)
HARMLESS = "Nothing much happened"


class Died(BaseException):
    pass


class Owner(RuleBasedStateMachine):
    def __init__(self, folder, patch, erasures):
        super().__init__()
        self.ws, self.erasures = Workspace(folder), erasures
        patch.setenv("WORKSPACE", str(self.ws.root))
        self.ws.run("install", "--yes", "--standalone")
        self.unused = (f"Zq{a}{b}vik" for a, b in itertools.product("bcdfghjklm", repeat=2))
        self.told, self.forgotten, self.chats, self.revoked = [], [], [], set()

    def new_name(self):
        self.told.append(next(self.unused))
        return self.told[-1]

    def run(self, *args, crash=None):
        """After a crash the workspace is as it was at that write, and the next job has run."""
        wreck, writes = self.ws.folder / "wreck", itertools.count()

        def photograph(kind):
            if kind in ("write", "sync", "rename") and next(writes) == crash:
                shutil.copytree(self.ws.root, wreck)
                raise Died

        with suppress(Died), before_each_step(photograph):
            ran = self.ws.run(*args, code=None)
            assert ran.code == 0 or (ran.code == 3 and self.revoked), ran.err
        if wreck.exists():
            shutil.rmtree(self.ws.root)
            wreck.rename(self.ws.root)
            self.ws.run("decay")

    def read_carelessly(self):
        """Give cues to the memories, and an episode to the chats, that have none."""
        turns, held = readings.turns_of(self.ws), readings.stored(self.ws)
        new = {turn.session for turn in turns} - {episode.session for episode in held}
        said = " ".join(turn.text for turn in turns)
        names = [name for name in self.told if name in said]
        with readings.writing(self.ws) as transaction:
            for memory in transaction.index.memories:
                if names and not memory.cues:
                    memory.topic, memory.cues = names[0], [HARMLESS, *map(str.lower, names[-2:])]
            for session in sorted(new):
                lines = {HARMLESS: [0]} | {f"Spoke of {name}": [0] for name in names[-3:]}
                its = [turn for turn in turns if turn.session == session]
                readings.put(transaction, readings.episode_of(its, lines))

    def others(self, name):
        memories = self.ws.json("list", "--all")
        return {
            m["id"]: (
                m["content"],
                m["status"],
                m["strength"],
                len(m["sources"]),
                HARMLESS in m.get("cues", []),
            )
            for m in memories
            if name not in m["content"]
        }, [note for note in self.ws.json("notes") if name not in note["text"]]

    @initialize(facts=st.lists(FACTS, min_size=2, max_size=3))
    def begin(self, facts):
        for fact in facts:
            self.import_chat(fact, crash=None)
        self.encode(crash=None)

    @rule(fact=FACTS, crash=CRASHES)
    def import_chat(self, fact, crash):
        name = self.new_name()
        self.chats.append(self.ws.write_chat(fact.format(name), f"> Noted: {name.upper()}."))
        self.run("import", self.chats[-1], crash=crash)
        self.run("import", self.chats[-1])

    @rule(crash=CRASHES)
    def encode(self, crash):
        self.run("encode", "--whole", "--no-llm", crash=crash)
        self.read_carelessly()

    @rule(pick=PICKS)
    def recall(self, pick):
        names = self.told + self.forgotten
        name = names[pick % len(names)]
        answer = self.ws.run("recall", name, "--json").out
        assert not any(gone in answer for gone in self.forgotten)

    @rule(pick=PICKS, crash=CRASHES)
    def edit(self, pick, crash):
        if active := self.ws.json("list"):
            memory = active[pick % len(active)]
            self.run("edit", memory["id"], f"User once met {self.new_name()}", crash=crash)

    @rule(crash=CRASHES)
    def seal(self, crash):
        self.run("seal", "--now", f"My motto comes from {self.new_name()}.", crash=crash)

    @rule(scope=st.sampled_from(["capture", "sensitive", "model"]))
    def revoke_or_grant(self, scope):
        self.run("consent", "grant" if scope in self.revoked else "revoke", scope)
        self.revoked ^= {scope}

    @precondition(lambda self: self.told)
    @rule(pick=PICKS, by_id=st.booleans(), crash=CRASHES)
    def forget(self, pick, by_id, crash):
        index = json.loads(self.ws.index.read_text())["memories"]
        ids = {name: self.only_memory_of(name, index) for name in self.told if by_id}
        names = [name for name in ids if ids[name]] or self.told
        name = names[pick % len(names)]
        self.told.remove(name)
        before, held_by = self.others(name), self.ws.holding(name)
        told = readings.stored(self.ws)
        how = ids.get(name) or ["--match", name]
        logged = self.ws.json("audit", "verify")["entries"]

        self.run("forget", *how, "--yes", crash=crash)
        if self.ws.json("audit", "verify")["entries"] == logged:  # It died before its commit.
            self.run("forget", *how, "--yes")

        assert self.ws.holding(name) == []
        assert self.others(name) == before
        left = {turn.ref for turn in readings.turns_of(self.ws)}
        whole = [episode for episode in told if left.issuperset(episode.turns)]
        after = readings.stored(self.ws)
        assert all(left.issuperset([episode.id, *episode.turns]) for episode in after)
        assert {e.id for e in whole} <= {e.id for e in after if e.lines[0].text == HARMLESS}
        self.forgotten.append(name)
        self.erasures.update(
            held=bool(held_by),
            by_id=len(how) == 1,
            in_a_line=any(name in line.text for episode in whole for line in episode.lines),
            in_a_cue=any(name.lower() in m.get("cues", []) for m in index if m["id"] in before[0]),
        )
        for chat in self.chats:
            if name in chat.read_text():
                self.run("import", chat)

    def only_memory_of(self, name, index):
        """The id that stands for a name, unless that would take a history or leave a note."""
        ids = [memory["id"] for memory in index if name in memory["content"]]
        has_history = any(memory.get("supersededBy") in ids for memory in index)
        is_sealed = any(name in p.read_text() for p in self.ws.root.glob("hippocampus-notes/*.*"))
        return ids if len(ids) == 1 and not (has_history or is_sealed) else None

    @invariant()
    def nothing_forgotten_returns(self):
        assert [name for name in self.forgotten if self.ws.holding(name)] == []


@pytest.mark.slow
def test_forgetting_is_complete_and_harmless_after_any_history(bare, tmp_path_factory, monkeypatch):
    erasures = Counter()
    run_state_machine_as_test(
        lambda: Owner(tmp_path_factory.mktemp("owner"), monkeypatch, erasures),
        settings=settings(max_examples=10, stateful_step_count=20, phases=[Phase.generate]),
    )
    assert erasures["held"] >= 10
    assert all(erasures[kind] for kind in ("by_id", "in_a_line", "in_a_cue"))
