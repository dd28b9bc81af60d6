"""What needs the owner, each with the answers that settle it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from hippocampus.capture import pairs
from hippocampus.capture.reconcile import supersede
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.erasure import selections
from hippocampus.language.text import count
from hippocampus.memories import editing, expiry, forget
from hippocampus.memories.notes import commands
from hippocampus.privacy import retention
from hippocampus.records import changes
from hippocampus.records.index import Index
from hippocampus.records.lineage import mark
from hippocampus.records.memory import Memory
from hippocampus.sharing.proposals import answers as proposals
from hippocampus.sharing.proposals.promotion import Promoter
from hippocampus.storage.transaction import Transaction
from hippocampus.views.core_block import as_pinned
from hippocampus.views.dashboard import writing
from hippocampus.workspace import Context
from hippocampus.writer import changing

Answers = dict[str, Callable[[], object]]


@dataclass(frozen=True)
class Item:
    kind: str
    ids: list[str]
    text: str
    # By their label, whose first letter is their key.
    answers: Answers
    # What it is about, followed by whatever contradicts that. A sealed note is given as a memory.
    memories: list[Memory]


class Contradictions:
    """Finds memories that cannot both be true, comparing again only when there is a new wording."""

    def __init__(self) -> None:
        self._known: tuple[set[str], list[tuple[str, str]]] = (set(), [])

    def among(self, context: Context, index: Index) -> list[pairs.Pair]:
        active = {memory.id: memory for memory in index.active()}
        wordings, (compared, found) = {mark(m.id, m.content) for m in active.values()}, self._known
        if not wordings <= compared:
            fresh = pairs.find(index, Meaning(context.embedder())).contradictions
            found = [(earlier.id, later.id) for earlier, later in fresh]
            self._known = wordings, found
        return [
            (active[earlier], active[later])
            for earlier, later in found
            if earlier in active and later in active and earlier not in active[later].kept_beside
        ]


def items(context: Context) -> Iterator[Item]:
    """Yield what needs review, one kind at a time, so that earlier answers count."""
    context.require_store()
    for kind in _kinds(Contradictions()):
        yield from kind(context, context.store.index(context.today()))


def items_among(context: Context, memories: list[Memory], known: Contradictions) -> list[Item]:
    """Return what needs review, reading only these memories and the sealed notes."""
    index = Index(memories)
    return [item for kind in _kinds(known) for item in kind(context, index)]


def _kinds(known: Contradictions) -> list[Callable[[Context, Index], Iterator[Item]]]:
    conflicting = partial(_conflicting, known)
    return [_proposed, _disputed, conflicting, _stale_notes, _flagged_lessons, _expiring]


def _promoter(context: Context, index: Index) -> Promoter:
    reading = Transaction(context.store, context.now(), context.today())
    return Promoter(context, reading, among=index.memories)


def _proposed(context: Context, index: Index) -> Iterator[Item]:
    if not (proposed := [memory for memory in index.memories if memory.status == "proposed"]):
        return
    promoter = _promoter(context, index)
    for memory, objections in [(memory, promoter.objections(memory)) for memory in proposed]:
        text, conflicts = memory.content, {own.id: own for own in objections}
        answers: Answers = {"accept": partial(proposals.accept, context, [memory.id])}
        if memory.voice == "peer":
            answers["reject"] = partial(proposals.reject, context, [memory.id])
            text += f" (from {' and '.join(memory.proposers) or 'another agent'})"
        else:
            answers["forget"] = _forget(context, memory.id)
        if conflicts:
            text += f"\nconflicts with your own words: {', '.join(conflicts)}"
        yield Item("proposed", [memory.id], text, answers, [memory, *conflicts.values()])


def _disputed(context: Context, index: Index) -> Iterator[Item]:
    """Yield peers' claims that contradict the owner. No answer lets the peer's win."""
    reports = [memory for memory in index.active() if memory.voice == "peer"]
    if not reports:
        return
    promoter = _promoter(context, index)
    said = {memory.id for memory in index.active() if memory.voice == "owner"}
    for report in reports:
        for own in (memory for memory in promoter.objections(report) if memory.id in said):
            text = f"yours: {own.content}\nanother agent's: {report.content}"
            answers: Answers = {
                "mine is right": partial(_prefer, context, own.id, report.id),
                "both hold": partial(_keep_both, context, own.id, report.id),
            }
            yield Item("conflicting", [own.id, report.id], text, answers, [own, report])


def _conflicting(known: Contradictions, context: Context, index: Index) -> Iterator[Item]:
    for earlier, later in known.among(context, index):
        text = f"older: {earlier.content}\nnewer: {later.content}"
        answers: Answers = {
            "newer is right": partial(_prefer, context, later.id, earlier.id),
            "older is right": partial(_prefer, context, earlier.id, later.id),
            "both hold": partial(_keep_both, context, earlier.id, later.id),
        }
        yield Item("conflicting", [earlier.id, later.id], text, answers, [earlier, later])


def _stale_notes(context: Context, index: Index) -> Iterator[Item]:
    for note in commands.listing(context):
        text, about = f"{note.text} ({note.entry.stale})", [as_pinned(note)]
        answers: Answers = {
            "keep": partial(commands.confirm, context, note.name),
            "forget": _forget(context, note.name),
        }
        if note.entry.contradicted_by:
            about.append(editing.get(context, note.entry.contradicted_by))
            text += f"\nlater: {about[-1].content}"
            answers["amend"] = partial(
                commands.amend, context, note.name, None, why="reviewed", author="owner"
            )
        if note.entry.stale:
            yield Item("stale", [f"note:{note.name}"], text, answers, about)


def _flagged_lessons(context: Context, index: Index) -> Iterator[Item]:
    for memory in changes.flagged(index.memories):
        text = f"{memory.content} (what it rests on has changed)"
        answers: Answers = {
            "keep": partial(_uphold, context, memory.id),
            "retire": partial(_retire, context, memory.id),
        }
        yield Item("stale", [memory.id], text, answers, [memory])


def _expiring(context: Context, index: Index) -> Iterator[Item]:
    for memory, left in retention.expiring(index.memories, context.consent(), context.today()):
        text = f"{memory.content} ({count(max(left, 0), 'day')} left)"
        answers: Answers = {
            "renew": partial(expiry.renew, context, [memory.id]),
            "forget": _forget(context, memory.id),
        }
        yield Item("expiring", [memory.id], text, answers, [memory])


def _forget(context: Context, identifier: str) -> Callable[[], object]:
    return lambda: forget.forget(context, selections.by_id(context, identifier), lambda plan: True)


def _prefer(context: Context, right: str, wrong: str) -> None:
    with changing(context) as transaction:
        kept, dropped = transaction.index.get(right), transaction.index.get(wrong)
        if kept.status == dropped.status == "active":
            supersede(dropped, kept)
            dropped.superseded_at = transaction.now
    writing.refresh(context)


def _keep_both(context: Context, earlier: str, later: str) -> None:
    with changing(context) as transaction:
        transaction.index.get(later).kept_beside.append(earlier)
        transaction.index.get(earlier).kept_beside.append(later)
    writing.refresh(context)


def _uphold(context: Context, memory_id: str) -> None:
    with changing(context) as transaction:
        if lesson := transaction.index.get(memory_id).lesson:
            lesson.reviewed = transaction.now
    writing.refresh(context)


def _retire(context: Context, memory_id: str) -> None:
    with changing(context) as transaction:
        transaction.index.get(memory_id).status = "archived"
    writing.refresh(context)
