"""Facts in the host's daily notes. The agent wrote those, so they are only ever proposed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from hippocampus.capture.decision import MAX_FACT_CHARS
from hippocampus.capture.neighbours import Neighbours
from hippocampus.capture.reconcile import keywords_of
from hippocampus.capture.rules.claims import claim_of
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.relations import relation
from hippocampus.capture.stated import PASSING_VERBS
from hippocampus.language.speech import own_sentences
from hippocampus.language.text import is_question
from hippocampus.language.timestamps import day_of, start_of
from hippocampus.privacy import secrets, sensitive
from hippocampus.privacy.consent import Consent
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory, Source
from hippocampus.records.scores import SCORES
from hippocampus.storage import own_notes, tombstones
from hippocampus.storage.index_repair import as_date
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Context

SESSION = "daily notes"
_ABOUT_THE_OWNER = re.compile(
    r"^(?:(?:[-*+•]|\d{1,3}[.)])\s+)?(?:\[?\d\d?:\d\d(?: ?[ap]m)?\W+)?(?:the )?(?:user|owner)\b"
    r"(?!:)",  # "user:" opens a turn of a transcript, which may be anyone's.
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Found:
    content: str
    day: date
    paragraph: str


def unknown_facts(context: Context, index: Index, meaning: Meaning) -> list[Found]:
    known = Neighbours(index.memories)
    found: dict[str, Found] = {}
    for fact in _stated(context):
        claim = claim_of(fact.content)
        relations = (
            relation(claim_of(memory.content), claim, meaning, corrects=False)
            for memory in known.of(fact.content, None, 8)
        )
        if "same" not in relations:
            found.setdefault(fact.content, fact)
    return list(found.values())


def propose(transaction: Transaction, facts: list[Found]) -> None:
    """Add the facts as proposed memories, and mark their paragraphs so that none returns."""
    for fact in facts:
        memory_id = transaction.index.new_id()
        memory = Memory.fresh(memory_id, fact.content, SCORES["fact"], transaction.today)
        memory.status, memory.created = "proposed", fact.day
        memory.keywords = keywords_of(fact.content)
        source = Source(f"memory/{fact.day}.md", SESSION, start_of(fact.day), fact.content)
        memory.sources = [source]
        transaction.index.add(memory)
    tombstones.Tombstones(transaction).add(tombstones.OWN_NOTES, [(f.paragraph, "") for f in facts])


def _stated(context: Context) -> Iterator[Found]:
    consent, sensitivity = context.consent(), sensitive.Sensitivity(context.embedder())
    done = tombstones.keys(context.layout, tombstones.OWN_NOTES)
    for problem in own_notes.problems(context.layout):
        context.console.notify(problem)
    for path in own_notes.daily_paths(context.layout):
        day = as_date(path.name[:10])
        if not day or not _was_capturing(consent, day):
            continue
        for paragraph in own_notes.paragraphs(path):
            for sentence in own_sentences(paragraph.text) if paragraph.key not in done else ():
                content, is_about_owner = _ABOUT_THE_OWNER.subn("User", sentence.replace("**", ""))
                if is_about_owner and _is_fact(content):
                    may_keep = consent.allowed_at("sensitive", start_of(day))
                    if may_keep or not sensitivity.holds(content):
                        yield Found(content.rstrip("."), day, paragraph.key)


def _was_capturing(consent: Consent, day: date) -> bool:
    """Tell whether capture was on all day, since a note gives no time of day."""
    pauses = [*consent.scopes["capture"].gaps, *consent.rests, *consent.uninstalled]
    pauses += [one.during for one in consent.exclusions if one.direction == "writing"]
    return not any(day_of(p.start) <= day <= (day_of(p.end) if p.end else date.max) for p in pauses)


def _is_fact(content: str) -> bool:
    if len(content) > MAX_FACT_CHARS or is_question(content) or secrets.find(content):
        return False
    # U+FFFD stands for a letter that was lost to the file's encoding.
    if secrets.REDACTED in content or "\ufffd" in content:
        return False
    claim = claim_of(content)
    is_plain = sensitive.without_biometrics(content) == content and not claim.is_event
    return is_plain and claim.clause is not None and claim.clause.lemma not in PASSING_VERBS
