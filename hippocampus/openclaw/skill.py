"""The skill's own files: where they ship, and their place in the workspace."""

import os
import re
import sys
from pathlib import Path

from hippocampus.openclaw.command import Step
from hippocampus.openclaw.plugin_setup import copy_step, removal_step
from hippocampus.storage import files

_PACKAGE = Path(__file__).parent.parent
# A wheel carries these inside the package; a checkout has them at its top.
SHIPPED = _PACKAGE / "skill" if (_PACKAGE / "skill").is_dir() else _PACKAGE.parent
_INTERPRETER = ".interpreter"
_LOAD_CORE = re.compile(rb"hippocampus\S{0,200}[/\\]load-core\.sh")


def folder(workspace: Path) -> Path:
    """Return the skill's folder. That of 3.9.0 keeps its name, which existing cron jobs use."""
    earlier = sorted(workspace.glob("skills/hippocampus*/scripts/load-core.sh"))
    return earlier[0].parent.parent if earlier else workspace / "skills" / "hippocampus"


def plan(workspace: Path) -> list[Step]:
    target = folder(workspace)
    shipped = [SHIPPED / "SKILL.md", *SHIPPED.glob("agentdir/*"), *SHIPPED.glob("scripts/*")]
    contents = {target / p.relative_to(SHIPPED): p.read_bytes() for p in shipped if p.is_file()}
    contents[target / _INTERPRETER] = os.fsencode(sys.executable) + b"\n"
    if (target / "install.sh").exists() and not (target / "install.py").exists():
        forward = b'#!/bin/sh\nexec "$(dirname "$0")/scripts/hippocampus" install "$@"\n'
        contents[target / "install.sh"] = forward
    return copy_step(f"write the skill to {target}", contents)


def plan_removal(workspace: Path) -> list[Step]:
    """Return the step that deletes our copy of the skill. A checkout is the owner's, and stays."""
    target = folder(workspace)
    ours = (target / _INTERPRETER).exists() and not (target / "pyproject.toml").exists()
    return removal_step(target) if ours else []


def plan_load_core_removal(workspace: Path) -> list[Step]:
    """Return the step that stops the agent running 3.9.0's `load-core.sh` for any sender."""
    path = workspace / "AGENTS.md"
    before = files.read_bytes(path) or b""
    after = b"".join(line for line in before.splitlines(True) if not _LOAD_CORE.search(line))
    if after == before:
        return []
    description = f"remove the load-core.sh line from {path}"
    return [Step(description, description, lambda: path.write_bytes(after))]
