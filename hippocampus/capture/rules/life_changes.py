"""Changes of job and of partner, where the old statement and the new may share no word."""

import re

from hippocampus.capture.rules.claims import OUT_OF_WORK, PARTING, Claim
from hippocampus.language import lexicon as lex
from hippocampus.language.patterns import lazy
from hippocampus.language.text import words

_LONG_AGO_OR_BESIDE = lazy(
    r"\b(?:in \d{4}|when|after|once|first|(?:at|in) (?:college|school|uni\w*)"
    r"|side|summer|weekend|evening|part.time|\w+days)\b"
)
_HAS_PARTNER = lazy(
    rf"User(?:'s| has(?: got)? an?)(?: new)? ({'|'.join(sorted(lex.PARTNERS))})(?![\w'])"
    r"|User is (?:dating|(?:married|engaged) to) |[A-Z]\w+ and User (?:are|got) (?:married|engaged)"
)


def changes_job(earlier: Claim, later: Claim) -> bool:
    return _is_news(later) and earlier.is_job and later.is_job


def changes_employment(earlier: Claim, later: Claim) -> bool:
    """Tell whether the speaker went out of work, or back into it."""
    if OUT_OF_WORK.fullmatch(later.text):
        # After news of one job, "I left my job" may be about the one before it.
        return _is_work(earlier) and not _is_news(earlier)
    was_idle = bool(OUT_OF_WORK.fullmatch(earlier.text)) and "retired" not in earlier.text
    return was_idle and _is_work(later) and _is_news(later)


def changes_partner(earlier: Claim, later: Claim) -> bool:
    if not PARTING.fullmatch(later.text):
        return earlier.text.startswith("User is single") and bool(_HAS_PARTNER.match(later.text))
    if not _HAS_PARTNER.match(earlier.text) or PARTING.fullmatch(earlier.text):
        return False
    names = {name.lower() for name in re.findall(r"[A-Z]\w+", later.text)} - lex.CALENDAR - {"user"}
    return (names or lex.PARTNERS.intersection(words(later.text))) <= set(words(earlier.text))


def _is_work(claim: Claim) -> bool:
    return claim.positive and (claim.is_job or (claim.slot or [""])[0] == "employer")


def _is_news(claim: Claim) -> bool:
    """Detect a new job, as "got a job as a clerk", unless it is long past or on the side."""
    clause = claim.clause if claim.slot else None
    is_done = clause and clause.aspect in ("past", "perfect")
    is_taken_up = clause and is_done and clause.lemma not in ("work", "have")
    return claim.marks_change or bool(is_taken_up and not _LONG_AGO_OR_BESIDE.search(claim.text))
