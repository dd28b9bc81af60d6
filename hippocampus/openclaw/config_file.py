"""Reads the host's config file, which is JSON5, and the files that it names with `$include`."""

import os
import re
from functools import reduce
from pathlib import Path
from typing import Any

from hippocampus.records.errors import BadInputError
from hippocampus.storage import bounded
from hippocampus.storage.parsing import MAX_DEPTH, decode, depth_of, parse_json

MAX_BYTES = 16 * bounded.MIB
# For unquoted names and single quotes, which only the slow parser reads.
MAX_JSON5_CHARS = bounded.MIB
MAX_INCLUDES = 1000
_MAX_INCLUDE_DEPTH = 10  # The host's.
_INCLUDE = "$include"


def read(path: Path) -> dict[str, Any]:
    """Return the file as it is written, or nothing if it is absent."""
    text = decode(bounded.read(path, MAX_BYTES) or b"", path)
    return _an_object(_parse(text, path), path) if text.strip() else {}


def with_includes(document: dict[str, Any], path: Path) -> dict[str, Any]:
    """Return a config, read from `path`, with each `$include` replaced as the host does."""
    try:
        return _an_object(_Includes().resolve(document, (path,)), path)
    except RecursionError:
        raise _invalid(path, "it is nested too deeply") from None


class _Includes:
    def __init__(self) -> None:
        self._files, self._bytes = 0, 0

    def resolve(self, node: Any, chain: tuple[Path, ...]) -> Any:
        """`chain` is the file that holds the node, after those that led to it."""
        if isinstance(node, list):
            return [self.resolve(item, chain) for item in node]
        if not isinstance(node, dict):
            return node
        own = {key: self.resolve(value, chain) for key, value in node.items() if key != _INCLUDE}
        if _INCLUDE not in node:
            return own
        named = node[_INCLUDE]
        if isinstance(named, list):
            included = reduce(_merged, (self._load(name, chain) for name in named), {})
        else:
            included = self._load(named, chain)
        if own and not isinstance(included, dict):
            raise _invalid(chain[-1], "an $include beside other keys must hold an object")
        return _merged(included, own) if own else included

    def _load(self, name: object, chain: tuple[Path, ...]) -> Any:
        if not isinstance(name, str) or "\0" in name:
            raise _invalid(chain[-1], "$include takes a file's name, or a list of them")
        path = Path(os.path.normpath(chain[-1].parent / name))
        if path in chain or len(chain) > _MAX_INCLUDE_DEPTH:
            raise _invalid(chain[-1], f"including {name} makes a circle, or goes too deep")
        if not path.is_file() or (data := bounded.read(path, MAX_BYTES)) is None:
            raise _invalid(chain[-1], f"it includes {path}, which is not a file")
        self._files, self._bytes = self._files + 1, self._bytes + len(data)
        if self._files > MAX_INCLUDES or self._bytes > MAX_BYTES:
            size = bounded.size_in_words(MAX_BYTES)
            raise _invalid(chain[0], f"it includes over {MAX_INCLUDES} files, or over {size}")
        return self.resolve(_parse(decode(data, path), path), (*chain, path))


def _merged(first: Any, second: Any) -> Any:
    """Join lists and merge objects. Otherwise the second wins."""
    if isinstance(first, list) and isinstance(second, list):
        return first + second
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: _merged(first.get(key), value) for key, value in second.items()}
    return second


def _parse(text: str, path: Path) -> Any:
    try:
        document = parse_json(text, "It")
    except BadInputError as error:
        if len(text) > MAX_JSON5_CHARS:
            size = bounded.size_in_words(MAX_JSON5_CHARS)
            raise _invalid(path, f"it is over {size}, and not plain JSON") from error
        document = _parse_slowly(text, path)
    if depth_of(document) > MAX_DEPTH:
        raise _invalid(path, "it is nested too deeply")
    return document


def _parse_slowly(text: str, path: Path) -> Any:
    import json5  # The host's format, but a hundred times slower to read.

    try:
        return json5.loads(text)
    except RecursionError as error:
        raise _invalid(path, "it is nested too deeply") from error
    except ValueError as error:
        raise _invalid(path, re.sub(r"^<string>:(\d+)", r"line \1:", str(error))) from error


def _an_object(document: Any, path: Path) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise _invalid(path, "it is not an object")
    return document


def _invalid(path: Path, cause: str) -> BadInputError:
    return BadInputError(f"{path} is not a valid config ({cause}). `openclaw doctor` can mend it.")
