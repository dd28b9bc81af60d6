"""What is said between `uninstall` and the next `install` is kept only if the owner says so."""

import json

import pytest

from tests.admin.test_install import ONLY_ADA, install_at_terminal
from tests.support.fake_openclaw import FakeHost
from tests.support.transcripts import SqliteHost

BEFORE, BETWEEN, AFTER = "User keeps bees", "User owns a kayak", "User plays the cello"


@pytest.fixture
def say(bare, monkeypatch):
    """An installed store that knows one fact, and a way to say more on the host."""
    FakeHost(bare.host, bare.root, monkeypatch).configure(channels=ONLY_ADA)
    host = SqliteHost(bare.host)
    host.append(host.message("I keep bees."))
    bare.run("install", "--yes", "--decider", "rules")
    assert bare.contents() == [BEFORE]
    return lambda text: host.append(host.message(text))


@pytest.fixture
def uninstalled(bare, say):
    bare.run("uninstall")
    say("I own a kayak.")


@pytest.mark.parametrize("flags", [["--yes"], [], ["--yes", "--whole"]])
def test_without_an_answer_it_stays_out(bare, say, uninstalled, flags):
    ran = bare.run("install", *flags)
    say("I play the cello.")
    bare.run("encode", "--whole")

    assert "--catch-up" in ran.err
    assert bare.contents() == [BEFORE, AFTER]
    assert bare.holding("kayak") == []
    assert "Uninstalled from" in bare.run("consent", "show").out


@pytest.mark.parametrize(("answer", "kept"), [("y", [BEFORE, BETWEEN]), ("", [BEFORE])])
def test_at_a_terminal_the_owner_is_asked(bare, uninstalled, answer, kept):
    assert "not read until" in bare.run("encode").err
    assert bare.holding("kayak") == []

    install_at_terminal(answer)

    assert bare.contents() == kept


def test_the_owner_can_ask_for_it_later(bare, uninstalled):
    bare.run("install", "--yes")

    bare.run("install", "--yes", "--catch-up")

    assert bare.contents() == [BEFORE, BETWEEN]
    bare.run("audit", "verify")


def test_an_uninstall_by_the_release_is_noticed(bare, uninstalled):
    path = bare.home / "consent.json"
    record = json.loads(path.read_text())
    del record["uninstalled"]
    path.write_text(json.dumps(record))

    assert "--catch-up" in bare.run("install", "--yes").err
    assert bare.holding("kayak") == []


def test_installing_twice_or_a_dry_run_loses_nothing(bare, say):
    bare.run("uninstall", "--dry-run")
    say("I own a kayak.")

    bare.run("install", "--yes")
    bare.run("encode")

    assert bare.contents() == [BEFORE, BETWEEN]


def test_what_the_owner_stores_by_hand_meanwhile_is_kept(bare, uninstalled):
    bare.chat("I play the cello.")

    assert bare.contents() == [BEFORE, AFTER]


def test_a_followed_folder_is_not_read_for_that_time_either(bare, say):
    (folder := bare.folder / "followed").mkdir()
    bare.run("sources", "add", folder)
    bare.run("uninstall")
    bare.write_chat("I own a kayak.").rename(folder / "chat.jsonl")

    bare.run("install", "--yes")
    assert bare.holding("kayak") == []

    bare.run("install", "--yes", "--catch-up")
    assert bare.contents() == [BEFORE, BETWEEN]
