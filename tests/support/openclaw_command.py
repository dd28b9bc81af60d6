"""As much of the `openclaw` command as install uses."""

import json
import os
import sys
from itertools import pairwise
from pathlib import Path


def load(path):
    return json.loads(path.read_text()) if path.exists() else {}


def save(path, data):
    path.write_text(json.dumps(data))


def _set(config, dotted, value):
    *parents, last = dotted.replace("[", ".").replace("]", "").split(".")
    for key in parents:
        config = config[int(key)] if isinstance(config, list) else config.setdefault(key, {})
    config[last] = value


def _unset(config, keys):
    if keys[1:]:
        _unset(config[keys[0]], keys[1:])
    if not keys[1:] or not config[keys[0]]:
        del config[keys[0]]


def _job(args, number):
    flags = dict(pairwise(args))
    argv = json.loads(flags.get("--command-argv", "null"))
    payload = {"argv": argv} if argv else {"message": flags["--message"]}
    named = {"name": flags["--name"], "agentId": flags["--agent"]}
    return {"id": f"job{number}", **named, "payload": payload}


def main(args, state):
    fake, config = load(state / "fake.json"), load(state / "openclaw.json")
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
        case ["cron", "edit", job_id, flag, value]:
            payload = {"message": value} if flag == "--message" else {"argv": json.loads(value)}
            next(job for job in fake["jobs"] if job["id"] == job_id)["payload"] = payload
        case ["cron", "rm", job_id]:
            fake["jobs"] = [job for job in fake["jobs"] if job["id"] != job_id]
        case ["config", "set", "--batch-json", changes]:
            for change in json.loads(changes):
                _set(config, change["path"], change["value"])
        case ["config", "set", key, value, *_]:
            _set(config, key, json.loads(value))
        case ["plugins", "install", "--link", folder, "--force", *_]:
            _set(config, "plugins.load.paths", [folder])
            entry = config["plugins"].setdefault("entries", {}).setdefault("hippocampus", {})
            entry.setdefault("enabled", True)
        case ["plugins", "enable", name, *_]:
            _set(config, f"plugins.entries.{name}.enabled", True)
        case ["plugins", "uninstall", *_]:
            config["plugins"].pop("load", None)
            if config["plugins"].get("slots") == {"memory": "hippocampus"}:
                del config["plugins"]["slots"]
            _set(config, "plugins.entries.hippocampus", {"enabled": False})
        case ["config", "unset", key]:
            _unset(config, key.split("."))
        case ["gateway", "call", method, "--json"]:
            print(json.dumps(fake.get("answers", {}).get(method, {})))
        case ["memory", "index", *_] | ["plugins", "reload", "hippocampus", *_]:
            print("Done.")
        case _:
            sys.exit(f"unknown command: {args}")
    save(state / "fake.json", fake)
    save(state / "openclaw.json", config)


if __name__ == "__main__":
    main(sys.argv[1:], Path(os.environ["OPENCLAW_STATE_DIR"]))
