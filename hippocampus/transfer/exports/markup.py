"""Escapes text so that markdown shows it literally, and makes portable file names."""

import json
import re
import unicodedata
from collections.abc import Mapping

from hippocampus.language.text import clean, fold, one_line

# Links, embeds, HTML, tags, code (which plugins run), comments, maths and block ids.
_ACTIVE = re.compile(r"[\\\[\]`*#$%^|~=]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_BARE_LINK = re.compile(r":(?=//|:)|(?<=\bwww)\.|(?<=\S)@", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(?:[-+]|\d+[.)](?= |$))")
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_RESERVED = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d", re.IGNORECASE)
_NAME_BYTES = 80

Value = str | int | float | bool | list[str]


class Link(str):
    """A wikilink of our own making."""


def inline(text: str) -> str:
    escaped = _ACTIVE.sub(r"\\\g<0>", one_line(clean(text))).translate(_ENTITIES)
    escaped = _BARE_LINK.sub(r"\\\g<0>", escaped)
    return _BLOCK_START.sub(lambda start: f"{start[0][:-1]}\\{start[0][-1]}", escaped)


def block(text: str, prefix: str = "") -> str:
    return "\n".join((prefix + inline(line)).rstrip() for line in clean(text).split("\n"))


def link(page: str, label: str = "") -> Link:
    return Link(f"[[{page}|{label}]]" if label else f"[[{page}]]")


def frontmatter(fields: Mapping[str, Value | None]) -> str:
    lines = [f"{name}: {_yaml(value)}" for name, value in fields.items() if value not in (None, [])]
    return "\n".join(["---", *lines, "---", ""])


def _yaml(value: Value | None) -> str:
    """Write a value as JSON, which is YAML too, replacing brackets that Obsidian would link."""
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, str) and not isinstance(value, Link):
        value = one_line(clean(value)).replace("[", "(").replace("]", ")")
        value = value.replace("<", "‹").replace(">", "›").replace("://", ": //")
    return _NOT_IN_YAML.sub("", json.dumps(value, ensure_ascii=False))


class Names:
    """Makes page names that are unique ignoring case and accents, as a wikilink has no folder."""

    def __init__(self, *reserved: str) -> None:
        self._uses = {fold(name): 1 for name in reserved}

    def new(self, wanted: str) -> str:
        kept = (
            c if c in "-_" or unicodedata.category(c)[0] in "LMN" else " "
            for c in unicodedata.normalize("NFC", wanted[: 4 * _NAME_BYTES])
            if c not in "'’"
        )
        stem = one_line("".join(kept))
        if len(stem.encode()) > _NAME_BYTES:
            stem = stem.encode()[:_NAME_BYTES].decode(errors="ignore")
            stem = stem.rpartition(" ")[0] if " " in stem[len(stem) // 2 :] else stem
        stem = stem.strip("-_ ") or "untitled"
        name = stem = f"{stem} page" if _RESERVED.fullmatch(fold(stem)) else stem
        while fold(name) in self._uses:
            self._uses[fold(stem)] += 1
            name = f"{stem} {self._uses[fold(stem)]}"
        self._uses[fold(name)] = 1
        return name
