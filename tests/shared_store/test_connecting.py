"""Joining and leaving lose nothing."""

import json
import shutil
import socket

import pytest

from hippocampus.admin import connecting
from hippocampus.storage import config
from hippocampus.storage.postgres import address
from hippocampus.storage.postgres.server import Server
from hippocampus.storage.postgres.store import PostgresStore
from hippocampus.storage.store import WorkspaceStore
from hippocampus.wiring import open_workspace
from tests.support.machines import Machine

pytestmark = pytest.mark.postgres
QUINCE, KAYAK, SISTER = (
    "I am allergic to quince.",
    "My kayak is called Petrel.",
    "My sister is called Runa.",
)


def connect(machine, owner, *options, **expected):
    return machine.json("store", "connect", owner.url(), "--yes", *options, **expected)


def turns(machine):
    context = open_workspace(machine.root)
    context.require_store()
    journal = context.store.journal
    return sorted(turn.text for day in journal.days() for turn in journal.on(day))


def test_the_first_machine_moves_its_store_as_it_is(apart, owner):
    first, second = apart
    first.chat(QUINCE, "> Noted.", KAYAK)
    before = first.json("list", "--all")

    connect(first, owner)
    connect(second, owner)

    assert first.json("list", "--all") == second.json("list", "--all") == before
    assert turns(second) == turns(first) != []
    log = (second.home / "audit.jsonl").read_text()
    assert "connect" in log and f"127.0.0.1:{owner.cluster.port}" in log


def test_nothing_is_sent_before_a_preview_and_a_consent_that_names_the_server(apart, owner):
    first, _ = apart
    first.chat(QUINCE)

    refused = first.run("store", "connect", owner.url(), code=3)

    assert f"{owner.role}@127.0.0.1" in refused.err and "Memories from here: 1" in refused.err
    assert owner.sql("select from pg_namespace where nspname = %s", owner.schema) == []
    assert first.json("status")["shared"] is None


def test_a_second_store_is_merged_without_duplicates_or_clashing_ids(apart, owner):
    first, second = apart
    both = first.chat(QUINCE)
    first.run("remember", KAYAK)
    second.run("remember", SISTER)
    second.run("import", both)
    second.run("encode", "--no-llm")
    second.run("seal", "The spare key is under the heron.")
    second.run("import", second.write_chat("I live in Bergen."))
    connect(first, owner)
    rows = owner.rows()

    shown = second.json("store", "connect", owner.url(), "--dry-run")
    assert owner.rows() == rows
    done = connect(second, owner)

    assert shown["joined"] == done["joined"] and done["joined"]["renumbered"] == 1
    first.run("encode", "--no-llm")
    second.run("decay")
    listed = first.json("list", "--all")
    assert listed == second.json("list", "--all") and len({m["id"] for m in listed}) == 4
    for word in ("quince", "Petrel", "Runa", "Bergen"):
        assert first.memory(word)
    assert turns(first) == turns(second) and len(set(turns(first))) == len(turns(first))
    assert len(second.json("notes")) == 1 and second.json("doctor")["healthy"]
    assert [m["id"] for m in json.loads(second.index.read_text())["memories"]]


def test_a_memory_names_the_agent_and_the_machine_that_learned_it(apart, owner):
    first, second = apart
    for machine, agent in zip(apart, ("main", "cloud"), strict=True):
        settings = machine.home / "config.toml"
        hosted = {"standalone": False, "agent": agent, "state_dir": str(machine.host)}
        settings.write_bytes(config.updated(settings, hosted))
    first.run("remember", QUINCE)
    for machine in apart:
        connect(machine, owner)
    second.run("remember", KAYAK)

    for machine in apart:
        learners = [memory["learnedBy"] for memory in machine.json("list")]
        assert learners == [[f"{agent}@{socket.gethostname()}"] for agent in ("main", "cloud")]


def test_what_either_had_erased_is_erased_from_both(apart, owner):
    first, second = apart
    for said in (QUINCE, KAYAK, SISTER):
        second.run("import", first.chat(said))
    second.run("encode", "--no-llm")
    first.run("forget", "--match", "quince", "--yes")
    second.run("forget", "--match", "Petrel", "--yes")

    connect(first, owner)
    connect(second, owner)

    assert first.contents() == second.contents() and len(first.contents()) == 1
    for gone in ("quince", "petrel"):
        assert first.holding(gone) == second.holding(gone) == []
        assert gone.encode() not in owner.rows().lower()


def test_joining_undoes_no_withdrawal_and_says_what_then_holds(apart, owner):
    first, second = apart
    first.run("consent", "grant", "guests", "--yes")
    second.run("consent", "revoke", "model", "--yes")
    connect(first, owner)

    said = connect(second, owner)["consent"]

    assert "model     revoked" in said and "guests    granted" in said
    assert first.run("consent", "show").out == second.run("consent", "show").out
    assert said in first.run("consent", "show").out


@pytest.mark.parametrize("by_the_leaver", [False, True])
@pytest.mark.parametrize(
    ("begin", "end"),
    [("rest", "wake"), ("consent revoke sensitive --keep", "consent grant sensitive --yes")],
)
def test_a_withdrawal_that_has_ended_stays_ended(pair, owner, begin, end, by_the_leaver):
    first, second = pair
    first.run("remember", "I keep bees.")
    first.run(*begin.split())
    second.run("store", "disconnect", "--yes")
    (second if by_the_leaver else first).run(*end.split())
    second.run("pin", "mem_001")

    connect(second, owner)

    first.run("remember", "I have asthma.")
    assert "User has asthma" in second.contents()


def test_sensitive_memories_are_not_merged_into_a_store_that_revoked_them(apart, owner):
    first, second = apart
    first.run("consent", "revoke", "sensitive", "--yes")
    second.run("remember", "I have asthma.")
    connect(first, owner)

    refused = second.run("store", "connect", owner.url(), "--yes", code=3)

    assert "consent revoke sensitive" in refused.err and b"asthma" not in owner.rows()
    second.run("consent", "revoke", "sensitive", "--yes")
    connect(second, owner)
    assert b"asthma" not in owner.rows()


def test_doctor_names_a_restore_without_vectors_and_its_remedy_works(pair, owner):
    first, second = pair
    first.run("remember", "I keep bees.")
    [(schema,)] = owner.sql(
        "select schemaname from pg_tables where tablename = 'passages' and tableowner = user"
    )
    owner.sql(f"drop table {schema}.passages cascade")

    assert "Have the schema dropped" in first.run("doctor", code=1).out

    owner.sql(f"drop schema {schema} cascade")
    owner.sql(f"create schema {schema}")
    for machine in pair:
        connect(machine, owner)
    assert second.json("doctor")["healthy"] and second.contents() == ["User keeps bees"]


class Killed(BaseException):
    pass


STEPS = [
    (Server, "commit"),
    (PostgresStore, "pull"),
    (connecting, "_send"),
    (address, "save"),
    (WorkspaceStore, "_publish"),
]


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize(("place", "step"), STEPS, ids=[step for _, step in STEPS])
def test_connecting_again_after_a_kill_ends_alike(apart, owner, place, step, is_first, monkeypatch):
    def killed_after(*args, **options):
        real(*args, **options)
        raise Killed

    other, ours = apart
    other.run("remember", QUINCE)
    ours.run("remember", KAYAK)
    if not is_first:
        connect(other, owner)
    real = getattr(place, step)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(place, step, killed_after)
        connect(ours, owner)
    ours.run("remember", SISTER)

    connect(ours, owner)
    connect(other, owner)

    assert ours.contents() == other.contents() and len(ours.contents()) == 3
    assert turns(ours) == turns(other) and len(turns(ours)) == 3
    assert not (ours.home / "staging" / "joining").exists()


def test_disconnecting_leaves_a_whole_store_which_can_join_again(pair, owner, password, tmp_path):
    first, second = pair
    second.chat(QUINCE, KAYAK)
    first.run("store", "disconnect", code=3)

    assert first.json("store", "disconnect", "--yes") == {"memories": 2}

    assert first.json("status")["shared"] is None and turns(first) == turns(second)
    assert len([*(tmp_path / "keys").rglob("server.json")]) == 1
    first.run("remember", SISTER)
    second.run("remember", "I live in Bergen.")
    receipt = second.json("forget", "--match", "quince", "--yes")
    assert receipt["unconfirmed"] == [] and str(first.root) in receipt["out_of_reach"][-1]
    assert "quince" in first.run("recall", "quince").out and first.json("doctor")["healthy"]
    connect(first, owner)
    assert first.contents() == second.contents() and len(first.contents()) == 3
    assert first.holding("quince") == [] and second.json("status")["shared"]["left"] == []


def test_without_the_server_only_an_offline_disconnect_goes_ahead(pair, relay):
    laptop, _ = pair
    laptop.run("remember", QUINCE)
    relay.cut()
    assert "--offline" in laptop.run("store", "disconnect", "--yes", code=1).err
    laptop.edit_index(lambda index: index["memories"][0].update(content="Likes figs."))
    assert len(laptop.contents()) == 1

    laptop.run("store", "disconnect", "--offline", "--yes")

    laptop.run("remember", KAYAK)
    assert len(laptop.contents()) == 2 and laptop.contents()[0] == "Likes figs."


def test_a_process_that_was_running_notices_the_connection(apart, owner):
    from hippocampus.writer import changing

    first, second = apart
    first.run("remember", QUINCE)
    running = open_workspace(first.root)
    running.require_store()
    connect(first, owner)

    with changing(running) as transaction:
        transaction.index.get("mem_001").content = "Likes figs."

    connect(second, owner)
    assert second.contents() == ["Likes figs."]


def test_a_server_restored_from_an_old_backup_undoes_nothing(pair, owner):
    first, second = pair
    first.run("remember", QUINCE)
    cluster, dump = owner.cluster, f"{owner.role}.dump"
    admin = ["-h", cluster.folder, "-p", cluster.port, "-U", "admin", "-d", "memory"]
    cluster.run("pg_dump", *admin, "-Fc", "-n", owner.schema, "-f", dump)
    first.run("remember", KAYAK)
    first.run("forget", "--match", "quince", "--yes")
    second.run("status")
    cluster.run("pg_restore", *admin, "--clean", dump)
    assert b"quince" in owner.rows()

    assert "store connect" in first.run("remember", SISTER, code=1).err
    assert "quince" not in first.run("recall", "quince", code=None).out
    connect(first, owner)
    connect(second, owner)

    assert first.contents() == second.contents() and len(first.contents()) == 1
    assert b"quince" not in owner.rows()


def test_a_copied_workspace_has_no_key_and_joins_as_another_machine(pair, owner, tmp_path):
    first, _ = pair
    first.run("remember", QUINCE)
    copy = Machine(tmp_path / "copy", 900)
    shutil.copytree(first.root, copy.root)

    assert "no key" in copy.run("remember", KAYAK, code=1).err
    assert len(connect(copy, owner)["machines"]) == 2
    copy.run("remember", KAYAK)
    assert len(first.contents()) == 2


def test_a_machine_that_lost_its_database_gets_the_servers_again(pair):
    first, second = pair
    first.chat(QUINCE, KAYAK)
    second.run("forget", "--match", "quince", "--yes")

    (first.home / "database" / "store.sqlite").unlink()

    assert first.contents() == second.contents() and len(second.contents()) == 1
    assert turns(first) == turns(second) and first.holding("quince") == []


def test_a_machine_whose_database_is_damaged_is_whole_after_connecting_again(pair, owner):
    first, second = pair
    first.chat(QUINCE, KAYAK)
    second.run("forget", "--match", "quince", "--yes")
    (first.home / "database" / "store.sqlite").write_bytes(b"rubbish" * 1000)

    first.run("repair", code=None)
    connect(first, owner)

    assert first.contents() == second.contents() and len(second.contents()) == 1
    assert turns(first) == turns(second) and first.holding("quince") == []


def test_a_store_with_a_vault_is_not_shared(vault, owner, ws):
    assert "vault" in ws.run("store", "connect", owner.url(), "--yes", code=3).err
