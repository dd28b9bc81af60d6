"""What the plugin adds to one of the owner's turns. Being shown never strengthens a memory."""

from contextlib import suppress
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct

from hippocampus.api import core
from hippocampus.api.context import Context
from hippocampus.api.read_only import if_writable
from hippocampus.api.recall import Recaller
from hippocampus.api.writing import changing
from hippocampus.core import private
from hippocampus.core.errors import BusyError
from hippocampus.core.terms import terms
from hippocampus.core.text import shorten
from hippocampus.core.turn import day_in
from hippocampus.recall.results import Options
from hippocampus.sources.envelope import bare_text
from hippocampus.store import files, journal
from hippocampus.store.parsing import parse_record
from hippocampus.views import turn_block

# A turn must not wait for indexing: what is left is found by its words meanwhile.
EMBEDDED_PER_TURN = 48
_CONSIDERED, _LESSONS = 12, 2


class Request(Struct):
    prompt: str
    conversation: str = ""
    # The channel, conversation and session that the turn is in.
    place: list[str] = []


class Added(Struct):
    id: str
    confidence: float
    content: str = ""


class Injection(Struct):
    at: datetime
    added: list[Added]


def block_for(context: Context, recaller: Recaller, request: Request) -> str:
    recaller.require_store()
    settings, consent = context.settings(), context.consent()
    prompt = private.cut(bare_text(request.prompt))
    if consent.excludes("reading", [context.host().agent, *request.place]):
        return ""
    recaller.catch_up(consent)
    chosen, advice = [], []
    if terms(prompt) and not prompt.startswith("/") and settings.inject_results:
        answer = recaller.recall(prompt, Options(top=_CONSIDERED, lessons=_LESSONS), peek=True)
        known = f"{request.conversation}\n{prompt}\n{core.text(context)}"
        just_now = context.now() - timedelta(seconds=30)
        # The host may already have written this very message down, less any secret in it.
        earlier = [
            r
            for r in answer.results
            if r.said < just_now or set(terms(r.content)) - {"redact"} - set(terms(prompt))
        ]
        advice = turn_block.choose_lessons(
            answer.lessons, known=known, chars=settings.inject_chars // 2
        )
        room = settings.inject_chars - sum(len(turn_block.lesson_line(one)) for one in advice)
        chosen = turn_block.choose(earlier, known=known, limit=settings.inject_results, chars=room)
    # Ids only: the text is looked up when it is asked for, so an erasure has nothing to find here.
    added = [Added(r.id, r.confidence) for r in chosen] + [Added(one.id, 1.0) for one in advice]
    note_turn(context, added)
    blocks = [
        turn_block.render(chosen, advice),
        turn_block.render_confirmations(_confirmations(context)),
    ]
    return "\n".join(filter(None, blocks))


def note_turn(context: Context, added: list[Added]) -> None:
    """Also how a succession plan knows that the owner is here."""
    record = Injection(context.now(), added)
    with if_writable(context, "this turn was not noted"):
        files.save(context.layout.last_injection, msgspec.json.encode(record))


def _confirmations(context: Context) -> list[str]:
    """Each is given once."""
    if not context.store.state().confirmations:
        return []
    with suppress(BusyError), if_writable(context, "confirmations wait"):
        with changing(context, wait=False) as transaction:
            due, transaction.state.confirmations = transaction.state.confirmations, []
        return due
    return []  # They keep until the next turn.


def last(context: Context) -> Injection | None:
    context.require_store()
    data = files.read_bytes(context.layout.last_injection)
    if data is None:
        return None
    record = parse_record(data, context.layout.last_injection, Injection)
    texts = {memory.id: memory.content for memory in context.store.index(context.today()).memories}
    for added in record.added:
        if added.id not in texts and "/" in added.id:
            texts |= {
                turn.ref: turn.text for turn in journal.read_day(context.layout, day_in(added.id))
            }
        added.content = shorten(texts.get(added.id, "(erased since)"), 600)
    return record
