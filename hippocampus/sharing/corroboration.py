"""Whether statements that agree are independent enough to be believed without the owner."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import combinations

from hippocampus.language.terms import terms
from hippocampus.language.text import fold, is_unspaced, words
from hippocampus.records.policy import Policy

_NEARLY_ALL = 0.9
# Statements within this part of the required gap are in lock-step.
_LOCK_STEP = 0.1


@dataclass(frozen=True)
class Statement:
    sender: str
    # The same for a key and its rotations. Empty if unsigned or revoked, which counts for nothing.
    key: str
    text: str
    at: datetime


@dataclass(frozen=True)
class Verdict:
    # Senders with distinct keys, in different words, at different times.
    independent: int
    # The largest share of the statements that one key made.
    influence: float
    look_alike_share: float
    # The conditions that are not met, as the owner is told.
    lacking: tuple[str, ...]

    @property
    def promotes(self) -> bool:
        return not self.lacking


def weigh(statements: Iterable[Statement], policy: Policy) -> Verdict:
    """Judge the independence of statements that all say the same thing, in any order."""
    signed = _without_copies(statement for statement in statements if statement.key)
    gap = timedelta(minutes=policy.corroboration_gap_minutes)
    independent = len(_independent(signed, gap))
    influence = max(Counter(s.key for s in signed).values()) / len(signed) if signed else 0.0
    look_alikes = {
        statement.sender
        for pair in combinations(signed, 2)
        if _look_alike(*pair, gap)
        for statement in pair
    }
    share = len(look_alikes) / len({s.sender for s in signed}) if signed else 0.0
    lacking = []
    if independent < policy.corroborating_senders:
        lacking.append(f"{independent} of {policy.corroborating_senders} independent senders")
    if influence > policy.sender_influence:
        lacking.append(f"one sender gives {influence:.0%} of the support")
    if share >= policy.look_alike_share:
        lacking.append(f"{share:.0%} of the senders look alike")
    return Verdict(independent, influence, share, tuple(lacking))


@lru_cache(maxsize=20_000)
def same_words(one: str, other: str) -> bool:
    """Tell if one is a copy, bar case, punctuation, small words, padding or a word in ten."""
    first, second = sorted((_wording(one), _wording(other)), key=lambda said: (len(said), said))
    return (
        terms(one) == terms(other)
        or f" {' '.join(first)} " in f" {' '.join(second)} "
        or SequenceMatcher(None, first, second, autojunk=False).ratio() >= _NEARLY_ALL
    )


def same_name(one: str, other: str) -> bool:
    """Tell if two names differ only in case, numbers and punctuation: bot1, Bot-2."""
    return re.sub(r"[\W\d_]", "", fold(one)) == re.sub(r"[\W\d_]", "", fold(other))


def _wording(text: str) -> list[str]:
    said = (word for word in words(text) if word not in ("a", "an", "the"))
    return [part for word in said for part in (word if is_unspaced(word) else [word])]


def _without_copies(statements: Iterable[Statement]) -> list[Statement]:
    """Return the statements oldest first, leaving out a sender's repeats of itself."""
    kept: list[Statement] = []
    for new in sorted(statements, key=lambda s: (s.at, s.sender, s.key, s.text)):
        if not any(old.sender == new.sender and same_words(old.text, new.text) for old in kept):
            kept.append(new)
    return kept


def _independent(oldest_first: list[Statement], gap: timedelta) -> list[Statement]:
    counted: list[Statement] = []
    for new in oldest_first:
        if all(
            old.sender != new.sender and new.at - old.at >= gap and not _look_alike(old, new, gap)
            for old in counted
        ):
            counted.append(new)
    return counted


def _look_alike(one: Statement, other: Statement, gap: timedelta) -> bool:
    return one.sender != other.sender and (
        one.key == other.key
        or same_name(one.sender, other.sender)
        or abs(one.at - other.at) < gap * _LOCK_STEP
        or same_words(one.text, other.text)
    )
