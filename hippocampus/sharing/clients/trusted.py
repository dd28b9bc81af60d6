"""A trusted client's `remember`: a proposal that needs no acceptance.

It passes a proposal's guards and stays that client's words. Like any proposal it never enters the
journal, where requests to seal and to forget are read.
"""

import re
import uuid

from hippocampus.capture import statements
from hippocampus.capture.reconcile import supersede
from hippocampus.capture.rules import clauses
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.wording import OWNER, in_third_person
from hippocampus.privacy.client_grants import Access
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.memory import Memory
from hippocampus.records.proposals import Offer
from hippocampus.sharing.clients.replies import Stored
from hippocampus.sharing.proposals.intake import (
    COMPARED,
    Intake,
    as_memory,
    says_the_same,
    single_offer,
    storable,
)
from hippocampus.sharing.proposals.promotion import Promoter
from hippocampus.storage import audit
from hippocampus.workspace import Context


def remember(context: Context, name: str, access: Access, text: str) -> Stored:
    context.require_capture()
    event_id, origin = uuid.uuid4().hex, f"client:{name}"
    with single_offer(context, origin) as intake:
        said = _naming_the_owner(storable(text))
        intake.take(Offer(event_id, "observation", said, 1.0, intake.transaction.now, origin))
        content = as_memory(said, intake.transaction.now)
        is_in_grant = _could_read(context, access, content)
        is_stored = is_in_grant and _activate(context, intake, content, origin)
    return Stored(event_id, "stored" if is_stored else "proposed")


def _naming_the_owner(text: str) -> str:
    """Put a first-person sentence in the third person: clients often quote the owner."""
    is_first_person = re.match(r"(?:I|[Mm]y)\b", text)
    return in_third_person(clauses.spell_out(text), OWNER) if is_first_person else text


def _could_read(context: Context, access: Access, content: str) -> bool:
    """Tell if the grant covers it. If not, the reply must not let a client test guesses."""
    is_open = access.sensitive_until or not Sensitivity(context.embedder()).holds(content)
    return bool(is_open) and ("user" if content.startswith(OWNER) else "world") in access.domains


def _activate(context: Context, intake: Intake, content: str, origin: str) -> bool:
    """Activate it over other clients' reports. Return False if the owner contradicts it."""
    reports = intake.reports.of(statements.cues(content), None, COMPARED)
    theirs = (m for m in reports if any(source.session == origin for source in m.sources))
    ours = next((m for m in theirs if says_the_same(m.content, content)), None)
    if not ours or ours.status == "active":
        return True  # Already known.
    meaning = Meaning(context.embedder())
    rivals = [
        other
        for other in reports
        if other.status == "active" and statements.conflict(other.content, content, meaning)
    ]
    if any(map(_has_the_owners_word, Promoter(context, intake.transaction).objections(ours))):
        return False
    ours.status = "active"
    for rival in rivals:
        supersede(rival, ours)
    audit.record(intake.transaction, "trusted remember", by=origin, replaced=len(rivals))
    return True


def _has_the_owners_word(memory: Memory) -> bool:
    return memory.voice == "owner" or memory.promoted_by == "owner" or memory.pinned
