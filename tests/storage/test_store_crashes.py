import json
import os
import signal
import subprocess
import sys

import pytest

from hippocampus.storage.files import TEMP_PREFIX
from tests.support import stored
from tests.support.transcripts import JsonlHost
from tests.support.workspace import COMMAND

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")

# Stops just before the index is renamed into place, or just after, and says so.
PAUSED_ENCODE = """
import os, signal, sys
from hippocampus.cli.running import run

def replace(source, target, real=os.replace):
    is_index = os.path.basename(target) == "index.json"
    if not is_index or sys.argv[1] == "after":
        real(source, target)
    if is_index:
        print("paused", flush=True)
        signal.pause()

os.replace = replace
run(["encode", "--no-llm"])
"""


@pytest.fixture
def backlog(ws):
    """One memory to reinforce and one to create: a turn decided twice shows in either."""
    host = JsonlHost(ws.host)
    ws.chat("I keep bees.", days_ago=2)
    host.say("I keep bees.")
    host.say("I love herring.")


def assert_encoded_exactly_once(ws):
    ws.run("encode", "--no-llm")
    memories = ws.json("list", "--all")
    assert [(m["timesReinforced"], len(m["sources"])) for m in memories] == [(2, 2), (1, 1)]
    assert len(stored.turns(ws.root)) == 3
    assert "herring" in (ws.root / "HIPPOCAMPUS_CORE.md").read_text()
    assert list(ws.root.rglob(f"{TEMP_PREFIX}*")) == []


@pytest.mark.parametrize("moment", ["before", "after"])
def test_kill_9_in_the_middle_of_a_commit_neither_loses_nor_doubles(ws, backlog, moment):
    command = [sys.executable, "-c", PAUSED_ENCODE, moment]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as encoding:
        said = encoding.stdout.readline()
        encoding.kill()
    assert (said, encoding.returncode) == (b"paused\n", -signal.SIGKILL)

    assert_encoded_exactly_once(ws)


@pytest.mark.slow
def test_twenty_writers_lose_nothing_while_decay_runs(ws):
    facts = [f"crate {n} holds apples" for n in range(20)]
    writers = [
        subprocess.Popen([*COMMAND, "remember", fact], stdout=subprocess.DEVNULL) for fact in facts
    ]
    for writer in writers:
        ws.run("decay")
        writer.wait()

    assert [writer.returncode for writer in writers] == [0] * 20
    memories = json.loads(ws.index.read_bytes())["memories"]
    assert sorted(m["content"].lower().rstrip(".") for m in memories) == sorted(facts)
    assert len({m["id"] for m in memories if m["status"] == "active"}) == 20


def test_text_round_trips_in_a_locale_that_is_not_utf_8(ws):
    text = "Моя кошка Žofka 🐈"
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    def run(*args, typed=b""):
        done = subprocess.run(
            [*COMMAND, *args], input=typed, env=ascii_only, capture_output=True, check=True
        )
        return done.stdout

    run("remember", text.encode())
    answer = json.loads(run("recall", "--batch", "--json", typed=f"{text}\n".encode()))

    assert text in answer["results"][0]["content"]
    assert text.encode() in ws.index.read_bytes()
