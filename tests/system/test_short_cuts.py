"""What is skipped for speed is skipped only while that changes nothing."""

import json
from datetime import UTC, date, datetime
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import parsing, scale
from benchmarks.weighing import Cost
from hippocampus.memories.notes import scan
from hippocampus.records.memory import Memory
from hippocampus.storage import index_file, index_repair
from tests.storage.test_store import VALUES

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
    names = [*scale.GROWTH, scale.EMPTY, scale.CORE, scale.BLOCK]
    costs = {n: dict.fromkeys(names, Cost(n / 100_000, 0, 90)) for n in (1_000, 10_000)}

    table = scale.report(costs, list(scale.targets(costs, lambda cost: cost.wall)))

    missed = [row.split("|")[1].strip() for row in table.splitlines() if "missed" in row]
    assert missed == [f"{n}, 1,000 to 10,000" for n in (scale.COLD, scale.EMPTY, scale.CORE)]
