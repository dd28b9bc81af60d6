"""Others that do not answer: a host that holds its database, and a model that hangs."""
# ruff: noqa: F811

import os
import select
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest

from hippocampus.capture import model_run, reading
from hippocampus.capture.extractors.prompt import reply_schema
from hippocampus.models import chat
from hippocampus.models.transport import Address
from hippocampus.records.errors import BusyError
from hippocampus.records.settings import Settings
from hippocampus.wiring import open_workspace
from tests.support.fake_openclaw import FakeHost
from tests.support.fault_cases import empty, store  # noqa: F401
from tests.support.stub_model import HOLD, StubModel, decision, knowing, reply
from tests.support.transcripts import SqliteHost

HOLDER = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("pragma locking_mode = exclusive")  # Or a write-ahead log lets readers in.
db.execute("begin exclusive")
print("held", flush=True)
sys.stdin.read()
"""
FACTS = {"I own a kayak": "User owns a kayak", "I play the oboe": "User plays the oboe"}


@pytest.fixture(autouse=True)
def impatience(monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k | {"timeout": 0.01}))
    monkeypatch.setattr(model_run, "sleep", lambda seconds: None)


@contextmanager
def held_by_another_process(path):
    command = [sys.executable, "-IS", "-c", HOLDER, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"held\n"
        yield


def test_locked_transcripts_stop_nothing_else_and_are_read_by_the_next_run(store):
    host = SqliteHost(store.host)
    host.say("I own a kayak.")
    store.run("import", store.write_chat("I play the oboe."))
    with held_by_another_process(host.path):
        (error,) = store.json("encode", "--no-llm", code=1)["errors"]
        assert str(host.path) in error and "locked" in error
        assert "oboe" in store.run("recall", "oboe").out
        store.run("forget", "--match", "quince", "--yes")

    assert store.json("encode", "--no-llm")["new"] == 1
    assert store.contents() == ["User keeps bees", "User plays the oboe", "User owns a kayak"]


def test_while_the_hosts_pairings_are_locked_strangers_are_assumed(store):
    SqliteHost(store.host)
    channels = '{"telegram": {"dmPolicy": "pairing", "groupPolicy": "disabled"}}'
    config = store.host / "openclaw.json"
    config.write_text(f'{config.read_text()[:-1]}, "channels": {channels}}}')
    (database := store.host / "state" / "openclaw.sqlite").parent.mkdir()
    database.touch()
    assert "quince" in store.run("load-core", "--unknown-sender").out
    with held_by_another_process(database):
        assert "quince" not in store.run("load-core", "--unknown-sender").out
        store.run("remember", "I own a kayak")
        assert "kayak" in store.run("load-core").out


def waiting(ws):
    status = ws.json("status")
    return status["waiting"], len(status["set_aside"])


def is_lock_free():
    with suppress(BusyError), open_workspace().store.locked(wait=False):
        return True
    return False


@pytest.mark.server
def test_a_model_that_hangs_holds_no_lock_and_sets_nothing_aside(store, monkeypatch):
    monkeypatch.setattr(reading, "FAILURES_BEFORE_SETTING_ASIDE", 2)
    lock_was_free = []
    with StubModel(lambda request: lock_was_free.append(is_lock_free()) or HOLD) as stub:
        stub.install(store, model_timeout=0.3)
        store.run("import", store.write_chat("I own a kayak."))

        assert "model_timeout" in store.json("encode", code=1)["errors"][0]
        assert any(lock_was_free) and waiting(store) == (1, 0)

        stub.script(knowing(FACTS))
        store.run("config", "model_timeout", 60)
        assert store.json("encode")["new"] == 1


@pytest.mark.server
@pytest.mark.usefixtures("forked_rehearsals")
def test_a_signal_that_alone_hangs_the_model_does_not_hold_up_the_rest(store, monkeypatch):
    def ask(self, instructions, task, signals):
        if "kayak" in task:
            raise chat.NoAnswerError("no answer")
        return chat.Answer(reply(decision("skip")))

    monkeypatch.setattr(chat.LiteLLM, "ask", ask)
    store.run("install", "--yes", "--standalone", "--model", "openai/x")
    store.run("config", "batch_signals", 1)
    store.run("import", store.write_chat("I own a kayak.", "I play the oboe."))

    store.run("encode", code=1)

    assert waiting(store) == (1, 0)


@pytest.mark.server
def test_a_server_that_sends_blanks_for_ever_is_given_up_on(monkeypatch):
    done = threading.Event()

    def drip():
        with server.accept()[0] as client, suppress(OSError):
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2000\r\n\r\n")
            for _ in range(2000):
                if not done.wait(0.01):
                    client.sendall(b" ")

    monkeypatch.setattr(chat, "_GRACE_SECONDS", 0)
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=drip, daemon=True).start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}/v1"
        settings = Settings(model="openai/x", api_base=url, model_timeout=1)
        model = chat.LiteLLM(settings, Address.of(url), reply_schema())
        with pytest.raises(chat.NoAnswerError):
            model.ask("decide", "{}", 1)
        done.set()


@pytest.fixture
def hanging_host(store, monkeypatch):
    """Its `infer` starts a child, as the real launcher does, which holds a pipe of ours open."""
    if os.name == "nt":
        pytest.skip("needs a POSIX shell")
    FakeHost(store.host, store.root, monkeypatch)
    command, pipe = store.host / "bin" / "openclaw", store.folder / "pipe"
    os.mkfifo(pipe)
    hang = f'[ "$1" = infer ] && {{ (echo up; exec sleep 60) > "{pipe}" & wait; }}\n'
    command.write_text(command.read_text().replace("exec ", f"{hang}exec ", 1))
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader:
        yield reader


def test_the_hosts_model_is_ended_with_all_it_started_and_its_signals_wait(
    store, hanging_host, monkeypatch
):
    lock_was_free, ask = [], chat.HostModel.ask
    monkeypatch.setattr(
        chat.HostModel, "ask", lambda *args: lock_was_free.append(is_lock_free()) or ask(*args)
    )
    monkeypatch.setattr(reading, "FAILURES_BEFORE_SETTING_ASIDE", 2)
    for setting in (["standalone", "false"], ["decider", "host"], ["model_timeout", 0.4]):
        store.run("config", *setting)
    store.run("consent", "grant", "model")
    store.run("import", store.write_chat("I own a kayak."))

    assert "did not finish" in store.json("encode", code=1)["errors"][0]

    assert lock_was_free == [True] * 3 and waiting(store) == (1, 0)
    assert hanging_host.read(100).startswith(b"up")
    # The end of the file, which comes only when no process has it open.
    assert select.select([hanging_host], [], [], 10)[0] and hanging_host.read(100) == b""
