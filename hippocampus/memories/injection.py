"""What the plugin adds to one of the owner's turns. Being shown never strengthens a memory."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta

from msgspec import Struct

from hippocampus.language import private_tags
from hippocampus.language.text import one_line, shorten
from hippocampus.memories import diary
from hippocampus.memories.lessons import choosing
from hippocampus.memories.recall import Recaller
from hippocampus.openclaw.transcripts.envelope import bare_text
from hippocampus.records.errors import BusyError
from hippocampus.records.filters import EpisodeFilter, MemoryFilter
from hippocampus.records.injections import Added, Given, Injections, Reason
from hippocampus.records.injections import Injection as Injection
from hippocampus.search.block.choose import Turn, choose
from hippocampus.search.block.entries import Entry, Quote
from hippocampus.search.block.filling import Block, Budget
from hippocampus.search.confidence import RELATED
from hippocampus.search.read_only import if_writable
from hippocampus.search.results import Advice, Options
from hippocampus.search.search import Scope
from hippocampus.storage import files, injections
from hippocampus.storage.parsing import parse_record
from hippocampus.storage.search_index import documents
from hippocampus.views import core_memories, turn_block
from hippocampus.views.diary import render_handover
from hippocampus.workspace import Context
from hippocampus.writer import changing

# A turn must not wait for indexing: what is left is found by its words meanwhile.
EMBEDDED_PER_TURN = 48
_LESSONS_PER_TURN = 2
# The turns that a follow-up may lean on, and how much of each.
_TURNS_BEFORE, _CHARS_OF_EACH = 2, 300
_UNDECIDED, _UNDECIDED_DAYS = 12, 2
BLOCKS_KEPT = 20


class Message(Struct):
    role: str
    text: str


class Request(Struct):
    prompt: str
    conversation: str = ""
    # The turns before the prompt, oldest first.
    messages: list[Message] = []
    # The channel, conversation and session that the turn is in.
    place: list[str] = []
    # It is the first turn of its conversation.
    opening: bool = False


def block_for(context: Context, recaller: Recaller, request: Request) -> str:
    recaller.require_store()
    if not context.may_read(request.place):
        return ""
    recaller.catch_up(context.consent())
    state = context.store.state()
    text, added = _block(context, recaller, request, state.waiting)
    record_turn(context, added)
    notices = _confirmations(context) if state.confirmations_of(context.borrower) else []
    return "\n".join(filter(None, [text, turn_block.render_confirmations(notices)]))


def dry_run(context: Context, recaller: Recaller, prompt: str) -> tuple[str, list[Added]]:
    """Return the block that a conversation's first message would get, and record no turn."""
    recaller.catch_up(recaller.permitted())
    return _block(context, recaller, Request(prompt), context.store.state().waiting)


def _block(
    context: Context, recaller: Recaller, request: Request, waiting: Iterable[str]
) -> tuple[str, list[Added]]:
    settings, prompt = context.settings(), _own_words(request.prompt)
    if not prompt.strip() or prompt.startswith("/") or not settings.inject_results:
        return "", []
    spoken = [m.text for m in request.messages if m.role in ("user", "assistant") and m.text]
    turn = Turn(
        prompt,
        before=[_own_words(said)[-_CHARS_OF_EACH:] for said in spoken[-_TURNS_BEFORE:]],
        conversation="\n".join([request.conversation, *spoken]),
        core=core_memories.text(context),
        undecided=_undecided(waiting, context.today()),
    )
    view = context.view()

    def as_shown(quotes: Iterable[Quote]) -> list[Quote]:
        return [quote.for_reader(view.is_own) for quote in quotes]

    budget = Budget(
        settings.inject_results,
        settings.inject_chars,
        lambda quotes: turn_block.size_of(as_shown(quotes)),
    )
    block, advice = recaller.read(lambda scope: _choose(scope, turn, budget), Options())
    # Ids only: the text is looked up when it is asked for, so erasure has nothing to find here.
    added = [
        Added(entry.quotes[-1].id, round(entry.confidence, 3), reason=_reason(entry))
        for entry in block.entries
    ]
    added += [Added(one.id, 1.0, reason="lesson") for one in advice]
    return turn_block.render(as_shown(block.quotes.values()), advice), added


def _reason(entry: Entry) -> Reason:
    candidate = entry.candidate
    if entry.quotes[-1].due:
        return "plan"
    if candidate.document.line:
        return "conversation"
    if candidate.via:
        return "linked"
    if candidate.matches:
        return "words"
    if entry.relevance < RELATED and not candidate.cue_words:
        return "loose"
    return "cue" if candidate.cue_words or candidate.cue > candidate.cosine else "meaning"


def handover_for(context: Context, recaller: Recaller, request: Request) -> str:
    """Say where the last conversation stopped. Call it after `block_for`, which catches up."""
    if not (context.may_read(request.place) and context.settings().handover):
        return ""
    prompt = one_line(_own_words(request.prompt))
    entry = diary.last_conversation(
        context, recaller, request.place, lambda text: one_line(text) == prompt
    )
    return render_handover(entry) if entry else ""


def _choose(scope: Scope, turn: Turn, budget: Budget) -> tuple[Block, list[Advice]]:
    """Choose the lessons first, and then the records that fit in the room that is left."""
    options = Options(lessons=_LESSONS_PER_TURN, chars=budget.chars)
    _, advice = choosing.choose(replace(scope, options=options), turn.prompt)
    known = f"{turn.conversation}\n{turn.core}"
    advice = turn_block.choose_lessons(advice, known=known, chars=budget.chars // 2)
    room = budget.chars - sum(len(turn_block.lesson_line(one)) for one in advice)
    with scope.index.reading():
        return choose(scope, turn, replace(budget, chars=room)), advice


def _own_words(text: str) -> str:
    return private_tags.cut(bare_text(text))


def _undecided(waiting: Iterable[str], today: date) -> list[str]:
    since = str(today - timedelta(days=_UNDECIDED_DAYS))
    return [ref for ref in waiting if ref >= since][-_UNDECIDED:]


def record_turn(context: Context, added: list[Added]) -> None:
    """Save which records were added to this turn, for `why --last`.

    A turn without a block leaves the last one in place. It still marks the owner as active, which
    postpones a succession plan.
    """
    record, now = injections.read(context.layout, context.now(), context.borrower), context.now()
    if added:
        record = Injections(now, added, now, record.blocks()[: BLOCKS_KEPT - 1])
    else:
        record.at, record.added_at = now, record.added_at or record.at
    with if_writable(context, "this turn was not noted"):
        injections.save(context.layout, record, context.borrower)


def last_turn_at(context: Context) -> datetime | None:
    """Return when the plugin last handled one of the owner's turns."""
    has_record = context.layout.last_injection_of(context.borrower).exists()
    return (
        injections.read(context.layout, context.now(), context.borrower).at if has_record else None
    )


def recent(context: Context) -> list[Given]:
    """Return the latest blocks, newest first, as ids and reasons without their text."""
    context.require_store()
    return injections.read(context.layout, context.now(), context.borrower).blocks()


def _confirmations(context: Context) -> list[str]:
    """Take the waiting confirmations, so that each is given once."""
    with suppress(BusyError), if_writable(context, "confirmations wait"):
        with changing(context, wait=False) as transaction:
            waiting = transaction.state.confirmations_of(context.borrower)
            due, waiting[:] = waiting[:], []
        return due
    return []  # They keep until the next turn.


def last(context: Context) -> Injection | None:
    context.require_store()
    path = context.layout.last_injection_of(context.borrower)
    data = files.read_bytes(path)
    if data is None:
        return None
    record = parse_record(data, path, Injection)
    journal, ids = context.store.journal, [added.id for added in record.added]
    memories = context.store.index(context.today()).find(MemoryFilter(ids=ids))
    found = [*map(documents.of_memory, memories), *map(documents.of_turn, journal.at(ids))]
    told = [documents.episode_in(one) for one in ids if one.startswith(documents.EPISODE_PREFIX)]
    for episode in list(journal.episodes(EpisodeFilter(ids=told))):
        found += documents.of_episode(episode, {t.ref: t for t in journal.at(episode.turns)})
    view = context.view()
    texts = {one.id: one.content if view.admits(one) else "(hidden since)" for one in found}
    record.at = record.added_at or record.at
    for added in record.added:
        added.content = shorten(texts.get(added.id, "(erased since)"), 600)
    return record
