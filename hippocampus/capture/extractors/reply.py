"""Reads the lists in a model's reply, keeping only the items that it finished writing."""

import re
from dataclasses import dataclass, field
from typing import Any

from hippocampus.records.errors import ModelError
from hippocampus.storage.parsing import without_half_emoji

MAX_REPLY_CHARS = 500_000
_CUT_SHORT = "the reply was cut short before its first fact"
_TAG = "(?:think|thinking|reasoning)"
# Some servers leave out the opening tag. A closing tag may also be text within a fact.
_THINKING = re.compile(
    rf"[^{{\[]*?<{_TAG}>.*?(?:</{_TAG}>|\Z)|.*?</{_TAG}>(?=\s*[\n{{\[`])", re.DOTALL
)
# A bare list or item, or the list of "decisions" that release 4.1.0 asked for.
_LIST = re.compile(
    r'"decisions"\s*:\s*\[|\[(?=\s*\{)|(?=\{\s*"(?:signal|action|quote|fact|id|evidence)")'
    r"|^(?:```\w*)?\s*\[(?=\s*\]\s*(?:```)?$)"
)
# A comment, a string (which may run to the end of the text), or one other character.
_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))|(["'])(?:\\.|.)*?(?:\2|\Z)|[^\s,]""", re.DOTALL
)


@dataclass(frozen=True)
class Parsed:
    facts: list[Any]
    # False if the reply broke off, so that what it does not mention means nothing.
    complete: bool
    diary: list[Any] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)


def parse(reply: str) -> Parsed:
    """Return the reply's lists, or raise `ModelError` if it has no readable list of facts."""
    text = reply[:MAX_REPLY_CHARS].removeprefix("\ufeff").strip()
    if not text.startswith(("{", "[", "```")) and (thinking := _THINKING.match(text)):
        text = text[thinking.end() :].strip()
    if named := _named_list("facts", text):
        return _parse_object(text, named)
    if not (start := _LIST.search(text)):
        raise ModelError("the reply held no list of facts")
    items, following = _list_at(text, start.end())
    # Bare objects have no closing bracket: they are whole unless another one had begun.
    complete = following == "]" or (not start[0] and following != "{")
    if not items and not complete:
        raise ModelError(_CUT_SHORT)
    return Parsed(items, complete)


def _parse_object(text: str, facts: re.Match[str]) -> Parsed:
    found = [facts, _named_list("diary", text), _named_list("labels", text)]
    lists = [_list_at(text, start.end()) if start else ([], "]") for start in found]
    opening = text.rfind("{", 0, min(start.start() for start in found if start) + 1)
    is_closed = opening < 0 or bool(_finished_items(text[opening:])[0])
    if not lists[0][0] and lists[0][1] != "]":
        raise ModelError(_CUT_SHORT)
    complete = is_closed and all(following == "]" for _, following in lists)
    return Parsed(lists[0][0], complete, lists[1][0], lists[2][0])


def _named_list(name: str, text: str) -> re.Match[str] | None:
    return re.search(rf"""(?:^|[{{,\n])\s{{0,40}}["']?{name}["']?\s*:\s*\[""", text)


def _list_at(text: str, position: int) -> tuple[list[Any], str]:
    """Return the whole items from a position on, and the character that follows them."""
    import json_repair  # Here, so that `load-core` and `recall` do not load it.

    finished, following = _finished_items(text[position:])
    try:
        items = without_half_emoji(json_repair.loads(f"[{','.join(finished)}]"))
    except (ValueError, RecursionError) as error:
        raise ModelError("the reply was not readable JSON") from error
    if not isinstance(items, list) or len(items) != len(finished):
        raise ModelError("an item in the reply was not readable JSON")
    return items, following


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
