"""`config.toml`. Writing keeps the owner's comments and order."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from hippocampus.core.errors import BadInputError
from hippocampus.core.settings import Settings
from hippocampus.store import files
from hippocampus.store.parsing import decode


def read(path: Path) -> Settings:
    try:
        values = tomllib.loads(decode(files.read_bytes(path) or b"", path))
    except tomllib.TOMLDecodeError as error:
        raise BadInputError(f"{path}: not valid TOML: {error}. Mend that line.") from error
    return validate(values, path)


def validate(values: Mapping[str, Any], where: object) -> Settings:
    named = {setting_name(name): value for name, value in values.items()}
    if isinstance(owners := named.get("owners"), str):
        named["owners"] = [owner.strip() for owner in owners.split(",") if owner.strip()]
    if isinstance(folder := named.get("sources"), str):
        named["sources"] = [folder] if folder.strip() else []
    if isinstance(decider := named.get("decider"), str):
        named["decider"] = decider.strip().lower()
    if isinstance(agent := named.get("agent"), str):
        # A blank one would name no folder, and so read nothing without a word.
        named["agent"] = agent.strip() or Settings().agent
    try:
        return msgspec.convert(named, Settings, strict=False)
    except msgspec.ValidationError as error:
        known = ", ".join(Settings.__struct_fields__)
        raise BadInputError(f"{where}: {error}. The settings are: {known}.") from error


def setting_name(typed: str) -> str:
    return typed.strip().lower().replace("-", "_")


def updated(path: Path, changes: Mapping[str, Any]) -> bytes:
    import tomlkit

    current = read(path)
    changes = {setting_name(name): value for name, value in changes.items()}
    settings = validate(msgspec.structs.asdict(current) | changes, "That setting")
    document = tomlkit.parse(decode(files.read_bytes(path) or b"", path))
    spelled = {setting_name(name): name for name in document}
    for name in changes:
        if getattr(settings, name) != getattr(current, name):
            document[spelled.get(name, name)] = getattr(settings, name)
    return tomlkit.dumps(document).encode()
