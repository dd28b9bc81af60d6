"""Cuts a sentence that gave two facts down to the clause that gave one of them."""

import re

from hippocampus.language.matching import Holds
from hippocampus.language.terms import terms

_CLAUSE_END = re.compile(r"[,;，。]|(?<!\s)\s++(?:and|but|so|because)\s+", re.IGNORECASE)


def clauses(quote: str) -> list[str]:
    return [part.strip() for part in _CLAUSE_END.split(quote)]


def own_clause(quote: str, content: str, holds: Holds) -> str:
    """Return the clause closest to `content` that `holds` does not match, or ""."""
    own = set(terms(content))
    allowed = [clause for clause in clauses(quote) if not holds(clause)]
    best = max(allowed, key=lambda clause: len(own & set(terms(clause))), default="")
    return best if own & set(terms(best)) else ""
