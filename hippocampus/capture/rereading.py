"""Has a model read the journal again, to improve the memories that were made without one.

The work is queued by day, and drawn on only when nothing new waits.
"""

from collections.abc import Collection, Iterable
from datetime import date

from hippocampus.capture.signals import is_signal
from hippocampus.privacy.consent import Consent
from hippocampus.records.filters import EpisodeFilter, MemoryFilter
from hippocampus.records.memory import SESSIONS_OF_FACTS, Memory
from hippocampus.records.scores import SCORES
from hippocampus.records.turn import COMMAND_SESSION, Turn, day_in
from hippocampus.storage.journal import Journal
from hippocampus.storage.state import Rereading, State, Waiting
from hippocampus.storage.transaction import Transaction

_SIGNALS_DRAWN = 60


def lacking_cues(memories: Iterable[Memory]) -> list[Memory]:
    return [
        m
        for m in memories
        if m.status == "active" and m.is_fact and not m.cues and m.voice != "peer"
    ]


def start(transaction: Transaction, consent: Consent) -> Rereading:
    """Queue every day that has turns which no model has read, and every memory without cues."""
    journal, waiting = transaction.journal, set(transaction.state.pending())
    unread = {
        turn.ref
        for day in journal.days()
        for turn in _unread(journal, day, consent)
        if turn.ref not in waiting
    }
    bare = lacking_cues(transaction.index.memories)
    drafts = [m.id for m in bare if _is_draft(m) and unread & {s.turn for s in m.sources}]
    labelled_only = sorted({memory.id for memory in bare} - set(drafts))
    queue = Rereading(sorted(set(map(day_in, unread))), drafts, labelled_only)
    transaction.state.rereading = queue if queue.days or queue.unlabelled else None
    return queue


def draw(transaction: Transaction, consent: Consent) -> None:
    """Let the oldest queued days wait for the model, if nothing else does."""
    state = transaction.state
    if not state.rereading or state.pending():
        return
    while state.rereading.days and len(state.due()) < _SIGNALS_DRAWN:
        for turn in _unread(transaction.journal, state.rereading.days.pop(0), consent):
            state.waiting.setdefault(turn.ref, Waiting(again=True))
    if state.rereading.labels_due() and not state.due():
        bare = {memory.id for memory in lacking_cues(transaction.index.memories)}
        state.rereading.unlabelled = [one for one in state.rereading.unlabelled if one in bare]
    _close_if_done(state)


def put_back(state: State) -> set[str]:
    """Return drawn signals to the queue, since the rules must not decide them twice."""
    drawn = {ref for ref in state.due() if state.waiting[ref].again}
    if drawn:
        state.rereading = state.rereading or Rereading()
        state.rereading.days = sorted({*state.rereading.days, *map(day_in, drawn)})
        state.waiting = {ref: item for ref, item in state.waiting.items() if ref not in drawn}
    return drawn


def drafts_among(state: State, memories: Iterable[Memory]) -> frozenset[str]:
    drafts = set(state.rereading.drafts if state.rereading else ())
    return frozenset(m.id for m in memories if m.id in drafts and not m.cues and _is_draft(m))


def note_labelled(state: State, asked: Collection[str]) -> None:
    if state.rereading:
        state.rereading.unlabelled = [one for one in state.rereading.unlabelled if one not in asked]


def doubt_unconfirmed(transaction: Transaction) -> int:
    """Send to review each draft whose turns the model has read without confirming it."""
    state = transaction.state
    if not (queue := state.rereading):
        return 0
    listed = transaction.index.find(MemoryFilter(ids=queue.drafts, status=["active"]))
    days, drafts = set(queue.days), drafts_among(state, listed)
    queue.drafts, doubted = [], 0
    for memory in (memory for memory in listed if memory.id in drafts):
        if any(s.turn in state.waiting or day_in(s.turn) in days for s in memory.sources):
            queue.drafts.append(memory.id)
        else:
            memory.status = "proposed"
            doubted += 1
    _close_if_done(state)
    return doubted


def _close_if_done(state: State) -> None:
    queue = state.rereading
    is_drawn = any(item.again and not item.set_aside for item in state.waiting.values())
    if queue and not (queue.days or queue.unlabelled or is_drawn):
        state.rereading = None


def _is_draft(memory: Memory) -> bool:
    """Say whether only the rules vouch for it. What the owner asked for or touched stays."""
    was_asked_for = memory.times_reinforced == 1 and memory.strength >= SCORES["explicit"]
    return memory.is_extracted and not was_asked_for and not memory.kept_beside


def _unread(journal: Journal, day: str, consent: Consent) -> list[Turn]:
    that_day = EpisodeFilter(since=date.fromisoformat(day), until=date.fromisoformat(day))
    read = {ref for episode in journal.episodes(that_day) for ref in episode.turns}
    return [
        turn
        for turn in journal.on(day)
        if is_signal(turn)
        and turn.ref not in read
        and turn.session not in (COMMAND_SESSION, *SESSIONS_OF_FACTS)
        and not consent.was_revoked_at("model", turn.timestamp)
    ]
