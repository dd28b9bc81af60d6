"""How the statements of different speakers bear on one another.

Vectors put "dark mode" beside "light mode", so they decide nothing here. A paraphrase that is
missed waits for the owner, but a false match would promote something that nobody confirmed.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from hippocampus.core.terms import identifiers, terms
from hippocampus.core.text import fold, one_line, sentences, words
from hippocampus.encode.rules import clauses, worth
from hippocampus.encode.rules import lexicon as lex
from hippocampus.encode.rules.claims import Claim, Terms, canonical_terms, claim_of
from hippocampus.encode.rules.meaning import Meaning
from hippocampus.encode.rules.relations import relation
from hippocampus.encode.rules.wording import OWNER, in_third_person

_SAME_MEANING = """like love enjoy prefer preference favour favourite adore fond fan keen want,
    live reside resident home,work employed employer employee job,release ship launch publish,
    finish complete completion,start begin,buy purchase,move migrate migration switch relocate,
    mode theme scheme,postgres postgresql,database db,repository repo,deadline due,postpone delay,
    approve approval"""
_SYNONYMS = {
    term: canonical_terms(first)[0]
    for first, *others in map(str.split, _SAME_MEANING.split(","))
    for term in canonical_terms(" ".join(others))
}
_DISLIKES = {form for verb in worth.DISLIKING for form in (verb, f"{verb}s")}
_LIKE = canonical_terms("like")[0]
# Words that frame a fact without changing it.
_FRAMING = frozenset(
    canonical_terms(
        """owner project use rely own keep get choose choice pick opt go based located now currently
        nowadays day always usually generally typically normally consistently tend clearly strongly
        definitely actually indeed much best successfully officially say mention note confirm
        observe tell come given"""
    )
)
_DENIAL = re.compile(
    r"\b(?:not|no|never|neither|nor|none|without|cannot|non|nicht|nie|kein\w*|pas|jamais|nao|nunca"
    r"|niet|не|нет|hat(?:e|es|ed)|dislik\w+|loath\w+|detest\w*|avoid\w*|stop(?:s|ped)|quits?"
    r"|refus\w+|g[ai]ves? up)\b|n't\b|[不没沒]|ない|ません|않"
)
# Small words that turn a statement into another one. Both must have the same.
_TURNS = re.compile(
    r"\b(?:before|after|above|below|under|off|down|against|until|since|if|unless|whether|or|only"
    r"|maybe|perhaps|probably|possibly|might|could|would|should|will|used to|former\w*|ex|once"
    r"|previous\w*|rarely|seldom|hardly|barely|almost|nearly|less|least|too|fake|false\w*|untrue"
    r"|wrong\w*|alleged\w*|supposed\w*|pretend\w*|den(?:y|ies|ied)|doubt\w*|fail\w*|plan(?:s|ning)"
    r"|hop(?:es|ing)|consider\w*|wants (?:to|an?)|except|agent)\b"
)
_LOSER = re.compile(r"\b(?:than|instead of|over|from|prefer\w* (?!to\b).+? to) (.+?)(?= to |$)")
_SIDE_REMARK = re.compile(r"(?:,| and| but) not\b")
_STATES = lex.word_set("live work like love prefer be have use own")
_PEOPLE = frozenset(canonical_terms(" ".join(lex.FAMILY | lex.SEVERAL)))
_CALENDAR = frozenset(terms(" ".join(lex.CALENDAR)))
_THE_OWNER = re.compile(r"\b(?:(?:the|our|my) )(?:user|owner)\b(?! of\b)|^(?:user|owner)\b", re.I)
_MAX_ASIDES = 3


@dataclass(frozen=True)
class _Gist:
    claim: Claim
    said: Terms
    # Names and numbers, in order.
    names: tuple[str, ...]
    figures: tuple[str, ...]
    # Denials, hedges, tense and what it is set against: equal in statements that agree.
    stance: tuple[object, ...]
    denies: bool


def about_the_owner(text: str) -> str:
    """With the owner named as memories name them."""
    return _THE_OWNER.sub(OWNER, one_line(text)).rstrip(". ")


def supports(statement: str, claim: str) -> bool:
    """Whether the statement says everything that the claim does, and little else."""
    if words(statement) == words(claim):
        return True
    given, wanted = _gist(statement), _gist(claim)
    if not wanted.said or not wanted.said <= given.said or given.stance != wanted.stance:
        return False
    if given.figures != wanted.figures or _are_swapped(given, wanted):
        return False
    asides = given.said - wanted.said
    return _same_party(given, wanted) and (not asides or _are_asides(asides, given))


def conflict(one: str, other: str, meaning: Meaning) -> bool:
    """Whether some sentence of one cannot hold together with some sentence of the other."""
    return any(
        _clash(_gist(first), _gist(second), meaning)
        for first in sentences(one)
        for second in sentences(other)
    )


def is_stated_in(claim: str, passages: list[str]) -> bool:
    """For instructions, where "Keep answers brief" says that the owner likes brief answers."""

    def states(passage: str, sentence: str) -> bool:
        given, wanted = _gist(passage), _gist(sentence)
        needed = wanted.said - {_LIKE} - set(terms("agent assistant"))
        is_most_of_it = len(needed) >= 3 or 2 * len(needed) >= len(given.said - {_LIKE})
        return (
            bool(needed)
            and needed <= given.said
            and is_most_of_it
            and given.denies == wanted.denies
            and not _are_swapped(given, wanted)
            and _losers(sentence) <= _losers(passage)
            and not needed & _losers(passage) - _losers(sentence)
        )

    return all(any(states(passage, one) for passage in passages) for one in sentences(claim))


def essence(text: str) -> str:
    """The same for most wordings of one statement."""
    gist = _gist(text)
    return repr((sorted(gist.said), gist.figures, gist.stance))


def cues(text: str) -> str:
    """What to look for among other memories."""
    claim = _gist(text).claim
    slot = (
        {"home": "live home", "employer": "work job"}.get(claim.slot[0], "") if claim.slot else ""
    )
    return f"{text} {slot}"


def _content(text: str) -> list[str]:
    found = (_SYNONYMS.get(term, term) for term in canonical_terms(text))
    return [term for term in found if term not in _FRAMING]


def _losers(text: str) -> Terms:
    found = _LOSER.findall(_SIDE_REMARK.sub(" than", fold(text)))
    return frozenset(_content(" ".join(found)))


@lru_cache(maxsize=20_000)
def _gist(text: str) -> _Gist:
    text = clauses.spell_out(about_the_owner(text))
    if re.match(r"(?:I|My) ", text):
        text = in_third_person(text, OWNER)
    claim, lowered = claim_of(text), _SIDE_REMARK.sub(" than", fold(text))
    ordered = _content(_DENIAL.sub(lambda m: " like " * (m[0] in _DISLIKES), lowered))
    if claim.slot and claim.slot[0] == "home":
        ordered = [t for t in ordered if t not in _content("move")] + _content("live")
    tokens = tuple(text.split())
    opens_with_a_name = bool(tokens) and not lex.is_known(lex.bare(tokens[0]).removesuffix("'s"))
    names = _content(" ".join(worth.names_in(tokens[not opens_with_a_name :])))
    figures = [term for term in ordered if term[0].isdigit() or term in _CALENDAR]
    clause, denials = claim.clause, len(_DENIAL.findall(lowered))
    is_over = clause is not None and clause.aspect == "past" and clause.lemma in _STATES
    turns = sorted(set(_TURNS.findall(lowered)))
    return _Gist(
        claim,
        frozenset(ordered),
        tuple(dict.fromkeys(names)),
        (*figures, *identifiers(text)),
        (denials, claim.ceases, is_over, turns, sorted(_losers(text))),
        denies=bool(denials) or claim.ceases,
    )


def _are_swapped(one: _Gist, other: _Gist) -> bool:
    """ "Ann manages Bob" and "Bob manages Ann", but not "Bob is managed by Ann"."""
    first, second = (
        [term for term in dict.fromkeys(_content(gist.claim.text)) if term in one.said & other.said]
        for gist in (one, other)
    )
    if not one.claim.clause or not other.claim.clause:
        # With no grammar to go by, only the order says who does what to whom.
        return first != second and not (one.claim.clause or other.claim.clause)
    is_turned = (" by " in one.claim.text) != (" by " in other.claim.text)
    subjects = [set(_content(" ".join(gist.claim.subject))) for gist in (one, other)]
    is_exchanged = all(subjects) and subjects[0].isdisjoint(subjects[1])
    if is_turned:
        return not is_exchanged and len(one.names) > 1
    if one.claim.clause.lemma != other.claim.clause.lemma and "be" in (
        one.claim.clause.lemma,
        other.claim.clause.lemma,
    ):
        return False
    named = {*one.names, *other.names}
    return is_exchanged or [t for t in first if t in named] != [t for t in second if t in named]


def _same_party(one: _Gist, other: _Gist) -> bool:
    """ "User" is no search term, so "User has a dog" would otherwise match "It is a dog"."""
    return len({bool(re.search(r"\bUser\b", gist.claim.text)) for gist in (one, other)}) == 1


def _are_asides(extra: Terms, gist: _Gist) -> bool:
    """Detail, rather than another subject, verb, name or person."""
    clause = gist.claim.clause
    if not clause or len(extra) > _MAX_ASIDES or len(sentences(gist.claim.text)) > 1:
        return False
    weighty = {*gist.names, *_PEOPLE, *_content(clause.lemma), _LIKE}
    if gist.claim.text.startswith(OWNER) or clause.lemma != "be":
        weighty |= set(_content(" ".join(clause.subject)))
    return extra.isdisjoint(weighty)


def _clash(one: _Gist, other: _Gist, meaning: Meaning) -> bool:
    for earlier, later in ((one.claim, other.claim), (other.claim, one.claim)):
        if relation(earlier, later, meaning, corrects=False) in ("replaces", "may_replace"):
            return not (one.said == other.said and one.stance == other.stance)
    if not one.said or not other.said:
        return False
    if one.denies != other.denies:
        denial, statement = (one, other) if one.denies else (other, one)
        return denial.said <= statement.said and denial.claim.subject <= statement.said
    if one.said == other.said:
        losers = _losers(one.claim.text), _losers(other.claim.text)
        return all(losers) and losers[0] != losers[1]
    # The same thing said of a named subject, with another number.
    frames = [gist.said - set(gist.figures) for gist in (one, other)]
    is_setting = bool(one.claim.subject) and not one.claim.is_event and not one.denies
    return is_setting and frames[0] == frames[1] and bool(one.figures and other.figures)
