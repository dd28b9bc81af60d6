"""A statement reduced to what another must match to say the same thing."""

import re
from dataclasses import dataclass
from functools import lru_cache

from hippocampus.capture.rules import clauses, worth
from hippocampus.capture.rules.claims import Claim, Terms, canonical_terms, claim_of
from hippocampus.capture.rules.wording import OWNER, in_third_person
from hippocampus.language import lexicon as lex
from hippocampus.language.terms import identifiers, terms
from hippocampus.language.text import fold, one_line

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
LIKE = canonical_terms("like")[0]
# Words that frame a fact without changing it.
_FRAMING = frozenset(
    canonical_terms(
        """owner project use rely own keep get choose choice pick opt go based located now currently
        nowadays day always usually generally typically normally consistently tend clearly strongly
        definitely actually indeed much best successfully officially say mention note confirm
        observe tell come given rather follow diet run install"""
    )
)
_DENIAL = re.compile(
    r"\b(?:not|no|never|neither|nor|none|without|cannot|non|nicht|nie|kein\w*|pas|jamais|nao|nunca"
    r"|niet|не|нет|hat(?:e|es|ed)|dislik\w+|loath\w+|detest\w*|avoid\w*|stop(?:s|ped)|quits?"
    r"|refus\w+|g[ai]ves? up)\b|n't\b|[不没沒]|ない|ません|않"
)
# Small words that turn a statement into another one. Both must have the same.
_QUALIFIERS = re.compile(
    r"\b(?:before|after|above|below|under|off|down|against|until|since|if|unless|whether|or|only"
    r"|maybe|perhaps|probably|possibly|might|could|would|should|will|used to|former\w*|ex|once"
    r"|previous\w*|rarely|seldom|hardly|barely|almost|nearly|less|least|too|fake|false\w*|untrue"
    r"|wrong\w*|alleged\w*|supposed\w*|pretend\w*|den(?:y|ies|ied)|doubt\w*|fail\w*|plan(?:s|ning)"
    r"|hop(?:es|ing)|consider\w*|wants (?:to|an?)|except|agent|near|outside)\b"
)
_LOSER = re.compile(r"\b(?:than|instead of|over|from|prefer\w* (?!to\b).+? to) (.+?)(?= to |$)")
_SIDE_REMARK = re.compile(r"(?:,| and| but) not\b")
_STATES = lex.word_set("live work like love prefer be have use own")
_CALENDAR = frozenset(terms(" ".join(lex.CALENDAR)))
_THE_OWNER = re.compile(r"\b(?:(?:the|our|my) )(?:user|owner)\b(?! of\b)|^(?:user|owner)\b", re.I)
_CLEFT = re.compile(r"^(?:An? )?(.+?) (?:is|are) (what|where) (User .+)")


@dataclass(frozen=True)
class Gist:
    claim: Claim
    said: Terms
    # Names and numbers, in order.
    names: tuple[str, ...]
    figures: tuple[str, ...]
    # Denials, hedges, tense and what it is set against: equal in statements that agree.
    stance: tuple[object, ...]
    denies: bool


def about_the_owner(text: str) -> str:
    """Rewrite an opening "the user" or "my owner" as memories name the owner."""
    text = one_line(text).rstrip(". ")
    return _THE_OWNER.sub(OWNER, text, count=1) if _THE_OWNER.match(text) else text


def content_terms(text: str) -> list[str]:
    found = (_SYNONYMS.get(term, term) for term in canonical_terms(text))
    return [term for term in found if term not in _FRAMING]


def losers_in(text: str) -> Terms:
    """Return what something is preferred to, or was changed from."""
    found = _LOSER.findall(_SIDE_REMARK.sub(" than", fold(text)))
    return frozenset(content_terms(" ".join(found)))


@lru_cache(maxsize=20_000)
def gist_of(text: str) -> Gist:
    text = clauses.spell_out(_THE_OWNER.sub(OWNER, one_line(text)).rstrip(". "))
    if cleft := _CLEFT.match(text):  # "Porto is where User lives".
        is_common = lex.is_known(lex.bare(cleft[1].split()[0])) and cleft[2] == "what"
        what = cleft[1][0].lower() + cleft[1][1:] if is_common else cleft[1]
        text = f"{cleft[3]} in {what}" if cleft[2] == "where" else f"{cleft[3]} {what}"
    if re.match(r"(?:I|My) ", text):
        text = in_third_person(text, OWNER)
    claim, lowered = claim_of(text), _SIDE_REMARK.sub(" than", fold(text))
    ordered = content_terms(_DENIAL.sub(lambda m: " like " if m[0] in _DISLIKES else "", lowered))
    if claim.slot and claim.slot[0] == "home" and not claim.subject:
        ordered = [t for t in ordered if t not in content_terms("move")] + content_terms("live")
    tokens = tuple(text.split())
    opens_with_a_name = bool(tokens) and not lex.is_known(lex.bare(tokens[0]).removesuffix("'s"))
    names = content_terms(" ".join(worth.names_in(tokens[not opens_with_a_name :])))
    # Apart, so that "3 March" is "March 3".
    figures = [t for t in ordered if t[0].isdigit()] + [t for t in ordered if t in _CALENDAR]
    denials = len(_DENIAL.findall(lowered))
    qualifiers = sorted(set(_QUALIFIERS.findall(lowered)))
    return Gist(
        claim,
        frozenset(ordered),
        tuple(dict.fromkeys(names)),
        (*figures, *identifiers(text)),
        (denials, claim.ceases, _is_over(claim), qualifiers, sorted(losers_in(text))),
        denies=bool(denials) or claim.ceases,
    )


def _is_over(claim: Claim) -> bool:
    """Detect a past state: "User lived in Porto" is over, but "Atlas was released" holds."""
    clause = claim.clause
    if not clause or clause.aspect != "past" or clause.lemma not in _STATES:
        return False
    return not (claim.subject and clause.lemma == "be" and re.match(r"\w+ed\b", clause.tail))
