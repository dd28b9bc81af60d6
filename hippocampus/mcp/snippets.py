"""What to give each program so that it starts this server. The SDK is not needed for it."""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import Any, Literal, get_args

import tomlkit
from msgspec import Struct

from hippocampus.privacy import client_grants

Program = Literal["claude-code", "codex", "cursor", "openclaw"]
PROGRAMS: tuple[Program, ...] = get_args(Program)
SERVER = "hippocampus"
# Programs start their servers with a bare environment.
_CARRIED_PATHS = ("HIPPOCAMPUS_MODELS", "HIPPOCAMPUS_KEYS", "OPENCLAW_STATE_DIR")
_CODEX_STARTUP_SECONDS = 30
_OPENCLAW_WARNING = (
    "OpenClaw tells a server nothing of who is asking, so anyone who can write to the agent can "
    "have it call these tools. The hippocampus plugin blocks that on other people's turns; "
    "without it, they and the gateway's other agents can read all that you grant."
)


class Snippet(Struct):
    program: Program
    instruction: str
    text: str
    # The same as data: the command, its arguments and its environment.
    server: dict[str, Any]
    grant: str
    warning: str = ""


def snippet(program: Program, workspace: Path, name: str | None = None) -> Snippet:
    name = client_grants.client_name(name or program)
    # -P: the working directory may hold a folder of our name.
    args = ["-P", "-m", "hippocampus", "mcp", "--client", name]
    if program == "openclaw":
        args.append("--relayed")
    server = {"command": sys.executable, "args": args, "env": _environment(workspace)}
    instruction, text = _addressed_to(program, server)
    warning = _OPENCLAW_WARNING if program == "openclaw" else ""
    return Snippet(program, instruction, text, server, client_grants.grant_command(name), warning)


def _environment(workspace: Path) -> dict[str, str]:
    paths = {name: os.environ.get(name) for name in _CARRIED_PATHS}
    carried = {name: str(Path(p).expanduser().absolute()) for name, p in paths.items() if p}
    agent = {"AGENT_ID": os.environ["AGENT_ID"]} if os.environ.get("AGENT_ID") else {}
    return {"WORKSPACE": str(workspace), **carried, **agent}


def _addressed_to(program: Program, server: dict[str, Any]) -> tuple[str, str]:
    if program == "codex":
        table = server | {"startup_timeout_sec": _CODEX_STARTUP_SECONDS}
        toml = tomlkit.dumps({"mcp_servers": {SERVER: table}})
        return "add to ~/.codex/config.toml", toml.strip()
    stdio = {"type": "stdio"} | server
    if program == "cursor":
        document = {"mcpServers": {SERVER: stdio}}
        return "merge into ~/.cursor/mcp.json", json.dumps(document, indent=2, ensure_ascii=False)
    if program == "claude-code":
        command = ["claude", "mcp", "add-json", "--scope", "user", SERVER, json.dumps(stdio)]
    else:
        command = ["openclaw", "mcp", "set", SERVER, json.dumps(server)]
    return "run in a POSIX shell", shlex.join(command)
