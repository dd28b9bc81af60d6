"""Text in any script: cleaning, folding, sentences and words."""

import re
import unicodedata
from itertools import groupby

from hippocampus.language.patterns import lazy

# Han, kana, Hangul, Thai, Lao, Khmer and Myanmar: no space marks where a word or its ending stops.
UNSPACED = (
    r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf"
    r"\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"
)
# `\w` leaves out the vowel signs that Indic words are written with.
_VOWEL_SIGNS = r"\u0900-\u0963\u0966-\u0dff"
_WORD = lazy(rf"[{UNSPACED}]+|(?:[^\W_{UNSPACED}]|[{_VOWEL_SIGNS}])+(?:'[a-z]+|\+\+|#)?")
_ASCII_WORD = lazy(r"[a-z0-9]+(?:'[a-z]+|\+\+|#)?")
_IS_UNSPACED = lazy(f"[{UNSPACED}]")
_ACCENTS = lazy("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "’": "'"})
_CONTROLS = lazy(
    "\x1b\\[[0-?]*[ -/]*[@-~]|"  # Colour codes, pasted from a terminal.
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff]"
)
# Unicode's own bound for text that is safe to stream.
_MAX_MARKS = 30
_SYMBOLS = lazy(rf"[^\x00-\u02ff](?:[^\w\x00-\u02ff]|[\uff9e\uff9f]){{{_MAX_MARKS},}}+")
_SENTENCE_END = lazy(r"(?<![.!?…؟।])[.!?…؟।]++[\"'”’)\]]*+\s+|[。！？]+[」』”]*|\n+")
_ABBREVIATION = lazy(
    r"(?:\b(?i:dr|mr|mrs|ms|prof|st|mt|jr|sr|vs|approx|e\.g|i\.e|z\.b)|(?<![\w'’])[A-HJ-Z])$"
)


def clean(text: str) -> str:
    """Normalise Unicode and line ends, and remove control characters and lone surrogates."""
    text = _CONTROLS.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    if not text.isascii():
        # Joins the halves of an emoji, and replaces a half that stands alone.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = unicodedata.normalize("NFC", _SYMBOLS.sub(_limit_marks, text))
    return text.replace("\u00a0", " ").strip()


def _limit_marks(symbols: re.Match[str]) -> str:
    """Cap the combining marks on one letter, since normalising them takes quadratic time."""
    runs = groupby(symbols[0], lambda symbol: unicodedata.category(symbol) in ("Mn", "Mc", "Lm"))
    return "".join("".join(run)[: _MAX_MARKS if are_marks else None] for are_marks, run in runs)


def fold(text: str) -> str:
    """Remove case, accents and width, for comparing."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def keyword(typed: str) -> str:
    """Normalise a typed word for comparing with a fixed set of choices.

    >>> keyword(" Ｒules.")
    'rules'
    """
    return fold(typed).strip().removesuffix(".")


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def is_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_IS_UNSPACED.search(text))


def words(text: str) -> list[str]:
    """Split a text into folded words. A run of unspaced script stays in one piece."""
    folded = fold(text)
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def sentences(text: str) -> list[str]:
    """Split a text into sentences, each a verbatim piece of it."""
    pieces, start = [], 0
    for end in _SENTENCE_END.finditer(text):
        abbreviated = _ABBREVIATION.search(text, max(start, end.start() - 8), end.start())
        if end[0] == ". " and abbreviated:
            continue
        pieces.append(text[start : end.end()].strip())
        start = end.end()
    return [piece for piece in [*pieces, text[start:].strip()] if piece]


def is_question(sentence: str) -> bool:
    return sentence.rstrip("!\"'”’) ").endswith(("?", "？", "؟")) or sentence.startswith("¿")


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
