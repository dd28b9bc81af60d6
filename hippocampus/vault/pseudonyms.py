"""Replaces speakers and places in records with pseudonyms, reversibly to the byte."""

import os
import re

from msgspec import Struct, field

_NAMING = re.compile(
    rb'(?P<field>"(?:speaker|session|conversation|channel|sender)":\s*")'
    rb'(?P<name>[^"\\]*+(?:\\.[^"\\]*+)*+)"'
)


class Pseudonyms(Struct):
    # Random, so that no text can be mistaken for a pseudonym.
    prefix: str = field(default_factory=lambda: f"who-{os.urandom(12).hex()}-")
    # Names are bytes as Latin-1, since a damaged file need not be UTF-8.
    numbers: dict[str, int] = {}

    def hide(self, data: bytes) -> bytes:
        def pseudonym(found: re.Match[bytes]) -> bytes:
            number = self.numbers.setdefault(found["name"].decode("latin-1"), len(self.numbers))
            return found["field"] + f'{self.prefix}{number}"'.encode()

        return _NAMING.sub(pseudonym, data)

    def reveal(self, data: bytes) -> bytes:
        names = {number: name.encode("latin-1") for name, number in self.numbers.items()}
        return re.sub(rf"{self.prefix}(\d+)".encode(), lambda found: names[int(found[1])], data)
