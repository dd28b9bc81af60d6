"""The environment variables as the host sees them, and the folders that they choose."""

import io
import os
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from hippocampus.records.errors import BadInputError
from hippocampus.storage import bounded
from hippocampus.storage.parsing import decode_loosely, parse_json

WORKSPACE_DIR = "OPENCLAW_WORKSPACE_DIR"
# In the state folder: values that `install` saw and that another shell may lack.
REMEMBERED = "hippocampus-variables.json"
# `$${NAME}` stands for the text `${NAME}`.
REFERENCE = re.compile(r"\$(?P<escape>\$?)\{(?P<name>[A-Z_][A-Z0-9_]*)\}")
_MAX_BYTES = bounded.MIB
_USUAL_STATE = "~/.openclaw"


class Variables:
    def __init__(self, state: Path, in_config: Mapping[str, object] | None = None) -> None:
        """`in_config` holds those of the config's `env` section."""
        self._state = state
        self._in_config = in_config or {}

    def get(self, name: str) -> str:
        return self.declared(name) or self.remembered.get(name, "")

    def declared(self, name: str) -> str:
        """Look in the process, the host's `.env` files and its config, in the host's order."""
        value = os.environ.get(name) or self._in_files(name) or self._in_config.get(name)
        return value if isinstance(value, str) else ""

    def expand(self, text: str) -> str:
        """Replace each `${NAME}`. One that has no value stays as it is written."""

        def value_of(found: re.Match[str]) -> str:
            return found[0][1:] if found["escape"] else self.get(found["name"]) or found[0]

        return REFERENCE.sub(value_of, text)

    def default_workspace(self) -> Path:
        """Return the workspace of the default agent when the config names none."""
        if chosen := self.get(WORKSPACE_DIR).strip():
            return Path(chosen).absolute()
        # The variable alone, without `--profile`, moves the workspace but not the state.
        is_usual = not _named("OPENCLAW_STATE_DIR") and self._state == _home() / ".openclaw"
        return ((_profile_folder() if is_usual else None) or self._state) / "workspace"

    def for_the_host(self) -> dict[str, str]:
        """Return what its command needs, besides our environment, to see what we see."""
        needed = {name: self.get(name) for name in self.remembered}
        if (workspace := self.default_workspace()) != self._state / "workspace":
            needed[WORKSPACE_DIR] = str(workspace)
        return needed | {"OPENCLAW_STATE_DIR": str(self._state)}

    @cached_property
    def remembered(self) -> dict[str, str]:
        path = self._state / REMEMBERED
        held = parse_json(bounded.read(path, _MAX_BYTES) or b"{}", path)
        if not isinstance(held, dict) or not all(isinstance(one, str) for one in held.values()):
            raise BadInputError(f"{path} is damaged. Delete it, and run `hippocampus install`.")
        return held

    def _in_files(self, name: str) -> str | None:
        for text in self._files:
            if name in text:  # The parser is slow to import, and most turns need none.
                from dotenv import dotenv_values

                if value := dotenv_values(stream=io.StringIO(text), interpolate=False).get(name):
                    return value
        return None

    @cached_property
    def _files(self) -> list[str]:
        paths = [self._state / ".env"]
        if self._state == _home() / ".openclaw":
            paths.append(_home() / ".config" / "openclaw" / "gateway.env")
        # Like the host, pass over one that cannot be read.
        usable = [path for path in paths if os.access(path, os.R_OK) and path.is_file()]
        return [decode_loosely(bounded.read(path, _MAX_BYTES) or b"") for path in usable]


def state_dir(remembered: str = "") -> Path:
    chosen = _named("OPENCLAW_STATE_DIR") or remembered or _default_state()
    return Path(os.path.expanduser(chosen)).absolute()


def _default_state() -> Path | str:
    profile = _profile_folder()
    if profile and (profile / "openclaw.json").exists():
        return profile
    if os.path.isdir(os.path.expanduser(f"{_USUAL_STATE}/workspace/memory/hippocampus")):
        return _USUAL_STATE  # Whatever is set, a store that is already there must not get lost.
    usual = _home() / ".openclaw"
    return Variables(usual).declared("OPENCLAW_STATE_DIR").strip() or usual


def _home() -> Path:
    chosen = _named("OPENCLAW_HOME")
    return Path(os.path.expanduser("~" if chosen in ("", "undefined", "null") else chosen))


def _profile_folder() -> Path | None:
    name = _named("OPENCLAW_PROFILE")
    if name.lower() in ("", "default"):
        return None
    if not re.fullmatch(r"[a-zA-Z0-9][\w-]{0,63}", name, re.ASCII):
        raise BadInputError(
            f"OPENCLAW_PROFILE is {name[:64]!r}. A profile's name has letters, digits, _ and -."
        )
    return _home() / f".openclaw-{name}"


def _named(variable: str) -> str:
    return os.environ.get(variable, "").strip()
