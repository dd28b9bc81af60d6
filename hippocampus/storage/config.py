"""Reads and updates `config.toml`, keeping the owner's comments and order."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from hippocampus.language.text import keyword
from hippocampus.records.errors import BadInputError
from hippocampus.records.settings import Settings
from hippocampus.storage import bounded, lenient_json
from hippocampus.storage.parsing import MAX_DEPTH, decode

MAX_BYTES = 256 * bounded.KIB
_FIELDS = {field.name: field for field in msgspec.structs.fields(Settings)}
_LONE_CR = re.compile(r"\r(?!\n)")
_FENCE = re.compile(r"^```\w*", re.MULTILINE)
_PLAIN_PUNCTUATION = str.maketrans(
    {"\u00a0": " ", "“": '"', "”": '"', "„": '"', "‘": "'", "’": "'"}
)
# The parser's memory grows with the square of a name's parts.
_DOTTED = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")
_CONTROL = re.compile(r"[\x00-\x1f]")


class _SettingError(BadInputError):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(problem)
        self.name = name


def read(path: Path) -> Settings:
    text, values = _loaded(path)
    try:
        return _settings(values)
    except _SettingError as error:
        start = rf"""^[ \t\["']*+{re.escape(error.name)}(?![\w-])"""
        found = re.search(start, text, re.MULTILINE)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        raise BadInputError(f"{path}, line {line}: {error}") from error


def validate(values: Mapping[str, Any], where: object) -> Settings:
    try:
        return _settings({setting_name(name): value for name, value in values.items()})
    except _SettingError as error:
        raise BadInputError(f"{where}: {error}") from error


def _loaded(path: Path) -> tuple[str, dict[str, Any]]:
    """Return the text and its values. Invalid TOML is retried without fences and curly quotes."""
    text = decode(bounded.read(path, MAX_BYTES) or b"", path)
    try:
        if _DOTTED.search(text):
            raise RecursionError
        try:
            return text, tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            text = _FENCE.sub("", _LONE_CR.sub("\n", text)).translate(_PLAIN_PUNCTUATION)
            return text, tomllib.loads(text)
    except RecursionError as error:
        raise BadInputError(f"{path} is nested too deeply: no setting has parts.") from error
    except ValueError as error:
        hint = (
            " A path with \\ goes in 'single quotes'."
            if "\\" in text
            else ' Text goes in "quotes".'
        )
        raise BadInputError(f"{path}: not valid TOML: {error}. Mend that line.{hint}") from error


def _settings(values: Mapping[str, Any]) -> Settings:
    named: dict[str, Any] = {}
    for typed, value in values.items():
        if not (field := _FIELDS.get(setting_name(typed))):
            known = ", ".join(Settings.__struct_fields__)
            raise _SettingError(typed, f"`{typed[:40]}` is unknown. The settings are: {known}.")
        try:
            named[field.name] = lenient_json.fitted(_tidied(field.name, value), field.type)
        except ValueError as error:
            raise _SettingError(typed, f"`{field.name}` {error}.") from error
    return Settings(**named)


def _tidied(name: str, value: Any) -> Any:
    value = list(value) if isinstance(value, tuple) else value
    texts = value if isinstance(value, list) else [value]
    if any(isinstance(text, str) and _CONTROL.search(text.strip()) for text in texts):
        # In double quotes, C:\temp\new holds a tab and a line break.
        raise ValueError("holds a control character. A path with \\ goes in 'single quotes'")
    if not isinstance(value, str):
        return value
    if name in ("owners", "jobs", "shared_with"):
        return [one.strip() for one in value.split(",") if one.strip()]
    if name == "sources":
        return [value] if value.strip() else []
    # A blank agent would name no folder, so nothing would be read and no error shown.
    return (value.strip() or Settings().agent) if name == "agent" else value


def setting_name(typed: str) -> str:
    return re.sub(r"[\s-]", "_", keyword(re.sub("(?<=[a-z])(?=[A-Z])", "_", typed)))


def updated(path: Path, changes: Mapping[str, Any]) -> bytes:
    import tomlkit

    current = read(path)
    changes = {setting_name(name): value for name, value in changes.items()}
    settings = validate(msgspec.structs.asdict(current) | changes, "That setting")
    document = tomlkit.parse(_loaded(path)[0])
    spelled = {setting_name(name): name for name in document}
    for name in changes:
        if getattr(settings, name) != getattr(current, name):
            document[spelled.get(name, name)] = getattr(settings, name)
    return tomlkit.dumps(document).encode()
