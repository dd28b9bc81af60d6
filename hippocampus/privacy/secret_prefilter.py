"""A quick look that spares most of a long text the search for secrets.

Each distinct word is judged once. The real search then reads only around the words that could
begin a secret. It may say yes in vain, but never no where `secrets.find` would find something:
a new pattern there that spans words needs its cue here.
"""

import re

from hippocampus.language.patterns import lazy
from hippocampus.privacy import secrets

# The words of a longer text would take too much memory.
_MAX_CHARS = 2**20
# What may follow these has no small bound.
_FAR_CUE = lazy(r"-----BEGIN|mysql|curl", re.IGNORECASE)
_NEAR_CUE = lazy(
    r"pass|pw|\bpin\b|cv[vc]|token|secret|key|code|combination|phrase|credential|bearer"
    r"|authorization|kennwort|contraseña|senha|wachtwoord|пароль|hasło"
    r"|密码|密碼|パスワード|비밀번호|暗証番号",
    re.IGNORECASE,
)
_BEFORE_CHARS, _QUOTED_CHARS = 140, 510
_WORDS_AFTER = lazy(r"(?:\s*+\S++){0,24}")
_OPENS_QUOTE = lazy(r"""(?<![^\W_])["'“‘`]""")
# The shortest key or card number that is written as one word.
_FORM_CHARS = 15
_BIOMETRIC_CUES = ("print", "scan", "pattern", "template", "geometry", "embedding", "biometric")
_WORDS_REMEMBERED, _LONGEST_REMEMBERED = 50_000, 40


class _Marks(dict[str, str]):
    """For each word: `!` search it all, `?` look around, `#` a card's group, `s` a seed word."""

    def __missing__(self, word: str) -> str:
        may_be_one = len(word) >= _FORM_CHARS or ":" in word or "=" in word
        parts, seed_words = re.findall("[A-Za-z]+", word), secrets.seed_words()
        mark = "".join("s" if part.lower() in seed_words else "-" for part in parts)
        mark += "#" * bool(re.search(r"\d{4}", word)) + "?" * bool(_NEAR_CUE.search(word))
        if _FAR_CUE.search(word) or (may_be_one and secrets.find(word)):
            return "!"
        if len(self) > _WORDS_REMEMBERED:
            self.clear()
        if len(word) <= _LONGEST_REMEMBERED:
            self[word] = mark
        return mark


_MARKS = _Marks()
_CARD_GROUPS = lazy(r"#\?? [s-]*#")


def may_hold_secret(text: str) -> bool:
    if len(text) > _MAX_CHARS:
        return True
    said = text.split()
    marks = " ".join(map(_MARKS.__getitem__, said))
    letters = marks.replace(" ", "").replace("#", "").replace("?", "")
    if "!" in marks or "s" * 12 in letters or _CARD_GROUPS.search(marks):
        return True
    return "?" in marks and any(map(secrets.find, _around_cues(text, said)))


def may_hold_biometrics(text: str) -> bool:
    lowered = text.casefold()
    is_odd = "ı" in lowered or "\u0307" in lowered  # Both match "i" when case is ignored.
    return is_odd or any(cue in lowered for cue in (*_BIOMETRIC_CUES, "dna", "genome"))


def _around_cues(text: str, said: list[str]) -> list[str]:
    cues = {word for word in set(said) if "?" in _MARKS[word]}
    spans: list[list[int]] = []
    position = 0
    for word in filter(cues.__contains__, said):
        # An earlier word that merely contains this one is passed over.
        start = text.index(word, position)
        while (
            text[start - 1 : start].strip() or text[(stop := start + len(word)) : stop + 1].strip()
        ):
            start = text.index(word, start + 1)
        position = start + len(word)
        after = _WORDS_AFTER.match(text, position)
        end = after.end() if after else position
        end += _QUOTED_CHARS if _OPENS_QUOTE.search(text, start, end) else 0
        start = max(start - _BEFORE_CHARS, 0)
        if spans and start <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], end)
        else:
            spans.append([start, end])
    return [text[start:end] for start, end in spans]
