"""Finds who has which role: "my sister is Runa" names one, "my sister met Olav" does not."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from hippocampus.language import entities
from hippocampus.language.caching import cached_by_text
from hippocampus.language.entities import POSSESSIVE, Key, Token, key_of
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import FUNCTION_WORDS
from hippocampus.language.text import UNSPACED

_SYNONYMS = {
    other: first
    for first, *others in map(
        str.split,
        """mother mom mum mommy mummy mama,father dad daddy papa,sister sis,brother bro,
        grandmother grandma granny,grandfather grandpa grandad,child kid,boss manager supervisor,
        colleague coworker co-worker,neighbour neighbor,flatmate roommate housemate,doctor gp,
        husband hubby,dog puppy,cat kitten,friend buddy pal""".split(","),
    )
    for other in others
}
# Only these are named by a bare "my sister Runa": "my work Slack" names no work.
_ROLES = frozenset(_SYNONYMS.values()) | frozenset(
    """wife spouse partner girlfriend boyfriend fiance fiancee son daughter baby twin sibling aunt
    uncle cousin niece nephew grandson granddaughter stepson stepdaughter stepmother stepfather
    sister-in-law brother-in-law mother-in-law father-in-law son-in-law daughter-in-law teammate
    classmate cofounder co-founder client mentor student assistant intern teacher tutor coach
    trainer dentist therapist vet lawyer accountant landlord landlady plumber mechanic nanny
    hairdresser pet horse rabbit parrot project startup company employer band app boat""".split()
)
# "My little sister" is my sister; "my former boss" is not my boss.
_NEUTRAL_MODIFIERS = frozenset(
    """older elder eldest oldest younger youngest big little baby twin only other best good close
    dear new current lovely side main""".split()
)
_NOT_CURRENT = frozenset(
    "former ex old previous late last first future dream favourite favorite".split()
)
_MY = entities.MY_ABROAD | {"my", "our", "mia", "min"}
_MAX_ROLE_WORDS = 4

# The patterns read a sentence's shape: folded words, with @N for the name that is token N.
_WORD = rf"(?!(?:{'|'.join(sorted(FUNCTION_WORDS - {'other'}))}) )[^\W\d][\w-]* "
_ROLE = rf"(?P<role>(?:{_WORD}(?:'s )?){{0,{_MAX_ROLE_WORDS - 1}}}?{_WORD})"
_OWNED = rf"(?:my |@(?P<owner>\d+) 's ){_ROLE}"
_NAME = r"@(?P<name>\d+) "
_OPENS = r"(?:^|(?<=[,;:—–] )|(?<=\band )|(?<=\bbut )|(?<=\bthat ))"
_CLOSES = r"(?=$|[,;:()—–] |(?:and|but|who|now|from|since) )"
_IS = r"(?:is|'s|ist|es|est|er|ar|e) (?:now )?"
_IS_CALLED = r"(?:'s name is|(?:is|'s) (?:called|named)|heisst|se llama|s'appelle|heet|heter) "
_HAS = (
    r"(?:(?:am|is|are|have|has) )?"
    r"(?:have|has|got|owns?|adopted|runs?|started|founded|building|work(?:s|ing)? on) "
)
# Every pattern below holds one of these.
_CUES = ("my ", "'s ", "called ", "named ")
_STATED = [
    lazy(pattern)
    for pattern in (
        rf"{_OPENS}{_OWNED}(?:{_IS_CALLED}|{_IS}){_NAME}{_CLOSES}",
        rf"{_OPENS}{_OWNED}{_IS_CALLED}(?P<plain>{_WORD}){_CLOSES}",
        rf"{_OPENS}{_NAME}{_IS}{_OWNED}(?:{_CLOSES}|(?=at ))",
        rf"^{_NAME}, {_OWNED}, (?!and )",
        rf"{_NAME}\( {_OWNED}\) ",
        rf"{_OPENS}(?:(?:i|we|user)(?:'\w+)?|@(?P<owner>\d+)) {_HAS}an? {_ROLE}"
        rf"(?:called|named) {_NAME}",
    )
]
# In "I told my sister Olav had left", Olav is not the sister.
_NOT_TOLD = "".join(
    rf"(?<!\b{verb} )"
    for verb in "tell tells told show showed give gave sent bought promised reminded".split()
)
_APPOSITIONS = [
    lazy(rf"{_NOT_TOLD}(?<!\S){_OWNED}{rest}")
    for rest in (_NAME, rf"[,(] {_NAME}(?=$|\) |, (?!and |@|my ))")
]
# "my boss is priya" has the shape of "my boss is tall".
_GUESSED = lazy(rf"{_OPENS}{_OWNED}is (?P<plain>{_WORD})$")
_UNSPACED_NAMING = lazy(
    rf"(?:我的?|[私僕]の)(?P<role>[{UNSPACED}]{{1,5}}?)(?:的名字[叫是]|名叫|叫做?|の名前は)"
    rf"(?P<name>[{UNSPACED}]{{1,6}}?)(?:です|だ)?(?![{UNSPACED}])"
)
# Whatever follows one of these is about somebody else, or is only reported.
_CHANGES_SUBJECT = frozenset(
    """who whose whom which that while whereas because if whether said says told tells thinks
    thought heard knows asked asks wants hopes wishes believes he they i we you my our user
    someone somebody ; : — –""".split()
)
# After a second name, only these carry on about the first: "works at Equinor as a geologist".
_KEEPS_SUBJECT = frozenset("as in on since".split())
_QUALIFIES_NAME = frozenset("from of at in the next and or , (".split())


class Introduction(NamedTuple):
    # Empty for whoever is speaking.
    owner: Key
    role: tuple[str, ...]
    name: str
    is_sure: bool


class Description(NamedTuple):
    """A place in a question where a role may stand for a name."""

    owner: Key
    start: int
    following: list[Token]


def _tokens(sentence: str) -> list[Token]:
    """Tokenise a sentence, turning every way of saying "my" into that one token."""
    found: list[Token] = []
    parts = entities.tokens(sentence)
    for n, token in enumerate(parts):
        before = parts[n - 1].word if n else ""
        if token.word == POSSESSIVE and before == "user":
            start = found.pop().start
            start = found.pop().start if found and found[-1].word == "the" else start
            found.append(Token("my", start, token.end))
        elif token.word in _MY and not token.is_name:
            found.append(token._replace(word="my"))
        else:
            # German gives every noun a capital.
            is_noun = before in ("mein", "meine") and " " not in token.word
            found.append(token._replace(is_name=False) if is_noun else token)
    return found


def _canonical(role: list[str]) -> tuple[str, ...]:
    return tuple(_SYNONYMS.get(word, word) for word in role)


def role_of(word: str) -> str | None:
    """Return the role that a word names: "mother" for "mum"."""
    (role,) = _canonical([word])
    return role if role in _ROLES else None


def spellings(word: str) -> list[str]:
    """Return a role's synonyms, itself included."""
    (first,) = _canonical([word])
    return [first, *(other for other, same in _SYNONYMS.items() if same == first)]


@cached_by_text
def introductions(sentence: str) -> list[Introduction]:
    found = [
        Introduction((), (match["role"],), match["name"], is_sure=True)
        for match in (() if sentence.isascii() else _UNSPACED_NAMING.finditer(sentence))
    ]
    parts = _tokens(sentence)
    shape = "".join(f"@{n} " if part.is_name else f"{part.word} " for n, part in enumerate(parts))
    if ("my " not in shape and "@" not in shape) or not any(cue in shape for cue in _CUES):
        return found
    for pattern in (*_STATED, *_APPOSITIONS, _GUESSED):
        for match in pattern.finditer(shape):
            role, groups = _canonical(match["role"].split()), match.groupdict()
            if groups.get("name"):
                named = parts[int(match["name"])]
            else:
                named = parts[shape.count(" ", 0, match.start("plain"))]
            is_usual = role[-1] in _ROLES
            is_month = is_usual and named.word in entities.MONTHS_THAT_ARE_NAMES
            if (is_usual or pattern in _STATED) and (
                is_month or not entities.is_no_name(named.word)
            ):
                owner = key_of(parts[int(match["owner"])].word) if match["owner"] else ()
                name = sentence[named.start : named.end]
                found.append(Introduction(owner, role, name, pattern is not _GUESSED))
    return [one for one in found if _NOT_CURRENT.isdisjoint(one.role)]


def descriptions(question: str) -> Iterator[Description]:
    parts = _tokens(question)
    for n, part in enumerate(parts):
        following = parts[n + 1 : n + 2 + 2 * _MAX_ROLE_WORDS]
        if part.word == "my":
            yield Description((), part.start, following)
        elif part.word == POSSESSIVE and n and parts[n - 1].word not in FUNCTION_WORDS:
            yield Description(key_of(parts[n - 1].word), parts[n - 1].start, following)


def own_roles(question: str) -> set[str]:
    """Return the asker's own roles in a question: "sister", for "my little sister"."""
    found: set[str] = set()
    for description in descriptions(question):
        asked = [t.word for t in description.following if t.word not in _NEUTRAL_MODIFIERS]
        if not description.owner:
            found |= _ROLES.intersection(_canonical(asked[:1]))
    return found


def is_anothers(text: str, role: str, speaker: Key) -> bool:
    """Say whether the role is mentioned, and only ever as somebody else's: "Jon's sister"."""
    parts = [token for token in _tokens(text) if token.word not in _NEUTRAL_MODIFIERS]
    said = _canonical([token.word for token in parts])
    owners = [
        (n > 0 and said[n - 1] in ("his", "her", "their"))
        or (
            n > 1
            and said[n - 1] == POSSESSIVE
            and key_of(parts[n - 2].word) not in (speaker, ("owner",))
        )
        for n, word in enumerate(said)
        if word == role
    ]
    return bool(owners) and all(owners)


def hint_of(description: Description) -> re.Pattern[str]:
    """Return a quick pattern that any folded text which introduces this role must match."""
    either = "|".join(map(re.escape, spellings(description.following[0].word)))
    owners = "|".join(sorted(_MY))
    return re.compile(rf"(?:\b(?:{owners}|an?)|'s?) (?:\S+ ){{0,3}}(?:{either})\b")


def fit(description: Description, introduction: Introduction) -> tuple[int, bool] | None:
    """Match a description to an introduced role; return its end and whether it is exact."""
    asked = _canonical([token.word for token in description.following])
    role = introduction.role
    for skipped in range(len(role)):
        length = len(role) - skipped
        if POSSESSIVE in role[:skipped] or asked[:length] != role[skipped:]:
            continue
        last, *after = description.following[length - 1 :]
        if after and after[0].is_name and not entities.is_no_name(after[0].word):
            if not entities.may_be_same(key_of(after[0].word), key_of(introduction.name)):
                return None  # "my sister Edda"
            last = after[0]
        return last.end, _NEUTRAL_MODIFIERS.issuperset(role[:skipped])
    return None


def said_of(sentence: str, name: Key, asked: Key) -> str:
    """Return what a sentence says of its subject, if that is `name`. `asked` is the question.

    Of "Runa's husband works at Telenor" that is nothing, unless the question is about a husband.
    """
    parts = entities.tokens(sentence)
    while parts and not parts[0].is_name and key_of(parts[0].word) != name:
        if parts[0].word in _CHANGES_SUBJECT or not _leads_in(parts.pop(0).word):
            return ""
    if len(parts) < 2 or parts[1].word in _QUALIFIES_NAME:
        return ""
    subject, wanted = key_of(parts[0].word), _canonical(list(asked))
    if subject not in (name, name[:1]):
        return ""
    rest = parts[1:]
    if rest[0].word == POSSESSIVE:
        rest = rest[1:]
        if not rest or _canonical([rest[0].word])[0] not in wanted:
            return ""
    end = parts[0].end
    for token, after in zip_longest(rest, rest[1:]):
        (word,) = _canonical([token.word])
        if (
            word in _CHANGES_SUBJECT
            or word == POSSESSIVE
            or (word in _ROLES and word not in wanted)
        ):
            break
        end = token.end
        if token.is_name and not (after and after.word in _KEEPS_SUBJECT):
            break
    return sentence[parts[0].start : end]


def _leads_in(word: str) -> bool:
    return word in ("the", "and", "so", "also", "now", "today", "yesterday", "btw", "oh", ",")
