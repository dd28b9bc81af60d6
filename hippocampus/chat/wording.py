"""How memories and days are written in a chat message, which the host reads as markdown."""

import re
from datetime import date, datetime

from hippocampus.language.text import clean, one_line, shorten
from hippocampus.workspace import Context

LINE_CHARS = 160
# An underscore inside a word, as in an address, is no markup.
_MARKUP = re.compile(r"[\\`*\[\]]|~(?=~)|\|(?=\|)|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")
_NUMBERED = re.compile(r"mem_(\d{3}|[1-9]\d{3,})")
_TYPED_NUMBER = re.compile(r"(?i)\(?(?:#|mem_)?(\d{1,15})\)?[.,:]?")


def plain(text: str, limit: int = LINE_CHARS) -> str:
    """Return one line that shows as it is. Never start a line with it: `MEDIA:` sends a file."""
    escaped = _MARKUP.sub(r"\\\g<0>", shorten(one_line(clean(text)), limit))
    # The host takes even an escaped tag for HTML, but not one with a word joiner in it.
    return escaped.replace("<", "<\u2060")


def number_of(memory_id: str) -> str:
    """Return a memory's id as the owner types it.

    >>> number_of("mem_012"), number_of("legacy-7")
    ('12', 'legacy-7')
    """
    numbered = _NUMBERED.fullmatch(memory_id)
    return str(int(numbered[1])) if numbered else memory_id


def id_in(typed: str) -> str | None:
    """Return the id that a word such as `12` or `#12` stands for."""
    if numbered := _TYPED_NUMBER.fullmatch(typed):
        return f"mem_{int(numbered[1]):03d}"
    return typed[1:] if typed.startswith("#") and typed[1:] else None


def bullet(text: str, memory_id: str, limit: int = LINE_CHARS) -> str:
    return f"• {plain(text, limit)} (#{plain(number_of(memory_id))})"


def day_name(context: Context, when: date) -> str:
    """Name a day as in "said today" or "said on 3 Mar"."""
    zone = context.zone()
    day = when.astimezone(zone).date() if isinstance(when, datetime) else when
    today = context.now().astimezone(zone).date()
    dated = f"on {day.day} {day:%b}" + (f" {day.year}" if day.year != today.year else "")
    return {0: "today", 1: "yesterday"}.get((today - day).days, dated)


def paragraphs(*parts: str | list[str]) -> str:
    """Join the parts that are not empty with blank lines. A list is one line to each item."""
    texts = (part if isinstance(part, str) else "\n".join(filter(None, part)) for part in parts)
    return "\n\n".join(filter(None, texts))
