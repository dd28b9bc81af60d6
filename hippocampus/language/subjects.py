"""Whom a sentence is about: the owner, or somebody whom the owner speaks of."""

from typing import NamedTuple

from hippocampus.language import entities, roles
from hippocampus.language.matching import content_words

_FIRST_PERSON = frozenset("i im ive me myself we us user owner".split())
_SECOND_PERSON = frozenset("you yourself u".split())
_THIRD_PERSON = frozenset("he hes him his she shes her hers".split())
_POSSESSIVES = frozenset("my our your his her their".split()) | {entities.POSSESSIVE}


class Subject(NamedTuple):
    # The owner acts or is acted on. "My" alone does not count.
    has_owner: bool
    # As in "my mother" and "Jon's vet", under one name for each role.
    roles: frozenset[str]
    # The capitalised words that it opens with.
    opening: str
    has_third_person: bool
    words: frozenset[str]

    @property
    def has_others(self) -> bool:
        return bool(self.roles) or self.has_third_person


def subject_of(sentence: str, *, by_agent: bool = False) -> Subject:
    """Read who is in a sentence. The agent calls the owner "you"."""
    tokens = entities.tokens(sentence)
    said = [token.word for token in tokens]
    own = _SECOND_PERSON if by_agent else _FIRST_PERSON
    has_owner = any(
        word.partition("'")[0] in own and following != entities.POSSESSIVE
        for word, following in zip(said, [*said[1:], ""], strict=False)
    )
    possessed = (
        roles.role_of(word)
        for n, word in enumerate(said)
        if n == 0 or not _POSSESSIVES.isdisjoint(said[max(n - 2, 0) : n])
    )
    return Subject(
        has_owner,
        frozenset(filter(None, possessed)),
        tokens[0].word if tokens and tokens[0].is_name else "",
        not _THIRD_PERSON.isdisjoint(said),
        frozenset(content_words(sentence)),
    )


def is_about_another(fact: Subject, other: Subject) -> bool:
    """Say whether `other` is plainly about somebody else than `fact` is."""
    if not fact.roles:
        return fact.has_owner and not fact.has_others and other.has_others and not other.has_owner
    if fact.roles & other.roles:
        return False
    return bool(other.roles) or (other.has_owner and not other.has_third_person)
