"""That the trials cover every command, and that they notice a store that is not crash-safe."""
# ruff: noqa: F811

import pytest
import typer.main

from hippocampus.cli import app
from hippocampus.storage import commit, files, keys
from hippocampus.storage.store import Store
from hippocampus.wiring import open_workspace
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
    assert not {*READ_ONLY, *ELSEWHERE}.intersection(crashed)


def test_the_commands_listed_as_read_only_are(store):
    store.run("vault", "setup", "--key", store.folder / "owner.key")
    before = {path: path.read_bytes() for path in open_workspace().layout.files("source")}
    for name, args in READ_ONLY.items():
        store.run(*name.split(), *args)
    assert {path: path.read_bytes() for path in open_workspace().layout.files("source")} == before


def one_by_one(layout, changes):
    for path, data in changes.items():
        path.unlink(missing_ok=True) if data is None else files.save(path, data)


def by_way_of_nothing(staged, target):
    data = staged.read_bytes()
    staged.unlink()
    target.write_bytes(data)


@pytest.mark.parametrize(
    ("part", "name", "broken", "complaint"),
    [
        (commit, "commit", one_by_one, "a mix"),
        (commit, "_move", by_way_of_nothing, "a mix"),
        (files, "drop_abandoned", lambda *_: None, files.TEMP_PREFIX),
        (Store, "is_index_as_written", lambda _: True, "core file"),
    ],
    ids=["no manifest", "no rename", "no sweep", "stale views"],
)
def test_a_broken_commit_is_caught(store, monkeypatch, part, name, broken, complaint):
    case = MEMORIES["edit"](store)
    monkeypatch.setattr(part, name, broken)
    with pytest.raises(AssertionError, match=complaint):
        survives(store, case)


def test_keys_change_with_the_commit_and_never_pass_through_the_workspace(store):
    layout, disk = open_workspace().layout, Disk(store.folder)
    key = keys.path_for(layout, "a.key")
    changes = {key: b"new secret", layout.senders: b"{}"}
    outcomes = set()
    for wreck in crashes(disk, lambda: commit.commit(layout, changes)):
        disk.restore(wreck)
        assert store.holding("new secret") == []
        commit.recover(layout)
        outcomes.add((files.read_bytes(key), files.read_bytes(layout.senders)))
        assert set(files.names_in(key.parent)) <= {key.name, "workspace"}
    assert outcomes == {(None, None), (b"new secret", b"{}")}


@pytest.mark.parametrize("manifest", ['{"../mine": null}', '{"x": "../../../../mine"}', "{", "[1]"])
def test_a_manifest_that_no_commit_wrote_is_not_carried_out(store, manifest):
    (store.folder / "mine").write_text("kept")
    (store.home / "staging" / "manifest.json").write_text(manifest)

    assert "manifest.json" in store.run("pin", "mem_001", code=2).err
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
