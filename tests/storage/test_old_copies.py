"""A workspace in git or a synced folder, where files go back to older copies or come from afar."""

import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import stored
from tests.support.clock import stopped_at
from tests.support.faults import Disk, read_only
from tests.support.machines import Machine
from tests.support.workspace import absent

CAT, BEES, OBOE = "User's cat is called Pretzel", "User keeps bees", "User plays the oboe"


def git(ws, *args):
    if not shutil.which("git"):
        absent("git is not installed")
    who = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *who, *args], cwd=ws.root, check=True, capture_output=True).stdout


def commit_all(ws):
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Save"]):
        git(ws, *command)


def findings(ws):
    return {one["code"]: one["problem"] for one in ws.json("doctor", code=None)["findings"]}


def published(ws):
    return [memory["content"] for memory in json.loads(ws.index.read_bytes())["memories"]]


def saved_with(ws, text, change):
    """Save an index as an editor would that had opened this text."""
    document = json.loads(text)
    change(document["memories"])
    ws.index.write_text(json.dumps(document))


@pytest.fixture
def told(ws):
    ws.chat("My cat is called Pretzel.", "> A fine name.", days_ago=2)
    ws.chat("I keep bees.", days_ago=1)
    assert ws.contents() == [CAT, BEES]
    return ws


def go_on(ws):
    ws.run("forget", "--match", "Pretzel", "--yes")
    ws.run("remember", "I play the oboe")


@pytest.mark.parametrize(
    ("what", "command"),
    [
        (".", "load-core"),
        (".", "doctor"),
        *(("memory/index.json", c) for c in ("recall cat", "encode")),
    ],
)
def test_a_checkout_brings_back_nothing_erased_and_loses_nothing_newer(told, what, command):
    commit_all(told)
    go_on(told)
    git(told, "checkout", what)
    assert "Pretzel" in told.index.read_text()

    ran = told.run(*command.split(), code=None)

    assert "1 newer memory was kept. 1 erased memory stays erased." in ran.err
    assert "Pretzel" not in ran.out
    assert told.contents() == published(told) == [BEES, OBOE]
    assert told.holding("Pretzel") == []
    assert "older copy" in findings(told)["old-copy"]


@pytest.mark.parametrize("what", [".", "hippocampus-notes"])
def test_a_checkout_does_not_bring_back_an_erased_note(told, what):
    told.run("seal", "The spare garden shed door key is kept for us by Odile", "--now")
    commit_all(told)
    told.run("forget", "--match", "Odile", "--yes")
    git(told, "checkout", what)

    assert told.json("notes") == told.holding("Odile") == []


def test_the_owner_is_told_in_chat_once_and_by_doctor_until_it_is_acknowledged(told):
    before = told.index.read_bytes()
    go_on(told)
    told.index.write_bytes(before)

    turns = told.run("recall", "--batch", "--json", "--hook", stdin='{"prompt": "hi"}\n' * 2)

    assert ["older copy" in line for line in turns.out.splitlines()] == [True, False]
    assert "old-copy" in told.json("doctor", "--fix", code=None)["fixed"]
    assert "old-copy" not in findings(told)


def test_a_copy_from_before_the_migration_is_known_for_an_old_one(told):
    stored.as_format_1(told)
    before = told.index.read_bytes()
    go_on(told)
    told.index.write_bytes(before)

    assert told.contents() == [BEES, OBOE]
    assert told.holding("Pretzel") == []


def test_an_old_copy_does_not_undo_a_correction_or_bring_back_an_erased_quote(ws):
    ws.chat("I live in Zwartsluis and I keep bees.", days_ago=1)
    before = ws.index.read_bytes()
    ws.run("forget", "--match", "Zwartsluis", "--yes")
    [bees] = ws.json("list")
    ws.run("edit", bees["id"], "User keeps wasps")
    ws.index.write_bytes(before)

    assert ws.contents() == ["User keeps wasps"]
    assert ws.holding("Zwartsluis") == []


def test_a_memory_deleted_by_hand_comes_back_with_a_checkout_unless_it_may_be_erased(told):
    before = told.index.read_text()
    saved_with(told, before, lambda memories: memories.pop(0))
    told.run("remember", "I play the oboe")
    told.index.write_text(before)
    assert sorted(told.contents()) == sorted([CAT, BEES, OBOE])

    saved_with(told, told.index.read_text(), lambda memories: memories.pop())
    told.run("forget", "--match", "Pretzel", "--yes")
    told.index.write_text(before)

    assert told.contents() == [BEES, OBOE]
    assert told.holding("Pretzel") == []


def test_an_edit_is_no_old_copy_and_can_be_saved_again_and_undone(told):
    opened = told.index.read_text()
    for content in ("User keeps wasps", "User keeps hornets", BEES):
        saved_with(told, opened, lambda memories, new=content: memories[1].update(content=new))

        assert told.run("decay").err == ""
        assert told.contents() == [CAT, content]


def test_an_edit_in_a_file_that_was_open_for_a_while_wins_and_the_newer_memory_stays(told):
    opened = told.index.read_text()
    oboe = told.json("remember", "I play the oboe")[0]

    def change(memories):
        memories[1]["content"] = "User keeps wasps"
        memories[0] = {"id": oboe["id"], "content": "User rows"}

    saved_with(told, opened, change)

    assert told.contents() == published(told) == ["User keeps wasps", OBOE, "User rows"]
    assert told.json("show", oboe["id"])["content"] == OBOE


def test_an_edit_that_lost_to_a_later_change_is_named_and_backed_up(told):
    opened = told.index.read_text()
    told.run("pin", "mem_002")
    saved_with(told, opened, lambda memories: memories[1].update(content="User keeps wasps"))

    assert "wording of mem_002 was not taken" in told.run("list").err
    assert [name.split(".")[1] for name in told.holding("wasps")] == ["before-merge"]


def test_a_file_that_another_program_wrote_afresh_wins_after_a_backup(told):
    told.index.write_text('{"version": 1, "memories": [{"content": "User rows"}]}')

    assert told.contents() == ["User rows"]
    [kept] = told.home.glob("backups/index.before-replacement*")
    assert CAT in kept.read_text()


@pytest.mark.parametrize(
    "withdrawal",
    [
        "consent revoke model",
        "consent revoke capture --keep",
        "consent revoke share --client editor",
        "consent exclude discord",
        "consent retention --days 30",
        "rest",
    ],
)
def test_a_checkout_does_not_undo_a_change_of_consent(ws, withdrawal):
    ws.run("consent", "grant", "share", "--client", "editor")
    commit_all(ws)
    ws.run(*withdrawal.split())
    chosen, log = ws.json("consent", "show"), (ws.home / "audit.jsonl").read_bytes()
    git(ws, "checkout", ".")

    shown = ws.run("consent", "show", "--json")

    assert json.loads(shown.out) == chosen
    assert "They still hold" in shown.err + ws.run("status").err
    assert json.loads((ws.home / "consent.json").read_bytes())["revision"] == chosen["revision"]
    assert (ws.home / "audit.jsonl").read_bytes() == log


def test_a_revocation_holds_against_an_edit_and_on_a_disk_that_cannot_be_written(ws):
    ws.run("consent", "revoke", "model")
    record = json.loads((ws.home / "consent.json").read_bytes())
    record["scopes"]["model"] |= {"granted": True, "gaps": []}
    (ws.home / "consent.json").write_text(json.dumps(record))

    with read_only(ws.root):
        assert not ws.json("consent", "show")["scopes"]["model"]["granted"]


def test_a_later_grant_is_not_undone_either(ws):
    ws.run("consent", "revoke", "model")
    before = (ws.home / "consent.json").read_bytes()
    ws.run("consent", "grant", "model")
    (ws.home / "consent.json").write_bytes(before)

    assert ws.json("consent", "show")["scopes"]["model"]["granted"]


def test_an_old_copy_of_the_database_alone_loses_no_memory_and_brings_none_back(told):
    path = told.home / "database" / "store.sqlite"
    before = path.read_bytes()
    go_on(told)
    told.run("consent", "revoke", "model")
    path.write_bytes(before)

    assert told.contents() == [BEES, OBOE]
    assert told.holding("Pretzel") == []
    assert not told.json("consent", "show")["scopes"]["model"]["granted"]
    assert told.json("remember", "I row")[0]["id"] == "mem_004"


def test_erasures_and_revocations_hold_when_the_whole_workspace_goes_back(told):
    disk = Disk(told.root)
    before = disk.snapshot()
    go_on(told)
    told.run("consent", "revoke", "model")
    disk.restore(before)

    ran = told.run("recall", "what is my cat called?")

    assert "older copy" in ran.err and "Pretzel" not in ran.out
    assert told.holding("Pretzel") == []
    assert not told.json("consent", "show")["scopes"]["model"]["granted"]
    told.run("audit", "verify")


def test_a_key_folder_that_cannot_be_written_stops_no_erasure(told):
    (told.folder / "keys").mkdir()

    with read_only(told.folder / "keys"):
        assert "beside the keys" in told.run("forget", "--match", "Pretzel", "--yes").err

    assert told.holding("Pretzel") == []


def test_git_gets_no_conversation_and_a_clone_opens_with_every_memory(told):
    (told.root / "memory" / ".gitignore").write_text("/hippocampus/cache/\n")  # An old one.
    commit_all(told)
    assert b"database" not in git(told, "ls-files")
    clone = Machine(told.folder / "clone", 100)
    git(told, "clone", "-q", ".", clone.root)

    assert clone.json("list") == told.json("list")
    assert clone.holding("A fine name") == []


def test_two_machines_that_share_the_index_end_up_with_each_others_changes(told):
    with stopped_at(datetime.now(UTC) + timedelta(minutes=1)) as clock:
        other = Machine(told.folder / "other", 100)
        shutil.copytree(told.root, other.root, ignore=shutil.ignore_patterns("database"))
        told.run("remember", "I play the oboe")
        clock.tick(timedelta(minutes=1))
        other.run("remember", "I love herring")  # It gets the same id.
        saved_with(other, other.index.read_text(), lambda memories: memories.pop(1))
        other.run("decay")

        for source, target in ((other, told), (told, other)):
            shutil.copy(source.index, target.index)
            target.run("decay")

        expected = sorted([CAT, OBOE, "User loves herring"])
        assert sorted(told.contents()) == sorted(other.contents()) == expected


def test_doctor_says_what_is_not_safe(told):
    unsafe = {"database-synced", "sync-conflict", "database-in-git"}
    assert unsafe.isdisjoint(findings(told))
    (told.root / ".stfolder").mkdir()
    shutil.copy(told.index, told.index.with_name("index.sync-conflict-20260101-ABC.json"))
    git(told, "init", "-q")
    git(told, "add", "--force", "memory/hippocampus/database")

    found = findings(told)

    assert unsafe <= found.keys() and "Syncthing" in found["database-synced"]


def test_a_database_that_is_linked_out_of_a_synced_folder_is_safe_and_still_erased(told):
    (told.root / ".stfolder").mkdir()
    outside = shutil.move(told.home / "database", told.folder / "local")
    (told.home / "database").symlink_to(outside)

    told.run("forget", "--match", "Pretzel", "--yes")

    assert "database-synced" not in findings(told)
    assert b"Pretzel" not in (outside / "store.sqlite").read_bytes()
    assert told.contents() == [BEES]
