"""Words a fact that another product's assistant wrote down, often without its subject."""

import re
import textwrap
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Literal

from hippocampus.capture.decision import MAX_FACT_CHARS, Fact
from hippocampus.capture.rules import extract, worth
from hippocampus.capture.rules.claims import claim_of, is_safety_fact
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.wording import AGENT, OWNER, in_third_person
from hippocampus.language import dates
from hippocampus.language import lexicon as lex
from hippocampus.language.terms import terms
from hippocampus.language.text import is_question, sentences, shorten
from hippocampus.records.scores import Kind

About = Literal["owner", "agent", ""]

_THE_OWNER = re.compile(r"^(?:the |my )?(?:user|owner|human)(?=['’]s | [a-z])", re.IGNORECASE)
_A_STATE = re.compile(
    r"(?i)(?:allergic|interested|married|based|born|afraid) (?:to|in|on|of)\b"
    r"|(?:vegan|vegetarian)\.?$"
)
_UNDER_WAY = re.compile(r"(?i)(?:planning|learning|looking|training|working) (?:an?|to|for|on) ")
_THEIRS = re.compile(
    r"(?i)((?:full )?name|age|birthday|pronouns|time ?zone|job|occupation|address"
    r"|favou?rite(?: \w+){1,2}?)(?: is| are|:) (.+)"
)
_OF_A_PERSON = lex.word_set(
    "like love enjoy prefer hate dislike avoid want live work own speak drink eat play study "
    "drive wear practice practise believe think know teach"
)
# In a list that is all about one person, these are theirs too.
_OF_ANYTHING = lex.word_set("use need take run go plan keep follow read watch listen feel travel")
# What a log says of every conversation.
PASSING_VERBS = ("ask", "say", "want", "need", "request", "mention", "thank")
_FIELD = re.compile(r"(\w[\w'’/&-]*(?: [\w'’/&-]+){0,3}): (.+)")
# The fields of a profile that are said with a verb.
_FIELD_VERBS = {
    "lives in": re.compile(r"location|city|home|residence|(?:lives|based|located) in"),
    "goes by": re.compile(r"(?:what to )?call (?:them|him|her|me)|goes by|preferred name|nickname"),
    "works at": re.compile(r"employer|works at"),
    "is allergic to": re.compile(r"allerg(?:y|ies|ic to)"),
}
_ONLY_A_LABEL = re.compile(r"(?i)^(?:notes?|other|misc|context|about): ")
_FIRST_PERSON = re.compile(r"(?:I|My|I['’](?:m|ve|ll|d)) ")
_CONTRACTED = {"m": "am", "ve": "have", "ll": "will", "d": "would"}
_QUOTED_OR_ME = re.compile(r"[\"“][^\"”]*[\"”]|(?<!\w)['‘][^'’]*['’](?!\w)|\b(me|my)\b")
_IS = f"{OWNER} is "
# Room for a subject and for dates that are spelt out.
_ADDED_CHARS = 24


@dataclass(frozen=True)
class Note:
    text: str
    day: date
    # The heading that it stands under, if that names a subject of its own.
    topic: str = ""
    # Whom its section is about, and who "I" is, where the file says.
    about: About = ""
    writer: About = ""
    # From a day's log, where most is only of that day.
    is_logged: bool = False
    owner_names: Collection[str] = ()


def facts(note: Note, meaning: Meaning) -> list[Fact]:
    """Return the facts in a note. A log gives only those that capture would keep of the owner."""
    found = (_fact(piece, note) for piece in _pieces(note) if terms(piece))
    if not note.is_logged:
        return list(found)
    return [fact for fact in found if _outlasts_its_day(fact, note.day, meaning)]


def _fact(piece: str, note: Note) -> Fact:
    # In MEMORY.md, "next month" may be far older than the file.
    is_dated = note.is_logged or (note.writer == "owner" and not note.about)
    text = dates.resolve(piece, note.day, None)[0] if is_dated else piece
    content = _worded(text, note)
    is_owners = _is_of(OWNER, content)
    is_agents = _is_of(AGENT, content) and "agent" in (note.about, note.writer)
    kind: Kind = "fact"
    if is_owners and (clause := claim_of(content).clause) and worth.is_liking(clause):
        kind = "preference"
    if note.topic and not (is_owners and (note.is_logged or note.about)):
        content = f"{note.topic}: {content}"
    if note.about == "agent" and not (is_owners or is_agents):
        content = f"{AGENT}: {content}"  # Else it would be read as the owner's.
    content = shorten(content.rstrip("."), MAX_FACT_CHARS)
    if not is_owners and (is_agents or note.about == "agent"):
        return Fact(content, piece, kind, "self")
    is_personal = note.about == "owner" or not note.topic or is_owners
    return Fact(content, piece, kind, "user" if is_personal else "world")


def _is_of(name: str, content: str) -> bool:
    return content.startswith((f"{name} ", f"{name}'s ", f"{name}’s "))


def _outlasts_its_day(fact: Fact, day: date, meaning: Meaning) -> bool:
    claim = claim_of(fact.content)
    if not _is_of(OWNER, fact.content) or not claim.clause or claim.clause.lemma in PASSING_VERBS:
        return False
    if is_safety_fact(fact.content) or not (claim.is_event or fact.content.startswith(_IS)):
        return True
    # An event or a state is kept if it would be, had the owner told it.
    told = re.sub(rf"^{OWNER}['’]s", "My", fact.content.replace(_IS, "I am ", 1))
    told = re.sub(rf"^{OWNER}\b", "I", told)
    return bool(extract.facts(told, extract.Message(OWNER, day, meaning)))


def _pieces(note: Note) -> list[str]:
    """Drop the questions, and split the rest only where a sentence stands alone or must."""
    limit = MAX_FACT_CHARS - len(note.topic) - _ADDED_CHARS
    text = _ONLY_A_LABEL.sub("", note.text) if note.about else note.text
    pieces: list[str] = []
    is_answer = False
    for sentence in sentences(text):
        if is_question(sentence):
            is_answer = True
            continue
        opening = _worded(sentence[:MAX_FACT_CHARS], note)
        stands_alone = _is_of(OWNER, opening) or _is_of(AGENT, opening)
        if is_answer and not stands_alone and len(sentence.split()) < 4:
            continue  # "Not sure" says nothing without its question.
        is_answer = False
        if pieces and not stands_alone and len(pieces[-1]) + len(sentence) < limit:
            pieces[-1] += f" {sentence}"
        else:
            pieces += textwrap.wrap(sentence, limit)
    return pieces


def _worded(text: str, note: Note) -> str:
    """Give a note its subject, if that is the owner or the agent."""
    if note.writer and _FIRST_PERSON.match(text) and (note.writer == "agent" or not note.topic):
        text = re.sub(r"\bI['’](m|ve|ll|d)\b", lambda found: f"I {_CONTRACTED[found[1]]}", text)
        return in_third_person(text, AGENT if note.writer == "agent" else OWNER)
    if named := _naming_the_owner(text, note.owner_names):
        text = named
    elif note.topic or (note.is_logged and not note.about):
        return text
    elif note.about == "agent":
        return _with_subject(text, AGENT, is_profile=True, is_all_theirs=True)
    else:
        is_all_theirs = "owner" in (note.about, note.writer)
        text = _with_subject(text, OWNER, is_profile=bool(note.about), is_all_theirs=is_all_theirs)
    is_by_agent = note.writer == "agent" or (note.about and not _FIELD.match(note.text))
    return _QUOTED_OR_ME.sub(_as_the_agent, text) if is_by_agent and _is_of(OWNER, text) else text


def _as_the_agent(found: re.Match[str]) -> str:
    return {"me": "the agent", "my": "the agent's"}.get(found[1], found[0])


def _naming_the_owner(text: str, names: Collection[str]) -> str:
    """Return a sentence that opens with the owner as memories name them, or else nothing."""
    if _THE_OWNER.match(text):
        return _THE_OWNER.sub(OWNER, text)
    for name in sorted({*names, *(name.partition(" ")[0] for name in names)}, key=len)[::-1]:
        if name and text.startswith(name) and re.match(r"['’]s | [a-z]", rest := text[len(name) :]):
            return OWNER + rest.replace("’s ", "'s ", rest.startswith("’"))
    return ""


def _with_subject(text: str, name: str, *, is_profile: bool, is_all_theirs: bool) -> str:
    lowered = text[0].lower() + text[1:]
    if theirs := _THEIRS.fullmatch(text):
        verb = "are" if theirs[1].lower() == "pronouns" else "is"
        return f"{name}'s {theirs[1].lower()} {verb} {theirs[2]}"
    if is_profile and (field := _FIELD.fullmatch(text)):
        return _of_field(name, field[1], field[2])
    if is_all_theirs and lex.bare(text.split()[0]).removesuffix("'s") in lex.FAMILY:
        return f"{name}'s {lowered}"
    if _A_STATE.match(text) or (is_all_theirs and _UNDER_WAY.match(text)):
        return f"{name} is {lowered}"
    return f"{name} {lowered}" if _lacks_subject(text.split(), speaks=is_all_theirs) else text


def _of_field(name: str, label: str, value: str) -> str:
    if label.lower() == "born":
        return f"{name} was born {'on' if re.search(r'[0-9][-/. ]', value) else 'in'} {value}"
    for verb, labels in _FIELD_VERBS.items():
        if labels.fullmatch(label.lower()) and not re.match(r"(?i)no(?:ne)?\b", value):
            return f"{name} {verb} {value}"
    if _lacks_subject([*label.split(), "it"], speaks=False):  # "Likes: tea".
        return f"{name} {label.lower()} {value}"
    return f"{name}'s {label if label.isupper() else label[0].lower() + label[1:]}: {value}"


def _lacks_subject(tokens: list[str], *, speaks: bool) -> bool:
    """Detect a dropped subject: "Lives in Leeds", but not "Backups run at night"."""
    said = [lex.bare(token) for token in tokens]
    if said[0] in ("always", "never", "usually", "often", "recently", "currently", "also"):
        said, tokens = said[1:], tokens[1:]
    if len(said) < 2 or not tokens[0].replace("'", "").isalpha():
        return False
    if said[0] in ("is", "has", "does", "doesn't", "isn't"):
        return True
    verb = lex.verb(said[0])
    if not verb or said[1] in lex.AUXILIARIES:
        return False
    if verb[1] == "past":  # In an assistant's notes, "Fixed the build" is about the assistant.
        return speaks and (said[1] in lex.PREPOSITIONS or said[1] in ("a", "an", "the", "me"))
    return verb[1] == "third" and (verb[0] in _OF_A_PERSON or (speaks and verb[0] in _OF_ANYTHING))
