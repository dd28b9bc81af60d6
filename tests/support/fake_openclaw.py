"""As much of the `openclaw` command as install uses. `FakeHost` puts it on PATH."""

import json
import os
import shlex
import sys
from itertools import pairwise
from pathlib import Path


class FakeHost:
    def __init__(self, state, workspace, monkeypatch):
        self.state = state
        self._workspace = workspace
        command = state / "bin" / "openclaw"
        command.parent.mkdir(parents=True)
        command.write_text(
            f'#!/bin/sh\nexec {shlex.join([sys.executable, "-IS", __file__])} "$@"\n'
        )
        command.chmod(0o755)
        monkeypatch.setenv("PATH", f"{command.parent}{os.pathsep}{os.environ['PATH']}")
        self.configure()
        self.behave(version="2026.9.6", failing=None, jobs=[], added=0)

    def configure(self, **config):
        defaults = {"workspace": str(self._workspace), "model": "mock/mock-1"}
        _save(self.state / "openclaw.json", {"agents": {"defaults": defaults}, **config})

    def behave(self, **changes):
        _save(self.state / "fake.json", _load(self.state / "fake.json") | changes)

    @property
    def config(self):
        return _load(self.state / "openclaw.json")

    @property
    def jobs(self):
        return _load(self.state / "fake.json")["jobs"]


def _load(path):
    return json.loads(path.read_text()) if path.exists() else {}


def _save(path, data):
    path.write_text(json.dumps(data))


def _set(config, dotted, value):
    *parents, last = dotted.replace("[", ".").replace("]", "").split(".")
    for key in parents:
        config = config[int(key)] if isinstance(config, list) else config.setdefault(key, {})
    config[last] = value


def _job(args, number):
    flags = dict(pairwise(args))
    argv = json.loads(flags.get("--command-argv", "null"))
    payload = {"argv": argv} if argv else {"message": flags["--message"]}
    named = {"name": flags["--name"], "agentId": flags["--agent"]}
    return {"id": f"job{number}", **named, "payload": payload}


def main(args):
    state = Path(os.environ["OPENCLAW_STATE_DIR"])
    fake, config = _load(state / "fake.json"), _load(state / "openclaw.json")
    if fake["failing"] and " ".join(args).startswith(fake["failing"]):
        sys.exit("the gateway is closed")
    match args:
        case ["--version"]:
            print(fake["version"])
        case ["cron", "list", *_]:
            print("[plugins] a log line\n" + json.dumps({"jobs": fake["jobs"]}))
        case ["cron", "add", *_]:
            fake["added"] += 1
            fake["jobs"].append(_job(args, fake["added"]))
        case ["cron", "rm", job_id]:
            fake["jobs"] = [job for job in fake["jobs"] if job["id"] != job_id]
        case ["config", "set", key, value, *_]:
            _set(config, key, json.loads(value))
        case ["plugins", "install", "--link", folder, "--force"]:
            _set(config, "plugins.load.paths", [folder])
            entry = config["plugins"].setdefault("entries", {}).setdefault("hippocampus", {})
            entry.setdefault("enabled", True)
        case ["plugins", "enable", name]:
            _set(config, f"plugins.entries.{name}.enabled", True)
        case ["plugins", "uninstall", *_] | ["config", "unset", "plugins.entries.hippocampus"]:
            del config["plugins"]
        case ["memory", "index", *_] | ["plugins", "reload", "hippocampus"]:
            print("Done.")
        case _:
            sys.exit(f"unknown command: {args}")
    _save(state / "fake.json", fake)
    _save(state / "openclaw.json", config)


if __name__ == "__main__":
    main(sys.argv[1:])
