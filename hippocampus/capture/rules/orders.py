"""When a new instruction to the agent withdraws or contradicts an earlier one."""

from typing import NamedTuple

from hippocampus.capture.rules.claims import Claim, Terms, canonical_terms
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.language import lexicon as lex
from hippocampus.language.patterns import lazy

_ORDER = lazy(r"\S+ wants the agent (?:not )?to (?:always |never |stop |only )?(\w+)([^;]*)")
_OCCASION = lazy(r" (?:when\w*|before|after|if|unless|for|on|about|to(?! the| an? )(?= [a-z]+ .)) ")
_MANNER = lazy(r"\b(?:in|to|as|with|by|at|via|using) (?:an? |the )?(\S+(?: \S+)?)")
_FILLER = frozenset(canonical_terms("use keep give make agent instead always now"))
# Between two instructions of one kind, these verbs say nothing.
_ADDRESSING = frozenset(canonical_terms("write answer call address"))
_LENGTHS = frozenset(canonical_terms("short long"))
_ALIKE = 0.35


class _Order(NamedTuple):
    verb: str
    # What to do, and when or to what end, as they were said.
    action: str
    occasion: str

    @property
    def terms(self) -> Terms:
        return _terms(f"{self.verb} {self.action} {self.occasion}")


def is_one(claim: Claim) -> bool:
    return bool(_ORDER.match(claim.text))


def overrides(earlier: Claim, later: Claim, meaning: Meaning) -> bool:
    """Tell whether both are instructions, and the agent cannot follow both."""
    old, new = _parse(earlier), _parse(later)
    if not old or not new or not old.terms or not new.terms or later.marks_addition:
        return False
    if earlier.positive != later.positive:
        # A narrower order is an exception, and leaves the rule standing.
        is_narrower = bool(new.occasion) and not old.occasion
        return new.terms <= old.terms or (old.terms <= new.terms and not is_narrower)
    gone, came = old.terms - new.terms - _ADDRESSING, new.terms - old.terms - _ADDRESSING
    if not later.positive or not gone or not came or max(len(gone), len(came)) > 2:
        return False
    if gone & _terms(old.occasion) or came & _terms(new.occasion):
        return False
    if gone & _LENGTHS and came & _LENGTHS:
        return True
    if gone & _terms(old.verb) or came & _terms(new.verb):
        return False
    are_figures = gone <= earlier.figures and came <= later.figures
    return are_figures or _are_alternatives(old, new, meaning)


def _are_alternatives(old: _Order, new: _Order, meaning: Meaning) -> bool:
    """Tell whether they choose between two ways, as "in French" and "in Dutch" do."""
    if "use" in (old.verb, new.verb) and (old.occasion or new.occasion):
        return True  # One tool for one purpose.
    ways = []
    for order in (old, new):
        own = (word for word in order.action.split() if _terms(word) - (old.terms & new.terms))
        ways.append(" ".join(own))
        chooses = order.verb in ("use", "be", "keep", "call", "book", "pick", "choose", "order")
        if not chooses and ways[-1] not in " ".join(_MANNER.findall(order.action)):
            return False
    # "Aisle seats" and "window seats" are two kinds of one thing.
    if _terms(old.action.rpartition(" ")[2]) & _terms(new.action.rpartition(" ")[2]):
        return True
    closeness = meaning.closeness(*ways)
    # "In French" and "in Markdown" go together, and so do "use Git" and "use Docker".
    may_add_up = old.verb == "use" or (closeness and old.action.startswith("in "))
    return closeness >= _ALIKE or (all(way[:1].isupper() for way in ways) and not may_add_up)


def _parse(claim: Claim) -> _Order | None:
    if not (found := _ORDER.match(claim.text.replace(" to switch to ", " to use "))):
        return None
    said = found[2].partition(", ")[0].partition(" instead of ")[0]
    action, *occasion = _OCCASION.split(f"{said} ", maxsplit=1)
    verb = lex.verb(found[1])
    return _Order(verb[0] if verb else found[1], action.strip(), "".join(occasion))


def _terms(text: str) -> Terms:
    return frozenset(canonical_terms(text)) - _FILLER
