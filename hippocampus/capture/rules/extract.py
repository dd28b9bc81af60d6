"""Finds the facts in a person's message."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from hippocampus.capture.decision import MAX_FACT_CHARS, Fact
from hippocampus.capture.rules import answers, clauses, instructions, reordering, worth
from hippocampus.capture.rules.clauses import Clause
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.wording import OWNER, in_third_person
from hippocampus.language import dates, speech
from hippocampus.language import lexicon as lex
from hippocampus.language.lexicon import bare
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import terms
from hippocampus.language.text import is_question, one_line, shorten
from hippocampus.privacy.secrets import REDACTED
from hippocampus.records.memory import Domain
from hippocampus.records.scores import Kind

_MAX_SENTENCE_CHARS = 2000
_CORRECTS = lazy(
    r"\b(?:I meant?|correction|my (?:mistake|bad)|scratch that|oops|typo)\b|^(?:no|sorry"
    r"|actually|wait)\b",
    re.I,
)
_SUPPOSES = lazy(r"(?:even |only )?(?:if|unless|in case|assuming|had I|were I|I wish)\b", re.I)
_FRONTED = lazy(r"((?:[^\s,:]+ ){0,11}?[^\s,:]+)(?:[,:] +| (?=I |we |my |our ))(?=\S)")
_MANNER = lazy(
    r"I (?:\w+ ){0,2}?(?:like|love|prefer|hate|dislike|appreciate|rather) (?:it )?(?:\w+ )?"
    r"(?:(?:when|if|that|for|(?<=rather)|(?<=prefer)) ?you \w+|your (?:answers|replies|responses))",
    re.IGNORECASE,
)
_BOND = lazy(
    r"I (?:\w+ ){0,2}?(?:trust|rely on|confide in|count on) you\b|we .*\btogether\b"
    r"|you (?:\w+ )?(?:helped|got|talked|supported) me (?:through|cope|get through)\b",
    re.IGNORECASE,
)
# What follows these is asserted, unlike what follows "I think" or "I wonder".
_RECALLING = lazy(
    r"^.{0,100}?\b(?:(?:think(?:ing|s)? (?:about|of)|remind(?:s|ed)? me(?: of)?|remembered|like"
    r"|reali[sz]ed?) (?:how much|how|why|when)|(?:reali[sz]ed?|remembered|found out|learn(?:ed|t)"
    r"|remind(?:s|ed)? me|admit|confess)(?: that)?) (?=(?:I|we|my) )",
    re.IGNORECASE,
)
# After talk of someone, the "we" of these is the speaker and that person.
_MUTUAL = lazy(
    r"(?:have |just |first )*(?:met (?:through|at|in|on|online)|got (?:married|engaged|divorced)"
    r"|(?:broke|broken|split) up|been (?:together|married))\b"
)
_OPENS_A_TIME = lex.word_set("every on when whenever now nowadays these for since")
_INCEPTIVE = lex.word_set("be have start begin leave fly move turn arrive go get need want meet")


@dataclass
class Message:
    """What is needed to read one message, and what its earlier clauses established."""

    name: str
    today: date
    meaning: Meaning
    # Who or what "she" and "it" stand for.
    person: str = ""
    thing: str = ""


def facts(text: str, message: Message, *, question: str = "", earlier: str = "") -> list[Fact]:
    own = speech.own_sentences(text)
    found: list[Fact] = []
    first = own[0] if own else ""
    if own and (answer := answers.corrected(earlier, first) or answers.statement(question, first)):
        found += _in_sentence(answer, first, message, explicit=False)
    for position, sentence in enumerate(own):
        after, before = own[position + 1 : position + 2], own[max(position - 1, 0) : position]
        pointed_at = any(map(speech.asks_to_remember_neighbour, before)) or (
            position == len(own) - 2 and speech.asks_to_remember_neighbour(after[0])
        )
        if speech.asks_to_remember_neighbour(sentence):
            continue
        if wanted := speech.remembered(sentence) or (sentence if pointed_at else None):
            found += explicit_facts(wanted.rstrip("?"), sentence, message)
        elif lex.is_english(sentence):
            found += _in_sentence(sentence[:_MAX_SENTENCE_CHARS], sentence, message, explicit=False)
    corrects = bool(_CORRECTS.search(first))
    return [replace(fact, corrects=corrects) for fact in found if REDACTED not in fact.content]


def explicit_facts(text: str, quote: str, message: Message) -> list[Fact]:
    """Return what the owner asked to have remembered, kept whole where grammar fails."""
    if not terms(text.replace(REDACTED, "")):
        return []
    if lex.is_english(text):
        parts = list(filter(clauses.trim, clauses.split(clauses.spell_out(text))))
        found = list(_in_sentence(text, quote, message, explicit=True))
        if found and len(found) >= len(parts):
            return found
        text = clauses.trim(clauses.spell_out(text)) or text
        if found or re.search(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur|me)\b", text) or text.startswith("to "):
            text = f"I asked for a reminder {text}" if text.startswith("to ") else text
            return [_fact(text, "explicit", "user", quote, message, None)]
        return [_fact(text, "explicit", "world", quote, message, None)]
    content = one_line(text).rstrip(".。!！")
    content = content if message.name == OWNER else f"{message.name}: {content}"
    return [Fact(shorten(content, MAX_FACT_CHARS), quote, "explicit", "user")]


def _in_sentence(sentence: str, quote: str, message: Message, *, explicit: bool) -> Iterator[Fact]:
    spelled = clauses.spell_out(sentence)
    if order := instructions.lasting(clauses.trim(spelled.rstrip("?")), explicit=explicit):
        yield _instruction(order, quote, message, explicit=explicit)
        return
    pieces = clauses.split(reordering.rewrite(spelled, reordering.IN_SENTENCES))
    if is_question(spelled) and not re.match(r"(?i)did I (?:mention|tell you)", spelled):
        pieces.pop()
    for piece in pieces:
        text = clauses.trim(piece.rstrip("?"))
        if _SUPPOSES.match(text) and not explicit:
            return
        if text and (stated := _in_clause(text, quote, message, explicit=explicit)):
            yield stated


def _instruction(order: str, quote: str, message: Message, *, explicit: bool) -> Fact:
    fact = _fact(order, "explicit" if explicit else "preference", "user", quote, message, None)
    return replace(fact, standing=True)


def _in_clause(text: str, quote: str, message: Message, *, explicit: bool) -> Fact | None:
    order = instructions.lasting(text, explicit=explicit)
    if order or _MANNER.match(text):
        return _instruction(order or text, quote, message, explicit=explicit)
    if _BOND.match(text) and len(terms(text)) > 1:
        return _fact(text, "emotion", "relationship", quote, message, clauses.parse(text))
    clause = _statement(_RECALLING.sub("", text), message)
    if not clause:
        return None
    _note_referents(clause, message)
    kind = worth.kind_of(clause, message.today, message.meaning)
    if explicit and clause.head not in lex.POINTERS:
        kind = "explicit"
    if not kind:
        return None
    is_personal = re.search(r"(?i)\b(?:I|my|we|our|me)\b", str(clause))
    return _fact(str(clause), kind, "user" if is_personal else "world", quote, message, clause)


def _statement(text: str, message: Message) -> Clause | None:
    """Parse a clause, with its lead-in dropped and its pronouns filled in."""
    text = _with_referents(reordering.rewrite(_with_subject(text), reordering.IN_CLAUSES), message)
    fronted = _FRONTED.match(text)
    if not fronted or re.match(r"(?i)(?:I|we|my|our|the)\b", text) or fronted[1].endswith(" and"):
        return clauses.parse(text)
    lead, rest = fronted[1], clauses.trim(text[fronted.end() :])
    if re.search(r"(?i)\b(?:if|whether|unless)\b|^(?:wh(?!en I\b|ile)|how|maybe|perhaps)", lead):
        return None
    said = [bare(token) for token in lead.split()]
    opens_with_date = any(mention.start <= 6 for mention in dates.mentions(lead, message.today))
    is_time = said[0] in _OPENS_A_TIME or opens_with_date
    has_comma = text[len(lead)] != " "
    if not has_comma and not rest.startswith(("I ", "we ")) and len(said) > 2:
        return clauses.parse(text)
    if not (has_comma or is_time or all(map(lex.is_adverb, said))):
        return clauses.parse(text)
    clause = _statement(rest, message)
    if clause and is_time:
        return replace(clause, rest=(*clause.rest, *(lead[0].lower() + lead[1:]).split()))
    return clause


def _with_subject(text: str) -> str:
    """Restore the "I" that chat drops: "just adopted a puppy", "allergic to nuts"."""
    said = [bare(token) for token in text.split()]
    if said[:2] == ["allergic", "to"]:
        return f"I am {text[0].lower()}{text[1:]}"
    if re.match(r"(?i:let's) (?:use|go with|stick with|switch to|call it|name it) [A-Z]", text):
        return f"We decided to {text.partition(' ')[2]}"
    if said[:1] == ["been"]:
        return f"I have {text[0].lower()}{text[1:]}"
    first = 1 if said[:1] and said[0] in ("just", "recently", "finally") else 0
    found = lex.verb(said[first]) if len(said) > first + 2 else None
    if not found or found[1] != "past" or said[first] in lex.AUXILIARIES:
        return text
    opens_object = said[first + 1] in ("a", "an", "my", "our", "to", "married", "engaged")
    is_placed = said[first + 1] in lex.PREPOSITIONS and worth.names_in(tuple(text.split()[1:]))
    return f"I {text[0].lower()}{text[1:]}" if opens_object or is_placed else text


def _with_referents(text: str, message: Message) -> str:
    word, _, rest = text.partition(" ")
    if word.lower() in ("he", "she") and message.person:
        return f"{message.person} {rest}"
    if word.lower() == "we" and message.person and _MUTUAL.match(rest):
        return f"{message.person} and I {rest}"
    if word.lower() in ("his", "her") and message.person:
        return f"{message.person}'s {rest}"
    if word.lower() == "it" and message.thing and re.match(r"is (?:called|named|on|at|due) ", rest):
        return f"{message.thing} {rest}"
    return text


def _note_referents(clause: Clause, message: Message) -> None:
    subject = " ".join(clause.subject)
    acquired = re.match(
        r"(?:an?|my) ((?:\w+ ){0,2}?\w+)(?:$| (?:called|named|last|yesterday|in)\b)", clause.tail
    )
    if clause.head in ("my", "our"):
        message.person = message.thing = re.sub(r"'s \w+$", "", subject)
    elif clause.head == "i" and acquired and clause.lemma != "be":
        message.person = message.thing = f"My {acquired[1]}"
    elif clause.head == "the":
        message.thing = subject


def _fact(
    text: str, kind: Kind, domain: Domain, quote: str, message: Message, clause: Clause | None
) -> Fact:
    dated, span = dates.resolve(text, message.today, _tense(text, clause))
    content = shorten(in_third_person(dated, message.name), MAX_FACT_CHARS)
    is_plan = span and span.last >= message.today and _tense(text, clause) == "future"
    return Fact(
        content[0].upper() + content[1:] if content.split()[0].isalpha() else content,
        quote,
        kind,
        domain,
        event_date=span.first if span else None,
        until=span.last if span and is_plan else None,
    )


def _tense(text: str, clause: Clause | None) -> dates.Tense | None:
    """Return which way a date without a year points; None if it recurs."""
    if worth.HABITUAL.search(text):
        return None
    if not clause:
        return "future"
    if clause.lemma in ("decide", "plan", "agree", "book", "schedule") or " scheduled " in text:
        return "future"
    if clause.aspect in ("past", "perfect") or " since " in text:
        return "past"
    is_habit = clause.aspect == "present" and clause.head in ("i", "we")
    return None if is_habit and clause.lemma not in _INCEPTIVE else "future"
