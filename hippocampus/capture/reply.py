"""Reads a model's reply, however it is wrapped, and salvages one that was cut short."""

import json
import re
from dataclasses import dataclass
from typing import Any

from hippocampus.records.errors import ModelError
from hippocampus.storage.parsing import without_comments, without_half_emoji

MAX_REPLY_CHARS = 500_000
_TAG = "(?:think|thinking|reasoning)"
# Some servers leave out the opening tag. A closing tag may also be text within a decision.
_THINKING = re.compile(
    rf"[^{{\[]*?<{_TAG}>.*?(?:</{_TAG}>|\Z)|.*?</{_TAG}>(?=\s*[\n{{\[`])", re.DOTALL
)
_LIST = re.compile(r'"decisions"\s*:\s*\[|\[(?=\s*\{)|(?=\{\s*"(?:signal|action|quote|fact)")')
_BETWEEN = re.compile(r"[\s,]*")


@dataclass(frozen=True)
class Parsed:
    items: list[Any]
    # False if the list broke off, so that a signal's absence from it means nothing.
    complete: bool


def parse(reply: str) -> Parsed:
    text = reply[:MAX_REPLY_CHARS].removeprefix("\ufeff").strip()
    if not text.startswith(("{", "[", "```")) and (thinking := _THINKING.match(text)):
        text = text[thinking.end() :]
    start = _LIST.search(text)
    if not start:
        if re.fullmatch(r"(?:```\w*)?\s*\[\s*\]\s*(?:```)?", text.strip()):
            return Parsed([], complete=True)
        raise ModelError("the reply held no list of decisions")
    decoder = json.JSONDecoder(strict=False)
    items: list[Any] = []
    text, position = without_comments(text[start.end() :]), 0
    while True:
        position = _BETWEEN.match(text, position).end()  # type: ignore[union-attr]
        if text.startswith("]", position):
            return Parsed(items, complete=True)
        try:
            item, position = decoder.raw_decode(text, position)
            items.append(without_half_emoji(item))
        except (ValueError, RecursionError):
            break
    if not items:
        raise ModelError("the reply was cut short before its first decision")
    # Bare objects have no closing bracket: they are whole unless another one had begun.
    return Parsed(items, complete=not start[0] and not text.startswith("{", position))
