"""The memories as CSV that a spreadsheet shows as it is, and never runs."""

import codecs
import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator

from hippocampus.language.text import clean
from hippocampus.records.memory import Memory

COLUMNS = (
    "id,status,domain,category,content,importance,created,last_accessed,times_reinforced,"
    "standing,pinned,sensitive,voice,speaker,keywords,superseded_by,quotes,sessions"
).split(",")
# Without the byte-order mark, Excel reads UTF-8 in the system's code page.
OPENING = codecs.BOM_UTF8 + ",".join(COLUMNS).encode() + b"\r\n"
_FORMULA_STARTS = frozenset("=+-@")
_CELL_CHARS = 32_000  # Excel's limit is 32,767.
_SEPARATORS = ";\t\n"


def rows(memories: Iterable[Memory], *, redacted: bool) -> Iterator[bytes]:
    yield OPENING.replace(b"\r\n", b",redacted\r\n") if redacted else OPENING
    for memory in memories:
        line = io.StringIO()
        cells = [*_cells(memory), "true"] if redacted else _cells(memory)
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(_as_text, cells))
        yield line.getvalue().encode()


def _cells(memory: Memory) -> list[str]:
    flags = (memory.standing, memory.pinned, memory.sensitive)
    return [
        memory.id,
        memory.status,
        memory.domain,
        memory.category,
        memory.text,
        f"{memory.importance:.3f}",
        str(memory.created),
        str(memory.last_accessed),
        str(memory.times_reinforced),
        *(str(flag).lower() for flag in flags),
        memory.voice,
        memory.speaker or "",
        ", ".join(memory.keywords),
        memory.superseded_by or "",
        "\n".join(
            f"(context) {s.quote}" if s.supports else s.quote for s in memory.sources if s.quote
        ),
        "\n".join(dict.fromkeys(source.session for source in memory.sources)),
    ]


def _as_text(cell: str) -> str:
    """Escape formulas, also after each separator at which Excel might begin a new cell."""
    pieces, begins_cell = [], True
    for character in clean(cell)[:_CELL_CHARS]:
        if begins_cell and unicodedata.normalize("NFKC", character) in _FORMULA_STARTS:
            pieces.append("'")
        pieces.append(character)
        is_blank = character.isspace() or character == '"' or not character.isprintable()
        begins_cell = character in _SEPARATORS or (begins_cell and is_blank)
    return "".join(pieces)
