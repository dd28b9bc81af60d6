"""Changes of job and of partner, where the old statement and the new may share no word."""

from hippocampus.capture.rules import couples, occupations
from hippocampus.capture.rules.claims import Claim
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.language.patterns import lazy

_LONG_AGO_OR_BESIDE = lazy(
    r"\b(?:in \d{4}|when|after|once|first|(?:at|in) (?:college|school|uni\w*)"
    r"|side|summer|weekend|evening|part.time|\w+days)\b"
)


def changes_job(earlier: Claim, later: Claim, meaning: Meaning) -> bool:
    return _is_news(later) and all(_is_job(claim, meaning) for claim in (later, earlier))


def changes_employment(earlier: Claim, later: Claim, meaning: Meaning) -> bool:
    """Tell whether the speaker went out of work, or back into it."""

    def is_work(claim: Claim) -> bool:
        is_employed = claim.slot is not None and claim.slot[0] == "employer"
        return claim.positive and (is_employed or _is_job(claim, meaning))

    if occupations.is_out_of_work(later.text):
        # After news of one job, "I left my job" may be about the one before it.
        return is_work(earlier) and not _is_news(earlier)
    was_idle = occupations.is_out_of_work(earlier.text) and "retired" not in earlier.text
    return was_idle and is_work(later) and _is_news(later)


def changes_partner(earlier: Claim, later: Claim) -> bool:
    if parted := couples.parting(later.text):
        return couples.ends(parted, earlier.text)
    return couples.is_single(earlier.text) and couples.has_partner(later.text)


def _is_job(claim: Claim, meaning: Meaning) -> bool:
    if claim.slot:
        kind = claim.slot[0]
        return kind == "occupation" or (kind == "employer" and " as a" in claim.text)
    role = claim.role
    return occupations.is_one(role) or (
        occupations.could_be_one(role) and meaning.is_occupation(role)
    )


def _is_news(claim: Claim) -> bool:
    """Detect a new job, as "got a job as a clerk", unless it is long past or on the side."""
    clause = claim.clause if claim.slot else None
    is_done = clause and clause.aspect in ("past", "perfect")
    is_taken_up = clause and is_done and clause.lemma not in ("work", "have")
    return claim.marks_change or bool(is_taken_up and not _LONG_AGO_OR_BESIDE.search(claim.text))
