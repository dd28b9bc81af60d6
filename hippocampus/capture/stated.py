"""Words a fact that another product's assistant wrote down, often without its subject."""

import re
import textwrap
from datetime import date

from hippocampus.capture.decision import MAX_FACT_CHARS, Fact
from hippocampus.capture.rules import worth
from hippocampus.capture.rules.claims import claim_of
from hippocampus.capture.rules.wording import OWNER, in_third_person
from hippocampus.language import dates
from hippocampus.language import lexicon as lex
from hippocampus.language.terms import terms
from hippocampus.language.text import is_question, sentences, shorten
from hippocampus.records.scores import Kind

_THE_OWNER = re.compile(r"^(?:the |my )?(?:user|owner|human)(?=['’]s | [a-z])", re.IGNORECASE)
_A_STATE = re.compile(r"(?i)(?:allergic|interested|married|based|born|afraid) (?:to|in|on|of)\b")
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
_PASSING = ("ask", "say", "request", "thank")


def facts(text: str, topic: str, day: date, *, speaks: bool, is_logged: bool) -> list[Fact]:
    """Return the facts in a note. `speaks` says that "I" is the person, not the assistant."""
    lead = f"{topic}: " if topic else ""
    found = []
    for piece in _pieces(text.removeprefix(lead), MAX_FACT_CHARS - len(lead) - len(OWNER) - 6):
        # In MEMORY.md, "next month" may be far older than the file.
        dated = dates.resolve(piece, day, None)[0] if speaks or is_logged else piece
        content = lead + dated if topic else _with_subject(dated, speaks=speaks)
        clause = claim_of(content).clause
        is_owners = content.startswith((f"{OWNER} ", f"{OWNER}'s "))
        is_passing = is_logged and clause is not None and clause.lemma in _PASSING
        if is_question(piece) or is_passing or not terms(piece):
            continue
        kind: Kind = "knowledge" if is_logged and not is_owners else "fact"
        if is_owners and clause and worth.is_liking(clause):
            kind = "preference"
        is_personal = is_owners or not (topic or is_logged)
        content = shorten(content.rstrip("."), MAX_FACT_CHARS)
        found.append(Fact(content, piece, kind, "user" if is_personal else "world"))
    return found


def _pieces(text: str, limit: int) -> list[str]:
    """Split a text only where it is too long, since later sentences lean on the first."""
    pieces: list[str] = []
    for sentence in [text] if len(text) <= limit else sentences(text):
        if pieces and len(pieces[-1]) + len(sentence) < limit:
            pieces[-1] += f" {sentence}"
        else:
            pieces += textwrap.wrap(sentence, limit)
    return pieces


def _with_subject(text: str, *, speaks: bool) -> str:
    if _THE_OWNER.match(text):
        return _THE_OWNER.sub(OWNER, text)
    if speaks and re.match(r"(?:I|My) ", text):
        return in_third_person(text, OWNER)
    lowered = text[0].lower() + text[1:]
    if theirs := _THEIRS.fullmatch(text):
        verb = "are" if theirs[1].lower() == "pronouns" else "is"
        return f"{OWNER}'s {theirs[1].lower()} {verb} {theirs[2]}"
    if speaks and lex.bare(text.split()[0]).removesuffix("'s") in lex.FAMILY:
        return f"{OWNER}'s {lowered}"
    if _A_STATE.match(text) or (speaks and _UNDER_WAY.match(text)):
        return f"{OWNER} is {lowered}"
    return f"{OWNER} {lowered}" if _lacks_subject(text.split(), speaks=speaks) else text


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
        return speaks and (said[1] in lex.PREPOSITIONS or said[1] in ("a", "an", "the"))
    return verb[1] == "third" and (verb[0] in _OF_A_PERSON or (speaks and verb[0] in _OF_ANYTHING))
