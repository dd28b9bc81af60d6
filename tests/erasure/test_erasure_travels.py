"""An erasure reaches old exports, old backups and other machines."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

from hippocampus.erasure import reapply_erasures
from hippocampus.memories import expiry
from hippocampus.wiring import open_workspace
from hippocampus.writer import changing
from tests.support.clock import stopped_at
from tests.support.machines import machines


def reapply(machine):
    with changing(open_workspace(machine.root)) as transaction:
        return reapply_erasures.within(transaction)


@pytest.fixture
def pair(ws):
    return machines(ws, 2)


def with_legacy(machine, *contents):
    memories = [
        {"id": f"mem_{n:03d}", "content": text, "importance": 0.9, "created": "2026-01-05"}
        for n, text in enumerate(contents, 1)
    ]
    machine.index.write_text(json.dumps({"version": 1, "memories": memories}))


def said(machine):
    machine.chat("My cat is called Pretzel.", "> Pretzel is a fine name.")


def edited(machine):
    machine.chat("My cat is called Bagel.")
    machine.run("edit", "mem_001", "User's cat is called Pretzel")


def sealed(machine):
    machine.run("seal", "My cat is called Pretzel.")


def legacy(machine):
    with_legacy(machine, "User's cat is called Pretzel")


def own_page(machine):
    (machine.root / "memory/user/pets.md").write_text("The cat is Pretzel.\n\nHens are brown.\n")


@pytest.mark.parametrize("tell", [said, edited, sealed, legacy])
def test_what_is_forgotten_on_one_machine_goes_on_the_other_and_stays_gone(pair, tell):
    a, b = pair
    tell(a)
    b.chat("I keep bees.")  # So that the ids collide.
    b.take(old := a.export())
    assert b.holding("Pretzel")

    b.run("forget", "--match", "Pretzel", "--yes")
    b.take(old)
    before, newer = a.sources(), b.export()
    foreseen = a.take(newer, dry_run=True)
    assert a.sources() == before
    done = a.take(newer)

    assert done.erased
    assert done.erased == foreseen.erased
    assert "Erased here" in foreseen.summary()
    assert a.holding("Pretzel") == b.holding("Pretzel") == []
    assert "User keeps bees" in a.contents()


def test_an_empty_store_inherits_the_tombstones(pair):
    a, b = pair
    chat = a.chat("My cat is called Pretzel.")
    own_page(a)
    old = a.export()
    a.run("forget", "--match", "Pretzel", "--yes")

    b.take(new := a.export())
    b.take(old)
    b.run("import", chat)

    assert "Pretzel" not in new.read_text()
    assert b.holding("Pretzel") == []
    assert b.holding("Hens")


def test_a_stranger_with_the_same_id_and_date_is_spared(pair):
    a, b = pair
    with_legacy(a, "User's cat is called Pretzel")
    with_legacy(b, "User keeps bees")
    a.run("forget", "mem_001", "--yes")

    assert not b.take(a).erased
    assert b.contents() == ["User keeps bees"]


def test_a_tombstone_is_the_same_whatever_the_text_was(pair):
    stones = []
    with stopped_at(datetime.now(UTC)):
        for machine, name in zip(pair, ("Pretzel", "Bagel"), strict=True):
            (machine.home / "store-id").write_text("ab" * 16)
            with_legacy(machine, f"User's cat is called {name}")
            machine.run("forget", "mem_001", "--yes")
            stones.append({p.name: p.read_bytes() for p in machine.home.glob("tombstones/*")})
    assert stones[0] == stones[1] != {}


def test_the_owner_can_say_it_anew(pair):
    a, b = pair
    said(a)
    sealed(a)
    b.take(a)
    a.run("forget", "--match", "Pretzel", "--yes")
    b.run("remember", "My cat is called Pretzel")
    sealed(a)

    a.take(b)
    b.take(a)

    for machine in pair:
        [source] = machine.memory("Pretzel")["sources"]
        assert (source["session"], len(machine.json("notes"))) == ("command-line", 1)


def test_what_the_other_machine_made_of_it_beforehand_goes_too(pair):
    a, b = pair
    a.chat("My cat is called Pretzel.", days_ago=3)
    a.run("import", a.write_chat("My dog is called Bagel."))
    b.take(a)
    b.chat("My cat is called Pretzel.", "> Yes, Pretzel.")
    b.run("edit", "mem_001", "User's cat is called Pretzel the Second")
    assert b.memory("Bagel")
    for word in ("Pretzel", "Bagel"):
        a.run("forget", "--match", word, "--yes")

    a.take(b)
    b.take(a)

    assert [m.holding(word) for m in pair for word in ("Pretzel", "Bagel")] == [[]] * 4


def test_a_survivor_keeps_only_its_trimmed_quote_and_fields(pair):
    a, b = pair
    a.chat("I live in Zwartsluis and I keep bees.")
    a.edit_index(lambda index: index["memories"][1].update(near="Zwartsluis"))
    b.take(old := a.export())
    a.run("forget", "--match", "Zwartsluis", "--yes")

    a.take(old)
    b.take(a)
    b.take(old)

    assert a.holding("Zwartsluis") == b.holding("Zwartsluis") == []
    assert a.json("list") == b.json("list")
    assert "keep bees" in b.memory("bees")["sources"][0]["quote"]


def test_two_quotes_of_one_message_cannot_stop_an_erasure(pair):
    a, _ = pair
    a.chat("I live in Zwartsluis and I keep bees.")

    def as_consolidate_leaves_it(index):
        sources = index["memories"][1]["sources"]
        sources.append(sources[0] | {"quote": "bees"})

    a.edit_index(as_consolidate_leaves_it)
    a.run("forget", "--match", "Zwartsluis", "--yes")

    assert [source["quote"] for source in a.memory("bees")["sources"]] == ["I keep bees.", "bees"]


def test_a_turn_that_only_expired_takes_no_memory_with_it(pair):
    a, b = pair
    a.chat("I am allergic to quince.")
    b.take(a)
    a.run("install", "--yes", "--standalone", "--strict")
    with stopped_at(datetime.now(UTC) + timedelta(days=400)):
        assert expiry.enforce(open_workspace(a.root)).erased_turns == 1

    erased = b.take(a).erased

    assert (erased.turns, erased.memories) == (1, 0)
    assert "quince" in b.memory("quince")["sources"][0]["quote"]


def test_an_old_backup_with_later_tombstones_is_erased_again(pair):
    a, backup = pair
    with_legacy(a, "User's dog is called Bagel")
    a.chat("I live in Zwartsluis and I keep bees.")
    sealed(a)
    a.export()
    shutil.copytree(a.root, backup.root, dirs_exist_ok=True)
    for word in ("Bagel", "Zwartsluis", "Pretzel"):
        a.run("forget", "--match", word, "--yes")
    shutil.copytree(a.home / "tombstones", backup.home / "tombstones", dirs_exist_ok=True)

    told = backup.run("status").err

    assert reapply_erasures.Reburied(memories=2, turns=2, notes=1, trimmed=1).summary() in told
    assert [backup.holding(word) for word in ("Bagel", "Zwartsluis", "Pretzel")] == [[]] * 3
    assert backup.json("list") == a.json("list")
    for machine in pair:
        before = machine.sources()
        assert not reapply(machine)
        assert machine.sources() == before


@pytest.mark.parametrize("how", [["mem_001"], ["--match", "Žofka"]])
def test_a_waiting_proposal_that_holds_the_text_is_deleted(ws, how):
    ws.chat("My cat is called Žofka.")
    (inbox := ws.home / "inbox").mkdir(exist_ok=True)
    (inbox / "a.json").write_text(json.dumps({"content": "The user has a cat called Žofka"}))
    (inbox / "b.json").write_text(json.dumps({"content": "The user keeps bees"}))

    ws.run("forget", *how, "--yes")

    assert [path.name for path in inbox.glob("*.json")] == ["b.json"]
