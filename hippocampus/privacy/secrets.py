"""Finds secrets by their form or by what they are called, and leaves hashes and ids alone."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from hippocampus.language import private_tags
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import FUNCTION_WORDS

if TYPE_CHECKING:
    from mnemonic import Mnemonic

REDACTED = private_tags.REDACTED
Span = tuple[int, int]

_BY_FORM = lazy(
    r"""-----BEGIN[ A-Z0-9]*PRIVATE\ KEY[ A-Z]*-----
        (?:(?:(?!-----).){0,20000}+-----END[ A-Z0-9]*-----|(?:\s+[A-Za-z0-9+/=]{16,})*)
    | \b(?:
        (?:sk|pk|rk)[-_](?=[\w-]{0,60}[0-9A-Z])[\w-]{16,}
      | (?:gh[pousr]|github_pat|hf|npm|gsk|whsec|shpat|dop_v1)_(?=\w{0,60}[0-9A-Z])\w{20,}
      | (?:glpat|xox[a-z]|xapp|xai|pplx|pypi|tskey)-(?=[\w-]{0,60}[0-9A-Z])[\w-]{16,}
      | A[KS]IA[0-9A-Z]{16}\b | AIza[\w-]{30,} | ya29\.[\w-]{20,} | SG\.[\w-]{16,}\.[\w-]{16,}
      | AGE-SECRET-KEY-1[0-9A-Z]{40,} | xprv[0-9A-Za-z]{80,}
      | eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]{8,}
      | \d{8,10}:AA[\w-]{30,}
    )""",
    re.VERBOSE | re.DOTALL,
)
_BY_POSITION = lazy(
    r"""://[^\s:/@]{0,200}:([^\s/]{1,200})@
    | \bhttps?://(\w{20,200})@
    | \bmysql\w{0,5}\ [^\n]{0,200}?(?<=\ )-p([^\s'"]{4,})
    | \b(?:bearer|authorization:\s*(?:basic|token))\s+(?=\S{0,40}[0-9=])([\w.~+/=-]{8,})
    | (?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{16,})
    | [?&](?:key|sig|signature|auth)=([^\s&#]{8,})
    | --(?:password|token|api-key|secret)\ +([^\s$<-]\S{3,})
    | \bcurl\b[^\n]{0,200}?\ (?:-u|--user)\ +['"]?[^\s:]+:([^\s'"]+)""",
    re.VERBOSE | re.IGNORECASE,
)
_ASSIGNED = lazy(
    r"""(?:token|secret|passw(?:or)?d|pwd|_pass|passphrase|credentials?|
        (?:api|access|secret|private|auth|license|signing|encryption)[_-]?key|(?-i:(?<!PRIMARY)(?<!FOREIGN)(?<!SORT)(?<!CACHE)_KEY))
        ["']?\ {0,3}[=:]\ {0,3}(?:"([^"\n]{1,500})"|'([^'\n]{1,500})'|([^\s,;&"'()]++)(?!\())""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMES = (
    r"pass ?(?:word|phrase|code)|passwd|pwd?|pin(?: code| number)?|cv[vc]|token|secret"
    r"|(?:api|access|secret|private|licen[cs]e|recovery|encryption|wi-?fi|wpa2?|ssh)[ -]key"
    r"|(?:recovery|backup|security|2fa|one-time|alarm|unlock) codes?|(?:seed|recovery) phrase"
    r"|(?:door|gate|garage|safe|lock|entry|access) code|pass(?=:)"
    r"|(?:code|combination)(?= (?:for|to) (?:the|my|our) (?:\w+ )?(?:door|gate|safe|lock|alarm)\b)"
    r"|\w{0,12}passwort|kennwort|contraseña|mot de passe|senha|wachtwoord|пароль|hasło"
)
_NAMED = lazy(rf"\b({_NAMES})\b", re.IGNORECASE)
_STATED = lazy(
    r"(?:\s+(?:for|to|of|on|at|in|i use|we use|de|du|für|от)(?:\s+[^\s,;:]{1,80}){1,6}?)??"
    r"(?:\*{0,2}\s*[:=](?:\*\*)?\s*|(?:['’]s|\s+(?:is|was|are|to|ist|lautet|es|est|é|[-—–]"
    r"|(?:has |was |is )?(?:been )?(?:changed|set|reset) to))(?:\s+(?:now|still|just))?:?\s+)",
    re.IGNORECASE,
)
_NAMED_AFTERWARDS = lazy(
    r"(?<!\S)(\S{4,80}) (?:is|as) (?:my|the|our) (?:[\w-]{1,20} ){0,2}?"
    r"(?:pass(?:word|phrase|code)|pin|api key)(?= ?(?:[.,;!\n]|$|for\b|to\b))",
    re.IGNORECASE,
)
_CHANGED = lazy(r"\b(?:change|set|reset|update|switch)[a-z]{0,3}\b", re.IGNORECASE)
_STATED_UNSPACED = lazy(
    r"(?:密码|密碼|パスワード|비밀번호|暗証番号)\s*(?:是|为|為|は|는|[:：])\s*([!-~]{3,})"
)
_QUOTED = lazy(r"""["'“‘`]([^"'”’`\n]{1,200})["'”’`]""")
_CLAUSE = lazy(r"(?:(?![,.;!?](?:\s|$))[^\n]){1,200}")
# Said of a password rather than as one.
_DESCRIPTION = lazy(
    r"\w+(?:ed|ing|ly)|(?:in)?(?:correct|valid|secure)|wrong|right|weak|strong|long|short|bad|good"
    r"|fine|ok|okay|safe|old|new|same|different|blank|empty|easy|hard|simple|complex|lost|gone"
    r"|stolen|forgotten|written|hidden|broken|kept|set|reset|sent|due|optional|case.sensitive"
    r"|unknown|unique|terrible|important|enough|now|never|always|something|less|more|only|\w+n't"
    r"|pretty|quite|rather|kind|sort|way|somewhere|visible|available|public|private|random|secret"
    r"|falsch|abgelaufen|demasiado|incorrect[ae]|слишком|неверный"
)
_STATE = lazy(
    r"(?:expir|chang|compromis|requir|sav|stor|leak|updat|hash|encrypt|reject|accept|revok|rotat"
    r"|need|shar|hack|block|lock|disabl|miss|work|fail|pend|expos|includ|attach)(?:ed|ing)"
    r"|probably|definitely|usually|apparently|currently|normally|zu|sehr|nicht|muy|trop|très"
)
_TECHNICAL_NAME = lazy(r"[A-Z]{2,5}-\d{1,4}|ed25519|[~/]\S*/\S*|1password|oauth2", re.I)
_REQUEST = lazy(
    rf"\b(?:what|which|give|tell|send|share|enter|paste|provide|need|have|know|wie|cuál|quel)\b"
    rf"[^.?!\n]{{0,40}}?\b(?!secret\b)(?:{_NAMES})"
    r"(?= ?(?:[?.,:!]|$)| (?:for|to|of|on|is|so|do|did|should|please|here|again)\b)",
    re.IGNORECASE,
)
# These name other things too, so only a value that looks made up counts.
_AMBIGUOUS_NAMES = frozenset({"token", "secret", "pin", "pw", "pwd", "pass"})
_NOT_A_VALUE = lazy(
    r"[<{\[]|\$(?:[{(]|[A-Z_][A-Z_0-9]*\b|[a-z_]+\b)|%[\w(]+[%)]|\W+$"
    r"|(?i:true|false|none|null|str|string|int)$|\w+[.\[]\w+[.(\[]"
)
_CARD = lazy(
    r"(?<![\w-])(?:[2-6]\d{3}(?:[ .-]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w]|-\w)"
)
_SEED_WORDS = 12
_MANY_SHORT_WORDS = lazy(rf"\b(?:[A-Za-z]{{3,8}}\b[\s\d.,)]*+){{{_SEED_WORDS},}}")


def find(text: str) -> list[str]:
    """Return the secrets in a text, so that an echo of one can be redacted too."""
    return [text[start:end] for start, end in _spans(text)]


def redact(text: str, known: Iterable[str] = ()) -> str:
    """Cut private passages, and put a mark in place of each secret."""
    text, pieces, position = private_tags.cut(text), [], 0
    for start, end in sorted(_spans(text)):
        if start >= position:
            pieces += [text[position:start], REDACTED]
        position = max(position, end)
    text = "".join([*pieces, text[position:]])
    for secret in known:
        if secret in text:
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", REDACTED, text)
    return text


def asks_for_one(text: str) -> bool:
    return bool(_REQUEST.search(text[-300:]))


def in_answer(text: str) -> list[str]:
    """Return the secret in a short reply to "what is the password?"."""
    reply = re.sub(r"(?i)^(?:(?:sure|ok|okay|yes),? )?(?:it['’]?s |it is |try |use )?", "", text)
    said = [word.strip(".,!\"'`") for word in reply.split()]
    if len(said) == 1 and len(said[0]) > 5 and not _describes(said[0]):
        return said
    return [word for word in said if _looks_made_up(word)] if len(said) <= 12 else []


def _spans(text: str) -> Iterator[Span]:
    yield from (match.span() for match in _BY_FORM.finditer(text))
    for pattern in (_BY_POSITION, _STATED_UNSPACED):
        for match in pattern.finditer(text):
            if not _NOT_A_VALUE.match(match[match.lastindex or 0]):
                yield match.span(match.lastindex or 0)
    for match in _ASSIGNED.finditer(text):
        group = match.lastindex or 0
        value = match[group] if group < 3 else match[group].rstrip(".!?")
        in_prose = group == 3 and "=" not in match[0] and not _looks_made_up(value)
        if len(value) > 3 and not in_prose and not _NOT_A_VALUE.match(value):
            yield match.start(group), match.start(group) + len(value)
    for name in _NAMED.finditer(text):
        yield from _stated(text, name)
    yield from (m.span(1) for m in _NAMED_AFTERWARDS.finditer(text) if _looks_made_up(m[1]))
    yield from (card.span() for card in _CARD.finditer(text) if _passes_luhn(card[0]))
    for run in _MANY_SHORT_WORDS.finditer(text):
        yield from _seed_phrases(run)


def _stated(text: str, name: re.Match[str]) -> Iterator[Span]:
    link = _STATED.match(text, name.end())
    start = link.end() if link else name.end() + 1
    is_ambiguous = name[1].lower() in _AMBIGUOUS_NAMES or name[1].lower().endswith(" key")
    if quoted := _QUOTED.match(text, start):
        if quoted[1] != REDACTED and (not is_ambiguous or _looks_made_up(quoted[1])):
            yield quoted.span(1)
        return
    clause = _CLAUSE.match(text, start)
    said = clause[0].split() if clause and text[start - 1] in " \n:=" else []
    if not clause or not said or _NOT_A_VALUE.match(said[0]) or clause[0][0].isspace():
        return
    if digits := re.match(r"\d{3,}(?:[ -]\d{2,})*(?!\S)(?! (?:char|bit|byte|day))", clause[0]):
        yield start, start + digits.end()
    elif _looks_made_up(said[0]):
        # With no "is", "pin numpy==2.0" is a verb and its object.
        if link or (name[1].lower() != "pin" and any(map(str.isdigit, said[0]))):
            ends_in_bang = text.startswith("! ", start + len(said[0])) and said[0][-1].isdigit()
            yield start, start + len(said[0]) + ends_in_bang
    elif link and not is_ambiguous and _gives_value(link, name) and _are_a_password(said):
        phrase = re.split(r"\s+(?:and|but|so|if|for|by the way|btw)\b", clause[0])[0]
        yield start, start + len(phrase)


def _gives_value(link: re.Match[str], name: re.Match[str]) -> bool:
    """Tell "set the password to X" from "send the password to X"."""
    around = name.string[max(name.start() - 40, 0) : link.end()]
    return link[0].split()[-1] != "to" or bool(_CHANGED.search(around))


def _are_a_password(said: list[str]) -> bool:
    first = said[0].lower()
    if first in FUNCTION_WORDS or first.isdigit() or _STATE.fullmatch(first):
        return False
    if len(said) == 1 and first.endswith(("ed", "ing")):
        return True  # "amazing" may well be one.
    return not all(map(_describes, said[:2]))


def _describes(word: str) -> bool:
    return word.lower() in FUNCTION_WORDS or bool(_DESCRIPTION.fullmatch(word.lower()))


def _looks_made_up(word: str) -> bool:
    if _TECHNICAL_NAME.fullmatch(word):
        return False
    if len(word) < 4 or re.fullmatch(r"[A-Za-z][a-z]*(?:[-'’/][a-z]+)?|\d+-[a-z]+|\W+", word):
        return False
    return bool(re.search(r"\d|[a-z][A-Z]|\w[!@#$%^&*_+=]|-\w+-", word))


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0


def _seed_phrases(run: re.Match[str]) -> Iterator[Span]:
    streak: list[re.Match[str]] = []
    for word in [*re.finditer("[A-Za-z]+", run[0]), None]:
        if word and word[0].lower() in seed_words():
            streak.append(word)
            continue
        if len(streak) >= _SEED_WORDS and not _is_plain_list(streak):
            yield run.start() + streak[0].start(), run.start() + streak[-1].end()
        streak = []


def _is_plain_list(streak: list[re.Match[str]]) -> bool:
    """Detect a list with commas and no valid checksum: groceries are seed words too."""
    commas = streak[0].string.count(",", streak[0].start(), streak[-1].end())
    if commas < _SEED_WORDS - 1 or len(streak) > 30:
        return False
    said = [word[0].lower() for word in streak]
    phrases = (part for size in (12, 15, 18, 21, 24) for part in (said[:size], said[-size:]))
    return not any(map(_bip39().check, map(" ".join, phrases)))


@cache
def seed_words() -> frozenset[str]:
    return frozenset(_bip39().wordlist)


@cache
def _bip39() -> "Mnemonic":
    from mnemonic import Mnemonic

    return Mnemonic("english")
