"""What is skipped for speed is skipped only while that changes nothing."""

import json
import sys
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import parsing, scale
from benchmarks.weighing import Cost
from hippocampus.cli import main, running
from hippocampus.memories.notes import scan
from hippocampus.records.memory import Memory
from hippocampus.storage import idle, index_file, index_repair
from tests.storage.test_store import VALUES
from tests.support.clock import stopped_at
from tests.support.transcripts import JsonlHost

TODAY, NOW = date(2026, 4, 15), datetime(2026, 4, 15, 12, tzinfo=UTC)


def two_memories():
    index = index_file.parse(None, Path("index.json"), TODAY)
    index.memories += [
        Memory.fresh(index.new_id(), f"fact {n}", 0.8, date(2026, 4, n)) for n in (1, 2)
    ]
    return index


@given(
    st.sampled_from([*sorted(index_repair.FIELDS), index_repair.WRITTEN, "unknown", "x"]), VALUES
)
def test_an_edited_index_reads_the_same_by_the_quick_path_as_by_the_slow(field, value):
    document = json.loads(index_file.dump(two_memories(), TODAY, NOW))
    document["memories"][1][field] = value
    data = json.dumps(document).encode()

    quick = index_file.parse(data, Path("index.json"), TODAY)

    with patch.object(index_file, "_unedited", return_value=None):
        assert repr(quick) == repr(index_file.parse(data, Path("index.json"), TODAY))


def test_an_index_as_written_takes_the_quick_path(monkeypatch):
    written = index_file.dump(two_memories(), TODAY, NOW)
    monkeypatch.setattr(index_file, "_document", None)

    assert len(index_file.parse(written, Path("index.json"), TODAY).memories) == 2


def test_sealed_notes_are_compared_with_the_memories_only_after_a_change(ws):
    ws.chat("Seal this: I live in Bath.", "I keep bees.", days_ago=5)
    ws.run("encode", "--no-llm")
    with patch.object(scan, "StoredNeighbours", None):
        ws.run("encode", "--no-llm")

    ws.chat("I moved to Turin.")
    ws.run("encode", "--no-llm")

    with patch.object(scan, "StoredNeighbours", None):
        ws.run("encode", "--no-llm")
    assert [note["entry"]["stale"] for note in ws.json("notes")] == ["contradicted"]


@pytest.mark.parametrize("generation", parsing.GENERATIONS)
def test_the_benchmarks_transcripts_are_read_as_a_hosts(tmp_path, generation):
    parsing.write(tmp_path, generation, megabytes=0.01)

    assert parsing.read(tmp_path)[2] == 60


def test_the_benchmark_says_which_targets_are_missed():
    names = [*scale.GROWTH, scale.EMPTY, scale.CORE, scale.BLOCK, scale.BARE, scale.FIRST_EMPTY]
    costs = {n: dict.fromkeys(names, Cost(n / 100_000, 0, 90)) for n in (1_000, 10_000)}

    table = scale.report(costs, list(scale.targets(costs, lambda cost: cost.wall)))

    missed = [row.split("|")[1].strip() for row in table.splitlines() if "missed" in row]
    writes = scale.REMEMBER, scale.EDIT, scale.ENCODE, scale.FORGET, scale.FORGET_ID
    slower = *writes, scale.COLD, scale.EMPTY, scale.CORE
    assert missed == [f"{name}, 1,000 to 10,000" for name in slower]


@pytest.fixture
def rested(ws):
    """A host with a conversation that has been read, and nothing since."""
    ws.said = JsonlHost(ws.host)
    ws.said.say("I keep bees.")
    ws.run("seal", "My boat is called Tern.")
    [ws.note] = ws.root.glob("hippocampus-notes/*tern*")
    ws.run("encode", "--no-llm")
    return ws


def test_the_idle_mark_does_not_name_a_sealed_note(rested):
    assert rested.note.name.encode() not in (rested.root / idle.MARK).read_bytes()


def test_an_idle_encode_says_logs_and_records_what_a_real_one_does(rested, monkeypatch, capfd):
    events = rested.index.with_name("brain-events.jsonl")
    monkeypatch.setattr(sys, "argv", ["hippocampus", "encode"])
    with stopped_at(datetime.now(UTC) - timedelta(minutes=3)):
        real = rested.run("encode").out, rested.run("encode", "--json").out
    ran = rested.json("status")["jobs"]["encode"]["at"]

    with patch.object(running, "run", None):
        main.main()
    quick = capfd.readouterr().out, idle.answer(str(rested.root), as_json=True).decode()

    assert quick == real
    *_, logged, _, idled = map(json.loads, events.read_text().splitlines())
    assert logged["ts"] < idled["ts"] and logged | {"ts": ""} == idled | {"ts": ""}
    assert rested.json("status")["jobs"]["encode"]["at"] > ran


WORK = {
    "a new message": lambda ws, patch: ws.said.say("I love herring."),
    "an import": lambda ws, patch: ws.run("import", ws.write_chat("I love herring.")),
    "a recall": lambda ws, patch: ws.run("recall", "User keeps bees"),
    "an edit": lambda ws, patch: ws.index.write_text(ws.index.read_text() + " "),
    "the host's config": lambda ws, patch: (ws.host / "openclaw.json").write_text("{ }"),
    "an edited note": lambda ws, patch: ws.note.write_text(ws.note.read_text() + " "),
    "a deleted view": lambda ws, patch: (ws.root / "HIPPOCAMPUS_CORE.md").unlink(),
    "another agent": lambda ws, patch: patch.setenv("AGENT_ID", "work"),
    "another day": lambda ws, patch: patch.setattr(time, "time", lambda: 0),
    "signals left": lambda ws, patch: (ws.said.say("I row."), ws.run("encode", "--no-spawn")),
}


@pytest.mark.parametrize("work", WORK)
def test_encode_is_not_idle_after(rested, monkeypatch, work):
    assert idle.answer(str(rested.root), as_json=False)

    WORK[work](rested, monkeypatch)

    assert idle.answer(str(rested.root), as_json=False) is None
