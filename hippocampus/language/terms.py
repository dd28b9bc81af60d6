"""Search terms: stemmed words without function words, and pairs of unspaced characters."""

import re
import threading
from functools import lru_cache

import Stemmer

from hippocampus.language.text import is_unspaced, words

FUNCTION_WORDS = frozenset(
    """a an the this that these those some any each every all both either neither such other another
    i me my mine myself we us our ours ourselves you your yours yourself he him his himself she her
    hers herself it its itself they them their theirs themselves user
    am is are was were be been being do does did doing done have has had having
    will would shall should can could might must cannot not no nor
    and or but if so as than then because while whether though although
    of to in on at by for with about from into onto over under up down out off through during
    before after between again there here too very just also really still ever
    what which who whom whose when where why how please""".split()
)
# Search would otherwise miss "went" for "go": a suffix stemmer cannot see these.
_IRREGULAR = {
    form: lemma
    for lemma, *forms in map(
        str.split,
        """become became,begin began begun,break broke broken,bring brought,build built,buy bought,
        catch caught,child children,choose chose chosen,come came,draw drew drawn,drink drank drunk,
        drive drove driven,eat ate eaten,fall fell fallen,feel felt,fight fought,find found,
        fly flew flown,foot feet,forget forgot forgotten,get got gotten,give gave given,
        go went gone goes,grow grew grown,hear heard,hold held,keep kept,know knew known,lead led,
        learn learnt,lose lost,make made,man men,mean meant,meet met,pay paid,person people,
        ride rode ridden,run ran,say said,see saw seen,sell sold,send sent,shoot shot,
        sing sang sung,sit sat,sleep slept,speak spoke spoken,spend spent,stand stood,
        steal stole stolen,
        swim swam,take took taken,teach taught,tell told,think thought,throw threw thrown,
        tooth teeth,understand understood,wake woke,wear wore worn,win won,woman women,
        write wrote written""".split(","),
    )
    for form in forms
}
_IDENTIFIER = re.compile(r"\b[a-z0-9]{1,20}(?:[.:-][a-z0-9]{1,20}){1,6}\b")
_HAS_JOINED_DIGIT = re.compile(r"\w[.:-]\d")


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("english", 0)  # It holds state.


_OWN = _PerThread()


def terms(text: str) -> list[str]:
    return [term for word in words(text) for term in _terms_of(word)]


def identifiers(text: str) -> list[str]:
    """Return each version or code as one term: its parts cannot tell 2.1.14 from 2.14.1."""
    found = _IDENTIFIER.findall(text.lower()) if _HAS_JOINED_DIGIT.search(text) else []
    return [re.sub(r"\W", "x", code) for code in found if _HAS_JOINED_DIGIT.search(code)]


@lru_cache(maxsize=50_000)
def _terms_of(word: str) -> tuple[str, ...]:
    if is_unspaced(word):
        # Pairs give precision; single characters let a one-character word match.
        pairs = (word[n : n + 2] for n in range(len(word) - 1))
        return (*pairs, *word)
    bare = word.partition("'")[0]
    if bare in FUNCTION_WORDS or word.endswith("n't"):
        return ()
    bare = _IRREGULAR.get(bare, bare).replace("++", "plusplus").replace("#", "sharp")
    stem: str = _OWN.stemmer.stemWord(bare[:64])
    # British and American spellings meet: colour, favourite.
    return (stem[:2] + stem[2:].replace("our", "or") if len(stem) > 5 else stem,)
