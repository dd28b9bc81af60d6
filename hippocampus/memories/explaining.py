"""Why a memory has its score, and what became of a message."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby
from typing import Literal

from hippocampus.capture import signals, sources
from hippocampus.capture.rules import decider as rules
from hippocampus.language import speech
from hippocampus.language.text import count, is_question, one_line, sentences
from hippocampus.privacy import retention, visibility
from hippocampus.privacy.admission import Gate, LeftOut
from hippocampus.privacy.secrets import REDACTED
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records import scores
from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import MemoryFilter, TurnFilter
from hippocampus.records.memory import Memory, Source
from hippocampus.records.scores import Band, Kind
from hippocampus.records.turn import Turn
from hippocampus.storage import files, notes, tombstones
from hippocampus.storage.journal import Journal
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode_loosely, dump_json
from hippocampus.storage.store import WorkspaceStore
from hippocampus.views import core_memories
from hippocampus.workspace import Context

Outcome = Literal[
    "kept", "no_fact", "waiting", "set_aside", "erased", "not_admitted", "unread", "unknown"
]
_BANDS: dict[Band, str] = {
    "core": "loaded at the start of a conversation",
    "active": "may be added to a turn",
    "background": "found by a search, or by a strong match",
    "faded": "a candidate for the archive, never deleted for it",
}
_ERASED = "It was erased, expired, or was withheld at your request. Only its id is kept."


@dataclass
class Said:
    """One turn of a statement that took several."""

    message: str
    # A voice or a speaker's name; None once the turn has left the journal.
    by: str | None
    quote: str
    # Set when it only completes another turn, as a question does its short answer.
    is_context: bool

    def summary(self) -> str:
        role = ", as context" if self.is_context else ""
        return f"{self.by or 'no longer known'}{role}: {one_line(self.quote)}"


@dataclass
class Score:
    id: str
    content: str
    status: str
    # Not stored, but worked back from the strength. None if no single kind leads to it.
    kind: Kind | None
    reinforcements: int
    strength: float
    days: int
    importance: float
    band: Band
    in_core: bool
    core_reason: str
    days_left: int | None
    retention: str
    evidence: list[Said] = field(default_factory=list)

    def summary(self) -> str:
        start = f"{self.kind}, which starts at {scores.SCORES[self.kind]}" if self.kind else None
        rows = {
            "Kind": start or "not known: it was restated as another kind, edited or migrated",
            "Strength": f"{self.strength:g}, after {count(self.reinforcements, 'restatement')}",
            "Importance": f"{self.importance:g} = {self.strength:g} × {scores.DAILY_DECAY} ^ "
            f"{count(self.days, 'day')} since it was last said or recalled",
            "Band": f"{self.band}: {_BANDS[self.band]}" if self.status == "active" else self.band,
            "In the core": f"{'yes' if self.in_core else 'no'}: {self.core_reason}",
            "Retention": self.retention,
        }
        lines = [f"  {label:13}{value}" for label, value in rows.items()]
        lines += (f"  {'Said by':13}{said.summary()}" for said in self.evidence)
        return "\n".join([f"{self.id}  {one_line(self.content)}", *lines])


@dataclass
class MessageTrace:
    """What became of a message. It never quotes it, as it may have had to stay out."""

    outcome: Outcome
    reason: str
    session: str | None = None
    memories: list[str] = field(default_factory=list)
    # For `not_admitted`, the guard's own reason.
    guard: str | None = None

    def summary(self) -> str:
        return f"In {self.session}: {self.reason}" if self.session else self.reason


def score(context: Context, memory_id: str) -> Score:
    context.require_store()
    today = context.today()
    memory = context.store.index(today).get(memory_id)
    in_core = any(shown.id == memory.id for shown in core_memories.load(context).memories)
    left, kept = _retention(context, memory)
    return Score(
        id=memory.id,
        content=memory.content,
        status=memory.status,
        kind=_kind(memory),
        reinforcements=max(memory.times_reinforced - 1, 0),
        strength=memory.strength,
        days=max((today - memory.last_accessed).days, 0),
        importance=memory.importance,
        band=scores.band(memory.importance),
        in_core=in_core,
        core_reason=_why_in(memory) if in_core else _why_out(context, memory, today),
        days_left=left,
        retention=kept,
        evidence=_evidence(context, memory),
    )


def _evidence(context: Context, memory: Memory) -> list[Said]:
    """Say who said each part of the statements that took several turns."""
    leads = {source.supports for source in memory.sources if source.supports}
    joint = [source for source in memory.sources if source.supports or source.turn in leads]
    turns = {turn.ref: turn for turn in context.store.journal.at({s.turn for s in joint})}

    def said(source: Source) -> Said:
        turn = turns.get(source.turn)
        voice = turn.voice if turn else memory.voice
        marked = memory.sensitive
        is_shown = visibility.may_show(
            context.consent(), source.quote, voice, marked_sensitive=marked
        )
        by = (turn.speaker or turn.voice) if turn else None
        return Said(source.message, by, source.quote if is_shown else "", bool(source.supports))

    return list(map(said, joint))


def _kind(memory: Memory) -> Kind | None:
    fitting = []
    for kind, start in scores.SCORES.items():
        strength = start
        for _ in range(min(memory.times_reinforced - 1, 20)):
            strength = scores.reinforced(strength, start)
        fitting += [kind] if strength == memory.strength else []
    if len(fitting) > 1:  # Several kinds have reached the ceiling.
        fitting = [kind for kind in fitting if scores.CATEGORIES[kind] == memory.category]
    return fitting[0] if len(fitting) == 1 else None


def _why_in(memory: Memory) -> str:
    if memory.pinned:
        return "it is pinned"
    if memory.standing:
        return "it is a standing fact, which stays whatever its importance"
    return f"its importance is {scores.CORE} or more"


def _why_out(context: Context, memory: Memory, today: date) -> str:
    consent = context.consent()
    if memory.status != "active":
        successor = f" by {memory.superseded_by}" if memory.superseded_by else ""
        return f"it is {memory.status}{successor}"
    if consent.excludes("reading", [context.host().agent]):
        return "this agent is excluded from reading memory"
    if not visibility.shown(consent, [memory]):
        return "it needs a scope that is not granted; see `hippocampus consent show`"
    pin = f"`hippocampus pin {memory.id}` puts it there"
    if memory.is_core(today):
        return "it qualifies, but others took the room; `core_chars` sets how much there is"
    if memory.lesson:
        return f"it is a lesson, which is recalled when it applies; {pin}"
    if memory.voice == "guest":
        return f"someone else said it; {pin}"
    if memory.until and memory.until < today:
        return f"it was a plan that ended on {memory.until}"
    return f"its importance is under {scores.CORE}; {pin}"


def _retention(context: Context, memory: Memory) -> tuple[int | None, str]:
    consent = context.consent()
    if not consent.scopes:
        return None, "no period is on record, so it does not expire"
    left = retention.memory_days_left(memory, consent, context.today())
    if left is None:
        role = "pinned" if memory.pinned else "standing"
        role = role if memory.status in ("active", "proposed") else memory.status
        return None, f"kept until you forget it, as it is {role}"
    when = f"in {count(left, 'day')}" if left > 0 else "by a coming `decay`"
    return max(left, 0), (
        f"{'erased' if consent.strict else 'archived'} {when}: it is kept "
        f"{consent.retention.days} days from {memory.confirmed}, unless restated or renewed"
    )


def trace_message(context: Context, message: str) -> list[MessageTrace]:
    """Trace each message with this id. Ids in imported files can repeat between sessions."""
    context.require_store()
    if not (message := message.strip()):
        raise BadInputError("--message needs a message's id, as the transcript gives it.")
    found = list(_in_store(context, message)) or list(_on_host(context, message))
    if not found and _has_tombstone(context.layout, message):
        return [MessageTrace("erased", _ERASED)]
    unknown = (
        "No message with that id is in the store or the host's transcripts. A turn that an "
        "import left out leaves no trace; importing the file again counts the reasons."
    )
    return found or [MessageTrace("unknown", unknown)]


def _in_store(context: Context, message: str) -> Iterator[MessageTrace]:
    layout = context.layout
    citing: dict[str, list[str]] = {}
    likely = context.store.index(context.today()).find(MemoryFilter(mentioning=[message]))
    held = [(source, memory.id) for memory in likely for source in memory.sources]
    held += [(entry.source, f"note:{name}") for name, entry in notes.read_ledger(layout).items()]
    for source, name in held:
        if message in (source.message, source.turn):
            citing.setdefault(source.session, []).append(name)
    leading = {s.session for s, _ in held if message in (s.message, s.turn) and not s.supports}
    for session, names in citing.items():
        unique, role = (
            list(dict.fromkeys(names)),
            "gave" if session in leading else "is context for",
        )
        yield MessageTrace("kept", f"It {role} {', '.join(unique)}.", session, unique)
    journal = context.store.journal
    for turn in journal.at([message]) or journal.turns(TurnFilter(mentioning=[message])):
        if message in (turn.id, turn.ref) and turn.session not in citing:
            yield _journalled(context.store, turn)


def _journalled(store: WorkspaceStore, turn: Turn) -> MessageTrace:
    waiting = store.state().everything_waiting().get(turn.ref)
    if waiting and waiting.set_aside:
        reason = f"It was set aside, as {waiting.set_aside}. `hippocampus encode --replay` retries."
        return MessageTrace("set_aside", reason, turn.session)
    if waiting:
        reason = "It is in the journal, waiting for `hippocampus encode` to decide on it."
        return MessageTrace("waiting", reason, turn.session)
    reason = (
        f"No memory rests on it, because {_why_no_fact(store.journal, turn)}. Recall can still "
        "find it in the journal, and `hippocampus remember` stores a fact from it."
    )
    return MessageTrace("no_fact", reason, turn.session)


def _why_no_fact(journal: Journal, turn: Turn) -> str:
    if not signals.is_signal(turn):
        if turn.voice == "agent":
            return "it is the agent's reply, and says nothing lasting about the agent itself"
        return "it is only a greeting or thanks"
    [signal, *_] = signals.load(journal, [turn.ref])
    own = speech.own_sentences(signal.text)
    if not own:
        return "it is role-play, quoted or pasted text, not the speaker's own statement"
    if all(map(is_question, sentences(signal.text))):
        return "it only asks a question"
    if REDACTED in signal.text:
        return "a secret was cut out of it, and no fact was found in the rest"
    if rules.is_unreadable(signal):
        return "no fact was found in it; the rules read only English, and a model any language"
    return "the decider found nothing new and lasting in it, or what it gave was erased since"


def _on_host(context: Context, message: str) -> Iterator[MessageTrace]:
    """Trace a message in the host by running the guards again: a refused turn leaves no record."""
    for _, grouped in groupby(sources.host_turns(context), key=lambda turn: turn.session):
        turns = list(grouped)
        if all(turn.id != message for turn in turns):
            continue
        consent, sensitivity = context.consent().for_jobs(), Sensitivity(context.embedder())
        gate = Gate(consent, {}, sensitivity, context.host().agent, context.writers())
        for turn in turns:
            verdict = gate.admit(turn)
            if turn.id == message:
                yield _not_journalled(context, turn, verdict)
                break


def _not_journalled(context: Context, turn: Turn, verdict: Turn | LeftOut) -> MessageTrace:
    is_erased = turn.key in tombstones.keys(context.layout, str(turn.day))
    if is_erased and not (isinstance(verdict, LeftOut) and verdict.for_good):
        return MessageTrace("erased", _ERASED, turn.session)
    if not is_erased and (limited := context.limited()):
        return MessageTrace("unread", f"It is not in the journal. {limited}", turn.session)
    if isinstance(verdict, LeftOut):
        reason = f"It was not admitted: {verdict.reason}."
        return MessageTrace("not_admitted", reason, turn.session, guard=verdict.reason)
    reason = (
        "It has not been read yet, or was read under narrower consent. `hippocampus encode` "
        "reads what is new, and with --whole the rest again."
    )
    return MessageTrace("unread", reason, turn.session)


def _has_tombstone(layout: Layout, message: str) -> bool:
    needle = f'"message":{dump_json(message).decode().strip()}'
    paths = layout.tombstone_files()
    return any(needle in decode_loosely(files.read_bytes(path) or b"") for path in paths)
