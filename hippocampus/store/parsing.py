"""Text and JSON as people save them: byte-order marks, UTF-16, comments, trailing commas."""

import json
import re
from typing import Any, TypeVar

import msgspec
import orjson

from hippocampus.core.errors import BadInputError

T = TypeVar("T")

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+(?:[\]}}]|\Z))")


def decode(data: bytes, name: object) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInputError(
            f"{name}, line {line}: this is not UTF-8 or UTF-16 text. Save the file as UTF-8."
        ) from error


def decode_loosely(data: bytes) -> str:
    """For a file that has to be searched however damaged it is."""
    return data.decode(json.detect_encoding(data), "replace")


def without_comments(text: str) -> str:
    """Comments and trailing commas become spaces, so errors keep their line and column."""

    def blank(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"[^\n]", " ", match[0])

    return _TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, text))


def parse_json(data: bytes | str, name: object, *, first_line: int = 1) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        text = decode(data, name) if isinstance(data, bytes) else data
    try:
        value = json.loads(without_comments(text), strict=False)
        return _without_half_emoji(value) if _SURROGATE.search(text) else value
    except json.JSONDecodeError as error:
        place = f"line {error.lineno + first_line - 1}, column {error.colno}"
        raise BadInputError(f"{name}, {place}: not valid JSON ({error.msg}).") from error
    except (RecursionError, ValueError) as error:
        raise BadInputError(f"{name}: JSON nested too deeply, or a number too long.") from error


def _without_half_emoji(value: Any) -> Any:
    """JSON can spell a lone surrogate, but no file can hold one."""
    spelled = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
    return json.loads(spelled.decode("utf-16", "replace"))


def parse_record(data: bytes, name: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(parse_json(data, name), shape)
    except msgspec.ValidationError as error:
        raise BadInputError(f"{name}: {error}.") from error


def dump_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, order=None), indent=2) + b"\n"
