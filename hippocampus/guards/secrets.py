"""Finds secrets by their form or by what they are called, and leaves hashes and ids alone."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from hippocampus.core.terms import FUNCTION_WORDS

REDACTED = "[redacted]"
Span = tuple[int, int]

_BY_FORM = re.compile(
    r"""-----BEGIN[ A-Z0-9]*PRIVATE\ KEY[ A-Z]*-----
        (?:.{0,20000}?-----END[ A-Z0-9]*-----|(?:\s+[A-Za-z0-9+/=]{16,})*)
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
_BY_POSITION = re.compile(
    r"""://[^\s:/@]{0,200}:([^\s/]{1,200})@
    | \b(?:bearer|authorization:\s*(?:basic|token))\s+(?=\S{0,40}[0-9=])([\w.~+/=-]{8,})
    | (?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{16,})
    | [?&](?:key|sig|signature|auth)=([^\s&#]{8,})
    | --(?:password|token|api-key|secret)\ +([^\s$<-]\S{3,})
    | \bcurl\b[^\n]{0,200}?\ (?:-u|--user)\ +['"]?[^\s:]+:([^\s'"]+)""",
    re.VERBOSE | re.IGNORECASE,
)
_ASSIGNED = re.compile(
    r"""(?:token|secret|passw(?:or)?d|pwd|_pass|passphrase|credentials?|
        (?:api|access|secret|private|auth|license|signing|encryption)[_-]?key|(?-i:_KEY))
        ["']?\ {0,3}[=:]\ {0,3}(?:"([^"\n]{1,500})"|'([^'\n]{1,500})'|([^\s,;&"'()]++)(?!\())""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMES = (
    r"pass ?(?:word|phrase|code)|passwd|pwd?|pin(?: code| number)?|cv[vc]|token|secret"
    r"|(?:api|access|secret|private|licen[cs]e|recovery|encryption|wi-?fi|wpa2?|ssh)[ -]key"
    r"|(?:recovery|backup|security|2fa|one-time|alarm|unlock) codes?|(?:seed|recovery) phrase"
    r"|\w{0,12}passwort|kennwort|contraseña|mot de passe|senha|wachtwoord|пароль|hasło"
)
_NAMED = re.compile(rf"\b({_NAMES})\b", re.IGNORECASE)
_STATED = re.compile(
    r"(?:\s+(?:for|to|of|on|at|in|de|du|für|от)(?:\s+[^\s,;:]+){1,6}?)??"
    r"(?:\s*[:=]\s*|(?:['’]s|\s+(?:is|was|are|to|ist|lautet|es|est|é|[-—–]"
    r"|(?:has |was |is )?(?:been )?(?:changed|set|reset) to))(?:\s+(?:now|still|just))?:?\s+)",
    re.IGNORECASE,
)
_STATED_UNSPACED = re.compile(
    r"(?:密码|密碼|パスワード|비밀번호|暗証番号)\s*(?:是|为|為|は|는|[:：])\s*([!-~]{3,})"
)
_QUOTED = re.compile(r"""["'“‘`]([^"'”’`\n]{1,200})["'”’`]""")
_CLAUSE = re.compile(r"(?:(?![,.;!?](?:\s|$))[^\n]){1,200}")
# Said of a password rather than as one.
_DESCRIPTION = re.compile(
    r"\w+(?:ed|ing|ly)|(?:in)?(?:correct|valid|secure)|wrong|right|weak|strong|long|short|bad|good"
    r"|fine|ok|okay|safe|old|new|same|different|blank|empty|easy|hard|simple|complex|lost|gone"
    r"|stolen|forgotten|written|hidden|broken|kept|set|reset|sent|due|optional|case.sensitive"
    r"|unknown|unique|terrible|important|enough|now|never|always|something|less|more|only|\w+n't"
)
# These name other things too, so only a value that looks made up counts.
_AMBIGUOUS_NAMES = frozenset({"token", "secret", "pin", "pw", "pwd"})
_NOT_A_VALUE = re.compile(r"[$<{%*\[]|(?:true|false|none|null|str|string|int)$|\w+[.\[]\w+[.(\[]")
_CARD = re.compile(
    r"(?<![\w-])(?:[2-6]\d{3}(?:[ .-]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})(?![\w]|-\w)"
)
_SEED_WORDS = 12
_MANY_SHORT_WORDS = re.compile(rf"\b(?:[A-Za-z]{{3,8}}\b[\s\d.,)]*+){{{_SEED_WORDS},}}")


def find(text: str) -> list[str]:
    """The secrets in a text, so that an echo of one can be redacted too."""
    return [text[start:end] for start, end in _spans(text)]


def redact(text: str, known: Iterable[str] = ()) -> str:
    pieces, position = [], 0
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
    question = text[-200:]
    return question.endswith("?") and bool(_NAMED.search(question))


def in_answer(text: str) -> list[str]:
    """The secret in a short reply to "what is the password?"."""
    said = [word.strip(".,!\"'") for word in text.split()]
    if len(said) == 1 and len(said[0]) > 5:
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
        if len(value) > 3 and not in_prose and not _NOT_A_VALUE.match(value.lower()):
            yield match.start(group), match.start(group) + len(value)
    for name in _NAMED.finditer(text):
        yield from _stated(text, name)
    yield from (card.span() for card in _CARD.finditer(text) if _passes_luhn(card[0]))
    for run in _MANY_SHORT_WORDS.finditer(text):
        yield from _seed_phrases(run)


def _stated(text: str, name: re.Match[str]) -> Iterator[Span]:
    link = _STATED.match(text, name.end())
    start = link.end() if link else name.end() + 1
    if (quoted := _QUOTED.match(text, start)) and quoted[1] != REDACTED:
        if name[1].lower() not in _AMBIGUOUS_NAMES or _looks_made_up(quoted[1]):
            yield quoted.span(1)
        return
    clause = _CLAUSE.match(text, start)
    said = clause[0].split() if clause and text[start - 1] in " \n:=" else []
    if not clause or not said or _NOT_A_VALUE.match(said[0]) or clause[0][0].isspace():
        return
    if digits := re.match(r"\d{3,}(?:[ -]\d{2,})*(?!\S)(?! (?:char|bit|byte|day))", clause[0]):
        yield start, start + digits.end()
    elif _looks_made_up(said[0]) and (link or any(map(str.isdigit, said[0]))):
        yield start, start + len(said[0])
    elif link and name[1].lower() not in _AMBIGUOUS_NAMES and _states_plain_words(link[0], said):
        phrase = re.split(r"\s+(?:and|but|so|if|for|by the way|btw)\b", clause[0])[0]
        yield start, start + len(phrase)


def _states_plain_words(link: str, said: list[str]) -> bool:
    def describes(word: str) -> bool:
        return word.lower() in FUNCTION_WORDS or bool(_DESCRIPTION.fullmatch(word.lower()))

    if link.split()[-1] == "to" and len(said) > 1:  # "a password to log in with"
        return False
    if said[0].lower() in FUNCTION_WORDS or said[0].isdigit():
        return False
    return not all(map(describes, said[:2]))


def _looks_made_up(word: str) -> bool:
    if len(word) < 4 or re.fullmatch(r"[A-Za-z][a-z]*(?:[-'’/][a-z]+)?|\d+-[a-z]+|\W+", word):
        return False
    return bool(re.search(r"\d|[a-z][A-Z]|\w[!@#$%^&*_+=]|-\w+-", word))


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0


def _seed_phrases(run: re.Match[str]) -> Iterator[Span]:
    streak: list[re.Match[str]] = []
    for word in [*re.finditer("[A-Za-z]+", run[0]), None]:
        if word and word[0].lower() in _seed_vocabulary():
            streak.append(word)
            continue
        if len(streak) >= _SEED_WORDS:
            yield run.start() + streak[0].start(), run.start() + streak[-1].end()
        streak = []


@cache
def _seed_vocabulary() -> frozenset[str]:
    from mnemonic import Mnemonic

    return frozenset(Mnemonic("english").wordlist)
