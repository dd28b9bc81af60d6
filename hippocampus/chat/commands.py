"""`/memory`: reads what the owner typed, and makes the changes. No model is called."""

import difflib
from datetime import timedelta

from msgspec import Struct

from hippocampus.chat import browsing, forgetting, jobs, setup, sharing, why
from hippocampus.chat.jobs import Job
from hippocampus.chat.session import Answer, Offer, Session
from hippocampus.chat.wording import bullet, id_in, number_of, paragraphs, plain
from hippocampus.erasure import selections
from hippocampus.language.text import clean, keyword
from hippocampus.memories import consent_changes, editing, forget
from hippocampus.records.errors import BadInputError, ChangedError, RefusedError
from hippocampus.records.selection import union
from hippocampus.workspace import Context

HELP = {
    "list": "– every memory",
    "recent": "– learned this week",
    "search": "dentist",
    "why": "– what the last reply knew",
    "remember": "I keep bees",
    "fix": "12 I live in Porto",
    "forget": "12 (or some words)",
    "pause": "– stop remembering",
    "resume": "– start again",
    "status": "– is it working?",
    "jobs": "– let a scheduled job know you",
    "share": "– let another agent know you",
    "topic": "– memories by topic",
    "slot": "– replace OpenClaw's own memory",
}
_ALIASES = {
    **dict.fromkeys(("find", "recall"), "search"),
    **dict.fromkeys(("edit", "correct"), "fix"),
    **dict.fromkeys(("delete", "erase", "remove"), "forget"),
    "add": "remember",
    "topics": "topic",
    "stop": "pause",
    "off": "pause",
    "on": "resume",
    "cancel": "no",
}
# These set the whole store up, so an agent that only uses it cannot.
_FOR_ITS_OWN_AGENT = ("slot", "jobs")
_OFFER_LASTS = timedelta(minutes=10)
_FACTS_SHOWN, _PLACES_NAMED = 10, 5


class Command(Struct):
    text: str = ""
    place: list[str] = []
    jobs: list[Job] = []


def run(session: Session, request: Command) -> Answer:
    first, rest = _split(clean(request.text))
    word = keyword(first).rstrip("!?,:")
    word = _ALIASES.get(word, word)
    offer, session.offer = session.offer, None
    if not setup.is_set_up(session.context):
        return setup.offer(session.context, agreed=word == "agree")
    if word in _FOR_ITS_OWN_AGENT:
        sharing.require_own(session.context)
    if word == "slot":
        return setup.slot(session.context, keyword(rest))
    match word:
        case "help":
            lines = (f"/memory {name} {rest}" for name, rest in HELP.items())
            text = paragraphs(["**What you can do**", *lines])
        case "pause":
            text = _pause(session.context)
        case "resume":
            text = _resume(session.context)
        case "status" | "agree":
            text = browsing.status(session)
        case "unshare":
            text = sharing.unshare(session.context, rest)
        case "no":
            text = "Nothing was erased."
        case "yes":
            text = _confirm(session, offer)
        case _:
            session.require_readable(request.place)
            text = _with_memories(session, request, word, rest)
    return {"text": text}


def _with_memories(session: Session, request: Command, word: str, rest: str) -> str:
    match word:
        case "":
            return browsing.summary(session)
        case "list":
            return browsing.listing(session, rest)
        case "recent":
            return browsing.recent(session)
        case "search":
            return browsing.search(session, rest)
        case "why":
            return why.of_memory(session, rest) if id_in(rest) else why.of_last_reply(session)
        case "remember":
            return _remember(session.context, rest)
        case "fix":
            return _fix(session.context, *_split(rest))
        case "forget":
            return _offer_to_forget(session, rest)
        case "share":
            return sharing.share(session.context, rest)
        case "topic":
            return sharing.topic(session.context, rest)
        case "jobs":
            choice, name = _split(rest)
            return jobs.choose(session.context, request.jobs, keyword(choice), name)
    if id_in(word) and not rest:
        return why.of_memory(session, word)
    # A mistyped "pause" must not pass for a search that found nothing.
    near = difflib.get_close_matches(word, HELP, 1, 0.75)
    hint = f"Did you mean /memory {near[0]}?" if near else ""
    return paragraphs(hint, browsing.search(session, clean(request.text)))


def _split(text: str) -> tuple[str, str]:
    first, rest = [*text.split(None, 1), "", ""][:2]
    return first, rest


def _pause(context: Context) -> str:
    if not context.may_write():
        return "Nothing that you say to this agent is remembered anyway."
    consent_changes.rest(context)
    return paragraphs(
        "**Memory is paused.** Nothing you say now is remembered, even after you resume. "
        "The agent still knows what it knew.",
        "/memory resume turns it back on.",
    )


def _resume(context: Context) -> str:
    if not context.consent().resting_since:
        return "Memory was not paused."
    context.require_write()
    consent_changes.wake(context)
    return "**Memory is on again.** What you said during the pause stays out."


def _remember(context: Context, fact: str) -> str:
    if not fact:
        raise BadInputError("Say what to remember, as in /memory remember I keep bees")
    if context.consent().resting_since:
        raise RefusedError("Memory is paused, so that was not stored. /memory resume ends that.")
    held = editing.remember(context, fact)
    return paragraphs(["**Remembered**", *(bullet(memory.content, memory.id) for memory in held)])


def _fix(context: Context, typed: str, fact: str) -> str:
    if not (id_in(typed) and fact):
        raise BadInputError(
            "Give the memory's number and the right fact, as in /memory fix 12 I live in Porto. "
            "/memory list shows the numbers."
        )
    old = browsing.memory_named(context, typed)
    if old.superseded_by:
        raise BadInputError(
            f"That was already replaced, by #{plain(number_of(old.superseded_by))}."
        )
    new = editing.edit(context, old.id, fact)
    return paragraphs(
        ["**Fixed**", bullet(new.content, new.id, 500), f"↳ Was: {plain(old.content)}"]
    )


def _offer_to_forget(session: Session, typed: str) -> str:
    context, words = session.context, typed.replace(",", " ").split()
    if not words:
        raise BadInputError("Say what to forget, as in /memory forget 12, or /memory forget bees")
    forget.prepare(context)
    if all(map(id_in, words)):
        memories = [browsing.memory_named(context, word) for word in words]
        selection = union([selections.by_id(context, memory.id) for memory in memories])
    else:
        selection = forgetting.by_words(typed.strip("\"'“”‘’«»"))
    shown = forget.preview(context, selection)
    plan = shown.plan()
    left = forgetting.may_name(context, shown.left())
    related = [bullet(m.text, m.id) for m in left if m.kind == "memory"][:_PLACES_NAMED]
    if not plan:
        nearest = ["If it is one of these, give its number:", *related] if related else ""
        return paragraphs("Nothing in memory has those words.", nearest)
    session.offer = Offer(selection, forgetting.digest_of(plan), context.now())
    texts = forgetting.texts_in(context, plan)
    more = f"• and {len(texts) - _FACTS_SHOWN:,} more" if texts[_FACTS_SHOWN:] else ""
    return paragraphs(
        ["**Forget this for good?**", *(f"• {plain(text)}" for text in texts[:_FACTS_SHOWN]), more],
        ["These would stay:", *related] if related else "",
        f"/memory yes erases {forgetting.size_of_plan(plan)}. /memory no keeps everything.",
    )


def _confirm(session: Session, offer: Offer | None) -> str:
    again = "Send /memory forget again."
    if not offer or session.context.now() - offer.at > _OFFER_LASTS:
        return f"Nothing is waiting for a yes. To erase something: {again.lower()}"
    try:
        erased = forgetting.erase(session, offer.selection, offer.digest)
    except ChangedError as error:
        return f"{error} {again}"
    stated = forgetting.still_stated(session.context, erased.facts, offer.selection.holds)
    stating = stated.surely + stated.perhaps
    if stating:
        forgetting.have_offer_to_remove(session.context, session.context.agent(), stating)
    traces = ", ".join(erased.receipt.traces)
    return paragraphs(
        f"**Forgotten.** Erased {forgetting.size_of_receipt(erased.receipt)}.",
        f"⚠️ A copy is left in {plain(traces)}. Delete that file." if traces else "",
        f"The agent's own notes may still say it: {plain(forgetting.places(stating), 400)}. "
        "Ask the agent to remove that."
        if stating
        else "",
        *(
            f"The notes of the agent {plain(agent)} may still say it. It will offer to remove that."
            for agent in erased.noted_by
        ),
        "OpenClaw keeps its own record of your chats. /new starts one without it.",
    )
