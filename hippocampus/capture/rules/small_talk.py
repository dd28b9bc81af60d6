"""Turns of phrase that have the grammar of a lasting fact, but state none."""

import re

from hippocampus.capture.rules import occupations
from hippocampus.capture.rules.clauses import Clause
from hippocampus.language import lexicon as lex
from hippocampus.language.patterns import lazy

PASSING_STATES = lex.word_set(
    "sure sorry glad happy fine good great ok okay well back here there ready done tired hungry "
    "busy curious confused lost stuck late grateful thankful able about all alright right wrong "
    "bored off out open excited amazed impressed surprised intrigued unsure certain aware kidding "
    "bad knackered shattered exhausted beat wiped pooped sleepy starving famished peckish thirsty "
    "freezing boiling hungover drunk tipsy gutted chuffed fuming swamped slammed"
)
_DEGREES = lex.word_set("a bit little pretty super")
_SELF_REPROACH = lex.word_set("idiot fool moron mess wreck disaster")
_OUTLOOK = lazy(
    r"(?:to )?be (?:so |really |pretty )?(?:great|fun|amazing|awesome|good|fine|epic|awful|rough)$"
)
_MADDENS = lazy(r"(.+?) (?:crazy|mad|nuts|insane|bonkers|up the wall|round the bend)\b")
_HOW_LONG = ("since ", "for years", "for ages", "all my life")
# By verb, how the rest of the clause begins.
_IDIOMS = {
    "be": r"all over the (?:place|shop)",
    "die": r"to |for an? |of (?:boredom|hunger|thirst|laughter|embarrassment|curiosity)",
    "give": r"(?:up|in)$",
    "kill": r"time\b|me$",
    "lose": r"my (?:mind|marbles)|the (?:plot|will to)",
    "stand": r"corrected",
}


def is_a_mood(tail: str) -> bool:
    """Detect a mood in what the speaker is: "a bit tired today", but not "a good teacher"."""
    state = next((word for word in tail.split() if word not in _DEGREES), "")
    is_reproach = not _SELF_REPROACH.isdisjoint(occupations.phrase(tail)[-1:])
    return is_reproach or (state in PASSING_STATES and not occupations.is_one(tail))


def is_figure_of_speech(clause: Clause) -> bool:
    said = " ".join(clause.rest).lower().partition(",")[0]
    is_under_way = clause.aspect == "progressive"
    if clause.lemma == "drive" and (maddened := _MADDENS.match(said)):
        return is_under_way or maddened[1] != "me"  # "Whistling drives me mad" is a dislike.
    if clause.lemma == "be" and is_under_way:
        # "Is being awkward", unlike "is being treated".
        return (lex.verb(clause.tail.partition(" ")[0]) or ("", ""))[1] != "past"
    if clause.aspect == "future" and _OUTLOOK.match(f"be {said}" if clause.lemma == "be" else said):
        return True
    if clause.lemma == "die" and not is_under_way:
        return False
    if clause.lemma == "be" and clause.aspect == "perfect" and said.startswith(_HOW_LONG):
        return True  # What one "has been since school" was said in another clause.
    return clause.lemma in _IDIOMS and bool(re.match(_IDIOMS[clause.lemma], said))
