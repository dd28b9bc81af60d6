"""Detects reports from other agents that will not matter tomorrow."""

import re

from hippocampus.capture.gist import about_the_owner
from hippocampus.capture.rules import worth
from hippocampus.capture.rules.claims import claim_of
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.language.terms import terms
from hippocampus.language.text import fold, is_question, sentences

_THIS_MOMENT = re.compile(
    r"\b(?:right now|for now|at th(?:e|is) moment|just now|momentarily|temporar(?:y|ily)|brb"
    r"|for a (?:sec|second|minute|moment|bit)|(?:seconds?|minutes?) ago|for (?:this|the current) "
    r"(?:session|chat|conversation|turn)"
    r"|(?:back|done|ready|for the next) (?:in )?\w+ min(?:ute)?s)\b"
)
_TODAY = re.compile(
    r"(?<!from )(?<!as of )(?<!starting )\b(?:today|tonight|this (?:morning|afternoon|evening))\b"
)
_MACHINE_STATE = re.compile(
    r"^\W*(?:heartbeat|ping|pong|keep-?alive|health ?check|status|debug|test(?:ing)?)"
    r"(?:\W*$|\s*:|[\W_]+(?:check |is |was )?(?:ok|passed|received|sent|message|event|ping|\d))"
    r"|\b(?:cpu|ram|memory|disk|battery|load|latency|uptime|queue)"
    r"(?: (?:usage|use|level|is|at|now|currently))*:? \d+(?:\.\d+)? ?"
    r"(?:%|ms\b|percent)|\ball systems\b|\bnothing (?:new|to report)\b|\bstill (?:running|alive)\b"
    r"|\b(?:session|cron job|heartbeat|health check) (?:has )?(?:started|ended|ran|passed)\b"
    r"|\b(?:build|deploy|job|task|download|upload|sync|tests?|server) (?:is|are) (?:up|down|passing"
    r"|failing|pending|queued|in progress|\d+ ?% \w+)\W*$|^(?:a |created )?temp file\b"
    r"|\b(?:current time|the time|the weather) is\b"
    r"|^it(?: is|'s) (?:raining|snowing|sunny|\d+:\d\d)"
)
_PASSING_STATE = re.compile(
    r"\b(?:is|are|seems|feels|looks|went)(?: (?:currently|now|still|feeling|a bit|very))* "
    r"(?:tired|sleepy|hungry|thirsty|bored|busy|away|idle|afk|typing|online|offline|asleep|loading"
    r"|waiting|running(?! with)|retrying|restarting|in a meeting|on a call"
    r"|(?:at|having|eating|out for) "
    r"(?:lunch|breakfast|dinner))(?: now| again| with \w+)?\W*$"
    r"|\b(?:said|says) (?:hi|hello|thanks|thank you|bye|goodbye|good (?:morning|night))\b"
    r"|\bis in an? \w+ mood\b|\b(?:is|are) (?:currently |now )?(?:typing|scrolling|clicking)\b"
    r"|\bjust (?:opened|closed|clicked|typed|logged|woke|said hi)\b"
)
_SMALL_TALK = frozenset(
    terms("hi hello hey ok okay yes thanks thank bye good morning night got noted world lol test")
)


def is_ephemeral(content: str, meaning: Meaning) -> bool:
    """Tell whether no sentence of it lasts."""
    return all(_passes(sentence, meaning) for sentence in sentences(content))


def _passes(sentence: str, meaning: Meaning) -> bool:
    lowered = fold(sentence)
    if is_question(sentence) or set(terms(sentence)) <= _SMALL_TALK:
        return True
    if worth.HABITUAL.search(lowered):
        return False
    if _MACHINE_STATE.search(lowered) or _PASSING_STATE.search(lowered):
        return True
    clause = claim_of(about_the_owner(sentence)).clause
    # "Atlas shipped today" is an event with a date; "the office is closed today" is not.
    has_happened = clause is not None and clause.aspect in ("past", "perfect")
    if _THIS_MOMENT.search(lowered) or (_TODAY.search(lowered) and not has_happened):
        return True
    if not clause or clause.subject != ("she",) or worth.names_in(clause.rest):
        return False
    if clause.aspect == "progressive":
        return meaning.is_passing(f"{clause.verbs[-1]} {clause.tail}")
    return clause.lemma in ("be", "feel") and meaning.is_passing(clause.tail)
