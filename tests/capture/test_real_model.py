"""A real, very small model. It is often wrong, which is what the checks are for."""

import os
import socket
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from hippocampus.language.text import words
from tests.support.clock import stopped_at
from tests.support.workspace import absent

pytestmark = pytest.mark.llm

SAID = ["I keep bees.", "My sister Maren lives in Tartu."]


@pytest.fixture
def llama(tmp_path):
    binary, model = os.environ.get("LLAMA_SERVER"), os.environ.get("LLAMA_MODEL")
    if not (binary and model):
        absent("LLAMA_SERVER and LLAMA_MODEL are not set")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = tmp_path / "llama.log"
    command = [Path(binary).expanduser(), "-m", Path(model).expanduser(), "-c", "4096", "-np", "1"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--threads", "1"]
    with log.open("wb") as out, subprocess.Popen(command, stdout=out, stderr=out) as server:
        try:
            wait_until_ready(server, f"http://127.0.0.1:{port}/health", log)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def wait_until_ready(server, url, log):
    state = "no answer"
    for _ in range(600):
        assert server.poll() is None, log.read_text()
        try:
            if (state := httpx.get(url, trust_env=False).status_code) == 200:
                return
        except httpx.TransportError as error:
            state = error
        time.sleep(0.1)
    pytest.fail(f"llama-server did not start: {state}")


def test_a_small_model_stores_only_what_was_said_and_loses_no_signal(bare, llama):
    bare.run("install", "--yes", "--standalone", "--model", "openai/smol", "--api-base", llama)
    bare.run("config", "daily_calls", 1)
    bare.run("config", "model_timeout", 600)  # For a busy machine.
    # The prompt shows the time, so only a fixed one gets the same reply on every day.
    with stopped_at(datetime(2026, 3, 2, 9, tzinfo=UTC)):
        chat = bare.write_chat(*SAID)
    bare.run("import", chat)

    report = bare.json("encode", code=None)

    assert report["decider"] == "litellm"
    assert bare.json("status")["model_calls_today"]["tokens"] > 0
    assert report["signals_decided"] + report["waiting"] + report["set_aside"] == len(SAID)
    memories = bare.json("list", "--all")
    assert memories, report
    for memory in memories:
        said = SAID[int(memory["sources"][0]["message"].removeprefix("c1m"))]
        assert memory["sources"][0]["quote"].lower().rstrip(".") in said.lower()
        unsaid = {word[:4] for word in words(memory["content"])} - {w[:4] for w in words(said)}
        assert unsaid <= {"user", "the", "is", "a", "has", "keep"}, memory["content"]
