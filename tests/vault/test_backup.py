import io
import shutil
import subprocess
import tarfile

import pytest

from hippocampus.vault import keys
from hippocampus.vault.keys import Key
from tests.support import stored
from tests.support.workspace import absent


@pytest.fixture
def backup(ws):
    ws.chat("I am allergic to quince.", "My sister Runa lives in Bergen.")
    ws.run("seal", "Never deploy on a Friday")
    (ws.root / "memory" / "user" / "mine.md").write_text("I collect thimbles.")
    ws.run("backup", ws.folder / "memory.age", "--key", ws.folder / "my.key")
    return [ws.folder / "memory.age", "--key", ws.folder / "my.key"]


def test_the_stock_age_tool_opens_every_source_file(ws, backup):
    if not shutil.which("age"):
        absent("the age tool is not installed")
    opened = subprocess.run(
        ["age", "-d", "-i", backup[2], backup[0]], capture_output=True, check=True
    )
    with tarfile.open(fileobj=io.BytesIO(opened.stdout)) as tar:
        held = {ws.root / member.name: tar.extractfile(member).read() for member in tar}
    expected = {ws.root / name: data for name, data in stored.sources(ws).items()}
    mine = ws.root / "memory" / "user" / "mine.md"
    assert held == expected | {mine: mine.read_bytes()}
    assert b"quince" not in backup[0].read_bytes()


@pytest.mark.parametrize("installed_first", [False, True])
def test_a_lost_laptop_is_restored_with_its_consent(ws, backup, installed_first):
    ws.run("consent", "retention", "--days", "900")
    ws.run("backup", *backup, "--yes")
    before = ws.json("list", "--all"), ws.json("notes"), ws.json("consent", "show")
    shutil.rmtree(ws.root)
    if installed_first:
        ws.run("install", "--yes", "--standalone")
    ws.run("restore", *backup)
    ws.run("encode")
    assert (ws.json("list", "--all"), ws.json("notes"), ws.json("consent", "show")) == before
    assert "thimbles" in ws.run("recall", "thimbles").out
    assert (ws.root / "memory" / ".gitignore").exists()
    ws.run("audit", "verify")


def test_a_restore_honours_later_erasures_and_revocations(ws, backup):
    ws.run("forget", "--match", "Runa", "--yes")
    ws.run("forget", "--match", "Friday", "--yes")
    ws.run("consent", "revoke", "model")
    later = ws.json("remember", "I keep bees")[0]["id"]
    assert "--yes" in ws.run("restore", *backup, code=3).err

    restored = ws.json("restore", *backup, "--yes")

    assert restored["erased_again"]["notes"] == 1
    assert ws.holding("Runa") + ws.holding("Friday") + ws.holding("bees") == []
    assert "quince" in ws.contents()[0]
    assert not ws.json("consent", "show")["scopes"]["model"]["granted"]
    assert ws.json("remember", "I play the oboe")[0]["id"] > later
    ws.run("restore", restored["replaced"], *backup[1:], "--yes")
    assert ws.holding("bees")


def test_tombstones_from_another_copy_are_honoured(ws, backup):
    ws.run("forget", "--match", "Runa", "--yes")
    other = shutil.move(ws.root, ws.folder / "other")
    ws.run("restore", *backup, "--tombstones", other)
    assert ws.holding("Runa") == [] and ws.holding("quince")


def test_a_note_that_a_restore_sets_back_is_not_quarantined(ws, backup):
    ws.run("amend", ws.json("notes")[0]["name"], "Never deploy on a Monday", "--why", "changed")
    ws.run("restore", *backup, "--yes")
    ws.run("encode")
    assert "Friday" in ws.json("notes")[0]["text"]


@pytest.mark.parametrize(
    "name", ["../escape", "/tmp/escape", "AGENTS.md", "memory/hippocampus/staging/x"]
)
def test_an_archive_with_a_path_outside_the_store_is_refused_whole(ws, backup, name):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for member in ("memory/index.json", name):
            tar.addfile(tarfile.TarInfo(member))
    owner = Key.parse(backup[2].read_bytes(), "key")
    backup[0].write_bytes(keys.encrypt(packed.getvalue(), owner.recipient))
    ws.run("restore", *backup, "--yes", code=2)
    assert len(ws.contents()) >= 2


def test_a_backup_overwrites_only_a_backup_and_needs_a_key(ws, backup):
    (letter := ws.folder / "letter.txt").write_text("Dear Runa")
    assert "not a backup" in ws.run("backup", letter, *backup[1:], code=2).err
    assert "--key" in ws.run("backup", backup[0], code=2).err
    assert "age1" in ws.run("backup", ws.folder, "--to", "nobody", code=2).err
    assert letter.read_text() == "Dear Runa"
    before = backup[0].read_bytes()
    assert "--yes" in ws.run("backup", *backup, code=3).err
    assert backup[0].read_bytes() == before
    assert "import" in ws.run("restore", letter, *backup[1:], code=2).err
