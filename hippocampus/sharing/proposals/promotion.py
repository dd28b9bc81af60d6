"""Promotes proposals that are corroborated or accepted, and demotes them again."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from hippocampus.capture import statements
from hippocampus.capture.neighbours import Neighbours
from hippocampus.capture.reconcile import supersede
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.wording import OWNER
from hippocampus.language.text import sentences
from hippocampus.records.memory import Memory, Source
from hippocampus.sharing import corroboration
from hippocampus.sharing.corroboration import Statement, Verdict
from hippocampus.sharing.proposals.intake import COMPARED, as_memory
from hippocampus.storage import audit, notes
from hippocampus.storage.senders import Keyring
from hippocampus.storage.transaction import Transaction
from hippocampus.views.core_block import as_pinned
from hippocampus.workspace import Context

_OWNERS_NAME = re.compile(r"User(?:'s (?:first |full )?name is| is called| goes by) (\w{2,})")


class Promoter:
    def __init__(
        self,
        context: Context,
        transaction: Transaction,
        keyring: Keyring | None = None,
        *,
        among: list[Memory] | None = None,
    ) -> None:
        self._transaction = transaction
        self._memories = transaction.index.memories if among is None else among
        self._policy = context.policy()
        self._meaning = Meaning(context.embedder())
        self._keys = (keyring or Keyring(context.layout)).counted_as()

    def verdict(self, memory: Memory) -> Verdict:
        given = [
            Statement(s.session.partition(":")[2], self._keys[s.signer], s.quote, s.timestamp)
            for s in self._support(memory)
            if s.timestamp
        ]
        return corroboration.weigh(given, self._policy)

    def objections(self, memory: Memory) -> list[Memory]:
        """List what the owner said, sealed or accepted that contradicts the memory."""
        content = self._owners_name.sub(OWNER, memory.content)
        accepted = [m for m in self._rivals(memory) if not _is_only_corroborated(m)]
        opposed = {
            own.id: own
            for sentence in sentences(content)
            for own in self._owners_words.of(statements.cues(sentence), None, COMPARED)
            if own.id not in memory.kept_beside
            and statements.may_conflict(own.content, sentence, self._meaning)
        }
        return [*accepted, *opposed.values()]

    def promote_corroborated(self) -> list[str]:
        if len(set(self._keys.values())) < self._policy.corroborating_senders:
            return []
        promoted = []
        for memory in self._peers("proposed"):
            if not self.verdict(memory).promotes or self.objections(memory):
                continue
            if all(rival.last_said < memory.last_said for rival in self._rivals(memory)):
                self._credit_supporters(memory)
                self.promote(memory, "corroboration")
                promoted.append(memory.id)
        return promoted

    def promote(self, memory: Memory, by: Literal["owner", "corroboration"]) -> None:
        """Activate a proposal. It may supersede other peers' words, but never the owner's."""
        for rival in self._rivals(memory):
            supersede(rival, memory)
            rival.superseded_at = self._transaction.now
        today = self._transaction.today
        memory.status, memory.promoted_by, memory.standing = "active", by, False
        memory.superseded_by = memory.superseded_at = None
        memory.confirmed = memory.last_accessed = today
        memory.importance = memory.importance_on(today)
        audit.record(self._transaction, "promote", memory=memory.id, by=by)

    def demote_contradicted(self) -> list[str]:
        """Demote what the owner contradicts, even in a sealed note or by an edit."""
        return [
            self._demote(m, "the owner's words")
            for m in self._only_corroborated()
            if self.objections(m)
        ]

    def demote_unsupported(self, key_id: str) -> list[str]:
        return [
            self._demote(memory, "revocation")
            for memory in self._only_corroborated()
            if any(source.signer == key_id for source in memory.sources)
            and not self.verdict(memory).promotes
        ]

    def _demote(self, memory: Memory, cause: str) -> str:
        memory.status, memory.promoted_by = "proposed", None
        audit.record(self._transaction, "demote", memory=memory.id, by=cause)
        return memory.id

    def _support(self, memory: Memory) -> list[Source]:
        """List the signed sources that say the same, with or without more detail."""
        near = self._reports.of(statements.cues(memory.content), None, COMPARED)
        holders = [memory, *(m for m in near if m is not memory)]
        return [
            source
            for holder in holders
            for source in holder.sources
            if source.signer in self._keys
            and source.quote
            and source.timestamp
            # By their words, so that no support carries over to a content that was edited.
            and statements.supports(as_memory(source.quote, source.timestamp), memory.content)
        ]

    def _credit_supporters(self, memory: Memory) -> None:
        """Add the supporters as sources, without quotes, which must go with their proposals."""
        known = {(source.session, source.message) for source in memory.sources}
        others = [s for s in self._support(memory) if (s.session, s.message) not in known]
        memory.sources += [replace(source, quote="") for source in others]

    def _rivals(self, memory: Memory) -> list[Memory]:
        return [
            other
            for other in self._reports.of(statements.cues(memory.content), None, COMPARED)
            if other is not memory
            and other.status == "active"
            and statements.conflict(other.content, memory.content, self._meaning)
        ]

    def _peers(self, status: str) -> list[Memory]:
        return [m for m in self._memories if m.voice == "peer" and m.status == status]

    def _only_corroborated(self) -> list[Memory]:
        return list(filter(_is_only_corroborated, self._peers("active")))

    @cached_property
    def _reports(self) -> Neighbours:
        return Neighbours([*self._peers("proposed"), *self._peers("active")], of_peers=True)

    @cached_property
    def _owners_words(self) -> Neighbours:
        held = [m for m in self._memories if m.status in ("active", "archived")]
        return Neighbours([*(m for m in held if m.voice == "owner"), *self._sealed()])

    def _sealed(self) -> Iterator[Memory]:
        layout = self._transaction.layout
        for note in notes.intact(layout, notes.read_ledger(layout)):
            for sentence in () if note.entry.contradicted_by else sentences(note.text):
                yield replace(as_pinned(note), content=sentence)

    @cached_property
    def _owners_name(self) -> re.Pattern[str]:
        """A pattern for the owner's name, by which other agents may call them."""
        own = (m for m in self._memories if m.voice == "owner" and m.status == "active")
        names = [found[1] for m in own if (found := _OWNERS_NAME.match(m.content))]
        return re.compile(rf"\b(?:{'|'.join([*names, OWNER])})\b")


def _is_only_corroborated(memory: Memory) -> bool:
    """Tell if it is active although the owner vouched neither for it nor for its source."""
    return memory.promoted_by == "corroboration" and not memory.pinned
