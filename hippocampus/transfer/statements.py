"""Makes memories of imported facts. An assistant wrote them, so they yield to the owner's words."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from datetime import date
from typing import Literal

from hippocampus.capture import stated
from hippocampus.capture.decision import MAX_QUOTE_CHARS, Decision, Fact
from hippocampus.capture.ingest import Intake
from hippocampus.capture.neighbours import Neighbours
from hippocampus.capture.reconcile import Changes, Reconciler, keywords_of, supersede
from hippocampus.capture.rules import claims, extract
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.relations import relation
from hippocampus.capture.rules.wording import OWNER
from hippocampus.language import requests
from hippocampus.language.prototypes import Embed
from hippocampus.language.text import shorten
from hippocampus.language.timestamps import day_of
from hippocampus.privacy.admission import Gate, LeftOut
from hippocampus.privacy.secrets import REDACTED, redact
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory, Source, second_hand
from hippocampus.records.scores import CATEGORIES, SCORES
from hippocampus.records.turn import Turn, key_in, turn_key
from hippocampus.storage import erasure_log, tombstones
from hippocampus.storage.tombstones import Tombstones
from hippocampus.storage.transaction import Transaction
from hippocampus.transfer.formats.messages import NO_TIME, Statement
from hippocampus.transfer.formats.skips import Skips
from hippocampus.workspace import Context
from hippocampus.writer import changing

# Each wording of an entry is read once. MEMORY.md has no dates, so the journal cannot tell.
_READ = "imported-facts"
_CANDIDATES = 16


def take(
    context: Context,
    gate: Gate,
    statements: Sequence[Statement],
    remembered: Sequence[Turn],
    intake: Intake,
    *,
    refused: Skips,
    names: Collection[str],
    dry_run: bool,
) -> tuple[int, int]:
    """Make memories of statements; return how many, and how many of those are only proposed."""
    uncommitted = nullcontext(Transaction(context.store, context.now(), context.today()))
    with uncommitted if dry_run else changing(context) as transaction:
        admitted = list(_admitted(transaction, gate, statements, intake, refused))
        if not admitted and not remembered:
            return 0, 0
        before = len(transaction.index.memories)
        _remember(context, transaction, remembered)
        writer = _FactWriter(context.embedder(), transaction.index, transaction.today)
        meaning = Meaning(context.embedder())
        with context.console.progress("Saving facts", len(admitted)) as advance:
            for statement, turn in admitted:
                for fact in _facts(statement, turn, names, meaning):
                    writer.add(fact, turn, statement.speaker, statement.record)
                advance(1)
        made = transaction.index.memories[before:]
    return len(made), sum(memory.status == "proposed" for memory in made)


def _facts(
    statement: Statement, turn: Turn, names: Collection[str], meaning: Meaning
) -> list[Fact]:
    if statement.record:
        return [
            Fact(turn.text, shorten(turn.text, MAX_QUOTE_CHARS), "fact", statement.record.domain)
        ]
    lead = f"{statement.topic}: " if statement.topic else ""
    if not turn.text.startswith(lead):
        return []  # A guard cut its heading, without which it may seem to be about anyone.
    note = stated.Note(
        turn.text.removeprefix(lead),
        turn.day,
        topic=statement.topic if statement.subtopic is None else statement.subtopic,
        about=statement.about,
        writer=statement.writer,
        is_logged=statement.is_logged,
        owner_names=() if statement.speaker else names,
    )
    return stated.facts(note, meaning)


def _admitted(
    transaction: Transaction,
    gate: Gate,
    statements: Sequence[Statement],
    intake: Intake,
    refused: Skips,
) -> Iterator[tuple[Statement, Turn]]:
    layout = transaction.layout
    offers = [(one, one.turn()) for one in sorted(statements, key=lambda one: one.written)]
    keys, read = {turn.key for _, turn in offers}, tombstones.keys(layout, _READ)
    erased = {key for day in tombstones.days(layout) for key in tombstones.keys(layout, day) & keys}
    erased |= _erased_records(transaction, offers)
    marks = []
    for statement, offered in offers:
        turn = gate.admit(offered, erased=offered.key in erased)
        if isinstance(turn, LeftOut) or REDACTED in turn.text:
            reason = turn.reason if isinstance(turn, LeftOut) else "holds a secret"
            intake.left_out[reason] += 1
            refused.add(reason, statement.file, statement.entry)
        elif (mark := turn_key(turn.revision, NO_TIME, turn.key)) in read:
            intake.already_known += 1
        else:
            read.add(mark)
            marks.append((mark, ""))
            intake.added += 1
            turn = turn.entering(transaction.today, transaction.now)
            intake.misdated += turn.is_misdated
            transaction.journal.add([turn])
            yield statement, turn
    Tombstones(transaction).add(_READ, marks)


def _erased_records(transaction: Transaction, offers: list[tuple[Statement, Turn]]) -> set[str]:
    """Return the keys of what was erased here, if this is an old copy of the store's index."""
    records = [(one.record, turn.key) for one, turn in offers if one.record]
    if not records:
        return set()
    lineage = erasure_log.lineage_of(transaction.layout, transaction.index)
    fates = erasure_log.Fates(Tombstones(transaction).of(tombstones.FATES), lineage)
    gone = {id(memory) for memory in fates.erased([record for record, _ in records])}
    return {
        key
        for record, key in records
        if id(record) in gone or fates.was_scrubbed(record) or fates.has_expired(record)
    }


def _remember(context: Context, transaction: Transaction, turns: Sequence[Turn]) -> None:
    """Make memories of "remember this:" turns, which a decider skips as already sealed."""
    embedder = context.embedder()
    reconciler = Reconciler(
        transaction.index, embedder, transaction.today, Changes(), policy=context.policy()
    )
    for turn in sorted(turns, key=lambda turn: turn.said):
        request = requests.to_seal(turn.text)
        if request and request.statement and REDACTED not in request.statement:
            message = extract.Message(OWNER, turn.day, Meaning(embedder))
            for fact in extract.explicit_facts(request.statement, request.statement, message):
                reconciler.apply(Decision(turn, fact))


class _FactWriter:
    def __init__(self, embedder: Embed | None, index: Index, today: date) -> None:
        self._index, self._today = index, today
        self._meaning = Meaning(embedder)
        self._sensitivity = Sensitivity(embedder)
        self._neighbours = Neighbours(index.memories)
        self._by_entry = {
            key_in(memory.sources[0].turn): memory
            for memory in index.active()
            if _is_imported(memory)
        }

    def add(self, fact: Fact, turn: Turn, speaker: str | None, record: Memory | None) -> None:
        voice = _voice(fact)
        claim = claims.claim_of(fact.content, speaker)
        cues = " ".join([fact.content, *claims.topic_words(claim)])
        rivals = []
        for known in self._neighbours.of(cues, speaker, _CANDIDATES):
            if (
                known.voice != voice and known.content != fact.content
            ) or known.status == "proposed":
                continue
            pair = claims.claim_of(known.content, speaker), claim
            is_older = turn.said < known.last_said
            found = relation(*(pair[::-1] if is_older else pair), self._meaning, corrects=False)
            if (
                found == "same"
                or known.content == fact.content
                or (is_older and found == "refines")
            ):
                # Only the owner's restatement reinforces, or brings back what they superseded.
                if known.status != "superseded" or not _is_imported(known) or is_older:
                    return
            elif found == "replaces" and known.status == "active":
                rivals.append(known)
        memory = self._create(fact, turn, speaker)
        if record:
            self._inherit(memory, record)
        reworded = self._by_entry.get(turn.key)
        if reworded and reworded.sources[0].turn != turn.ref and _is_imported(reworded):
            supersede(reworded, memory)
        self._by_entry[turn.key] = memory
        for rival in rivals:
            self._settle(memory, rival)

    def _inherit(self, memory: Memory, record: Memory) -> None:
        """Keep the weight that a memory had earned in another index."""
        memory.strength, memory.times_reinforced = record.strength, record.times_reinforced
        memory.last_accessed = min(record.last_accessed, self._today)
        memory.importance = memory.importance_on(self._today)
        memory.until, memory.event_date = record.until, record.event_date
        memory.pinned, memory.standing = record.pinned, memory.standing or record.standing
        if memory.category != "safety":
            memory.category = redact(record.category)

    def _settle(self, memory: Memory, rival: Memory) -> None:
        if memory.status != "active" or rival.status != "active":
            return
        if memory.last_said < rival.last_said:
            supersede(memory, rival)
        elif not _is_imported(rival):
            memory.status, memory.standing = "proposed", False
        elif memory.last_said > rival.last_said:  # Two lines of one file are both meant.
            supersede(rival, memory)

    def _create(self, fact: Fact, turn: Turn, speaker: str | None) -> Memory:
        memory = Memory.fresh(
            self._index.new_id(),
            fact.content,
            SCORES[fact.kind],
            min(day_of(turn.said), self._today),
            domain=fact.domain,
            category="safety" if claims.is_safety_fact(fact.content) else CATEGORIES[fact.kind],
        )
        memory.confirmed, memory.speaker = self._today, speaker
        memory.voice = _voice(fact)
        memory.importance = memory.importance_on(self._today)
        memory.keywords = keywords_of(fact.content, speaker)
        memory.sources = [Source.of(turn, fact.quote)]
        memory.sensitive = self._sensitivity.holds(fact.content)
        may_stand = fact.domain == "user" or (memory.category == "safety" and fact.domain != "self")
        memory.standing = may_stand and claims.is_standing(
            claims.claim_of(fact.content), self._meaning
        )
        self._index.memories.append(memory)
        self._neighbours.add(memory)
        return memory


def _voice(fact: Fact) -> Literal["owner", "agent"]:
    return "agent" if fact.domain == "self" else "owner"


def _is_imported(memory: Memory) -> bool:
    """Say whether a memory rests only on imported facts, and on nothing that the owner said."""
    return bool(second_hand(memory.sources))
