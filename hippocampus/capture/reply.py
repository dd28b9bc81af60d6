"""Reads the decisions in a model's reply, keeping only those that it finished writing."""

import re
from dataclasses import dataclass
from typing import Any

from hippocampus.records.errors import ModelError
from hippocampus.storage.parsing import without_half_emoji

MAX_REPLY_CHARS = 500_000
_TAG = "(?:think|thinking|reasoning)"
# Some servers leave out the opening tag. A closing tag may also be text within a decision.
_THINKING = re.compile(
    rf"[^{{\[]*?<{_TAG}>.*?(?:</{_TAG}>|\Z)|.*?</{_TAG}>(?=\s*[\n{{\[`])", re.DOTALL
)
_LIST = re.compile(
    r'"decisions"\s*:\s*\[|\[(?=\s*\{)|(?=\{\s*"(?:signal|action|quote|fact)")'
    r"|^(?:```\w*)?\s*\[(?=\s*\]\s*(?:```)?$)"
)
# A comment, a string (which may run to the end of the text), or one other character.
_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))|(["'])(?:\\.|.)*?(?:\2|\Z)|[^\s,]""", re.DOTALL
)


@dataclass(frozen=True)
class Parsed:
    items: list[Any]
    # False if the list broke off, so that a signal's absence from it means nothing.
    complete: bool


def parse(reply: str) -> Parsed:
    """Return the reply's decisions, or raise `ModelError` if it has no readable list of them."""
    import json_repair  # Here, so that `load-core` and `recall` do not load it.

    text = reply[:MAX_REPLY_CHARS].removeprefix("\ufeff").strip()
    if not text.startswith(("{", "[", "```")) and (thinking := _THINKING.match(text)):
        text = text[thinking.end() :].strip()
    if not (start := _LIST.search(text)):
        raise ModelError("the reply held no list of decisions")
    finished, following = _finished_items(text[start.end() :])
    # Bare objects have no closing bracket: they are whole unless another one had begun.
    complete = following == "]" or (not start[0] and following != "{")
    if not finished and not complete:
        raise ModelError("the reply was cut short before its first decision")
    try:
        items = without_half_emoji(json_repair.loads(f"[{','.join(finished)}]"))
    except (ValueError, RecursionError) as error:
        raise ModelError("the reply was not readable JSON") from error
    if not isinstance(items, list) or len(items) != len(finished):
        raise ModelError("a decision in the reply was not readable JSON")
    return Parsed(items, complete)


def _finished_items(text: str) -> tuple[list[str], str]:
    """Return the text of each whole item of a list, and the character that follows them.

    json-repair would close a cut-off string, and so turn half a fact into a whole one.
    """
    items: list[str] = []
    depth = start = 0
    for token in (token for token in _TOKEN.finditer(text) if not token["comment"]):
        if not depth:
            start = token.start()
            if token[0][0] not in '{"' or token.end() == len(text):
                return items, text[start]
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if not depth:
            items.append(text[start : token.end()])
    return items, "{" if depth else ""
