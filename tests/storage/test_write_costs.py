"""A write reads the records that it bears on, and publishes the index without the others."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hippocampus.language.matching import WholeWords
from hippocampus.records.filters import mentions
from hippocampus.records.memory import Memory, Source
from hippocampus.storage import index_file
from hippocampus.storage.local import sqlite_store
from hippocampus.storage.parsing import dump_json
from hippocampus.views.dashboard import writing
from tests.storage.test_contract import a_turn
from tests.support import readings

CRATES = 600


@pytest.fixture
def decoded(ws, monkeypatch):
    """Counts the rows that are read, in a store of many memories that are about nothing else."""
    monkeypatch.setattr(writing, "REDRAWN_UP_TO", 100)
    with readings.writing(ws) as transaction:
        for number in range(CRATES):
            said = datetime.now(UTC) - timedelta(days=2 + number / 10)
            turn = a_turn(number, f"Crate {number} holds apples", timestamp=said)
            memory = Memory.fresh(transaction.index.new_id(), turn.text, 0.5, turn.day)
            memory.sources = [Source.of(turn, turn.text)]
            transaction.journal.add([turn])
            transaction.index.add(memory)
    ws.chat("My cat is called Pretzel.", "> A fine name.", days_ago=1)
    counts, records = Counter(), sqlite_store.SqliteStore._records

    def counted(store, query, *paging):
        for record in records(store, query, *paging):
            counts[query.table] += 1
            yield record

    monkeypatch.setattr(sqlite_store.SqliteStore, "_records", counted)
    monkeypatch.setattr(index_file, "parse", None)
    return counts


@pytest.mark.slow
def test_no_everyday_write_reads_the_whole_store(ws, decoded):
    chat = ws.write_chat("I play the oboe.", "Forget that I keep bees.", days_ago=-1 / 1440)
    commands = [
        ["remember", "I keep bees"],
        ["edit", "mem_007", "Crate 6 holds pears"],
        ["import", chat],
        ["encode", "--no-llm"],
        ["forget", f"mem_{CRATES + 1}", "--yes"],
        ["forget", "--match", "oboe", "--yes"],
    ]
    for command in commands:
        decoded.clear()
        ws.run(*command)
        assert 0 < decoded["memories"] < CRATES / 5 > decoded["turns"], (command, decoded)
    assert ws.holding("Pretzel") == ws.holding("oboe") == ws.holding("keep bees") == []

    ws.run("list")
    assert decoded["memories"] > CRATES  # Otherwise the counts above prove nothing.


def test_a_view_is_written_only_when_it_changes(ws):
    ws.chat("I keep bees.")
    views = [ws.index, ws.root / "HIPPOCAMPUS_CORE.md"]
    before = [path.stat().st_ino for path in views]

    ws.chat("Thanks!")
    assert [path.stat().st_ino for path in views] == before

    ws.run("pin", "mem_001")  # It was in the core already.
    assert [path.stat().st_ino == old for path, old in zip(views, before, strict=True)] == [
        False,
        True,
    ]


def test_the_published_index_is_the_same_patched_as_written_whole(ws):
    tricky = 'It ends\n    },\n    {\n      "id": "mem_002",\n'
    steps = [
        lambda index: [index.add(Memory.fresh(index.new_id(), tricky, 0.8, day)) for _ in range(6)],
        lambda index: index.header.update(other=[{"id": "mem_001", "memories": []}]),
        lambda index: setattr(index.get("mem_001"), "unknown", {"parts": [{"id": "mem_003"}]}),
        lambda index: setattr(index.get("mem_006"), "pinned", True),
        lambda index: index.remove(["mem_001", "mem_003", "mem_004"]),
        lambda index: index.remove(["mem_006"]),
        lambda index: index.remove(["mem_002", "mem_005"]),
        lambda index: index.add(Memory.fresh('a "quoted" id', "It rains", 0.8, day)),
        lambda index: setattr(index.get('a "quoted" id'), "pinned", True),
    ]
    day = datetime.now(UTC).date()
    for step in steps:
        with readings.writing(ws) as transaction:
            step(transaction.index)
        document = json.loads(ws.index.read_bytes())
        whole = [index_file.record_of(memory, day) for memory in transaction.index.memories]
        assert document["memories"] == whole
        assert not whole or dump_json(document) == ws.index.read_bytes()


WORDS = [
    "José",
    "Núñez",
    "O'Neil",
    "Anne-Marie",
    "Müller",
    "0612 345 678",
    "1,500",
    "AB12cd",
    "東京",
]
GAPS = st.sampled_from([" ", "", "-", ".", "\n", "\\", "'", ", ", "\u00a0"])


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=2), GAPS, GAPS, st.booleans())
def test_the_sieve_passes_whatever_a_phrase_would_match(words, inside, between, shouted):
    phrase = WholeWords(" ".join(words))
    spellings = [
        between.join(words),
        between.join(word.replace(" ", inside).replace("-", inside) for word in words),
        " ".join(words).replace("ü", "ue").replace("é", "e").replace("0612", "+31612"),
        ", ".join(reversed(words)),
    ]
    texts = [f"x{inside} {one.upper() if shouted else one} y" for one in spellings]

    assert len(words) > 1 or any(map(phrase, texts))
    assert all(mentions(a_turn(1, text), phrase.cores) for text in texts if phrase(text))
