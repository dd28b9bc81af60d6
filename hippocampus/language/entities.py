"""Names of people and projects: finding them in a text, and telling whether two are the same."""

from collections.abc import Callable
from typing import NamedTuple

from hippocampus.language.caching import cached_by_text
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import FUNCTION_WORDS
from hippocampus.language.text import UNSPACED, fold, is_unspaced, sentences, words

# A name as it is compared: folded words, without a title or a possessive.
Key = tuple[str, ...]

_TITLES = frozenset("dr mr mrs ms miss mx prof professor sir aunt auntie uncle project".split())
_PARTICLES = frozenset("van von der den de del da di du la le bin ibn al".split())
MONTHS_THAT_ARE_NAMES = frozenset("april may june august".split())
# Capitalised, but nobody's name.
_NOT_NAMES = MONTHS_THAT_ARE_NAMES | frozenset(
    """i user agent ok january february march july september october november december monday
    tuesday wednesday thursday friday saturday sunday american arabic australian brazilian british
    buddhist canadian catholic chinese czech danish dutch english finnish french german greek hindi
    hindu indian irish italian japanese jewish korean mexican muslim nigerian norwegian polish
    portuguese russian scottish spanish swedish swiss thai turkish ukrainian vietnamese
    welsh""".split()
)
MY_ABROAD = frozenset("mein meine mi mon ma mio meu minha mijn мои моя".split())
_OPENERS = (
    (FUNCTION_WORDS - {"will"})
    | MY_ABROAD
    | frozenset(
        """yesterday today tomorrow tonight now last next hey hi hello thanks oh wow yes yeah well
    actually apparently anyway btw fyi remember note always never""".split()
    )
)
_LETTERS = rf"(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+"
_REST_OF_TOKEN = (
    r"(?<=\w)['’][sS]\b|(?<=s)['’](?!\w)|{0}(?:(?:-|['’](?![sS]\b)){0})*(?:\+\+|#)?|[,;:()—–]"
)
_TOKEN = lazy(f"[{UNSPACED}]+|{_REST_OF_TOKEN.format(_LETTERS)}")
_ASCII_TOKEN = lazy(_REST_OF_TOKEN.format("[A-Za-z0-9]+"))
POSSESSIVE = "'s"
_POSSESSIVE_ENDING = lazy(r"(?<=\w)['’][sS]\b")


class Token(NamedTuple):
    """A folded word, a mark, a possessive ending, or a whole name."""

    word: str
    start: int
    end: int
    is_name: bool = False


def key_of(name: str) -> Key:
    parts = _bare_words(name)
    while len(parts) > 1 and parts[0] in _TITLES:
        parts = parts[1:]
    return parts


def _bare_words(text: str) -> Key:
    return tuple(words(_POSSESSIVE_ENDING.sub("", text)))


def mentions(text: str, key: Key) -> bool:
    """Say whether a text has the name as whole words, or as a substring in unspaced scripts."""
    if not key or key[0] not in fold(text):
        return False
    joint = "" if is_unspaced("".join(key)) else " "
    return joint.join(("", *key, "")) in joint.join(("", *_bare_words(text), ""))


def is_capitalised_in(text: str, key: Key) -> bool:
    """Say whether the text writes the name with a capital, which tells Mark from a mark."""
    return any(
        not (written := text[token.start : token.end]).islower() and mentions(written, key)
        for token in tokens(text)
    )


def may_be_same(one: Key, other: Key) -> bool:
    """Say whether two names can be one person: "Runa" may be "Runa Berg"."""
    return set(one) <= set(other) or set(other) <= set(one)


def is_no_name(word: str) -> bool:
    return word in _NOT_NAMES or word in _TITLES


@cached_by_text
def tokens(sentence: str) -> list[Token]:
    """Split a sentence into tokens, joining neighbouring capitalised words into one name."""
    found: list[Token] = []
    for match in (_ASCII_TOKEN if sentence.isascii() else _TOKEN).finditer(sentence):
        word = POSSESSIVE if match[0][0] in "'’" else fold(match[0])
        stem = word.partition("'")[0]
        is_name = word != POSSESSIVE and match[0] != match[0].lower() and stem not in ("i", "user")
        opens = not found or found[-1].word in ":—–"
        is_name = is_name and not (opens and (stem in _OPENERS or word.endswith("n't")))
        token = Token(word, match.start(), match.end(), is_name)
        if is_name and (parts := _name_before(found, token, sentence)):
            joined = " ".join(part.word for part in (*found[-parts:], token))
            token = Token(joined, found[-parts].start, token.end, is_name=True)
            del found[-parts:]
        found.append(token)
    return found


def _name_before(found: list[Token], token: Token, sentence: str) -> int:
    """Return how many of the last tokens begin the name that this token continues."""
    if not found or sentence[found[-1].end : token.start] not in (" ", ". "):
        return 0
    for parts, earlier in enumerate(found[:-4:-1], 1):
        if earlier.is_name:
            return 0 if earlier.word in _NOT_NAMES - MONTHS_THAT_ARE_NAMES else parts
        if earlier.word not in _PARTICLES:
            break
    return 0


def names_in(text: str, *, is_ordinary: Callable[[str], bool]) -> list[str]:
    """Return the names in a text, as written. `is_ordinary` rules out a sentence's first word."""
    found = []
    for sentence in sentences(text):
        for position, token in enumerate(tokens(sentence)):
            if not token.is_name or len(token.word) < 2 or is_no_name(token.word):
                continue
            if position or " " in token.word or not is_ordinary(token.word):
                found.append(sentence[token.start : token.end])
    return list(dict.fromkeys(found))
