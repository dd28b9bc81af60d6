"""Kills and a full disk inside SQLite's own writes, and damage to its file.

The kernel's limit on the size of a file stops a real process at a real write, wherever in the
rollback journal or the database that falls.
"""

import errno
import os
import signal

import pytest

from hippocampus.records.filters import MemoryFilter
from hippocampus.storage.layout import Layout
from hippocampus.storage.local import salvage, sqlite_store
from tests.storage.test_contract import a_memory, a_turn, commit, everything
from tests.support import stored
from tests.support.stores import Sqlite

resource = pytest.importorskip("resource")
PAGE = 4096


def exit_code_of(work, *, limit, killed):
    if not (child := os.fork()):
        code = 1
        try:
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            work()
            code = 0
        except OSError as error:
            code = error.errno
        finally:
            os._exit(code)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@pytest.mark.slow
@pytest.mark.parametrize("killed", [True, False], ids=["a kill", "a full disk"])
def test_a_commit_that_is_stopped_at_any_page_leaves_nothing(request, tmp_path, killed):
    backend, path = Sqlite(request), tmp_path / "store.sqlite"
    commit(backend.open(), memories=[a_memory(1)], local={"a": b"x" * 5 * PAGE})
    commit(backend.open(), local={"a": None})  # Free pages are written to without being journalled.
    before, start = everything(backend.open()), path.read_bytes()

    def work():
        turns = [a_turn(n, "Quillfeather " * 300) for n in range(12)]
        commit(backend.open(), memories=[a_memory(1, pinned=True), a_memory(2)], turns=turns)

    limit, torn = 0, 0
    while code := exit_code_of(work, limit=limit, killed=killed):
        assert code == (-signal.SIGXFSZ if killed else errno.ENOSPC)
        torn += path.read_bytes() != start
        store = backend.open()
        assert everything(store) == before
        store.purge()
        assert b"Quillfeather" not in backend.stored() and not salvage.is_damaged(store)
        path.write_bytes(start)
        limit += PAGE

    assert torn > 5, "no write to the database itself was stopped"
    assert backend.open().ids(MemoryFilter(pinned=True)) == ["mem_001"]


def test_old_revisions_are_dropped_and_then_unknown(request, monkeypatch):
    monkeypatch.setattr(sqlite_store, "REVISIONS_KEPT", 5)
    store = Sqlite(request).open()

    made = [commit(store, removed={"memories": [f"mem_{n}"]}) for n in range(50)]

    assert store.changed("memories", made[0]) is store.changed("memories", "") is None
    assert sorted(store.changed("memories", made[44])) == [f"mem_{n}" for n in range(45, 50)]


@pytest.fixture
def talked(ws):
    ws.chat("I keep bees.", "> " + "Noted. " * 200, days_ago=2)
    ws.chat("The kiln fires at 1240 degrees.", "I love herring.")
    return ws


def test_one_bad_turn_is_set_aside_and_the_rest_is_served(talked):
    stored.damage_first(talked, "turns")
    Layout(talked.root).search.unlink()

    recalled = talked.run("recall", "kiln")

    assert "1240" in recalled.out and "cannot be read" in recalled.err
    talked.run("encode", "--no-llm")
    assert len(stored.turns(talked.root)) == 3
    [kept] = talked.home.glob("backups/damaged.*")
    assert b"I keep bees." in kept.read_bytes()
    assert "damaged" not in talked.run("repair").err


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: bytes(100) + data[100:],
        lambda data: data[: 3 * PAGE] + b"\xa5" * 2 * PAGE + data[5 * PAGE :],
    ],
    ids=["cut short", "no header", "garbled pages"],
)
def test_a_damaged_database_loses_no_memory_and_is_kept(talked, damage):
    path, before = Layout(talked.root).database, talked.json("list", "--all")
    path.write_bytes(damaged := damage(path.read_bytes()))

    assert "The original is in" in talked.run("repair").err

    assert talked.json("list", "--all") == before
    assert [copy.read_bytes() for copy in talked.home.glob("backups/damaged.*")] == [damaged]
    assert talked.json("remember", "I row")[0]["id"] not in {memory["id"] for memory in before}
    talked.run("forget", "--match", "herring", "--yes")
    assert talked.holding("herring") == []


def test_doctor_finds_damage_that_no_command_has_met(talked):
    stored.damage_first(talked, "turns")

    assert "database-damaged" in talked.run("doctor", "--json", code=1).out
    talked.run("repair")
    assert "1 damaged file set aside" in talked.run("doctor").out


def test_a_database_of_a_later_release_is_left_alone(ws):
    stored.execute(ws, "pragma user_version = 3")
    before = Layout(ws.root).database.read_bytes()

    assert "later hippocampus" in ws.run("remember", "I keep bees", code=2).err
    assert Layout(ws.root).database.read_bytes() == before
