"""How the statements of different speakers bear on one another.

Vectors put "dark mode" beside "light mode", so they decide nothing here. A paraphrase that is
missed waits for the owner, but a false match would promote something that nobody confirmed.
"""

import re

from hippocampus.capture.gist import LIKE, Gist, content_terms, gist_of, losers_in
from hippocampus.capture.rules.claims import Terms, canonical_terms
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.relations import relation
from hippocampus.capture.rules.wording import OWNER
from hippocampus.language import lexicon as lex
from hippocampus.language.terms import terms
from hippocampus.language.text import sentences, words

_PEOPLE = frozenset(canonical_terms(" ".join(lex.FAMILY | lex.SEVERAL)))
_MAX_ASIDES = 3
_SLOT_WORDS = {"home": "live home", "employer": "work job"}


def supports(statement: str, claim: str) -> bool:
    """Tell whether the statement says everything that the claim does, and little else."""
    if words(statement) == words(claim):
        return True
    given, wanted = gist_of(statement), gist_of(claim)
    if not wanted.said or not wanted.said <= given.said or given.stance != wanted.stance:
        return False
    if given.figures != wanted.figures or _are_swapped(given, wanted):
        return False
    asides = given.said - wanted.said
    return _same_party(given, wanted) and (not asides or _are_asides(asides, given))


def conflict(one: str, other: str, meaning: Meaning) -> bool:
    """Tell whether some sentence of one contradicts some sentence of the other."""
    return any(
        _clash(gist_of(first), gist_of(second), meaning)
        and not (supports(first, second) or supports(second, first))
        for first in sentences(one)
        for second in sentences(other)
    )


def may_conflict(one: str, other: str, meaning: Meaning) -> bool:
    """Tell whether they conflict or may, as "Atlas uses Postgres" and "Atlas uses MySQL"."""
    first, second = gist_of(one), gist_of(other)
    frames = [(gist.claim.subject, gist.claim.verb, gist.stance) for gist in (first, second)]
    is_rival = (
        frames[0] == frames[1]
        and first.claim.verb in ("use", "decide")
        and _differ_in_one_word(first, second)
        and bool(first.said & second.said)
    )
    return is_rival or conflict(one, other, meaning)


def is_stated_in(claim: str, passages: list[str]) -> bool:
    """Tell whether instructions state the claim: "Keep answers brief" states a preference."""

    def states(passage: str, sentence: str) -> bool:
        given, wanted = gist_of(passage), gist_of(sentence)
        needed = wanted.said - {LIKE} - set(terms("agent assistant"))
        is_most_of_it = len(needed) >= 3 or 2 * len(needed) >= len(given.said - {LIKE})
        return (
            bool(needed)
            and needed <= given.said
            and is_most_of_it
            and given.denies == wanted.denies
            and not _are_swapped(given, wanted)
            and losers_in(sentence) <= losers_in(passage)
            and not needed & losers_in(passage) - losers_in(sentence)
        )

    return all(any(states(passage, one) for passage in passages) for one in sentences(claim))


def essence(text: str) -> str:
    """Return a key that is the same for most wordings of one statement."""
    gist = gist_of(text)
    return repr((sorted(gist.said), gist.figures, gist.stance))


def cues(text: str) -> str:
    """Return the words by which to look up related memories."""
    slot = gist_of(text).claim.slot
    return f"{text} {_SLOT_WORDS.get(slot[0], '') if slot else ''}"


def _are_swapped(one: Gist, other: Gist) -> bool:
    """Detect swapped roles, as in "Ann manages Bob" and "Bob manages Ann"."""
    common = one.said & other.said
    first, second = (
        [term for term in dict.fromkeys(content_terms(gist.claim.text)) if term in common]
        for gist in (one, other)
    )
    if not one.claim.clause or not other.claim.clause:
        # With no grammar to go by, only the order says who does what to whom.
        return first != second and not (one.claim.clause or other.claim.clause)
    is_turned = (" by " in one.claim.text) != (" by " in other.claim.text)
    subjects = [set(content_terms(" ".join(gist.claim.subject))) for gist in (one, other)]
    is_exchanged = all(subjects) and subjects[0].isdisjoint(subjects[1])
    if is_turned:
        return not is_exchanged and len(one.names) > 1
    verbs = {one.claim.clause.lemma, other.claim.clause.lemma}
    if len(verbs) == 2 and "be" in verbs:
        return False
    named = {*one.names, *other.names}
    return is_exchanged or [t for t in first if t in named] != [t for t in second if t in named]


def _same_party(one: Gist, other: Gist) -> bool:
    """Tell whether both or neither are about the owner, since "User" is no search term."""
    said = [gist.claim.text for gist in (one, other)]
    has_or_is = {found[1] for text in said if (found := re.match(r"User (has|is) an? ", text))}
    return len({bool(re.search(r"\bUser\b", text)) for text in said}) == 1 and len(has_or_is) < 2


def _are_asides(extra: Terms, gist: Gist) -> bool:
    """Tell whether the extra terms are detail, not another subject, verb, name or person."""
    clause = gist.claim.clause
    if not clause or len(extra) > _MAX_ASIDES or len(sentences(gist.claim.text)) > 1:
        return False
    weighty = {*gist.names, *_PEOPLE, *content_terms(clause.lemma), LIKE}
    if gist.claim.text.startswith(OWNER) or clause.lemma != "be":
        weighty |= set(content_terms(" ".join(clause.subject)))
    return extra.isdisjoint(weighty)


def _differ_in_one_word(one: Gist, other: Gist) -> bool:
    return len(one.said - other.said) == len(other.said - one.said) == 1 and _same_party(one, other)


def _clash(one: Gist, other: Gist, meaning: Meaning) -> bool:
    for earlier, later in ((one.claim, other.claim), (other.claim, one.claim)):
        if relation(earlier, later, meaning, corrects=False) in ("replaces", "may_replace"):
            return True
    if not one.said or not other.said:
        return False
    if one.denies != other.denies:
        denial, statement = (one, other) if one.denies else (other, one)
        return denial.said <= statement.said and denial.claim.subject <= statement.said
    if one.said == other.said:
        losers = losers_in(one.claim.text), losers_in(other.claim.text)
        return all(losers) and losers[0] != losers[1]
    if _differ_in_one_word(one, other) and LIKE in one.said & other.said and not one.denies:
        # "Dark themes" and "light mode" are two kinds of one thing; "tea" and "jazz" are not.
        heads = {content_terms(gist.claim.text)[-1] for gist in (one, other)}
        return len(heads) == 1 and heads != {LIKE}
    # The same thing said of a named subject, with another number.
    frames = [gist.said - set(gist.figures) for gist in (one, other)]
    is_setting = bool(one.claim.subject) and not one.claim.is_event and not one.denies
    return is_setting and frames[0] == frames[1] and bool(one.figures and other.figures)
