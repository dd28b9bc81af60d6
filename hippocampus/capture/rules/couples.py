"""The end of a relationship, which makes untrue what was known of "my boyfriend"."""

import re
from typing import NamedTuple

from hippocampus.language import lexicon as lex
from hippocampus.language.patterns import lazy

_ROLE = "|".join(sorted(lex.PARTNERS))
_NAME = r"(?!User\b)[A-Z][\w-]+"
_WHOM = rf"(?:(?:User's|their) (?P<role>{_ROLE}) ?)?(?P<name>{_NAME})?"
_AUXILIARIES = r"(?:(?:has|have|is|are|just|recently|finally|now) )*"
_PARTED = r"(?:(?:broke|broken|split) up|separated|(?:got )?divorced)"
# One that is dated by its year alone may be of an earlier partner, or long mended.
_LATELY = r"(?: (?:now|again|recently|(?:[a-z]+ |\w+day )+\d{4}-\d\d-\d\d|in [A-Z]\w+ \d{4}))?"
_PARTINGS = [
    lazy(rf"{parting}{_LATELY}")
    for parting in (
        rf"{_WHOM} and User {_AUXILIARIES}{_PARTED}",
        rf"User {_AUXILIARIES}(?:{_PARTED} (?:with|from)|divorced|dumped) {_WHOM}",
        rf"{_WHOM} {_AUXILIARIES}(?:{_PARTED} with|divorced|dumped) User",
    )
]
_AS_TOLD = lazy(
    rf"(?:(?i:my) (?:{_ROLE}) ?)?(?:{_NAME})?"
    rf"(?: and I {_AUXILIARIES}{_PARTED}| {_AUXILIARIES}(?:{_PARTED} with|divorced|dumped) me)"
    r"(?:$| (?:last|this|yesterday|today|recently|in|on)\b)"
)
_SINGLE = lazy(r"User is (?:now |newly )?single(?: now| again| these days)?")
_PARTNER = lazy(
    rf"User(?:'s(?: new)?| has(?: got)? an?(?: new)?) (?P<role>{_ROLE})(?![\w'])"
    r"|User is (?:dating|(?:going out|living) with(?= their (?:boy|girl)friend)"
    r"|(?:married|engaged) to) "
    rf"|{_NAME} and User (?:are|got) (?:married|engaged)"
)


class Parting(NamedTuple):
    """Both are empty for someone who is simply single."""

    role: str = ""
    name: str = ""


def tells_of_parting(said: str) -> bool:
    """Detect a break-up in the speaker's own words. The other functions take a memory's."""
    return bool(_AS_TOLD.match(said))


def parting(text: str) -> Parting | None:
    for pattern in _PARTINGS:
        if (found := pattern.fullmatch(text)) and (found["role"] or found["name"]):
            return Parting(found["role"] or "", found["name"] or "")
    return Parting() if is_single(text) else None


def is_single(text: str) -> bool:
    return bool(_SINGLE.fullmatch(text))


def has_partner(text: str) -> bool:
    return bool(_PARTNER.match(text)) and not parting(text)


def ends(parted: Parting, earlier: str) -> bool:
    """Tell whether the earlier statement takes the partner who has left to be the owner's."""
    partner = _PARTNER.match(earlier)
    if not partner or parting(earlier):
        return False
    if parted.name:
        return parted.name in re.findall(_NAME, earlier)
    return not parted.role or parted.role == partner["role"]
