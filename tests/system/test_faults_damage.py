"""Caches that are gone or garbled, torn lines, and folders that cannot be written."""
# ruff: noqa: F811

import errno
import gc
import os
import re
import shutil

import pytest

from hippocampus.views import core_memories
from hippocampus.wiring import open_workspace
from tests.support.fault_cases import READ_ONLY, empty, store  # noqa: F401
from tests.support.faults import Disk, read_only, refusing_writes, without_room

DAMAGE = {
    "deleted": lambda path, data: path.unlink(),
    "emptied": lambda path, data: path.write_bytes(b""),
    "truncated": lambda path, data: path.write_bytes(data[: len(data) * 2 // 3]),
    "garbage": lambda path, data: path.write_bytes(b"\xff\x00{garbage" * 600),
    "half garbage": lambda path, data: path.write_bytes(
        data[: len(data) // 2].ljust(len(data), b"\xa5")
    ),
}
READERS = [
    ["recall", "quince"],
    ["list"],
    ["load-core"],
    ["show", "mem_002"],
    ["export"],
    ["notes"],
    ["about", "quince"],
]


@pytest.fixture
def used(store):
    """With a cache and a line-based file of every kind."""
    store.run("seal", "The cellar stays cool, for the quince", "--now")
    store.chat("I own a kayak.", "I live in Cork.", days_ago=2)
    store.run("forget", "--match", "kayak", "--yes")
    store.run("vault", "setup", "--key", (key := store.folder / "owner.key"))
    store.run("vault", "succession", "--after-days", "400", "--then", "erase", "--key", key)
    store.run("recall", "--batch", "--json", "--hook", stdin='{"prompt": "quince?"}\n')
    store.run("decay")
    store.run("encode", "--no-llm")
    return store


def answers(ws):
    return [ws.run(*command).out for command in (["load-core"], ["list"])] + [
        ws.run("recall", "quince", "--peek").out,
        core_memories.text(open_workspace()),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGE)
def test_no_damage_to_a_cache_changes_an_answer_or_outlasts_the_jobs(used, damage):
    disk, layout = Disk(used.folder), open_workspace().layout
    expected, page = answers(used), layout.core_file.read_bytes()
    gc.collect()  # A recall leaves closing its database to the end of the process.
    whole, caches = disk.snapshot(), [*layout.files("cache")]
    kinds = [entry.path for entry in layout.registry if entry.file_class == "cache"]
    assert all(map(os.path.exists, [*kinds, layout.search, layout.last_injection]))
    for path in caches:
        disk.restore(whole)
        DAMAGE[damage](path, path.read_bytes())
        assert "not done" not in used.run("encode", "--no-llm").err, path.name
        assert layout.core_file.read_bytes() == page, path.name
        disk.restore(whole)
        DAMAGE[damage](path, path.read_bytes())
        assert answers(used) == expected, path.name
        gc.collect(0)


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["truncated", "garbage", "half garbage"])
def test_an_erasure_leaves_no_trace_in_damaged_caches(used, damage):
    gc.collect()
    for path in open_workspace().layout.files("cache"):
        DAMAGE[damage](path, path.read_bytes())
    used.run("forget", "--match", "quince", "--yes")
    assert used.holding("quince") == []


@pytest.mark.slow
def test_a_torn_last_line_loses_nothing_and_stops_nothing(used):
    disk, expected = Disk(used.folder), answers(used)
    whole, torn = disk.snapshot(), sorted(used.root.rglob("*.jsonl"))
    kinds = {path.parent.name if path.parent.parent == used.home else path.stem for path in torn}
    assert kinds >= {"tombstones", "audit", "brain-events", "signals"}
    for path in torn:
        disk.restore(whole)
        # Cut inside a character, as a copy that ran out of room would.
        path.write_bytes(path.read_bytes() + '{"key":"0a1b","text":"smør'.encode()[:-2])
        assert answers(used) == expected, path.name
        used.chat("I own a canoe.", "I play the oboe.", days_ago=2)
        used.run("forget", "--match", "oboe", "--yes")
        assert "User owns a canoe" in used.contents() and used.holding("oboe") == [], path.name
        assert used.holding("kayak") == [], path.name
        used.run("audit", "verify")


@pytest.fixture(params=["permissions", "a read-only disk", "a full disk"])
def unwritable(request, used):
    return {
        "permissions": lambda: read_only(used.root),
        "a read-only disk": lambda: refusing_writes(errno.EROFS),
        "a full disk": without_room,
    }[request.param]


@pytest.mark.slow
def test_where_nothing_can_be_written_a_change_fails_plainly_and_loses_nothing(used, unwritable):
    before = {path: path.read_bytes() for path in open_workspace().layout.files("source")}
    changes = [["remember", "I own a canoe"], ["forget", "--match", "quince", "--yes"]]
    with unwritable():
        errors = [used.run(*command, code=1).err for command in [*changes, ["vault", "lock"]]]

    assert all(re.search("permissions|written to|space", error) for error in errors), errors
    assert {path: path.read_bytes() for path in open_workspace().layout.files("source")} == before
    used.run(*changes[0])


@pytest.mark.slow
@pytest.mark.parametrize("caches", ["current", "deleted"])
def test_where_nothing_can_be_written_reading_still_works(used, unwritable, caches):
    gc.collect()
    if caches == "deleted":
        shutil.rmtree(used.home / "cache")
    with unwritable():
        for command in READERS:
            assert "quince" in used.run(*command).out, command
        hooked = used.run("recall", "--batch", "--json", "--hook", stdin='{"prompt": "in Cork?"}\n')
        assert "error" not in hooked.out
        for name, args in READ_ONLY.items():
            used.run(*name.split(), *args)


def test_the_core_is_served_from_the_last_good_copy_of_a_corrupt_index(used):
    used.index.write_text('{"memories": [')

    loaded = used.run("load-core")

    assert "allergic to quince" in loaded.out and "kayak" not in loaded.out
    assert "repair --restore" in loaded.err and "repair --restore" in loaded.out
    assert used.index.read_text() == '{"memories": ['


@pytest.mark.parametrize("command", ["dashboard", "load-core", "sync-core", "decay", "rest"])
def test_nothing_is_left_beside_another_tools_index(empty, command):
    empty.index.parent.mkdir(parents=True)
    empty.index.write_text('{"entries": {"a": 1}}')
    before = Disk(empty.root).snapshot()

    assert "index.json" in empty.run(command, code=2).err
    assert Disk(empty.root).snapshot() == before
