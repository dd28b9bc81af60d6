"""Finds the facts in a person's message."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from hippocampus.capture.decision import MAX_FACT_CHARS, Fact
from hippocampus.capture.rules import answers, claims, clauses, instructions, reordering, worth
from hippocampus.capture.rules.clauses import Clause
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.wording import OWNER, in_third_person
from hippocampus.language import dates, roles, sentence_kinds, speech
from hippocampus.language import lexicon as lex
from hippocampus.language.lexicon import bare
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import terms
from hippocampus.language.text import is_question, one_line
from hippocampus.privacy.secrets import REDACTED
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
_BOND = lazy(r"I (?:\w+ ){0,2}?(?:trust|rely on|confide in|count on) you\b")
# What follows these is for somebody else's eyes, and need not be true.
_DICTATES = lazy(
    r"(?i)\b(?:^|(?<=please )|(?<=just )|(?<=and )|(?<=no ))"
    r"(?:add|put|say|write|reply|tell (?!me\b)\w+)"
    r"(?: \w+){0,2}?[:,]? (?:I|we|my|our)\b"
)
_IN_PASSING = lazy(r"\b[Mm]y ([a-z]+) ([A-Z][a-z]+)\b(?! [A-Z])")
_IRONY = lazy("[🙃🙄😏😜🤪🤡]")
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
    # The name that the clause before ended in.
    named: str = ""
    # An order has been limited to the task in hand, and so are those that follow it.
    is_for_now: bool = False


def facts(text: str, message: Message, *, question: str = "", earlier: str = "") -> list[Fact]:
    own = speech.joined_lines(speech.own_sentences(text))
    found: list[Fact] = []
    first, request = own[0] if own else "", ""
    if own and (answer := answers.corrected(earlier, first) or answers.statement(question, first)):
        found += _in_sentence(answer, first, message, explicit=False)
    for position, sentence in enumerate(own):
        after, before = own[position + 1 : position + 2], own[max(position - 1, 0) : position]
        pointed_at = any(map(speech.asks_to_remember_neighbour, before)) or (
            position == len(own) - 2 and speech.asks_to_remember_neighbour(after[0])
        )
        if speech.asks_to_remember_neighbour(sentence):
            continue
        said = one_line(sentence)
        wanted = speech.remembered(said) or speech.remembered(_before_question(said))
        # "Remember: …" covers every statement that follows, and "And …" adds to any request.
        goes_on = request and (":" in request[:30] or re.match(r"(?i)(?:and|also|plus)\b", said))
        request = said if wanted else request
        if wanted or pointed_at or (goes_on and sentence_kinds.stated(said) == said):
            found += explicit_facts((wanted or said).rstrip("?"), sentence, message)
        elif _DICTATES.search(clauses.trim(clauses.spell_out(said[:200]))):
            break
        elif lex.is_english(said) and len(said) < _MAX_SENTENCE_CHARS and not _IRONY.search(said):
            found += _in_sentence(said, sentence, message, explicit=False)
            found += _introduced(said, sentence, message, known=found)
    # "My wife Ann is a vet" says all that "My wife is Ann" does.
    told = "\n".join(fact.content.replace(" is ", " is. ") for fact in found)
    found = [fact for fact in found if f"{fact.content.replace(' is ', ' ')} " not in told]
    corrects = bool(_CORRECTS.search(first))
    return [replace(fact, corrects=corrects) for fact in found if REDACTED not in fact.content]


def _introduced(said: str, quote: str, message: Message, *, known: list[Fact]) -> list[Fact]:
    """Return who is who, as said in passing: "send my sister Runa a card"."""
    return [
        _fact(f"My {role} is {name}", "fact", quote, message)
        for role, name in _IN_PASSING.findall(said)
        if roles.role_of(role) and lex.is_unlisted(name.lower())
        if not any(name in fact.content for fact in known) and not _SUPPOSES.search(said)
    ]


def _before_question(sentence: str) -> str:
    """Return what a sentence states before it asks something: "I am vegan, any tips?"."""
    if not is_question(sentence):
        return sentence
    spelled = clauses.spell_out(sentence)
    *before, asked = clauses.split(spelled)
    stated = spelled[: max(spelled.rfind(asked), 0)] or "; ".join(before)
    if not stated:
        stated, _, asked = spelled.rpartition(", ")
    # "I live in Porto, right?" only asks.
    is_tag = not terms(re.sub(r"\b(?:right|correct|yes|yeah|remember)\b", "", asked))
    if is_tag and not lex.WH_WORDS.intersection(map(bare, asked.split())):
        return ""
    return re.sub(r"(?:[\s,;:—–-]|\b(?:and|but|so)\b){1,9}$", "", stated)


def explicit_facts(text: str, quote: str, message: Message) -> list[Fact]:
    """Return what the owner asked to have remembered, kept whole where grammar fails."""
    text = one_line(text)
    if not terms(text.replace(REDACTED, "")):
        return []
    if not lex.is_english(text):
        content = text.rstrip(".。!！")
        content = content if message.name == OWNER else f"{message.name}: {content}"
        return _in_parts(Fact(content, quote, "explicit", "user"))
    parts = list(filter(clauses.trim, clauses.split(clauses.spell_out(text))))
    found = list(_in_sentence(text, quote, message, explicit=True))
    if not found or len(found) < len(parts) or (found[1:] and len(text) > MAX_FACT_CHARS):
        text = clauses.trim(clauses.spell_out(text)) or text
        text = f"I asked for a reminder {text}" if text.startswith("to ") else text
        found = [_fact(text, "explicit", quote, message)]
    return [part for fact in found for part in _in_parts(fact)]


def _in_parts(fact: Fact) -> list[Fact]:
    """Split a fact that is too long for one memory. Each part says what it continues."""
    if len(fact.content) <= MAX_FACT_CHARS:
        return [fact]
    opening = re.split(r": | (?:is|are) ", textwrap.wrap(fact.content, 60)[0])[0]
    lead = f"{opening} (continued): "
    # No-break spaces keep each item of a list in one piece.
    glued = re.sub(
        r"(?<=, )[^,]{1,80}(?=,|$)", lambda item: item[0].replace(" ", "\xa0"), fact.content
    )
    parts = textwrap.wrap(glued, MAX_FACT_CHARS, subsequent_indent=lead, break_on_hyphens=False)
    return [replace(fact, content=one_line(part)) for part in parts]


def _in_sentence(sentence: str, quote: str, message: Message, *, explicit: bool) -> Iterator[Fact]:
    spelled = clauses.spell_out(sentence)
    is_open_ended = explicit or instructions.is_open_ended(spelled)
    is_limited = message.is_for_now or instructions.is_for_now(clauses.trim(spelled))
    message.is_for_now = is_limited and not is_open_ended
    if is_question(spelled) and not re.match(r"(?i)did I (?:mention|tell you)", spelled):
        is_polite = re.match(r"(?i)(?:can|could|would|will) you", clauses.trim(spelled))
        if not (is_polite and instructions.lasting(clauses.trim(spelled[:-1]), explicit=explicit)):
            spelled = _before_question(spelled)
    spelled = reordering.rewrite(spelled.rstrip("?"), reordering.IN_SENTENCES)
    # The condition of an order is set off by a comma, as a clause is.
    is_one_order = re.match(r"(?i)when|before|after", clauses.trim(spelled)) or explicit
    if is_one_order and (order := _order(clauses.trim(spelled), quote, message, explicit=explicit)):
        yield order
        return
    for piece in clauses.split(spelled):
        text = clauses.trim(piece)
        if _SUPPOSES.match(text) and not explicit:
            return
        fact = _order(text, quote, message, explicit=explicit) or _in_clause(
            text, quote, message, explicit=explicit
        )
        if fact and (explicit or len(fact.content) <= MAX_FACT_CHARS):
            yield fact


def _order(text: str, quote: str, message: Message, *, explicit: bool) -> Fact | None:
    text = re.sub(r"(?i)^no more ", "stop doing ", text)
    order = instructions.lasting(text, explicit=explicit) or (_MANNER.match(text) and text)
    if not order or message.is_for_now:
        return None
    fact = _fact(order, "explicit" if explicit else "preference", quote, message)
    # "Stop adding puns" lasts only if there was an instruction to add them.
    withdraws = not explicit and re.match(r"I want you to stop (?!us|apolog|ask|\w+ me\b)", order)
    return replace(fact, standing=not fact.until, only_retires=bool(withdraws))


def _in_clause(text: str, quote: str, message: Message, *, explicit: bool) -> Fact | None:
    if _BOND.match(text) and len(terms(text)) > 1:
        return replace(_fact(text, "emotion", quote, message), domain="relationship")
    clause = _statement(text, message) if text else None
    _note_referents(text, clause, message)
    if not clause:
        return None
    if not explicit:
        clause = replace(clause, rest=tuple(clauses.without_chatter(" ".join(clause.rest)).split()))
    name = re.fullmatch(r"I am ([A-Z]\w+)", str(clause))
    text = f"My name is {name[1]}" if name and message.meaning.is_a_name(name[1]) else str(clause)
    fact = _fact(text, "explicit", quote, message, clause)
    if explicit:
        return None if clause.head in lex.POINTERS else fact
    claim = claims.claim_of(fact.content, message.name)
    verdict = worth.judge(clause, message.today, message.meaning, is_vital=claim.is_vital)
    if claim.cancels and not (verdict and (clause.negated or verdict == "decision")):
        return replace(fact, kind="fact", unsure=True, until=None, only_retires=not claim.ceases)
    if not verdict:
        is_change = claim.resumes or (claim.ceases and "if" not in clause.tail.split())
        return replace(fact, kind="fact", only_retires=True) if is_change else None
    if verdict == "unsure":
        return replace(fact, kind="fact", unsure=True)
    return replace(fact, kind=verdict)


def _statement(text: str, message: Message) -> Clause | None:
    """Parse a clause, with its lead-in dropped and its pronouns filled in."""
    text = _with_referents(reordering.rewrite(text, reordering.IN_CLAUSES), message)
    fronted = _FRONTED.match(text)
    if not fronted or re.match(r"(?i)(?:I|we|my|our|the)\b", text) or fronted[1].endswith(" and"):
        return clauses.parse(text)
    lead, rest = fronted[1], clauses.trim(text[fronted.end() :])
    if re.search(r"(?i)\b(?:if|whether|unless)\b|^(?:wh(?!en I\b|ile)|how|maybe|perhaps)", lead):
        return None
    said = [bare(token) for token in lead.split()]
    opens_with_date = any(mention.start <= 6 for mention in dates.mentions(lead, message.today))
    is_time = said[0] in _OPENS_A_TIME or opens_with_date
    has_comma, has_subject = text[len(lead)] != " ", rest.startswith(("I ", "we ")) or len(said) < 3
    if not has_comma and not (has_subject and (is_time or all(map(lex.is_adverb, said)))):
        return clauses.parse(text)
    clause = _statement(rest, message)
    if clause and is_time:
        return replace(clause, rest=(*clause.rest, *(lead[0].lower() + lead[1:]).split()))
    return clause


def _with_referents(text: str, message: Message) -> str:
    word, _, rest = text.partition(" ")
    if word.lower() in ("he", "she") and message.named and re.match(r"is (?:\w+ly )?my ", rest):
        return f"{message.named} {rest}"
    pronoun = re.match(r"(?i)(?:s?he|(his|her)|it(?= is (?:called|named|on|due) )) ", text)
    if not pronoun or not message.person:
        return text
    return f"{message.person}'s {rest}" if pronoun[1] else f"{message.person} {rest}"


def _note_referents(text: str, clause: Clause | None, message: Message) -> None:
    message.named = ""
    if not clause:
        # "Ask Odile, she is my manager": a lone name at the end is who "she" is.
        last = text.rpartition(" ")[2]
        if last.isalpha() and len(last) > 2 and lex.is_unlisted(last.lower()):
            message.named = last.title()
        return
    subject = " ".join(clause.subject)
    acquired = re.match(
        r"(?:an?|my) ((?:\w+ ){0,2}?\w+)(?:$| (?:called|named|last|yesterday|in)\b)", clause.tail
    )
    if clause.head in ("my", "our"):
        message.person = re.sub(r"'s \w+$", "", subject)
        if clause.lemma == "be" and len(clause.rest) == 1 and clause.rest[0].istitle():
            message.person += f" {clause.rest[0]}"
    elif clause.head == "i" and acquired and clause.lemma != "be":
        message.person = f"My {acquired[1]}"
    elif len(clause.subject) == 1 and not lex.is_known(clause.head):
        message.person = subject


def _fact(
    text: str, kind: Kind, quote: str, message: Message, clause: Clause | None = None
) -> Fact:
    dated, span = dates.resolve(text, message.today, _tense(text, clause))
    content = in_third_person(dated, message.name)
    is_plan = span and span.last >= message.today and _tense(text, clause) == "future"
    return Fact(
        content[0].upper() + content[1:] if content.split()[0].isalpha() else content,
        quote,
        kind,
        "user" if re.search(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur|me)\b", text) else "world",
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
