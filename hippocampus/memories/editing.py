"""The owner's commands on single memories: remember, list, edit, pin, archive and history."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date

import msgspec

from hippocampus.capture import ingest
from hippocampus.capture.decision import MAX_FACT_CHARS, Decision
from hippocampus.capture.reconcile import Changes, Reconciler, keywords_of, supersede
from hippocampus.capture.rules import extract
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.wording import OWNER
from hippocampus.language import dates, private_tags, speech
from hippocampus.language.matching import content_words
from hippocampus.language.terms import terms
from hippocampus.language.text import clean, one_line, sentences
from hippocampus.memories.notes import scan
from hippocampus.privacy import secrets
from hippocampus.privacy.sensitive import Sensitivity, without_biometrics
from hippocampus.records.errors import BadInputError, ChangedError, RefusedError
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.index import Index
from hippocampus.records.lineage import mark
from hippocampus.records.memory import Domain, Memory, Source
from hippocampus.records.turn import COMMAND_SESSION
from hippocampus.search import indexing
from hippocampus.views.dashboard import writing
from hippocampus.workspace import Context
from hippocampus.writer import changing

MAX_REMEMBER_CHARS = 10_000
EMBEDDED_AFTER_A_CHANGE = 64


def remember(context: Context, text: str, domain: Domain | None = None) -> list[Memory]:
    """Store the facts in a text, and return the memories that hold them, new or restated."""
    context.require_capture()
    context.require_write()
    text = _checked_text(text, MAX_REMEMBER_CHARS)
    meaning = Meaning(context.embedder())
    message = extract.Message(OWNER, context.today(), meaning)
    facts = [
        replace(fact, domain=domain or fact.domain)
        for sentence in speech.joined_lines(sentences(text), is_request=True)
        for fact in extract.explicit_facts(
            speech.remembered(one_line(sentence)) or sentence, sentence, message
        )
    ]
    if not facts:
        raise BadInputError('There is no fact in that. Try `hippocampus remember "I keep bees"`.')
    with changing(context) as transaction:
        turn = ingest.journal_words(context, transaction, text)
        reconciler = Reconciler(
            transaction.index,
            context.embedder(),
            transaction.today,
            Changes(),
            policy=context.policy(),
        )
        held = [reconciler.apply(Decision(turn, fact)) for fact in facts]
    _after_change(context)
    found = list({memory.id: memory for memory in held if memory}.values())
    # It may have restated a fuller memory, which is not this agent's to see.
    return context.view().memories(found) if context.borrower else found


def listing(context: Context, *, every_status: bool = False) -> list[Memory]:
    context.require_store()
    index = context.store.index(context.today())
    return index.memories if every_status else index.active()


def get(context: Context, memory_id: str) -> Memory:
    context.require_store()
    return _within_grant(context, context.store.index(context.today()), memory_id)


def _within_grant(context: Context, index: Index, memory_id: str) -> Memory:
    """Return a memory by its id. For another agent, one that is hidden does not exist."""
    if context.borrower:
        index = Index(
            list(filter(context.view().shows, index.find(MemoryFilter(ids=[memory_id.strip()]))))
        )
    return index.get(memory_id)


def version_of(memory: Memory) -> str:
    """Return a value that changes when a memory is reworded or replaced."""
    return mark(memory.content, memory.superseded_by or "")


def edit(context: Context, memory_id: str, text: str, *, seen: str | None = None) -> Memory:
    """Return the corrected memory. The old wording stays as its history.

    `seen` is the version that the editor began from. If there is a newer one, nothing is saved.
    """
    context.require_store()
    context.require_write()
    text = one_line(_checked_text(text, MAX_FACT_CHARS))
    with changing(context) as transaction:
        old = _within_grant(context, transaction.index, memory_id)
        if seen not in (None, version_of(old)):
            raise ChangedError(f"{old.id} has changed meanwhile. Read it, and edit it again.")
        if old.status == "superseded":
            raise BadInputError(f"{old.id} is history. Edit its successor, {old.superseded_by}.")
        if old.content == text:
            return old
        is_sensitive = Sensitivity(context.embedder()).holds(text)
        if is_sensitive and context.consent().is_revoked("sensitive"):
            context.consent().require("sensitive")
        agent = _learner_of_edit(context, old, is_sensitive=is_sensitive)
        first, last = _days_after_edit(old, text, transaction.today)
        new = msgspec.structs.replace(
            old,
            id=transaction.index.new_id(),
            content=text,
            keywords=keywords_of(text, old.speaker),
            status="active",
            sensitive=is_sensitive,
            last_accessed=transaction.today,
            confirmed=transaction.today,
            event_date=first,
            until=last,
            topic=old.topic if _keeps_its_topic(old, text) else "",
            cues=[],  # They may imply the old fact without a word of it.
            sources=[
                Source(f"edit of {old.id}", COMMAND_SESSION, transaction.now, text, agent=agent)
            ],
        )
        transaction.index.add(new)
        supersede(old, new)
    _after_change(context)
    return new


def _learner_of_edit(context: Context, old: Memory, *, is_sensitive: bool) -> str:
    """Return whose the corrected memory is. It stays the agent's that had it wrong, if it may."""
    labels = {source.agent for source in old.sources}
    if context.borrower or len(labels) != 1 or (is_sensitive and not old.sensitive):
        return context.agent_label(context.agent())
    return labels.pop()


def _days_after_edit(old: Memory, text: str, today: date) -> tuple[date | None, date | None]:
    """Return the event's date and the plan's last day, as the new wording has them."""
    if not (old.event_date or old.until):
        return None, None
    tense: dates.Tense = "future" if old.until else "past"
    before, after = ([m.span for m in dates.mentions(t, today, tense)] for t in (old.content, text))
    if before == after and (after or _keeps_its_figures(old, text)):
        return old.event_date, old.until
    if not after:
        return None, None
    return after[0].first, after[-1].last if old.until and after[-1].last >= today else None


def _keeps_its_figures(old: Memory, text: str) -> bool:
    """Say whether a small edit leaves every number, one of which may be a date that we miss."""
    is_same = re.findall(r"\d+", old.content) == re.findall(r"\d+", text)
    return is_same and _keeps_its_topic(old, text)


def _keeps_its_topic(old: Memory, text: str) -> bool:
    """Say whether an edit keeps most of the words, and takes out none of the topic's."""
    before = content_words(old.content)
    removed = before - content_words(text)
    return len(removed) * 2 < len(before) and not removed & content_words(old.topic)


def set_pinned(context: Context, memory_id: str, *, pinned: bool) -> Memory:
    """Pin or unpin a memory. Unpinning also lets a standing fact fade out of the core."""
    return set_all_pinned(context, [memory_id], pinned=pinned)[0]


def set_all_pinned(context: Context, memory_ids: Iterable[str], *, pinned: bool) -> list[Memory]:
    context.require_store()
    with changing(context) as transaction:
        memories = [transaction.index.get(memory_id) for memory_id in dict.fromkeys(memory_ids)]
        for memory in memories:
            if pinned:
                _require_active(memory, "pinned")
            memory.standing = memory.standing and (pinned or memory.pinned)
            memory.pinned = pinned
    writing.refresh(context)
    return memories


def archive(context: Context, memory_ids: Iterable[str]) -> list[Memory]:
    """Take memories out of use, but keep them. `expiry.renew` brings them back."""
    context.require_store()
    with changing(context) as transaction:
        memories = [transaction.index.get(memory_id) for memory_id in dict.fromkeys(memory_ids)]
        for memory in memories:
            _require_active(memory, "archived")
            memory.status = "archived"
    writing.refresh(context)
    return memories


def _require_active(memory: Memory, to_be: str) -> None:
    if memory.status != "active":
        raise BadInputError(
            f"{memory.id} is {memory.status}, and only an active memory can be {to_be}."
        )


def history(context: Context, memory_id: str) -> list[Memory]:
    """Return every version of a fact, oldest first."""
    context.require_store()
    versions = context.store.index(context.today()).versions(memory_id)
    return sorted(versions, key=lambda memory: memory.last_said)


def _checked_text(text: str, limit: int) -> str:
    if len(text) > limit:
        raise BadInputError(f"That is over {limit:,} characters. Say it in shorter facts.")
    whole = clean(text)
    text = private_tags.cut(whole)
    if text != whole and not terms(text.replace(private_tags.REDACTED, "")):
        raise RefusedError("All of that is in private tags, so nothing was stored.")
    if not terms(text):
        raise BadInputError("That text says nothing. Give the fact in a sentence.")
    if without_biometrics(text) != text:
        raise RefusedError("That is biometric data, which is never stored.")
    if secrets.find(text):
        raise RefusedError(
            "That holds a secret, so it was not stored. Keep it in a password manager."
        )
    return text


def _after_change(context: Context) -> None:
    scan.scan(context)
    writing.refresh(context)
    indexing.update(context, embed_at_most=EMBEDDED_AFTER_A_CHANGE)
