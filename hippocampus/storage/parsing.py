"""Parses text and JSON as people save them: byte-order marks, UTF-16, comments, stray commas."""

import json
import re
from contextlib import suppress
from itertools import chain
from typing import Any, TypeVar

import msgspec
import orjson

from hippocampus.records.errors import BadInputError

T = TypeVar("T")

# The names and positions that lead to a value.
Trail = tuple[str | int, ...]
MAX_DEPTH = 200

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
# Also what copying brings along: a code fence, and the spaces of a web page or a mail.
_COMMENT = re.compile(
    rf"({_STRING})|//[^\r\n]*|/\*.*?(?:\*/|\Z)|```\w*|[\u00a0\u200b\ufeff]+", re.DOTALL
)
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}},:]|[^\s"\[\]{{}},:]+', re.DOTALL)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+(?:[\]}}]|\Z))", re.DOTALL)


def decode(data: bytes, name: object) -> str:
    """Decode UTF-8, UTF-16 or UTF-32. Refuse other encodings, since a guess can garble names."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise BadInputError(
            f"{name}, line {line}: this is not UTF-8 or UTF-16 text. Save the file as UTF-8."
        ) from error


def decode_loosely(data: bytes) -> str:
    """Decode a file however damaged it is, replacing the bytes that cannot be read."""
    return data.decode(json.detect_encoding(data), "replace")


def without_comments(text: str) -> str:
    """Replace comments and trailing commas with spaces, so errors keep their line and column."""

    def blank(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"[^\n]", " ", match[0])

    return _TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, text))


def parse_json(data: bytes | str, name: object, *, first_line: int = 1) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        text = decode(data, name) if isinstance(data, bytes) else data
    if isinstance(data, bytes):
        with suppress(orjson.JSONDecodeError):  # Only its encoding may have been unusual.
            return orjson.loads(text)
    try:
        value = json.loads(without_comments(text), strict=False)
        return without_half_emoji(value) if _SURROGATE.search(text) else value
    except json.JSONDecodeError as error:
        place = f"line {error.lineno + first_line - 1}, column {error.colno}"
        raise BadInputError(f"{name}, {place}: not valid JSON ({error.msg}).") from error
    except (RecursionError, ValueError) as error:
        raise BadInputError(f"{name}: JSON nested too deeply, or a number too long.") from error


def without_half_emoji(value: Any) -> Any:
    """Replace lone surrogates, which JSON can spell but no file can hold."""
    spelled = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
    return json.loads(spelled.decode("utf-16", "replace"))


def parse_record(data: bytes, name: object, shape: type[T]) -> T:
    try:
        return msgspec.convert(parse_json(data, name), shape)
    except msgspec.ValidationError as error:
        raise BadInputError(f"{name}: {error}.") from error


def line_at(text: str, trail: Trail) -> int:
    """Return the line on which a value of some valid JSON begins, or 1 if there is none."""
    at: list[str | int] = []
    expects_name = False
    for token in _TOKEN.finditer(without_comments(text)):
        if token[0] in ("]", "}"):
            at, expects_name = at[:-1], False
        elif token[0] == "," and at and isinstance(at[-1], int):
            at[-1] += 1
        elif token[0] in (",", ":"):
            expects_name = token[0] == ","
        elif expects_name:
            at[-1] = json.loads(token[0], strict=False)
        elif tuple(at) == trail:
            return text.count("\n", 0, token.start()) + 1
        elif token[0] in ("[", "{"):
            expects_name = token[0] == "{"
            at.append("" if expects_name else 0)
    return 1


def depth_of(value: object) -> int:
    """Return the nesting depth of lists and objects, without recursion."""
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        inner: Any = (item.values() if isinstance(item, dict) else item for item in level)
        depth, level = depth + 1, list(chain.from_iterable(inner))
    return depth


def dump_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, order=None), indent=2) + b"\n"
