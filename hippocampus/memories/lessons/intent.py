"""Classifies what kind of work a message asks for, which decides the lessons shown."""

import re
from functools import lru_cache
from typing import cast

from hippocampus.language.prototypes import Embed, Prototypes
from hippocampus.records.lessons import Intent

# The first that matches wins: "is it safe to deploy" is about risk before it is about deploying.
_CUES: dict[Intent, str] = {
    "repair": r"fix\w*|broke\w*|fail\w*|errors?|crash\w*|debug\w*|bugs?|recover\w*|not working",
    "risk": r"risk\w*|(?:un)?safe\w*|danger\w*|go wrong|careful|worr\w+|downsides?|watch out",
    "planning": r"plan\w*|roadmap|schedul\w+|prioriti\w+|strateg\w+|should (?:we|i)|next steps",
    "synthesis": r"summar\w+|recap|overview|compare|retrospective|takeaways?|learn(?:ed|t)",
    "execution": r"run|deploy|ship|send|commit|push|merge|publish|release|implement|delete|write",
}
_EXAMPLES = {
    "repair": "it stopped working; why does this keep happening; get it back the way it was",
    "risk": "could this backfire; are we sure about this; what might we lose",
    "planning": "how do we approach this project; what comes first; lay out the coming month",
    "synthesis": "what is the big picture; pull these together; what do these have in common",
    "execution": "go ahead and do it; set that up now; make the change and apply it",
    "": "where do I live; what is my sister's name; when is the appointment; hello there",
}


def classify(text: str, embed: Embed | None) -> Intent | None:
    """Return the intent, or None for a message that asks for no work, such as a plain question."""
    for intent, cues in _CUES.items():
        if re.search(rf"\b(?:{cues})\b", text, re.IGNORECASE):
            return intent
    return cast("Intent | None", _prototypes(embed).label(text) or None)


@lru_cache(maxsize=1)
def _prototypes(embed: Embed | None) -> Prototypes:
    return Prototypes(embed, _EXAMPLES, floor=0.35)
