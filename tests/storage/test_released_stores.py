"""What each release stored still opens whole. The keys in these fixtures guard nothing."""

import json
import shutil
import tarfile
from datetime import datetime

import pytest

from hippocampus import __version__
from tests.support.clock import stopped_at
from tests.support.guarded import Guarded
from tests.support.workspace import FIXTURES, ROOT

RELEASES = sorted(p.name.removesuffix(".tar.gz") for p in (FIXTURES / "stores").glob("*.tar.gz"))
WITH_A_VAULT = RELEASES[1:]


@pytest.fixture
def old(request, bare):
    with tarfile.open(FIXTURES / "stores" / f"{request.param}.tar.gz") as tar:
        tar.extractall(bare.folder, filter="data")
    (bare.folder / "workspace").rename(bare.root)
    expected = json.loads((bare.folder / "expected.json").read_text("utf-8"))
    with stopped_at(datetime.fromisoformat(expected["at"])) as clock:
        bare.shown, bare.clock = expected["shown"], clock
        yield bare


def within(then, now):
    """A later release may add fields, and nothing else."""
    if isinstance(then, dict):
        return all(name in now and within(value, now[name]) for name, value in then.items())
    if isinstance(then, list):
        return len(then) == len(now) and all(map(within, then, now))
    return then == now


def assert_whole(ws, commands=("list --all", "notes", "consent show")):
    for command in commands:
        assert ws.shown[command] and within(ws.shown[command], ws.json(*command.split())), command
    ws.run("audit", "verify")


def test_this_release_has_its_fixture():
    assert __version__ in RELEASES, "run python tests/fixtures/stores/make.py"


@pytest.mark.parametrize("old", RELEASES, indirect=True)
def test_a_released_store_opens_whole_and_goes_on_working(old):
    assert_whole(old)
    old.run("import", ROOT / "examples" / "sample-chat.jsonl")
    for job in ("encode", "decay"):
        old.run(job)
    assert_whole(old)
    assert old.holding("hazelnuts") == []
    assert "Okafor" in old.run("recall", "who is my dentist?").out
    assert old.json("remember", "I play the oboe")[0]["id"] > old.shown["list --all"][-1]["id"]


@pytest.mark.parametrize("old", WITH_A_VAULT, indirect=True)
def test_a_released_backup_and_export_are_read(old):
    shutil.rmtree(old.root)
    old.run("restore", old.folder / "backup.age", "--key", old.folder / "owner.txt")
    assert_whole(old)
    shutil.rmtree(old.root)
    shutil.rmtree(old.folder / "keys")  # Or they would know that this place had guardians.
    old.run("install", "--yes", "--standalone")
    old.run("import", old.folder / "export.json")
    assert_whole(old, ["list --all", "notes"])


@pytest.mark.parametrize("old", WITH_A_VAULT, indirect=True)
@pytest.mark.parametrize("opener", ["owner", "heir"])
def test_a_released_locked_store_opens_for_its_owner_or_by_its_guardians(old, opener):
    shutil.rmtree(old.root)
    shutil.rmtree(old.folder / "keys")
    (old.folder / "locked").rename(old.root)
    for key in old.folder.glob("*.txt"):
        key.rename(key.with_suffix(".key"))
    began, vault = old.clock.now, Guarded(old, old.clock)
    if opener == "heir":
        vault.wait(days=7)
        vault.ripe_recovery("cai", "sol")
        assert vault.agree(vault.token(), "cai", "sol") == "done"
    old.run("vault", "unlock", "--key", vault.key_of(opener))
    old.clock.now = began
    assert_whole(old)
