"""The guards that every proposal passes, signed or not, and its place in the index.

A proposal never enters the journal, so nothing that reads requests there can act on its words.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from functools import cached_property, lru_cache
from typing import Literal

from hippocampus.capture import statements, transient
from hippocampus.capture.gist import about_the_owner
from hippocampus.capture.neighbours import Neighbours
from hippocampus.capture.reconcile import keywords_of
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.wording import OWNER
from hippocampus.language import dates, private_tags
from hippocampus.language.text import clean, one_line, sentences
from hippocampus.language.timestamps import day_of
from hippocampus.memories.editing import EMBEDDED_AFTER_A_CHANGE
from hippocampus.privacy import secrets, sensitive
from hippocampus.privacy.admission import Gate, LeftOut
from hippocampus.records.memory import Memory, Source
from hippocampus.records.proposals import (
    MAX_CONTENT_CHARS,
    Offer,
    ProposalRefusedError,
    ProposalType,
)
from hippocampus.records.scores import CATEGORIES, SCORES, Kind
from hippocampus.records.turn import Turn, turn_key
from hippocampus.search import indexing
from hippocampus.sharing import corroboration
from hippocampus.storage import audit, files, proposal_ledger
from hippocampus.storage.parsing import decode_loosely
from hippocampus.storage.transaction import Transaction
from hippocampus.views.dashboard import writing
from hippocampus.workspace import Context
from hippocampus.writer import changing

# "new" is a memory of its own; "support" joins another's; "known" adds nothing.
Outcome = Literal["new", "support", "known"]
COMPARED = 32
UNVERIFIED = "unverified"
_KINDS: dict[ProposalType, Kind] = {
    "observation": "fact",
    "preference_update": "preference",
    "project_state_change": "decision",
}
_WORDINGS_PER_SENDER = 4
_INSTRUCTION_FILES = ("AGENTS.md", "SOUL.md")
_BLOCK_START = re.compile(r"\n\s*\n|^\s*(?:[-*+>|]|\d+[.)])\s|^(?=#)|^(#.*)", re.MULTILINE)


class Intake:
    """Takes offers within one transaction. `close` must follow the last."""

    def __init__(self, context: Context, transaction: Transaction) -> None:
        self._context = context
        self.transaction = transaction
        self._consent = context.consent()
        self._policy = self._consent.policy
        self._refusals: Counter[tuple[str, str]] = Counter()
        self.new_ids: list[str] = []
        self.ledger = proposal_ledger.read(transaction)

    def take(self, offer: Offer) -> None:
        """Store an offer, or raise ProposalRefusedError having changed nothing."""
        said = self._admitted_text(offer)
        content = as_memory(said, offer.at)
        if transient.is_ephemeral(said, Meaning(self._context.embedder())):
            raise ProposalRefusedError("ephemeral")
        if statements.is_stated_in(said, self._instructions):
            raise ProposalRefusedError("already_in_instructions")
        if self.ledger.rejected and fingerprint(self.transaction, content) in self.ledger.rejected:
            raise ProposalRefusedError("rejected_before")
        if not self.ledger.spend(f"taken {offer.origin}", self._policy.proposals_per_day):
            raise ProposalRefusedError("rate_limit")
        outcome = self._store(offer, said, content)
        event = proposal_ledger.digest(offer.origin, offer.event_id)
        audit.record(self.transaction, "proposal", by=offer.origin, event=event, outcome=outcome)

    def note_refusal(self, origin: str, reason: str) -> None:
        self._refusals[origin, reason] += 1

    def close(self) -> None:
        """Log the refusals as counts, only so many a day, since anyone can cause one."""
        for (origin, reason), times in self._refusals.items():
            if self.ledger.spend(f"logged {origin}", self._policy.proposals_per_day):
                audit.record(
                    self.transaction, "refuse proposal", by=origin, reason=reason, count=times
                )
        proposal_ledger.write(self.transaction, self.ledger)

    def _admitted_text(self, offer: Offer) -> str:
        if self._consent.was_revoked_at("share", offer.at) or self._consent.is_revoked("share"):
            raise ProposalRefusedError("no_consent")
        if offer.confidence < self._policy.proposal_confidence:
            least = f"The least is {self._policy.proposal_confidence:g}."
            raise ProposalRefusedError("low_confidence", least)
        text = storable(offer.content)
        key = turn_key(offer.event_id, offer.at)
        turn = Turn(key, offer.event_id, offer.origin, offer.at, "agent", text)
        gate = Gate(self._consent, {}, self._sensitivity, self._context.host().agent)
        admitted = gate.admit(turn)
        if isinstance(admitted, LeftOut) and admitted.reason != "sensitive":
            raise ProposalRefusedError("no_consent")
        if isinstance(admitted, LeftOut) or admitted.text != text:
            raise ProposalRefusedError("sensitive")
        return one_line(text)

    def _store(self, offer: Offer, said: str, content: str) -> Outcome:
        cues = statements.cues(content)
        if any(statements.supports(m.content, content) for m in self._own.of(cues, None, COMPARED)):
            return "known"
        source = Source(offer.event_id, offer.origin, offer.at, said, signer=offer.signer)
        for memory in self.reports.of(cues, None, COMPARED):
            if says_the_same(memory.content, content):
                return _join(memory, source)
        memory = self._new_memory(offer, content)
        memory.sources = [source]
        self.transaction.index.memories.append(memory)
        self.reports.add(memory)
        self.new_ids.append(memory.id)
        return "new"

    def _new_memory(self, offer: Offer, content: str) -> Memory:
        kind, today = _KINDS[offer.type], self.transaction.today
        is_theirs = kind == "preference" or content.startswith(OWNER)
        memory = Memory.fresh(
            self.transaction.index.new_id(),
            content,
            SCORES[kind],
            today,
            domain="user" if is_theirs else "world",
            category=CATEGORIES[kind],
        )
        memory.status, memory.voice = "proposed", "peer"
        memory.created = min(day_of(offer.at), today)
        memory.keywords = keywords_of(content)
        memory.sensitive = self._sensitivity.holds(content)
        return memory

    @cached_property
    def _sensitivity(self) -> sensitive.Sensitivity:
        return sensitive.Sensitivity(self._context.embedder())

    @cached_property
    def _own(self) -> Neighbours:
        return Neighbours([m for m in self.transaction.index.active() if m.voice == "owner"])

    @cached_property
    def reports(self) -> Neighbours:
        live = [m for m in self.transaction.index.memories if m.status in ("active", "proposed")]
        return Neighbours(live, of_peers=True)

    @cached_property
    def _instructions(self) -> list[str]:
        found = []
        for name in _INSTRUCTION_FILES:
            data = files.read_bytes(self._context.layout.workspace / name) or b""
            text = re.sub(r"\*\*|__|`", "", clean(decode_loosely(data)))
            # A sentence may be wrapped over lines, and a line may lack its full stop.
            for block in [*filter(None, _BLOCK_START.split(text)), *text.splitlines()]:
                found += sentences(one_line(block).lstrip("#-*+> "))
        return list(dict.fromkeys(found))


@contextmanager
def single_offer(context: Context, origin: str) -> Iterator[Intake]:
    """Open a transaction for one client's offer. A refusal is logged, and then raised."""
    refusal = None
    with changing(context) as transaction:
        intake = Intake(context, transaction)
        try:
            yield intake
        except ProposalRefusedError as error:
            intake.note_refusal(origin, error.reason)
            refusal = error
        intake.close()
    if refusal:
        raise refusal
    reindex(context)


def reindex(context: Context) -> None:
    """Bring the dashboard and the search index up to date after a change."""
    writing.refresh(context)
    indexing.update(context, embed_at_most=EMBEDDED_AFTER_A_CHANGE)


def storable(content: str) -> str:
    """Return the cleaned content, or refuse it if no file of ours may hold it."""
    if len(content) > MAX_CONTENT_CHARS:
        raise ProposalRefusedError("too_large")
    if not (text := private_tags.cut(clean(content))):
        raise ProposalRefusedError("malformed", "`content` is empty, or all in private tags.")
    if secrets.find(text) or secrets.find(one_line(text)):
        raise ProposalRefusedError("secret")
    if sensitive.without_biometrics(text) != text:
        raise ProposalRefusedError("biometric")
    return text


def as_memory(said: str, at: datetime) -> str:
    """Reword it as a memory, with "yesterday" as a date, so that days can be compared."""
    return _dated(said, at.date())


@lru_cache(maxsize=20_000)
def _dated(said: str, said_on: date) -> str:
    return dates.resolve(about_the_owner(said), said_on, None)[0]


def says_the_same(one: str, other: str) -> bool:
    return statements.supports(one, other) and statements.supports(other, one)


def fingerprint(transaction: Transaction, content: str) -> str:
    return proposal_ledger.keyed_digest(transaction.layout, statements.essence(content))


def _join(memory: Memory, source: Source) -> Outcome:
    """Add the source as evidence. Repetition neither strengthens nor prolongs a proposal."""
    own = [s for s in memory.sources if (s.session, s.signer) == (source.session, source.signer)]
    is_copy = any(s.quote and corroboration.same_words(s.quote, source.quote) for s in own)
    if is_copy or len(own) >= _WORDINGS_PER_SENDER:
        return "known"
    memory.sources.append(source)
    return "support"
