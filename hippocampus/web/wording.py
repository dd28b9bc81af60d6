"""Puts what is stored into an owner's words, as filters for the templates."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from markupsafe import Markup, escape

from hippocampus.language.text import count, shorten
from hippocampus.records.memory import Memory, second_hand
from hippocampus.records.turn import COMMAND_SESSION
from hippocampus.views.dashboard.health import SCOPES

_SHOWN_CHARS = 600
_OPENS_WITH_THE_OWNER = re.compile(r"^(?:User|The (?:user|owner)) (and )?(?=\w)")
_THE_OWNERS = re.compile(r"\b(?:User|[Tt]he (?:user|owner))['’]s\b")
_ACTIONS = {
    "rest": "Memory was paused",
    "wake": "Memory was resumed",
    "exclusions": "The places that are kept apart changed",
    "import": "An export was brought back in",
    "restore": "A backup was restored",
    "seal": "A note was sealed",
    "reseal": "A note was sealed again",
    "amend": "A sealed note was amended",
    "quarantine": "A sealed note had been tampered with, and was set aside",
    "proposal": "Another agent sent a proposal",
    "promote": "A proposal was accepted",
    "demote": "A proposal was put back for review",
    "trusted remember": "A trusted program added a memory",
    "add sender": "An agent was allowed to send proposals",
    "rotate sender": "An agent was given a new key",
    "revoke sender": "An agent was stopped from sending proposals",
    "restart": "This log was started afresh",
}


def spoken(fact: str, kind: str = "memory") -> str:
    """Word a fact for the owner, who is "User" in the store. A turn or a note stays as it is.

    >>> spoken("User lives in Bergen"), spoken("Runa is User's sister")
    ('Lives in Bergen', 'Runa is your sister')
    """
    if kind in ("turn", "note"):
        return shorten(fact, _SHOWN_CHARS)
    text = _THE_OWNERS.sub("your", shorten(fact, _SHOWN_CHARS))
    text = _OPENS_WITH_THE_OWNER.sub(lambda found: "You and " if found[1] else "", text)
    return text if text[:4] == fact[:4] else text[:1].upper() + text[1:]


def on_day(day: date, today: date) -> str:
    """Name a day as one would in conversation: "yesterday", "3 March", "3 March 2024"."""
    if near := {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((day - today).days):
        return near
    return f"{day.day} {day:%B}" + ("" if day.year == today.year else f" {day.year}")


def ago(moment: datetime, now: datetime) -> str:
    minutes = int((now - moment).total_seconds() // 60)
    for unit, length in (("day", 24 * 60), ("hour", 60), ("minute", 1)):
        if minutes >= length:
            return f"{count(minutes // length, unit)} ago"
    return "just now"


def origin(memory: Memory) -> str:
    """Say whose word a memory is, unless it is simply the owner's."""
    if memory.voice == "peer":
        return f"From {' and '.join(memory.proposers) or 'another agent'}"
    if memory.voice == "guest":
        return f"Said by {memory.speaker or 'someone else'}"
    agents = " and ".join(memory.learned_by())
    if memory.voice == "agent":
        return f"The own words of the agent {agents}" if agents else "The agent's own words"
    if imported := second_hand(memory.sources):
        return f"Imported from {imported}"
    if agents:
        return f"Learned by the agent {agents}"
    is_typed = {source.session for source in memory.sources} == {COMMAND_SESSION}
    return "Written by you" if is_typed else ""


def audited(entry: dict[str, Any]) -> str:
    """Say in a sentence what an entry of the audit log records."""
    action, scope = str(entry.get("action", "unreadable entry")), entry.get("scope")
    if action in ("grant", "revoke") and (client := entry.get("client")):
        what = "access to sensitive memories" if scope == "sensitive" else "access"
        return f"{client} {'was given' if action == 'grant' else 'lost its'} {what}"
    if action in ("grant", "revoke") and scope in SCOPES:
        return f"“{SCOPES[scope][0]}” was turned {'on' if action == 'grant' else 'off'}"
    if action in ("erase", "archive") and isinstance(number := entry.get("memories"), int):
        what = count(number, "memory", "memories")
        if isinstance(turns := entry.get("turns"), int):
            what += f" and {count(turns, 'message')}"
        is_expiry = action == "archive" or entry.get("by") == "retention"
        return f"{what} {'expired' if is_expiry else 'were forgotten'}"
    if action == "policy":
        return f"Memories are now kept for {entry.get('days')} days"
    return _ACTIONS.get(action, action.capitalize())


def prose(message: str) -> Markup:
    """Escape one of our messages, and set what it has in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


def highlighted(text: str, quote: str) -> Markup:
    """Escape a message, cut down to the part around a quote, and mark the quote."""
    before, found, after = text.partition(quote) if quote else (text, "", "")
    if not found:
        return escape(shorten(text, _SHOWN_CHARS))
    before = before if len(before) <= _SHOWN_CHARS else f"…{before[-_SHOWN_CHARS:]}"
    parts = before, shorten(found, 2 * _SHOWN_CHARS), shorten(after, _SHOWN_CHARS)
    return Markup("{}<mark>{}</mark>{}").format(*parts)


FILTERS: dict[str, Callable[..., str]] = {
    "spoken": spoken,
    "on_day": on_day,
    "ago": ago,
    "origin": origin,
    "audited": audited,
    "prose": prose,
    "highlighted": highlighted,
    "short": lambda text, limit=_SHOWN_CHARS: shorten(text, limit),
    "sentence": lambda text: text[:1].upper() + text[1:],
    "number": "{:,}".format,
}
