"""English word classes and verb forms: closed classes are listed, open ones looked up."""

from functools import lru_cache
from typing import Literal

from hippocampus.language import dictionary
from hippocampus.language.caching import cached_by_text
from hippocampus.language.dates import MONTHS, NUMBERS, WEEKDAYS
from hippocampus.language.terms import FUNCTION_WORDS
from hippocampus.language.text import is_unspaced, words

Form = Literal["base", "third", "past", "gerund"]


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


BE = word_set("am is are was were be been being")
HAVE = word_set("have has had")
DO = word_set("do does did")
MODALS = word_set("will would shall should can could may might must")
AUXILIARIES = BE | HAVE | DO | MODALS
NEGATIONS = word_set("not never no")
ARTICLES = word_set("a an the")
POSSESSIVES = word_set("my our his her their its your")
POINTERS = word_set("it this that these those them there here one")
WH_WORDS = word_set("what which who whom whose when where why how whether")
PREPOSITIONS = word_set(
    "of to in on at by for with about from into onto over under near as after before since until "
    "behind beside inside opposite during through without around between like than off out up down"
)
ADVERBS = word_set(
    "also always just still often sometimes now already even ever quite rather very much longer "
    "both all so too only kinda sorta almost once first"
)
CALENDAR = word_set(f"{MONTHS} {WEEKDAYS}") | {day + "s" for day in WEEKDAYS.split()}
NUMBER_WORDS = word_set(f"{NUMBERS} twenty thirty forty fifty sixty seventy eighty hundred")
PARTNERS = word_set(
    "wife husband partner spouse girlfriend boyfriend fiance fiancee fiancé fiancée"
)
FAMILY = PARTNERS | word_set(
    "mother mom mum father dad parent parents son sons daughter daughters child children kid kids "
    "baby twins sister sisters brother brothers sibling siblings"
)
# One can have several of these, so a second one is not a new value for the first.
SEVERAL = (FAMILY - PARTNERS) | word_set(
    "friend colleague coworker neighbour neighbor cousin aunt uncle niece nephew grandson client "
    "granddaughter grandmother grandfather roommate flatmate student cat dog pet puppy kitten "
    "horse hobby allergy project goal"
)


def bare(token: str) -> str:
    return token.strip(",.;:!?()\"“”‘'*_…").lower()


def can_be(word: str, part_of_speech: str) -> bool:
    return part_of_speech in dictionary.lemmas(word)


def is_known(word: str) -> bool:
    return word in FUNCTION_WORDS or word in NEGATIONS or bool(dictionary.lemmas(word))


def is_unlisted(word: str) -> bool:
    """Say whether a word, perhaps without its plural ending, is a name or a number."""
    return not (is_known(word) or is_known(f"{word}s"))


def is_adverb(word: str) -> bool:
    return word in ADVERBS or (
        word.endswith("ly") and dictionary.lemmas(word).keys() <= {"ADV", "ADJ"}
    )


@lru_cache(maxsize=20_000)
def verb(word: str) -> tuple[str, Form] | None:
    """Return the lemma and form, if the word can be a verb. Participles count as past."""
    if word in FUNCTION_WORDS and word not in AUXILIARIES | {"doing", "done", "having"}:
        return None
    lemmas = dictionary.lemmas(word).get("VERB")
    if not lemmas:
        # New verbs are regular: "onboarded", "vlogging".
        if (
            not dictionary.lemmas(word)
            and word.isalpha()
            and len(word) > 5
            and word.endswith(("ed", "ing"))
        ):
            return (word[:-2], "past") if word.endswith("ed") else (word[:-3], "gerund")
        return None
    lemma = lemmas[0]
    if word == lemma or word in ("am", "are"):
        return lemma, "base"
    if word.endswith("ing"):
        return lemma, "gerund"
    return lemma, "third" if word.endswith("s") and word != "was" else "past"


def third_person(word: str) -> str:
    """Return the form of a verb that agrees with "she"."""
    found = verb(word)
    if word in MODALS or (found and found[1] != "base"):
        return "was" if word == "were" else word
    if irregular := {"am": "is", "are": "is", "have": "has", "do": "does", "go": "goes"}.get(word):
        return irregular
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")


@cached_by_text
def is_english(text: str) -> bool:
    said = [word.partition("'")[0] for word in words(text[:400]) if not word.isdigit()]
    if sum(is_unspaced(word) or not word.isascii() for word in said) * 2 > len(said):
        return False
    return len(said) < 3 or sum(map(is_known, said)) * 3 > len(said)
