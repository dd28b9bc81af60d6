"""Cuts out what is written between `<private>` and `</private>`."""

import re
from collections.abc import Iterable, Iterator

from hippocampus.language.patterns import lazy

# Stands where words were cut from a sentence, so that nobody reads the rest as a whole one.
REDACTED = "[redacted]"

# A channel may escape the brackets for HTML, more than once, or for markdown.
_LESS = r"(?:\\?<|＜|&(?:amp;){0,3}(?:lt|\#0{0,4}60|\#x0{0,4}3c);)"
_GREATER = r"(?:\\?>|＞|&(?:amp;){0,3}(?:gt|\#0{0,4}62|\#x0{0,4}3e);)"
_SLASH = r"(?:\\?/|／|&(?:amp;){0,3}(?:sol|\#0{0,4}47|\#x0{0,4}2f);)"
_TAG = lazy(
    rf"""{_LESS} \s{{0,9}} (?P<closes>{_SLASH})? \s{{0,9}} private
    (?:\s{{1,9}} [\w-]{{1,40}} \s? = [^<>\n]{{0,200}}?)? \s{{0,9}} {_GREATER}""",
    re.VERBOSE | re.IGNORECASE,
)
_ENDS_SENTENCE = lazy(r"(?:\A|[.!?…؟।。！？][\"'”’)\]」』]{0,3}|\n)[ \t]*\Z")
_ENDS_LINE = lazy(r"[ \t]*(?:\n|\Z)")
_GAP = lazy(r"[ \t]+")
_LOOK_BACK = 40


def is_in(text: str) -> bool:
    """Say whether the text has a private tag."""
    return bool(_TAG.search(text))


def without_tags(text: str) -> str:
    """Remove the tags, but keep the passages between them."""
    return _TAG.sub("", text)


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each private passage, tags included.

    One that is never closed runs to the end. A closing tag alone ends one that began out of
    sight, as when a channel splits a long message, so it covers what comes before it.
    """
    depth = start = 0
    for tag in _TAG.finditer(text):
        if not tag["closes"]:
            start = start if depth else tag.start()
            depth += 1
        elif depth > 1:
            depth -= 1
        else:
            yield start, tag.end()
            depth, start = 0, tag.end()
    if depth:
        yield start, len(text)


def cut(text: str) -> str:
    """Return the text without its private passages.

    >>> cut("Draft a note. <private>I owe Jo money.</private> Keep it short.")
    'Draft a note. Keep it short.'
    >>> cut("I live in <PRIVATE>Bergen</PRIVATE> with Jo.")
    'I live in [redacted] with Jo.'
    """
    pieces, position, is_between_sentences = [], 0, True
    for start, end in spans(text):
        before = text[position:start]
        if before.strip(" \t"):
            is_between_sentences = _ends_sentence(before)
        is_whole = is_between_sentences and bool(
            _ENDS_LINE.match(text, end) or _ends_sentence(without_tags(text[start:end]))
        )
        pieces.append(before if is_whole else before + REDACTED)
        gap = is_whole and before[-1:].isspace() and _GAP.match(text, end)
        position, is_between_sentences = gap.end() if gap else end, is_whole
    return "".join([*pieces, text[position:]]).strip() if pieces else text


def cut_each(parts: Iterable[str]) -> Iterator[str]:
    """Cut the parts of one text, such as its paragraphs: a passage may run through several."""
    depth = 0
    for part in parts:
        yield cut("<private>" * depth + part)
        for tag in _TAG.finditer(part):
            depth = max(depth - 1, 0) if tag["closes"] else depth + 1


def _ends_sentence(text: str) -> bool:
    return bool(_ENDS_SENTENCE.search(text, max(len(text) - _LOOK_BACK, 0)))
