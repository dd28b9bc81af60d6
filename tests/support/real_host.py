"""Drives a throwaway OpenClaw gateway, its mock model and its mock Telegram."""

import json
import os
import shlex
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener
from uuid import uuid4

from filelock import FileLock

from tests.support.workspace import COMMAND

OWNER = {"user_id": 1001, "name": "Ada"}
STRANGER = {"user_id": 1002, "name": "Bob"}
GROUP = {"chat_id": -500, "title": "Book club"}
_PATIENCE_SECONDS = 180


def output_of(argv, env=None):
    done = subprocess.run(
        [str(part) for part in argv],
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def text_of(request, role=None):
    messages = [m for m in request["messages"] if role in (None, m["role"])]
    return json.dumps(messages, ensure_ascii=False)


def wait_for(has_happened, what):
    give_up = time.monotonic() + _PATIENCE_SECONDS
    while not has_happened():
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(0.3)


@contextmanager
def gateway(shared, folder, version, models):
    script = shared / "host" / "run-host.sh"
    try:
        # The first to start installs OpenClaw for the others.
        with FileLock(Path(os.environ["HOST_CACHE"], "starting.lock")):
            exports = output_of(
                [script, "start", folder, version], os.environ | {"HOST_TELEGRAM": "1"}
            )
        told = dict(shlex.split(line)[1].split("=", 1) for line in exports.splitlines())
        yield Gateway(folder, told, models)
    finally:
        output_of([script, "stop", folder])


class Gateway:
    def __init__(self, folder, told, models):
        self.folder = folder
        self.state = Path(told["OPENCLAW_STATE_DIR"])
        self.workspace = Path(told["HOST_WORKSPACE"])
        self._url, self._log = told["MOCK_URL"], Path(told["MOCK_LOG"])
        self._config = self.state / "openclaw.json"
        self._turns = 0
        # Steps that come first in every script.
        self.always = []
        self._env = {
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder / "home"),
            "OPENCLAW_STATE_DIR": str(self.state),
            "HIPPOCAMPUS_MODELS": str(models),
        }

    def hippocampus(self, *args):
        return json.loads(output_of([*COMMAND, *args, "--json"], self._env))

    def run(self, argv):
        """A command as the owner would type it."""
        return output_of(argv, self._env)

    def openclaw(self, *args):
        printed = output_of([self.folder / "bin" / "openclaw", *args], self._env)
        return json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]

    def jobs(self):
        listed = self.openclaw("cron", "list", "--all", "--json")["jobs"]
        return sorted((j for j in listed if "hippocampus" in j["name"]), key=lambda j: j["name"])

    def run_job(self, job):
        return self.openclaw("cron", "run", job["id"], "--wait")["run"]

    def script(self, *steps):
        self._mock("/script", [*self.always, *steps])

    def requests(self):
        return [json.loads(line)["body"] for line in self._log.read_text("utf-8").splitlines()]

    def say(self, sender, text, *, tool=None):
        """The last request that the model received for this message."""
        return self._turn(text, tool, lambda reply: self.send(sender, text, until=reply))

    def say_locally(self, text, *, tool=None):
        argv = [self.folder / "bin" / "openclaw", "agent", "--agent", "main", "-m", text]
        return self._turn(text, tool, lambda _: self.run(argv))

    def say_in_web_chat(self, scope, text, *, tool=None):
        params = {"sessionKey": "agent:main:main", "message": text, "idempotencyKey": str(uuid4())}
        return self._turn(text, tool, lambda _: self.call(scope, "chat.send", params))

    def interrupt(self, first, second, text):
        """The first request for a message that `second` sends while the turn of `first` runs."""
        busy, before = f"Wait a moment ({uuid4()})", len(self.requests())
        pause = {"match": busy, "tool": "exec", "args": {"command": "sleep 3"}}
        reply = f"Done with {uuid4()}."
        self.script(pause, {"match": text, "reply": reply})
        self._mock("/telegram/send", {**first, "text": busy})
        wait_for(lambda: len(self.requests()) > before, "the first turn to start")
        self.send(second, text, until=reply)
        return next(r for r in self.requests()[before:] if text in text_of(r))

    @property
    def config(self):
        return json.loads(self._config.read_text())

    def configure(self, **sections):
        """Replaces whole sections of the config, and waits until the gateway has taken them."""
        if (wanted := self.config | sections) == self.config:
            return
        with self.reconfiguring():
            self._config.write_text(json.dumps(wanted))

    @contextmanager
    def reconfiguring(self):
        """Waits at its end until the gateway has taken a new config."""

        def applied():
            return self.call("operator.read", "config.get", {})["appliedConfigHash"]

        before = applied()
        yield
        wait_for(lambda: applied() != before, "the gateway to take its new config")

    def call(self, scope, method, params):
        # The launcher ends with the host's Node, its script, and "$@".
        node = shlex.split((self.folder / "bin" / "openclaw").read_text())[-3]
        client = Path(__file__).with_name("gateway_call.mjs")
        return json.loads(self.run([node, client, self._config, scope, method, json.dumps(params)]))

    def _turn(self, text, tool, send):
        self._turns += 1
        reply, before = f"Reply number {self._turns}.", len(self.requests())
        self.script(*([{"match": text, **tool}] if tool else []), {"reply": reply, "repeat": True})
        send(reply)
        return [r for r in self.requests()[before:] if r.get("tools") and text in text_of(r)][-1]

    def new_conversation(self):
        self.send(OWNER, "/new", until="New session")

    def sent(self):
        """The text of everything that the bot has sent."""
        return [message["text"] for message in self._mock("/telegram/sent")]

    def send(self, sender, text, *, until=""):
        """The bot's first message after this one that has the words."""
        before = len(self.sent())
        self._mock("/telegram/send", {**sender, "text": text})
        return self.message_with(until, after=before)

    def message_with(self, words, *, after=0):
        give_up = time.monotonic() + _PATIENCE_SECONDS
        while not (found := [text for text in self.sent()[after:] if words in text]):
            sent = self.sent()[after:]
            assert time.monotonic() < give_up, f"no {words!r} in {sent}; see {self.folder}"
            time.sleep(0.2)
        return found[0]

    def _mock(self, path, body=None):
        with build_opener(ProxyHandler({})).open(self._url + path, json.dumps(body).encode()) as r:
            return json.load(r)
