"""A memory's content, taken apart so that two memories can be compared.

It works from the text alone, so it also serves what a model wrote or the owner edited.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from hippocampus.capture.rules import clauses, occupations, worth
from hippocampus.capture.rules.clauses import Clause
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.language import lexicon as lex
from hippocampus.language.dates import NUMBERS
from hippocampus.language.lexicon import bare
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import terms

Terms = frozenset[str]

_SAME_MEANING = """short brief concise terse succinct,long lengthy detailed verbose,answer reply
    response respond,mother mom mum,father dad,child kid,film movie,flat apartment,allergy allergic,
    name called named,car vehicle,big large,small little,phone mobile,bike bicycle,fly flight"""
_SYNONYMS = {
    term: terms(first)[0]
    for first, *others in map(str.split, _SAME_MEANING.split(","))
    for term in terms(" ".join(others))
} | {terms(word)[0]: str(number) for number, word in enumerate(NUMBERS.split())}
# Words that add emphasis or framing, but no fact.
_LIGHT = frozenset(
    terms(
        """agent user keep want like love prefer enjoy fan huge absolutely actually always usually
        definitely totally quite much lot now anymore longer currently nowadays recently finally
        generally mostly pretty best well never way instead get make thing kind sort truly ever
        back"""
    )
)
_CALENDAR = frozenset(terms(" ".join(lex.CALENDAR)))
_WHEN = lazy(
    r"\b(?:(?:on|in|the|week|weekend|of|\w+day) )*\d{4}-\d\d-\d\d|\bin (?:[A-Z]\w+ )?\d{4}\b"
)
_FILLER = lazy(r"\b(?:any ?more|these days|at all|as well|after all|for (?:years|ages)|a big)\b")
_SAME_VERBS = {
    "own": "have", "keep": "have", "get": "have", "become": "be", "switch": "use", "migrate": "use",
    "choose": "decide", "settle": "decide", "agree": "decide",
}  # fmt: skip
_CEASING = lex.word_set("stop quit leave sell cancel drop abandon lose ditch finish resign outgrow")
_CHANGE = lazy(
    r"\b(?:now|nowadays|these days|instead|switch\w*|chang\w+|new|moved|upgraded"
    r"|resched\w+|became|back)\b"
)
_CANCELS = lazy(
    r"User (?:is|will) (?:not|no longer) (?:be )?(\w+ing .+?)(?: after all| any ?more)?"
    r"|User (?:has )?decided (?:not to|against) (.+)"
    r"|([^,]{1,60}?) (?:is|are) (?:off|not happening|not going ahead)(?: now| any ?more)?"
    r"|(?!.*\b(?:not|never|if|be|nearly|almost)\b)"
    r"(?:(?!User )([^,]{1,60}?) (?:got )?(?:cancell?ed|scrapped|called off|f[ae]ll(?:en)? through)"
    r"|(?:\S+ ){1,4}?(?:cancell?ed|had to cancel|called off|pulled out of) (.+))"
)
# One that is dated by its year alone is an old story.
_LATELY = r"(?: (?:now|again|recently|(?:[a-z]+ |\w+day )+\d{4}-\d\d-\d\d|in [A-Z]\w+ \d{4}))?"
OUT_OF_WORK = lazy(
    r"User (?:(?:has|just|finally|recently) )*(?:(?:quit|left|lost) their job|retired|resigned"
    r"|(?:got|was|been) (?:fired|sacked|laid off|made redundant)"
    rf"|is (?:now )?(?:unemployed|retired|out of work|between jobs)){_LATELY}"
)
_WHOM = rf"(?:(?:User's|their) (?:{'|'.join(sorted(lex.PARTNERS))})(?: [A-Z]\w+)?|[A-Z][\w-]+)"
_PARTED = r"(?:\w+ ){0,2}(?:(?:broke|broken|split) up|separated|divorced|dumped)"
PARTING = lazy(
    rf"(?:{_WHOM} and User {_PARTED}|{_WHOM} {_PARTED}(?: with| from)? {_WHOM}"
    rf"|User is (?:now |newly )?single){_LATELY}"
)
_RESUMES = lazy(
    r"(?:resume|restart|take up|(?:start|go back to|get back into)(?= \w+ing\b)|be back) .+"
    r"|.* again|.* back up"
)
_HABIT_CHANGES = lazy(
    r"User (?:\w+ ){0,2}?(?:quit|(?:gave|given|took|taken) up|used to"
    r"|stopped \w+ing|\w+ back to \w+ing)\b"
)
_ADDITION = lazy(r"\b(?:also|too|as well|another|other|second|additional)\b")
_REPLACED = lazy(
    r"(?:\b(?:instead of|rather than)|, not) (.+)|\b(?:switch|mov|chang|migrat"
    r"|upgrad)\w+\b.*? from (.+?) to\b"
    r"|\bto .+ from (.+)|\bprefers .+? (?:to|over) (.+)|\breplaced (.+?) with\b"
)
# Things of which one has a single current value, however the sentence is worded.
_SLOTS = {
    "home": r"(?:(?:live|reside|be based|be located) (?:\w+ )?(?:in|at|on|near)|(?:move"
    r"|relocate|emigrate)(?: house| back| from .+?)? to) (.+)",
    "employer": r"(?:(?:work|be employed)(?: \w+| as [\w ]+?)? (?:at|for|by)|(?:start|get|take|have"
    r"|accept|land) (?:[\w ]*?(?:job|position|role|work\w*) )?(?:at|with|for)(?= \D)|join) (.+)",
    "occupation": r"(?:work|(?:start|get|take|have) [\w ]*?job|(?:start|begin) work(?:ing)?"
    r"|be promoted) (?:\w+ )?(?:as|to) (.+?)(?: at .+)?",
    "age": r"(?:be|turn) (\d+|[a-z-]+(?= years old))(?: years old)?(?: now| on .+)?",
    "diet": r"(?:(?:be|become|go|turn) (?:an? )?(?!meat)|(?:eat|(?:start|go back to) eating) "
    r"(?=meat (?:again|now|these days)))(vegan|vegetarian|pesc[ae]tarian|meat)\b.*",
    "marriage": r"(?:be|get) (married|single|divorced|engaged|widowed|separated)\b.*",
    "car": r"drive (an? .+)",
    "form of address": r"(?:want the agent to (?:call|address) them|go by) (.+)",
}
# The words that people ask for each with, whichever words they said it in.
_TOPIC_WORDS = {
    "home": ("live", "home"),
    "employer": ("work", "job", "employer"),
    "occupation": ("work", "job"),
    "age": ("age", "old"),
    "diet": ("diet",),
    "marriage": ("married",),
    "car": ("car",),
    "form of address": ("name",),
}
_IDENTITY = lex.word_set("my name full first last surname birthday job address pronouns")
_ORIGIN = lazy(r"User (?:was born(?: and raised)? (?:in|on)|grew up in) [A-Z\d]")
_SAFETY = lazy(
    r"allerg|intoleran|anaphyla|epi-?pen|diagnosed|diabet|epilep|asthma|c(?:o)?eliac"
    r"|pacemaker|过敏|過敏|アレルギー|alérgic|аллерг",
    re.I,
)


@dataclass(frozen=True)
class Claim:
    text: str
    # Empty for the speaker.
    subject: Terms
    verb: str
    positive: bool
    # What is said of the subject, in order, without dates of events.
    value: tuple[str, ...]
    names: Terms
    # Numbers, weekdays and dates.
    figures: Terms
    slot: tuple[str, Terms] | None = None
    replaces: Terms = frozenset()
    when: str = ""
    # A thing that happened, which nothing later makes untrue.
    is_event: bool = False
    ceases: bool = False
    # Something that had stopped is taken up again.
    resumes: bool = False
    clause: Clause | None = None

    @property
    def cancels(self) -> Terms:
        """Return the terms of the plan that it calls off, if it does."""
        found = _CANCELS.fullmatch(re.split(r" because | due to ", self.text)[0])
        return frozenset(_terms(_WHEN.sub("", found[found.lastindex or 0]) if found else ""))

    @property
    def is_vital(self) -> bool:
        """Tell whether it is about safety, a home or a job, or starts or ends a habit."""
        is_change = _HABIT_CHANGES.match(self.text) or (self.ceases and self.names)
        is_unsafe = is_safety_fact(self.text) and not self.text.endswith(" allergic")
        has_ended = PARTING.fullmatch(self.text) or OUT_OF_WORK.fullmatch(self.text)
        return bool(self.slot or is_change or is_unsafe or has_ended)

    @property
    def everything(self) -> Terms:
        verb = () if self.verb in ("be", "have", "like", "") else _terms(self.verb)
        return self.subject | {*verb, *self.value}

    @property
    def is_job(self) -> bool:
        if slot := self.slot and self.slot[0]:
            return slot == "occupation" or (slot == "employer" and " as a" in self.text)
        is_state = self.verb == "be" and not self.is_event
        return bool(is_state and self.clause and occupations.is_one(self.clause.tail))

    @property
    def marks_change(self) -> bool:
        return bool(_CHANGE.search(self.text))

    @property
    def marks_addition(self) -> bool:
        return bool(_ADDITION.search(self.text))


def canonical_terms(text: str) -> list[str]:
    return [_SYNONYMS.get(term, term) for term in terms(text)]


def synonyms_of(canonical: str) -> list[str]:
    """Return the terms that `canonical_terms` turns into this one."""
    return [term for term in (canonical, *_SYNONYMS) if _SYNONYMS.get(term, term) == canonical]


def _terms(text: str) -> tuple[str, ...]:
    return tuple(term for term in canonical_terms(text) if term not in _LIGHT)


def topic_words(claim: Claim) -> tuple[str, ...]:
    if PARTING.fullmatch(claim.text):
        return (*_TOPIC_WORDS["marriage"], "partner", "boyfriend", "girlfriend", "wife", "husband")
    if claim.slot:
        return _TOPIC_WORDS[claim.slot[0]]
    is_about_work = claim.is_job or OUT_OF_WORK.fullmatch(claim.text)
    return _TOPIC_WORDS["occupation"] if is_about_work else ()


def search_text(content: str, speaker: str | None) -> str:
    """Return the content with its topic's words, by which to look up related memories."""
    return " ".join([content, *topic_words(claim_of(content, speaker))])


@lru_cache(maxsize=20_000)
def claim_of(content: str, speaker: str | None = None) -> Claim:
    text = clauses.spell_out(content).rstrip(". ")
    if speaker and text.startswith(speaker):
        text = "User" + text[len(speaker) :]
    text = re.sub(r"^User's home is\b", "User lives", re.sub(r"^The user\b", "User", text))
    clause = clauses.parse(re.sub(r"^User(?= (?!and ))", "she", re.sub(r"^User's ", "my ", text)))
    if not clause or not lex.is_english(text):
        negated = re.search(r"(?i)\b(?:not|no|nicht|kein\w*|pas|non|não|не)\b|[不没]|ない", text)
        value = _terms(text)
        return Claim(text, frozenset(), "", not negated, value, frozenset(), _figures(value))
    rest = " ".join(clause.rest)
    verb, positive, ceases = _predicate(clause)
    when = " ".join(_WHEN.findall(rest))
    is_past = clause.aspect in ("past", "perfect") and "been" not in clause.verb_words
    replaced = found[found.lastindex or 0] if (found := _REPLACED.search(text)) else ""
    undated = _WHEN.sub("", rest) if is_past else rest
    value = _terms(_FILLER.sub("", re.sub(r"^(?:up|out of) ", "", undated)))
    if ceases:
        value = tuple(term for term in value if term not in ("use", "job"))
    slot = _slot(clause, rest)
    resumes = positive and bool(_RESUMES.fullmatch(f"{clause.lemma} {undated.strip()}"))
    return Claim(
        text=text,
        subject=frozenset(_terms(" ".join(clause.subject).replace("my ", ""))),
        verb=verb,
        positive=positive,
        value=value,
        names=frozenset(_terms(" ".join(worth.names_in(tuple(undated.split()))))),
        figures=_figures(value),
        slot=slot,
        replaces=frozenset(_terms(_WHEN.sub("", replaced))),
        when=when,
        is_event=is_past and not (slot or ceases or resumes or verb in ("decide", "like", "use")),
        ceases=ceases,
        resumes=resumes,
        clause=clause,
    )


def _figures(value: tuple[str, ...]) -> Terms:
    return frozenset(term for term in value if term[0].isdigit() or term in _CALENDAR)


def _predicate(clause: Clause) -> tuple[str, bool, bool]:
    """Return the verb's class, whether it is affirmed, and whether something has ended."""
    tail = clause.tail
    ended = clause.aspect in ("past", "perfect") or clause.verbs[-1] == "quit"
    if not clause.negated and (
        (ended and clause.lemma in _CEASING)
        or (ended and clause.lemma == "give" and tail.startswith("up "))
        or (ended and clause.lemma == "move" and re.match(r"(?:out|away) ", tail))
        or (clause.aspect == "past" and clause.lemma == "use" and tail.startswith("to "))
    ):
        return "", False, True
    forbids = re.match(r"the agent (?:not to|to never|to stop)\b", tail)
    if worth.is_liking(clause) or tail.startswith("the agent "):
        return "like", clause.negated == bool(clause.lemma in worth.DISLIKING or forbids), False
    verb = _SAME_VERBS.get(clause.lemma, clause.lemma)
    is_moved = verb in ("move", "change", "reschedule") and tail.startswith(("to ", "from "))
    if is_moved and clause.subject != ("she",):
        verb = "be"
    return verb, not clause.negated, False


def _slot(clause: Clause, rest: str) -> tuple[str, Terms] | None:
    if clause.negated or clause.aspect in ("future", "modal"):
        return None
    said = f"{clause.lemma} {_WHEN.sub('', rest).strip()}"
    is_change = clause.lemma not in ("live", "reside", "work", "drive", "be", "have")
    is_planned = clause.aspect == "progressive" and is_change
    if is_planned or (clause.aspect == "past" and not is_change and "promoted" not in rest):
        return None
    for name, pattern in _SLOTS.items():
        found = re.fullmatch(pattern, said, re.IGNORECASE)
        if not found:
            continue
        names = worth.names_in(tuple(found[1].split()))
        is_person = (
            clause.subject == ("she",)
            or bare(clause.subject[-1]) in lex.FAMILY | lex.SEVERAL
            or bool(worth.names_in(clause.subject[-1:]))
        )
        if is_person and _fills(name, found[1], names, is_change=is_change):
            return name, frozenset(_terms(" ".join(names) or found[1]))
    return None


def _fills(slot: str, value: str, names: list[str], *, is_change: bool) -> bool:
    """Tell whether the value fits the slot: "a choir" is no employer, "the sofa" no home."""
    if slot == "employer":
        is_named = names or (not is_change and re.match(r"(?:an?|the) ", value))
        return bool(is_named) and not worth.HABITUAL.search(value)  # Else it is a side job.
    if slot == "home":
        # Typed in lower case, a place is still no word of the dictionary's.
        return bool(names) or not lex.is_known(bare(value.split()[0]))
    return True


def is_safety_fact(content: str) -> bool:
    return bool(_SAFETY.search(content))


def is_standing(claim: Claim, meaning: Meaning) -> bool:
    """Tell whether it is about identity, close family, home, job or safety."""
    clause = claim.clause
    if is_safety_fact(claim.text) or _ORIGIN.match(claim.text):
        return True
    if clause and clause.lemma == "want" and "always" in clause.verb_words:
        return True
    is_passing = claim.is_event or claim.cancels or claim.verb == "like"
    if not clause or is_passing or clause.aspect == "future":
        return False
    said = {bare(token).removesuffix("'s") for token in clause.subject}
    if clause.subject == ("she",):
        if _says_who(claim, clause):
            return True
    elif clause.head != "my":
        return bool(claim.slot) and clause.subject[-2:] == ("and", "User")
    elif said & lex.FAMILY:
        names_partner = bool(said & lex.PARTNERS and worth.names_in(clause.subject[2:3]))
        is_trait = names_partner or clause.lemma in ("be", "have", "turn")
        return bool(claim.slot) or (clause.aspect == "present" and is_trait)
    elif said <= _IDENTITY:
        return True
    described = " ".join(clause.subject[1:]) or f"{bare(clause.verbs[-1])} {clause.tail}"
    return not claim.when and meaning.is_standing(described)


def _says_who(claim: Claim, clause: Clause) -> bool:
    # "I am in Oslo" is over within the week, unlike "I am Norwegian".
    is_whereabouts = clause.tail.partition(" ")[0] in lex.PREPOSITIONS | {"back"}
    is_a = clause.lemma == "be" and (
        re.match(r"(?:an? (?!bit|little)|from )", clause.tail)
        or (claim.names == frozenset(claim.value) and not is_whereabouts)
    )
    had = [*clause.tail.split()[:3], *occupations.phrase(clause.tail)[-1:]]
    has_family = claim.verb == "have" and not lex.FAMILY.isdisjoint(had)
    works = clause.lemma in ("work", "live") and not re.match("on |out|for |hard", clause.tail)
    has_slot = claim.slot is not None and claim.slot[0] != "car"
    return has_slot or (claim.positive and bool(is_a or has_family or works))
