"""A store that is copied, moved, checked out again, or run with another environment."""

import json
import shutil

import pytest

from hippocampus.storage import keys


def test_nothing_done_to_a_restored_copy_reaches_the_original(ws, vault):
    ws.run("senders", "add", "scout")
    ws.run("backup", archive := ws.folder / "memory.age")
    drill = ["--workspace", ws.folder / "drill"]
    vault.as_owner(*drill, "restore", archive)
    vault.as_owner(*drill, "vault", "rotate", "--new-key", ws.folder / "throwaway.key")
    ws.run(*drill, "senders", "revoke", "scout")

    ws.run("--workspace", ws.root, "vault", "lock")
    vault.as_owner("vault", "unlock")
    ws.run("propose", "The office moved to Pier 4", "--sender", "scout", "--confidence", "0.9")


def test_a_moved_store_keeps_its_keys(ws, vault):
    ws.run("senders", "add", "scout")
    moved = ws.root.rename(ws.folder / "moved")
    proposal = ["propose", "The office moved to Pier 4", "--sender", "scout", "--confidence", "0.9"]
    ws.run("--workspace", moved, *proposal)
    assert ws.json("inbox")["accepted"] == 1


def test_a_job_without_the_shells_variables_uses_the_same_keys(ws, vault, monkeypatch):
    with monkeypatch.context() as scheduler:
        scheduler.setattr(keys, "root", lambda: ws.folder / "other keys")
        ws.run("decay")
    assert not (ws.folder / "other keys").exists()
    assert "changed by hand" not in ws.run("decay").err


def test_a_plan_that_was_cleared_on_another_machine_erases_nothing(ws, vault):
    record = ws.home / "vault" / "vault.json"
    cleared = record.read_bytes()
    vault.as_owner("vault", "succession", "--after-days", 30, "--then", "erase")
    record.write_bytes(cleared)
    assert "cancelled" in ws.run("decay").err
    assert vault.status()["plan"] is None


def test_a_cleared_plan_is_found_in_a_reformatted_copy(ws, vault):
    record = ws.home / "vault" / "vault.json"
    cleared = json.dumps(json.loads(record.read_bytes()), separators=(",", ":"))
    vault.as_owner("vault", "succession", "--after-days", 30, "--then", "erase")
    record.write_text(cleared)
    assert "cancelled" in ws.run("decay").err
    assert vault.status()["plan"] is None


def test_an_unreadable_copy_cancels_no_plan(ws, vault):
    vault.as_owner("vault", "succession", "--after-days", 30, "--then", "erase")
    (ws.home / "vault" / "vault.json").write_text('<<<<<<< HEAD "plan": null')
    assert "could not be read" in ws.run("decay").err
    assert vault.status()["plan"]["then"] == "erase"


def test_a_lock_that_comes_back_overwrites_nothing(ws, vault):
    ws.run("vault", "lock")
    kept = shutil.copytree(ws.home / "vault", ws.folder / "kept")
    vault.as_owner("vault", "unlock")
    ws.run("remember", "I keep bees")
    shutil.copytree(kept, ws.home / "vault", dirs_exist_ok=True)
    assert "Nothing was changed" in vault.as_owner("vault", "unlock", code=3).err
    assert ws.holding("bees")


def test_a_restored_vault_locks_to_the_key_that_restored_it(ws, vault):
    other = ["--key", ws.folder / "backup.key"]
    ws.run("backup", archive := ws.folder / "memory.age", *other)
    for lost in (ws.root, ws.folder / "keys"):
        shutil.rmtree(lost)
    assert "has a vault" in ws.run("restore", archive, *other).err
    ws.run("vault", "lock")
    ws.run("vault", "unlock", *other)


def test_links_and_empty_folders_outlast_a_lock(ws, vault):
    (empty := ws.root / "hippocampus-notes" / ".git" / "refs").mkdir(parents=True)
    (link := ws.root / "hippocampus-notes" / "link").symlink_to(vault.key)
    ws.run("vault", "lock")
    vault.as_owner("vault", "unlock")
    assert empty.is_dir() and link.is_symlink() and vault.key.exists()


@pytest.mark.parametrize("deleted", [["store-id", "vault/ratified.json"], ["store-id", "vault"]])
def test_deleting_files_in_the_workspace_is_no_way_around_the_guardians(ws, council, deleted):
    for path in (ws.home / name for name in deleted):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert "store-id has changed" in ws.run("remember", "I keep bees", code=3).err
    assert ws.json("doctor", code=1)["limited"]


def test_a_rotation_needs_another_key(vault):
    assert "same key" in vault.as_owner("vault", "rotate", "--new-key", vault.key, code=2).err
