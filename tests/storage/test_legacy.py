import json
import shutil
from datetime import UTC, datetime

import pytest

from tests.support.clock import stopped_at
from tests.support.workspace import FIXTURES


@pytest.fixture(autouse=True)
def _on_the_day_of_the_samples():
    with stopped_at(datetime(2026, 4, 15, 12, tzinfo=UTC)):
        yield


def place(space, sample):
    shutil.copytree(FIXTURES / "legacy" / sample, space.index.parent)
    return json.loads(space.index.read_bytes())


def upgrade(space):
    return space.run("install", "--yes", "--standalone")


def stored(space):
    return json.loads(space.index.read_bytes())


@pytest.mark.parametrize("sample", ["fresh", "healthy"])
def test_a_sound_index_keeps_every_memory_and_field(bare, sample):
    before = place(bare, sample)

    assert "repair" not in upgrade(bare).err

    after = stored(bare)
    for name in before.keys() - {"memories", "lastUpdated"}:
        assert after[name] == before[name]
    for old, new in zip(before["memories"], after["memories"], strict=True):
        assert new.pop("importance") == pytest.approx(old.pop("importance"))
        assert old.items() <= new.items()


def test_a_crushed_index_is_repaired_from_its_dates(bare):
    before = place(bare, "crushed")

    assert "importance restored" in upgrade(bare).err

    after = {memory["id"]: memory["importance"] for memory in bare.json("list")}
    assert list(after) == [memory["id"] for memory in before["memories"]]
    assert after["mem_001"] == round(0.7 * 0.99**60, 3)
    assert after["mem_009"] == 0.55
    assert min(after.values()) > 0.2


def test_a_hand_edited_index_keeps_its_nine_facts(bare):
    place(bare, "hand-edited")

    notices = upgrade(bare).err

    memories = {memory["id"]: memory for memory in bare.json("list")}
    assert len(memories) == len({memory["content"] for memory in memories.values()}) == 9
    assert "mem_001: merged" in notices
    assert "mem_002: a second memory" in notices
    assert memories["mem_001"]["timesReinforced"] == 2
    assert memories["mem_004"]["keywords"] == ["passport", "travel"]
    assert memories["mem_005"]["related"] == ["mem_001"]
    assert stored(bare)["notes"] == "Merged two batches on 15 April"


@pytest.mark.parametrize("sample", ["healthy", "crushed", "hand-edited"])
def test_an_index_is_backed_up_and_migrated_once(bare, sample):
    place(bare, sample)
    original = bare.index.read_bytes()
    upgrade(bare)
    migrated = bare.index.read_bytes()

    assert bare.run("repair").err == ""

    assert bare.index.read_bytes() == migrated
    assert [path.read_bytes() for path in bare.home.glob("backups/*before*")] == [original]


def test_pending_signals_are_encoded_once(bare):
    place(bare, "pending")

    upgrade(bare)
    bare.run("encode", "--no-llm")

    for fact in ("without sugar", "release branch", "Odile", "trains", "Tern launch"):
        assert sum(fact in content for content in bare.contents()) == 1, fact
    assert bare.holding("412 files") == []


@pytest.mark.parametrize("line", ['{"id": "torn", "te', "[]", '{"text": ["x"]}'])
def test_a_damaged_signals_file_does_not_strand_the_pending_list(bare, line):
    place(bare, "pending")
    with (bare.index.parent / "signals.jsonl").open("a") as file:
        file.write(line)

    upgrade(bare)

    assert "Odile" in " ".join(bare.contents())


@pytest.mark.parametrize(
    "pending",
    [
        '["I prefer trains to flights."]',
        '{"pending": [null, {"text": "I prefer trains to flights.", "created": "today"}]}',
    ],
)
def test_a_pending_list_that_a_model_rewrote_is_encoded(bare, pending):
    place(bare, "pending")
    (bare.index.parent / "pending-memories.json").write_text(pending)

    upgrade(bare)

    assert "trains" in " ".join(bare.contents())


@pytest.mark.parametrize("pending", ["", "\n", '{"pending": null}', "[]"])
def test_an_emptied_pending_list_is_no_error(bare, pending):
    place(bare, "pending")
    (bare.index.parent / "pending-memories.json").write_text(pending)

    upgrade(bare)

    assert len(bare.contents()) == 2


@pytest.mark.parametrize(
    "command", ["install --yes --standalone", "decay", "list", "repair", "load-core", "sync-core"]
)
def test_another_tools_index_is_left_byte_for_byte(bare, command):
    place(bare, "foreign")
    before = bare.index.read_bytes()

    assert "another tool" in bare.run(*command.split(), code=2).err
    assert bare.index.read_bytes() == before


@pytest.mark.slow
def test_repairing_12345_memories_keeps_them_all_after_a_backup(bare):
    memories = [
        {"id": f"mem_{n % 12_000}", "text": f"Crate {n}", "importance": "0.5"}
        for n in range(12_345)
    ]
    bare.index.parent.mkdir(parents=True)
    original = json.dumps({"version": 1, "memories": memories})
    bare.index.write_text(original)

    assert bare.json("repair") == {"memories": 12_345}

    assert len({memory["id"] for memory in stored(bare)["memories"]}) == 12_345
    assert [path.read_text() for path in bare.home.glob("backups/*before*")] == [original]
