"""Migrating format 1. The fault cases kill it at every write, and the released stores open."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import readings, stored
from tests.support.clock import stopped_at
from tests.support.faults import Disk, read_only


@pytest.fixture
def old(ws):
    ws.chat("My cat is called Pretzel.", "> A fine name.", days_ago=3)
    kiln = readings.talk(ws, "The kiln fires at 1240 degrees.", "I keep bees.", days_ago=3)
    readings.tell(ws, kiln, {"Spoke of pottery": [0]})
    ws.run("import", ws.write_chat("I love herring."))
    ws.before = (
        ws.json("list", "--all"),
        stored.turns(ws.root),
        readings.stored(ws),
        stored.state(ws),
    )
    stored.as_format_1(ws)
    return ws


def backup(ws):
    return Disk(ws.home / "backups" / "format-1").snapshot()


def test_everything_is_migrated_once_after_a_backup(old):
    files = Disk(old.home).snapshot() | {"index.json": old.index.read_bytes()}

    assert "format 2" in old.run("status").err

    assert (
        old.json("list", "--all"),
        stored.turns(old.root),
        readings.stored(old),
        stored.state(old),
    ) == old.before
    kept = backup(old)
    assert {"index.json", "state.json", "journal", "episodes"} < kept.keys()
    assert kept.items() <= files.items()
    assert not [
        name for name in Disk(old.home).snapshot() if name.startswith(("jou", "epi", "sta"))
    ]
    assert json.loads(old.index.read_bytes())["hippocampusFormat"] == 2  # Which 4.1 refuses.
    assert old.run("status").err == ""


@pytest.mark.parametrize("how", [["mem_001"], ["--match", "Pretzel"]])
def test_erasure_reaches_the_backup_and_leaves_the_rest_of_it(old, how):
    receipt = old.json("forget", *how, "--yes")

    assert old.holding("Pretzel") == receipt["traces"] == []
    assert b"1240" in b"".join(filter(None, backup(old).values()))


def test_the_backup_goes_with_its_retention(old):
    old.run("consent", "retention", "--days", "3")
    assert any(backup(old).values())
    with stopped_at(datetime.now(UTC) + timedelta(days=4)):
        old.run("decay")

    assert not any(backup(old).values())


@pytest.mark.parametrize(
    ("command", "line"),
    [("recall kiln", b"<<<<<<< HEAD\n"), ("encode", b'{"key": 7}\n'), ("repair", b"\xff\xfd\n")],
)
def test_one_bad_line_is_set_aside_and_the_rest_is_served(old, command, line):
    day = min(old.home.glob("journal/*"))
    first, rest = day.read_bytes().split(b"\n", 1)
    day.write_bytes(first + b"\n" + line + rest)

    told = old.run(*command.split()).err

    [kept] = old.home.glob("backups/damaged.*")
    assert f"1 line of {day.name} could not be read" in told and kept.name in told
    assert stored.turns(old.root) == old.before[1]
    assert "1240" in old.run("recall", "kiln").out


def test_an_unreadable_state_is_rebuilt(old):
    (old.home / "state.json").write_text("{")

    old.run("encode", "--no-llm")

    assert "User loves herring" in old.contents()


def test_a_corrupt_index_is_restored_from_the_copy_that_format_1_kept(old):
    old.index.write_text("{")
    assert "repair --restore" in old.run("list", code=2).err

    old.run("repair", "--restore")

    assert old.json("list", "--all") == old.before[0]


def test_a_commit_that_the_old_release_was_killed_in_is_finished_first(old):
    day, staging = max(old.home.glob("journal/*")), old.home / "staging"
    staging.mkdir()
    shutil.move(day, staging / ".hippocampus-tmp-1")
    moves = {day.relative_to(old.root).as_posix(): ".hippocampus-tmp-1"}
    (staging / "manifest.json").write_text(json.dumps(moves))

    assert stored.turns(old.root) == old.before[1]
    assert not staging.exists()


def test_it_is_read_where_it_cannot_be_migrated(old):
    before = Disk(old.root).snapshot()
    with read_only(old.root):
        assert old.json("list", "--all") == old.before[0]
        assert "1240" in old.run("recall", "kiln").out

    assert Disk(old.root).snapshot() == before


def test_old_files_that_a_sync_tool_brings_back_add_nothing_erased(old):
    for folder in ("journal", "episodes"):
        shutil.copytree(old.home / folder, old.folder / folder)
    old.run("forget", "--match", "Pretzel", "--yes")
    old.run("forget", "--match", "pottery", "--yes")
    left = stored.turns(old.root)
    for folder in ("journal", "episodes"):
        shutil.copytree(old.folder / folder, old.home / folder)

    old.run("status")

    assert stored.turns(old.root) == left
    assert old.holding("Pretzel") == old.holding("pottery") == []
