"""Tells a lasting instruction to the agent from an errand."""

import re

from hippocampus.capture.rules import clauses
from hippocampus.language import lexicon as lex
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import terms

_FROM_NOW_ON = lazy(
    r",? ?\b(?:from (?:now|here) on|going forward|in (?:the )?future|by default|at all times"
    r"|as a rule|every time|ever again|any ?more)\b,? ?",
    re.IGNORECASE,
)
_REQUEST = lazy(
    r"(?:please |(?:can|could|would|will) you |you (?:should|must|can|need to) "
    r"|I (?:want|need|would like|expect|would prefer|prefer) you to |make sure (?:to|you) )+",
    re.IGNORECASE,
)


def lasting(text: str, *, explicit: bool) -> str | None:
    """Return a lasting order to the agent, as "I want you to ..."; None for an errand."""
    order = _FROM_NOW_ON.sub(" ", text).strip()
    if release := re.match(r"(?i)you (?:do not|no longer) (?:need|have) to ", order):
        order = f"never {order[release.end() :]}" if order != text or "longer" in order else ""
    is_lasting = explicit or order != text
    condition = re.match(r"(?i)(?:when(?:ever)?|before|after) (?:I|you|\w+ing) [^,]+, ", order)
    if condition:
        order = f"{order[condition.end() :]} {condition[0][0].lower()}{condition[0][1:-2]}"
    if request := _REQUEST.match(order):
        order = order[request.end() :]
    opening = re.match(
        r"(?i)(?:to (?=always|never))?(always |never |do not ever |do not |stop "
        r"|only )?(\w+) ?(.*)",
        order,
    )
    if not opening:
        return None
    adverb, verb, rest = (opening[1] or "").lower(), opening[2].lower(), opening[3]
    form = None if rest.startswith(("you ", "I ", "we ")) else lex.verb(verb)
    if adverb in ("always ", "never ") and not lex.is_known(verb):
        form = (verb, "base")  # "cc", "bcc", "rebase"
    if not form or form[1] != ("gerund" if adverb == "stop " else "base"):
        return None
    if not terms(rest) and adverb != "stop ":
        return None
    may_be_idiom = verb in ("mind", "worry", "give", "say") and not is_lasting
    if may_be_idiom and rest.split()[0] in ("up", "about", "never", "the", "that"):
        return None
    # "Ticket 12 is closed" only starts like an order.
    statement = clauses.parse(order) if lex.can_be(verb, "NOUN") and not adverb else None
    is_addressed = request or " me " in order
    if statement and not is_addressed and (order == text or statement.lemma == "be"):
        return None
    about_manner = re.match(
        r"(?:call|address|refer to)(?:ing)? me (?!at|on|in|when|back|later|if)", f"{verb} {rest}"
    ) or re.search(
        r"\b(?:your|the) (?:answers|replies|responses)\b|\b(?:whenever|when you"
        r"|without asking)\b|\bwith me$",
        rest,
    )
    is_style_verb = form[0].startswith(("use", "apologi", "ask", "call"))
    about_style = is_style_verb and adverb in ("do not ", "stop ")
    is_local = re.search(r"\b(?:this|that|it|here|today|for now)\b", rest)
    general = (about_manner or about_style or condition) and not is_local
    if not (is_lasting or general or adverb in ("always ", "never ", "do not ever ")):
        return None
    lead = {"do not ": "not to ", "do not ever ": "to never "}.get(adverb, f"to {adverb}")
    return f"I want you {lead}{verb} {rest}".strip()
