"""Tells a lasting instruction to the agent from an errand."""

import re

from hippocampus.capture.rules import clauses
from hippocampus.language import lexicon as lex
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import FUNCTION_WORDS, terms

_FROM_NOW_ON = lazy(
    r",? ?\b(?:from (?:now|here|today) on|going forward|in (?:the )?future|by default|at all times"
    r"|as a rule|in general|every time|ever again|any ?more)\b,? ?",
    re.IGNORECASE,
)
_REQUEST = lazy(
    r"(?:please |just |(?:can|could|would|will) you |you (?:should|must|can|need to) "
    r"|I (?:want|need|would like|expect|would prefer|prefer) you to |make sure (?:to|you) )+",
    re.IGNORECASE,
)
# It points at the work in hand, or at a stretch of time that will end.
_FOR_NOW = lazy(
    r"\b(?:(?:for|in|on|with|during|throughout|within) (?:the rest of |just )?(?:this|these|that)"
    r"|this (?:one|once|time|week|weekend|month|morning|afternoon|evening)|today|tonight|tomorrow"
    r"|here|for (?:now|the (?:moment|time being|next|rest))|(?:while|as long as|until) we"
    r"|(?:until|till) (?:\w+day|next|the|\d)|temporarily)\b"
    r"|^(?:while|until|during)\b(?! I am \w+ing)|^(?:for|in|on) (?:the|my|our) [^,]+,",
    re.IGNORECASE,
)


def is_for_now(sentence: str) -> bool:
    """Tell whether a sentence sets a task, or limits its orders to one or to a stretch of time."""
    verb, following = [*sentence.lower().split(), "", ""][:2]
    is_errand = following in lex.ARTICLES and (lex.verb(verb) or ("", ""))[1] == "base"
    return bool(_FOR_NOW.search(sentence)) or (is_errand and not lasting(sentence, explicit=False))


def is_open_ended(sentence: str) -> bool:
    return bool(_FROM_NOW_ON.search(sentence))


def lasting(text: str, *, explicit: bool) -> str | None:
    """Return a lasting order to the agent, as "I want you to ..."; None for an errand."""
    order = _FROM_NOW_ON.sub(" ", text).strip()
    is_lasting = explicit or order != text
    if allowed := re.fullmatch(r"(?i)(you can .+) again", order):
        order, is_lasting = allowed[1], True
    if release := re.match(r"(?i)(?:you (?:do not|no longer) (?:need|have)|no need) to ", order):
        order = f"do not {order[release.end() :]}"
        is_lasting = is_lasting or "longer" in release[0]
    condition = re.match(r"(?i)(?:when(?:ever)?|before|after) (?:I|you|\w+ing) [^,]+, ", order)
    if condition:
        order = f"{order[condition.end() :]} {condition[0][0].lower()}{condition[0][1:-2]}"
    order = order if explicit else clauses.without_chatter(order)
    if request := _REQUEST.match(order):
        order = order[request.end() :]
    opening = re.match(
        r"(?i)(?:to (?=always|never))?(always |never |do not ever |do not |stop |quit "
        r"|only )?(\w+) ?(.*)",
        order,
    )
    if not opening:
        return None
    adverb, verb, rest = (opening[1] or "").lower(), opening[2].lower(), opening[3]
    adverb = "stop " if adverb == "quit " else adverb
    form = None if rest.startswith(("you ", "I ", "we ")) else lex.verb(verb)
    is_coined = (adverb and not lex.is_known(verb)) or rest.startswith("me ")
    if is_coined and not form and len(verb) > 1 and verb not in FUNCTION_WORDS:
        form = (verb, "base")  # "cc", "rebase", "text me"
    if not form or form[1] != ("gerund" if adverb == "stop " else "base") or verb in ("am", "are"):
        return None
    if adverb != "stop " and (
        not terms(rest) or re.match(r"(?:it|h[ie][mr]|them|that|this)\b", rest)
    ):
        return None
    if verb in ("mind", "worry") or re.match(r"give up|say never", f"{verb} {rest}"):
        return None
    # "Ticket 12 is closed" only starts like an order.
    statement = clauses.parse(order) if lex.can_be(verb, "NOUN") and not adverb else None
    is_addressed = request or " me " in order or rest.startswith("your ")
    if statement and not is_addressed and (order == text or statement.lemma == "be"):
        return None
    about_manner = re.match(
        r"(?:call|address|refer to)(?:ing)? me (?!at|on|in|when|back|later|if)", f"{verb} {rest}"
    ) or re.search(
        r"\b(?:your|the) (?:answers|replies|responses)\b|\b(?:whenever|when you"
        r"|without asking)\b|\bwith me$",
        rest,
    )
    # One can only stop what one keeps doing.
    is_withdrawn = adverb == "stop " or (
        adverb == "do not " and form[0].startswith(("use", "apologi", "ask", "call"))
    )
    general = (about_manner or is_withdrawn or condition) and not re.search(
        r"\b(?:this|it)\b", rest
    )
    if not (is_lasting or general or adverb in ("always ", "never ", "do not ever ")):
        return None
    lead = {"do not ": "not to ", "do not ever ": "to never "}.get(adverb, f"to {adverb}")
    if lex.can_be(verb, "ADJ") and re.match(r"answers|replies|responses", rest):
        lead += "give "  # "Short answers from now on" has no verb.
    return f"I want you {lead}{verb} {rest}".strip()
