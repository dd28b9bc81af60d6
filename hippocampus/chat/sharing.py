"""`/memory share`, `unshare` and `topic`: one memory for the owner's other agents."""

import re

from hippocampus.admin import agent_sharing
from hippocampus.chat import browsing
from hippocampus.chat.wording import bullet, id_in, paragraphs, plain
from hippocampus.language.text import keyword
from hippocampus.memories import topics
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.workspace import Context

_CHOICES = ("read", "write", "sensitive", "replace")
_TOPICS_SHOWN, _LINE_CHARS = 20, 600
_ABOUT = re.compile(r"(?i)(?:^|\s)(?:about|topics?)(?:[\s:]+|$)")


def share(context: Context, typed: str) -> str:
    """Answer `/memory share`, and `/memory share AGENT [write] [sensitive] [about TOPIC, …]`."""
    require_own(context)
    if not typed:
        return _overview(context)
    head, *about = _ABOUT.split(typed, maxsplit=1)
    words = [keyword(word) for word in head.replace(",", " ").split()]
    agent, *chosen = [word for word in words if word not in ("with", "and")] or [""]
    # Passed over, a word such as "only" or "no" would share more than was meant.
    if not agent or not set(chosen) <= set(_CHOICES):
        raise BadInputError(paragraphs("Nothing was shared. Say it in one of these ways:", _how()))
    named = re.split("[,，、]", about[0].strip(" ,.")) if about else []
    terms = agent_sharing.Terms(named, (), "write" in chosen, "sensitive" in chosen)
    try:
        told = agent_sharing.grant(context, agent, terms, set_aside="replace" in chosen)
    except agent_sharing.OwnStoreError as error:
        again = " ".join([head.strip(), "replace", *(f"about {one}" for one in about)])
        return paragraphs(_shown(error.problem), f"To go on: /memory share {plain(again, 300)}")
    return paragraphs("**Shared**", *map(_shown, told), f"/memory unshare {plain(agent)} ends it.")


def unshare(context: Context, typed: str) -> str:
    require_own(context)
    if not typed:
        raise BadInputError("Name the agent, as in /memory unshare work. /memory share lists them.")
    _, told = agent_sharing.revoke(context, typed)
    return paragraphs("**No longer shared**", *map(_shown, told))


def topic(context: Context, typed: str) -> str:
    """Answer `/memory topic`, `/memory topic NAME` and `/memory topic NAME NUMBER…`."""
    require_own(context)
    words, ids = typed.replace(",", " ").split(), list[str]()
    while words[1:] and id_in(words[-1]):
        ids.insert(0, browsing.memory_named(context, words.pop()).id)
    if not words:
        counted = list(topics.counts(context).items())[:_TOPICS_SHOWN]
        lines = (f"• {plain(name) or 'No topic'}: {number:,}" for name, number in counted)
        return paragraphs(["**Topics**", *lines], "/memory topic travel 12 gives memory 12 one.")
    name = " ".join(words)
    found = topics.assign(context, name, ids) if ids else topics.listing(context, name)
    shown = context.view().memories(found)
    lines = (bullet(memory.content, memory.id) for memory in shown[-browsing.PAGE :])
    return paragraphs(
        [f"**Under {plain(name)}**", *lines] if shown else f"Nothing is under {plain(name)}.",
        f"And {len(shown) - browsing.PAGE:,} earlier ones." if shown[browsing.PAGE :] else "",
    )


def require_own(context: Context) -> None:
    if context.borrower:
        lender = plain(context.host().agent)
        raise RefusedError(f"This memory is the agent {lender}'s. Send that in your chat with it.")


def _overview(context: Context) -> str:
    shared, host = agent_sharing.describe(context), context.host()
    others = [agent for agent in dict.fromkeys([*shared, *host.roster.ids]) if agent != host.agent]
    if not others:
        return "OpenClaw has no other agent to share this memory with."
    lines = (f"• {plain(one)}: {plain(shared.get(one, 'not shared'), 300)}" for one in others)
    return paragraphs(["**Your other agents**", *lines], _how(plain(others[0])))


def _how(agent: str = "work") -> list[str]:
    return [
        f"/memory share {agent} – it reads all but what is sensitive",
        f"/memory share {agent} write sensitive – one memory, both ways",
        f"/memory share {agent} about travel, pets – see /memory topic",
        f"/memory unshare {agent}",
    ]


def _shown(line: str) -> str:
    """Escape a notice, but keep its commands as code."""
    return plain(line, _LINE_CHARS).replace("\\`", "`")
