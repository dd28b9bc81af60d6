"""Two machines on one store: what each sees, erases and does when the server is away."""

import json
import os
import subprocess
from contextlib import closing, redirect_stdout
from io import StringIO

import pytest

from hippocampus.chat import server
from hippocampus.memories import injection
from hippocampus.memories.recall import Recaller
from hippocampus.records.errors import BusyError
from hippocampus.search import indexing
from hippocampus.storage.postgres import connection, schema
from hippocampus.storage.search_index.postgres.index import PostgresIndex
from hippocampus.wiring import open_workspace
from hippocampus.writer import changing
from tests.support.workspace import COMMAND

pytestmark = pytest.mark.postgres
QUINCE, KAYAK = "I am allergic to quince.", "My kayak is called Petrel."


class Warm:
    """A process that stays up between turns, as the plugin's does."""

    def __init__(self, machine):
        self.context = open_workspace(machine.root)
        self._recaller = Recaller(self.context)

    def block(self, prompt):
        return injection.block_for(self.context, self._recaller, injection.Request(prompt))

    def close(self):
        self._recaller.close()


def name_of(machine):
    return str(machine.root)


@pytest.mark.embeddings
def test_a_fact_told_to_one_is_in_the_others_next_block_and_forgotten_everywhere(pair, owner):
    first, second = pair
    with closing(Warm(second)) as warm:
        assert not warm.block("which boat do I paddle?")
        first.chat("Last summer we took the kayak Petrel out to Runde.", "> Lovely.", QUINCE)
        assert "Petrel" in warm.block("where did we take the kayak last summer?")
    first.run("dashboard")
    assert first.holding("petrel") and second.holding("petrel") and b"Petrel" in owner.rows()

    receipt = second.json("forget", "--match", "Petrel", "--yes")

    assert second.holding("petrel") == [] and b"petrel" not in owner.rows().lower()
    [waited_for] = receipt["unconfirmed"]
    assert waited_for.endswith(name_of(first))
    for named in ("write-ahead log", waited_for):
        assert any(named in place for place in receipt["out_of_reach"])
    first.run("status")
    assert first.holding("petrel") == [] and b"petrel" not in owner.rows().lower()
    assert second.json("status")["shared"]["unconfirmed"] == []
    assert first.contents() == second.contents() == ["User is allergic to quince"]


def test_each_machine_has_its_own_index_and_core_file_and_one_line_of_ids(pair):
    first, second = pair
    first.run("remember", QUINCE)
    second.run("remember", KAYAK)
    first.run("status")

    for machine in pair:
        ids = [memory["id"] for memory in json.loads(machine.index.read_text())["memories"]]
        core = (machine.root / "HIPPOCAMPUS_CORE.md").read_text()
        assert ids == ["mem_001", "mem_002"] and "quince" in core and "Petrel" in core


def test_the_quick_path_of_load_core_does_not_serve_what_another_machine_erased(pair):
    def core():
        environment = os.environ | {"WORKSPACE": str(first.root)}
        return subprocess.check_output([*COMMAND, "load-core"], env=environment, text=True)

    first, second = pair
    first.run("remember", QUINCE)
    assert "quince" in first.run("load-core").out

    second.run("forget", "mem_001", "--yes")

    assert "quince" not in core()


def test_consent_and_the_audit_log_are_shared(pair):
    first, second = pair
    first.run("consent", "revoke", "capture", "--yes")

    second.run("remember", QUINCE, code=3)
    second.run("consent", "grant", "capture", "--yes")

    first.run("remember", QUINCE)
    assert first.json("audit", "verify") == second.json("audit", "verify")
    assert [first.json("doctor")["healthy"], second.json("doctor")["healthy"]] == [True, True]


def test_an_edit_to_one_index_file_reaches_the_other_and_keeps_what_that_added(pair):
    first, second = pair
    first.run("remember", QUINCE)
    second.run("remember", KAYAK)

    first.edit_index(lambda index: index["memories"][0].update(content="Likes figs."))
    assert "older copy" not in first.run("status").err

    assert first.contents() == second.contents()
    assert second.contents()[0] == "Likes figs." and "Petrel" in second.contents()[1]


def test_an_old_index_file_on_another_machine_brings_nothing_back(pair, owner):
    first, second = pair
    first.run("remember", QUINCE)
    old = first.index.read_bytes()
    second.run("forget", "mem_001", "--yes")
    first.run("status")

    first.index.write_bytes(old)

    assert first.contents() == second.contents() == []
    assert first.holding("quince") == [] and b"quince" not in owner.rows()


def test_an_erasure_reaches_the_others_spare_copies_and_sealed_notes(pair, owner):
    first, second = pair
    first.run("remember", KAYAK)
    first.run("seal", "The Petrel is moored at berth nine.")
    (first.home / "backups").mkdir(exist_ok=True)
    (first.home / "backups" / "index.before-repair.1.json").write_bytes(first.index.read_bytes())
    assert "berth" in first.run("recall", "Petrel berth").out

    second.run("forget", "--match", "Petrel", "--yes")
    first.run("status")

    assert first.holding("petrel") == [] and b"petrel" not in owner.rows().lower()


def test_a_machines_own_notes_are_searched_there_and_nowhere_else(pair):
    first, second = pair
    (first.root / "memory" / "user").mkdir(exist_ok=True)
    (first.root / "memory" / "user" / "boat.md").write_text("The spare oar is in the loft.\n")

    for _ in range(2):
        assert "loft" in first.run("recall", "spare oar").out
        assert "loft" not in second.run("recall", "spare oar", code=None).out


def test_the_server_does_the_search(pair, owner):
    first, second = pair
    first.chat("我对花生过敏")
    second.run("status")
    (second.home / "cache" / "search.sqlite").unlink()

    assert "花生" in second.run("recall", "花生").out
    assert not (second.home / "cache" / "search.sqlite").exists()


@pytest.mark.parametrize("trouble", ["cut", "silence"])
def test_with_the_server_away_the_copy_answers_and_a_write_fails_clearly(
    pair, relay, trouble, monkeypatch
):
    laptop, desktop = pair
    desktop.chat("Last summer we took the kayak Petrel out to Runde.", QUINCE)
    with closing(Warm(laptop)) as warm, monkeypatch.context() as shortened:
        assert warm.block("where did we take the kayak?")
        shortened.setattr(connection, "READ_SECONDS", 0.1)
        shortened.setattr(connection, "CONNECT_SECONDS", 0.1)
        getattr(relay, trouble)()

        assert "Runde" in warm.block("where did we take the kayak?")
        assert "quince" in laptop.run("load-core").out
        assert "cannot be reached" in laptop.run("status").out
        assert "Nothing was saved" in laptop.run("remember", KAYAK, code=1).err
        assert "Nothing was saved" in laptop.run("forget", "mem_001", "--yes", code=1).err
        assert [f["code"] for f in laptop.json("doctor", code=1)["findings"]][-1] == "server-away"
        assert desktop.json("forget", "--match", "Runde", "--yes")["unconfirmed"]
        shortened.undo()
        relay.mend()

        assert not warm.block("where did we take the kayak?"), warm.context.store.shared().problem
    assert laptop.holding("runde") == [] and len(laptop.contents()) == 1


def test_a_turn_does_not_wait_for_a_silent_server_as_a_command_would(pair, relay, monkeypatch):
    def turns():
        yield json.dumps({"prompt": "where did we take the kayak?"})
        relay.silence()
        for name in ("READ_SECONDS", "CONNECT_SECONDS"):  # Longer than a test may take.
            monkeypatch.setattr(connection, name, 3600)
        yield json.dumps({"prompt": "where did we take the kayak?"})

    laptop, desktop = pair
    desktop.chat("Last summer we took the kayak Petrel out to Runde.")

    with redirect_stdout(StringIO()) as answers:
        server.serve(open_workspace(laptop.root), turns())

    assert ["Runde" in answer for answer in answers.getvalue().splitlines()] == [True, True]


def test_what_is_said_while_the_server_is_away_is_captured_later(pair, relay, monkeypatch):
    laptop, desktop = pair
    folder = laptop.folder / "chats"
    folder.mkdir()
    laptop.run("sources", "add", folder)
    relay.cut()
    laptop.write_chat(QUINCE).rename(folder / "today.jsonl")

    assert "cannot be reached" in laptop.run("encode", "--no-llm", code=1).err
    relay.mend()
    laptop.run("encode", "--no-llm")

    assert desktop.contents() == ["User is allergic to quince"]


def test_the_locks_of_a_machine_that_went_quiet_are_freed(pair, relay, monkeypatch):
    laptop, desktop = pair
    monkeypatch.setattr(schema, "QUIET", "1s")

    with pytest.raises(BusyError), changing(open_workspace(laptop.root)) as transaction:
        transaction.index.header["stale"] = True
        relay.silence()
        monkeypatch.setattr(schema, "QUIET", "120s")
        desktop.run("remember", QUINCE)
        relay.mend()

    assert len(laptop.contents()) == 1 and "stale" not in laptop.index.read_text()


def test_a_change_whose_answer_was_lost_is_whole_on_the_next_command(pair, relay):
    laptop, desktop = pair
    laptop.run("status")
    relay.cut_after = b"commit\0"

    failed = laptop.run("seal", "The Petrel is moored at berth nine.", code=1)
    relay.mend()

    assert "may not have been saved" in failed.err
    assert len(laptop.json("notes")) == 1 and laptop.json("doctor")["healthy"]
    assert laptop.json("audit", "verify") == desktop.json("audit", "verify")


def test_a_change_that_never_arrived_leaves_nothing(pair, relay):
    laptop, desktop = pair
    relay.cut_after = b"insert into records"

    laptop.run("seal", "The Petrel is moored at berth nine.", code=1)
    relay.mend()
    desktop.run("remember", QUINCE)

    assert laptop.json("notes") == [] and laptop.json("doctor")["healthy"]


def test_a_busy_machine_delays_neither_a_reader_nor_an_erasure(pair):
    first, second = pair
    first.run("remember", QUINCE)
    assert second.contents()
    first.run("forget", "mem_001", "--yes")

    with open_workspace(first.root).store.locked():
        assert second.contents() == [] and second.holding("quince") == []


def test_a_server_index_that_is_held_back_serves_nothing_erased(pair, owner, monkeypatch):
    first, second = pair
    first.chat(QUINCE)
    monkeypatch.setattr(indexing, "scrub_server", lambda context: None)
    first.run("forget", "--match", "quince", "--yes")

    with closing(PostgresIndex(owner.address())) as index, index.writing(wait=True):
        assert index.frequencies(["quinc"])["quinc"]
        assert second.json("recall", "quince")["results"] == []


def test_a_days_decay_happens_once(pair):
    first, second = pair
    first.chat("I went kayaking with Runa at the weekend, and I love it.", days_ago=9)
    first.edit_index(lambda index: index.update(decayLastRun=None))

    assert first.json("decay")["decayed"] > 0
    assert second.json("decay")["decayed"] == 0
    assert first.json("list") == second.json("list")


def test_a_lost_machine_can_be_given_up_on(pair):
    first, second = pair
    first.run("remember", QUINCE)
    [lost] = first.json("forget", "mem_001", "--yes")["unconfirmed"]
    assert "erasure-unconfirmed" in first.run("doctor", "--json").out
    first.run("store", "disconnect", "--machine", "nobody", "--yes", code=2)

    first.run("store", "disconnect", "--machine", lost, "--yes")

    receipt = first.json("forget", "--match", "figs", "--yes")
    assert receipt["unconfirmed"] == [] and name_of(second) in receipt["out_of_reach"][-1]


def test_a_backup_is_restored_for_all_in_one_commit_less_what_was_erased(pair, owner, tmp_path):
    first, second = pair
    key, archive = tmp_path / "my.key", tmp_path / "memory.age"
    first.chat(QUINCE)
    second.run("remember", KAYAK)
    first.run("backup", archive, "--key", key)
    second.run("forget", "--match", "quince", "--yes")
    first.run("remember", "My sister is called Runa.")
    [(before,)] = owner.sql("select count(*) from revisions")

    second.run("restore", archive, "--key", key, "--yes")

    assert owner.sql("select count(*) from revisions") == [(before + 1,)]
    assert first.contents() == second.contents() and len(first.contents()) == 1
    for gone in ("quince", "runa"):
        assert first.holding(gone) == second.holding(gone) == []
        assert gone.encode() not in owner.rows().lower()
    assert "mem_004" in first.run("remember", "I live in Bergen.").out
    assert first.json("doctor")["healthy"] and second.json("doctor")["healthy"]


def test_what_cannot_keep_its_promise_on_a_shared_store_refuses(pair, tmp_path):
    first, _ = pair

    refused = first.run("vault", "setup", "--key", tmp_path / "my.key", code=3)

    assert "could not lock or erase the copies" in refused.err
    assert "store disconnect" in first.run("uninstall", code=3).err


def test_a_machine_with_an_older_schema_is_told_and_changes_nothing(pair, owner):
    first, _ = pair
    first.run("remember", QUINCE)
    owner.sql("insert into migrations values ('999_later')")
    before = owner.rows()

    assert "hippocampus update" in first.run("remember", KAYAK, code=1).err
    assert "quince" in first.run("recall", "quince").out
    assert "hippocampus update" in first.run("status").out
    assert owner.rows() == before


@pytest.mark.embeddings
def test_a_machine_with_another_model_is_told_and_searches_its_own_copy(pair, owner):
    first, second = pair
    first.chat(KAYAK)
    vectors = owner.sql("select vector::text from passages order by document, number")
    other = second.json("config", "multilingual_model")["multilingual_model"]
    second.run("config", "embedding_model", other)

    second.run("encode", "--no-llm")
    found = second.run("recall", "the name of my boat")

    assert "Petrel" in found.out and "searches its own copy" in found.err
    assert "other-embedding-model" in second.run("doctor", "--json").out
    assert owner.sql("select vector::text from passages order by document, number") == vectors != []


@pytest.mark.embeddings
def test_a_machine_copies_the_servers_vectors_for_when_it_is_away(pair, relay, monkeypatch):
    from hippocampus.models.encoders import Embedder

    laptop, desktop = pair
    desktop.chat(KAYAK)
    with monkeypatch.context() as patch:
        patch.setattr(Embedder, "start", None)
        laptop.run("encode", "--no-llm")

    relay.cut()
    with closing(open_workspace(laptop.root).search_index()) as index:
        assert index.summary().sizes and not index.summary().unembedded
    assert "Petrel" in laptop.run("recall", "the name of my boat").out
