"""Quotes printed commands for sh, or for PowerShell on Windows, and starts programs quietly."""

import re
import shlex
import sys
from collections.abc import Iterable

# As `creationflags`: Windows opens a console for each program that a background process starts.
NO_WINDOW = 0x08000000 if sys.platform == "win32" else 0
_PLAIN = re.compile(r"[\w./:\\=-]+", re.ASCII)
# PowerShell takes the typographic ones for quotes too.
_APOSTROPHE = re.compile("['‘’‚‛]")


def quote(word: str, platform: str = sys.platform) -> str:
    if platform != "win32":
        return shlex.quote(word)
    return word if _PLAIN.fullmatch(word) else "'" + _APOSTROPHE.sub(r"\g<0>\g<0>", word) + "'"


def join(argv: Iterable[str], platform: str = sys.platform) -> str:
    line = " ".join(quote(word, platform) for word in argv)
    # Without the call operator, PowerShell would print a quoted program's name.
    return f"& {line}" if platform == "win32" and line.startswith("'") else line
