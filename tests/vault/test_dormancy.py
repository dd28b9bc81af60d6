"""Locking, unlocking, and the harm that locks a store by itself."""

import json
import os
import signal
import subprocess
import sys
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hippocampus.memories import tamper_events
from hippocampus.records.errors import RefusedError
from hippocampus.sharing.clients.client import Client
from hippocampus.vault import archive
from hippocampus.vault.keys import Key
from hippocampus.vault.pseudonyms import Pseudonyms
from hippocampus.wiring import open_workspace
from tests.support import stored


def sources(ws):
    found = stored.sources(ws).items()
    return {name: data for name, data in found if "/vault/" not in name and "/audit." not in name}


def test_a_locked_store_holds_no_plaintext_and_unlocks_to_the_byte(ws, vault):
    ws.run("seal", "The cellar code word is marzipan")
    ws.run("log-event", "note", "about=gooseberry")
    ws.run("dashboard")
    before = sources(ws)
    assert all(map(ws.holding, ("quince", "marzipan", "Marit", "gooseberry")))

    ws.run("vault", "lock")
    assert not any(map(ws.holding, ("quince", "marzipan", "Marit", "gooseberry")))
    assert not list(ws.root.rglob("*marzipan*")) + list(ws.root.rglob("*cellar*"))

    vault.as_owner("vault", "unlock")
    assert sources(ws) == before
    assert vault.audited()[-2:] == ["lock", "unlock"]
    assert not (ws.home / "vault" / "locked").exists()
    ws.run("audit", "verify")
    assert "quince" in ws.run("recall", "what am I allergic to?").out


def test_the_content_archive_names_no_speaker_field_or_session(ws, vault):
    ws.run("vault", "lock")
    locked = ws.home / "vault" / "locked"
    owner = Key.parse(vault.key.read_bytes(), "key")
    key = Key.parse(owner.decrypt((locked / "key.age").read_bytes(), "key"), "key")
    content, identities = (
        b"".join(data for _, data in archive.unpack((locked / name).read_bytes(), key, name))
        for name in ("content.age", "identities.age")
    )
    assert b"quince" in content and b'"Marit"' not in content and b'"c1"' not in content
    assert b'"Marit"' in identities and b"quince" not in identities


@given(st.lists(st.binary(max_size=8) | st.sampled_from([b'"speaker": "', b'"', b"\\", b"7"])))
def test_pseudonyms_are_reversible_for_any_bytes(parts):
    pseudonyms, data = Pseudonyms(), b"".join(parts)
    assert pseudonyms.reveal(pseudonyms.hide(data)) == data


def test_the_agent_is_told_that_memory_is_locked(ws, vault):
    ws.run("load-core")
    ws.run("vault", "lock")
    printed = subprocess.run(
        [sys.executable, "-P", "-m", "hippocampus", "load-core"], capture_output=True
    )
    assert b"memory is locked" in printed.stdout and b"quince" not in printed.stdout
    assert "memory is locked" in (ws.root / "HIPPOCAMPUS_CORE.md").read_text()
    hooked = ws.run("recall", "--batch", "--json", "--hook", stdin='{"prompt": "allergies?"}\n')
    assert json.loads(hooked.out) == {"context": ""}


def test_while_locked_jobs_rest_and_all_else_is_refused(ws, vault):
    chat = ws.write_chat("I keep bees.")
    ws.run("vault", "lock")
    for job in ("encode", "decay", "inbox"):
        assert "locked" in ws.run(job).err
    refused = [["recall", "x"], ["list"], ["remember", "I keep bees"], ["import", chat], ["export"]]
    refused += [["install", "--yes", "--standalone"], ["forget", "--match", "x", "--yes"]]
    refused += [["dashboard"], ["consent", "grant", "share"], ["seal", "a b c"], ["about", "x"]]
    for command in refused:
        assert "vault unlock" in ws.run(*command, code=3).err
    assert not ws.index.exists() and ws.holding("bees") == []


def test_a_wrong_key_or_a_damaged_archive_leaves_it_locked_and_whole(ws, vault):
    ws.run("vault", "lock")
    vault.card("other")
    assert "does not open" in ws.run("vault", "unlock", "--key", vault.key_of("other"), code=2).err
    content = ws.home / "vault" / "locked" / "content.age"
    whole = content.read_bytes()
    content.write_bytes(whole[:-9])
    assert "damaged" in vault.as_owner("vault", "unlock", code=2).err
    content.write_bytes(whole)
    ws.run("vault", "unlock", "--key", "-", stdin=vault.key.read_text().lower())
    assert ws.holding("quince")


def test_other_programs_files_outlast_a_lock(ws, vault):
    events, inbox = ws.root / "memory" / "brain-events.jsonl", ws.home / "inbox"
    ours = events.read_text()
    events.write_text(ours + '{"type":"amygdala","n":1}\n')
    inbox.mkdir(exist_ok=True)
    (inbox / "early.json").write_text("early words")
    ws.run("vault", "lock")
    assert events.read_text() == '{"type":"amygdala","n":1}\n' and not ws.holding("early words")
    events.write_text(events.read_text() + '{"type":"amygdala","n":2}\n')
    (inbox / "late.json").write_text("late words")
    vault.as_owner("vault", "unlock")
    assert events.read_text() == ours + '{"type":"amygdala","n":1}\n{"type":"amygdala","n":2}\n'
    assert sorted(path.name for path in inbox.iterdir()) == ["early.json", "late.json"]


def test_a_key_inside_the_workspace_is_refused(ws):
    assert "inside" in ws.run("vault", "setup", "--key", ws.root / "my.key", code=2).err
    assert not (ws.root / "my.key").exists()


def test_the_owner_erases_a_locked_store_without_key_or_guardians(ws, council):
    ws.run("vault", "lock")
    assert "terminal" in ws.run("vault", "erase", code=3).err
    with (
        patch("hippocampus.cli.vault.is_attended", return_value=True),
        patch("hippocampus.cli.terminal.Terminal.confirm", return_value=True),
    ):
        ws.run("vault", "erase")
    assert not (ws.home / "vault").exists() and not list((ws.folder / "keys").rglob("*.*"))
    ws.run("install", "--yes", "--standalone")
    assert ws.contents() == []


def retry_revoked(ws, times, **options):
    ws.run("consent", "grant", "share", "--client", "gone")
    ws.run("consent", "revoke", "share", "--client", "gone")
    for _ in range(1 + times):  # The first call is how it learns.
        with pytest.raises(RefusedError):
            Client(open_workspace(), "gone", **options).list()


@pytest.mark.parametrize(("mode", "events"), [("--standard", 3), ("--strict", 2)])
def test_a_spike_locks_the_store_and_one_event_fewer_does_not(ws, vault, mode, events):
    ws.run("consent", "retention", mode)
    retry_revoked(ws, events - 1)
    assert not vault.status()["locked"]
    retry_revoked(ws, 1)
    assert vault.status()["cause"] == "a spike of harm" and ws.holding("quince") == []


def test_harm_below_the_spike_pauses_sharing_until_it_has_aged(ws, vault):
    ws.run("consent", "grant", "share", "--client", "good")
    for _ in range(4):
        retry_revoked(ws, 2)
        with pytest.raises(RefusedError, match="paused"):
            Client(open_workspace(), "good").list()
        vault.wait(minutes=15)
        assert Client(open_workspace(), "good").list()


def test_what_a_chat_relays_never_counts(ws, vault):
    retry_revoked(ws, 10, relayed=True)
    assert vault.status()["harmful_events"] == 0


def test_one_break_in_the_audit_chain_counts_once(ws, vault):
    log = ws.home / "audit.jsonl"
    for tamper in (
        lambda text: text[: text.rindex("\n{")],
        lambda text: text.replace("grant", "x"),
    ):
        before = vault.status()["harmful_events"]
        log.write_text(tamper(log.read_text()))
        for _ in range(4):
            ws.run("encode")
        assert vault.status()["harmful_events"] == before + 1


def test_without_a_vault_harm_changes_nothing(ws):
    retry_revoked(ws, 10)
    assert tamper_events.slowed(open_workspace()) == "" and not (ws.home / "vault").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_a_real_kill_9_between_the_commit_and_the_sweep_leaves_no_plaintext_for_long(ws, vault):
    script = (
        "import os, shutil; from hippocampus.cli.running import run\n"
        "shutil.rmtree = lambda *args: os.kill(os.getpid(), 9)\n"
        "run(['vault', 'lock'])"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert ws.holding("quince")
    ws.run("encode")
    assert ws.holding("quince") == []
    vault.as_owner("vault", "unlock")
    assert "quince" in ws.contents()[0]
