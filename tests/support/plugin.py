"""Runs the shipped plugin under node, with a stand-in for the host."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.workspace import ROOT, absent

DRIVER = Path(__file__).with_name("plugin_host.mjs")
LOCAL = {"agentId": "main", "trigger": "user", "sessionKey": "agent:main:main"}
OWNER = LOCAL | {"channel": "telegram", "senderId": "1001", "chatId": "1001"}
STRANGER = OWNER | {"senderId": "1002", "chatId": "1002"}
WEB = LOCAL | {"channel": "webchat", "sessionId": "s1", "runId": "r1"}
GROUP = {"sessionKey": "agent:main:telegram:group:-500"}
SERVED = {"appendSystemContext": "<hippocampus>\ncore\n</hippocampus>", "prependContext": "re: hi"}

# Answers "slow" only when the next question arrives, which is after any deadline.
ECHO = """
import json, sys
if sys.argv[1] == "load-core":
    print("core")
    sys.exit()
held = []
for line in sys.stdin:
    held.append(json.loads(line).get("prompt"))
    if held[-1] == "crash":
        sys.exit(1)
    while held and held[-1] != "slow":
        prompt = held.pop(0)
        answer = json.dumps({"context": f"re: {prompt}"})
        print("oops" if prompt == "garble" else answer, flush=True)
"""
HUNG = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(120)"


def python(code):
    return [sys.executable, "-IS", "-c", code]


def turn(ctx, prompt="hi", hook="before_prompt_build", **event):
    return [hook, {"prompt": prompt, **event}, ctx]


def tool_call(ctx, command="skills/hippocampus/scripts/hippocampus list"):
    requester = {key: ctx[key] for key in ("channel", "senderId") if key in ctx}
    event = {"toolName": "exec", "params": {"command": command}}
    return ["before_tool_call", event, ctx | {"requester": requester}]


class Plugin:
    def __init__(self, folder, workspace, state):
        if not shutil.which("node"):
            absent("node is not on PATH")
        self._state = state
        self._host = {"state": str(state), "python": sys.executable}
        self._folder = shutil.copytree(ROOT / "hippocampus/openclaw/plugin", folder)
        self._agent = {
            "command": python(ECHO),
            "workspace": str(workspace),
            "owners": ["telegram:1001"],
            "deadlineMs": 30_000,
            "coreDeadlineMs": 30_000,
        }
        self.warnings, self.sent, self.asked = [], [], []

    def fire(self, *calls, config=None, legacy=False, others=None, jobs=(), package=None, **agent):
        """`others` gives the workspaces of more agents. A `package` is not set up for any yet."""
        more = {name: self._agent | {"workspace": str(at)} for name, at in (others or {}).items()}
        settings = {"legacy": legacy, "agents": {"main": self._agent | agent, **more}}
        home = self._folder if legacy else self._state / "hippocampus-plugin"
        home.mkdir(parents=True, exist_ok=True)
        if not package:
            (home / "agents.json").write_text(json.dumps(settings))
        host = {"config": config, "jobs": jobs, "rootDir": package and str(package), **self._host}
        told = json.dumps({"calls": calls, **host}).encode()
        printed = subprocess.check_output(["node", DRIVER, self._folder], input=told, timeout=100)
        outcome = json.loads(printed)
        self.warnings, self.sent, self.asked = (outcome[k] for k in ("warnings", "sent", "asked"))
        return outcome["results"]
