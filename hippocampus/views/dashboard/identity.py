"""Reads the agent's name and avatar from its `IDENTITY.md`."""

import base64
import re
from dataclasses import dataclass

from hippocampus.language.text import clean, one_line, shorten

_FIELD = re.compile(r"[-*\s]*(name|creature|emoji|avatar)[*_ ]*:(?:\*\*|__)?(.*)", re.I | re.A)
# The host's template fills each field with a hint, such as "_(pick something you like)_".
_HINT = re.compile(r"[*_]*\(.*\)[*_]*")
# No SVG: it is a document, which may hold script and name other files.
_RASTERS = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
}
_LONGEST_EMOJI = 11


@dataclass(frozen=True)
class Identity:
    name: str = ""
    creature: str = ""
    emoji: str = ""
    avatar: str = ""

    @property
    def mark(self) -> str:
        """The emoji or initial to show when there is no picture."""
        for symbol in (self.emoji.partition(" ")[0], self.avatar):
            if 0 < len(symbol) <= _LONGEST_EMOJI and not re.search(r"[A-Za-z<]", symbol):
                return symbol
        return next((letter.upper() for letter in self.name if letter.isalnum()), "h")


def parse(text: str) -> Identity:
    fields: dict[str, str] = {}
    for line in clean(text).splitlines():
        if found := _FIELD.match(line):
            value = one_line(found[2]).strip("`* ")
            if value and not _HINT.fullmatch(value):
                name = found[1].lower()
                fields.setdefault(name, shorten(value, 300 if name == "avatar" else 80))
    return Identity(**fields)


def picture(data: bytes) -> str:
    """Return a data URI, or "" if the bytes are not a raster image."""
    for kind, signature in _RASTERS.items():
        if re.match(signature, data, re.DOTALL):
            return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return ""
