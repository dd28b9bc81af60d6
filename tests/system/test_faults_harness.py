"""That the trials cover every command, and that they notice a store that is not crash-safe."""
# ruff: noqa: F811

from dataclasses import replace
from types import SimpleNamespace

import pytest
import typer.main

from hippocampus.cli import app
from hippocampus.memories import jobs
from hippocampus.storage import files, keys, outbox
from hippocampus.storage.local.sqlite_store import SqliteStore
from hippocampus.storage.protocol import ChangeSet
from hippocampus.wiring import open_workspace
from tests.support import stored
from tests.support.fault_cases import (  # noqa: F401
    CONTROLS,
    ELSEWHERE,
    MEMORIES,
    READ_ONLY,
    VAULT,
    empty,
    store,
    survives,
)
from tests.support.faults import Disk, before_each_step, crashes


def every_command():
    def names(group, prefix=""):
        for name, command in group.commands.items():
            if getattr(command, "commands", None):
                yield from names(command, f"{name} ")
            else:
                yield prefix + name

    return set(names(typer.main.get_command(app.build())))


def test_every_command_is_crashed_or_listed_as_changing_nothing():
    crashed = [name.partition(",")[0] for name in MEMORIES | CONTROLS | VAULT]
    assert every_command() == {*crashed, *READ_ONLY, *ELSEWHERE}
    # Any command catches up with an old format or an old copy, and these two stand for all.
    assert {*READ_ONLY, *ELSEWHERE}.intersection(crashed) == {"status", "list"}


def test_the_commands_listed_as_read_only_are(store):
    store.run("vault", "setup", "--key", store.folder / "owner.key")
    before = {path: path.read_bytes() for path in open_workspace().layout.files("source")}
    for name, args in READ_ONLY.items():
        store.run(*name.split(), *args)
    assert {path: path.read_bytes() for path in open_workspace().layout.files("source")} == before


def files_first(layout, writes):
    for path, data in writes.items():
        outbox.write(path, data)
    return {}


def turns_first(store, changes, commit=SqliteStore.commit):
    if changes.turns:
        commit(store, first := ChangeSet(changes.base, turns=changes.turns))
        changes = replace(changes, base=first.revision, turns=())
    commit(store, changes)


@pytest.mark.parametrize(
    ("name", "part", "attribute", "broken", "complaint"),
    [
        ("amend", outbox, "queued", files_first, "a mix"),
        ("remember", SqliteStore, "commit", turns_first, "a mix"),
        ("edit", files, "drop_abandoned", lambda *_: None, files.TEMP_PREFIX),
        ("edit", jobs, "core_memories", SimpleNamespace(is_file_current=bool), "core file"),
    ],
    ids=["no outbox", "two commits", "no sweep", "stale views"],
)
def test_a_broken_commit_is_caught(store, monkeypatch, name, part, attribute, broken, complaint):
    case = MEMORIES[name](store)
    monkeypatch.setattr(part, attribute, broken)
    with pytest.raises(AssertionError, match=complaint):
        survives(store, case)


def test_keys_change_with_the_commit_and_never_pass_through_the_workspace(store):
    opened, disk = open_workspace().store, Disk(store.folder)
    key, senders = keys.path_for(opened.layout, "a.key"), opened.layout.senders
    outcomes = set()
    for wreck in crashes(disk, lambda: opened.save_files({key: b"new secret", senders: b"{}"})):
        disk.restore(wreck)
        assert store.holding("new secret") == []
        with opened.locked():
            outcomes.add((files.read_bytes(key), files.read_bytes(senders)))
        assert set(files.names_in(key.parent)) <= {key.name, "workspace"}
    assert outcomes == {(None, None), (b"new secret", b"{}")}


@pytest.mark.parametrize("manifest", ['{"../mine": null}', '{"x": "../../../../mine"}', "{", "[1]"])
def test_a_manifest_that_no_release_wrote_is_not_carried_out(store, manifest):
    (store.folder / "mine").write_text("kept")
    (store.home / "staging").mkdir()
    (store.home / "staging" / "manifest.json").write_text(manifest)

    assert "manifest.json" in store.run("pin", "mem_001", code=2).err
    assert (store.folder / "mine").read_text() == "kept"


def test_a_database_cannot_have_a_file_outside_the_workspace_changed(store):
    (store.folder / "mine").write_text("kept")
    for name in ("outbox-pending", "outbox/0/../mine"):
        stored.execute(store, "insert into local values (?, ?)", name, b"-")

    assert "outside the workspace" in store.run("pin", "mem_001", code=2).err
    assert (store.folder / "mine").read_text() == "kept"


def test_a_save_outlasts_another_process_sweeping_its_folder(tmp_path):
    kinds = []

    def sweep_once(kind):
        kinds.append(kind)
        if kind == "rename" and kinds.count(kind) == 1:
            files.drop_abandoned(tmp_path)

    with before_each_step(sweep_once):
        files.save(tmp_path / "page", b"whole")
    assert kinds.count("rename") == 2
    assert Disk(tmp_path).snapshot() == {"page": b"whole"}
