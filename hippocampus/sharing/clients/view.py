"""Filters the store by a client's grant."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import cached_property, lru_cache

from msgspec.structs import replace

from hippocampus.language.prototypes import Embed
from hippocampus.language.terms import identifiers, terms
from hippocampus.language.timestamps import day_of
from hippocampus.privacy import sensitive
from hippocampus.privacy.client_grants import Access
from hippocampus.privacy.visibility import View
from hippocampus.records.memory import Memory, Source
from hippocampus.records.turn import day_in
from hippocampus.search.confidence import LIKELY, RELATED, likelihood
from hippocampus.search.query import Query, parse
from hippocampus.search.results import Advice, Result
from hippocampus.sharing.clients.replies import CAUTIONS, Citation, Record
from hippocampus.storage import notes
from hippocampus.storage.search_index.documents import Document
from hippocampus.views import core_block
from hippocampus.workspace import Context

_SOURCES_GIVEN = 3
# The model reads each sentence, so a pasted document would take seconds.
_PROMPT_CHARS = 4_000
# Kept between calls, since each new one embeds all its examples.
_sensitivity_by = lru_cache(maxsize=1)(sensitive.Sensitivity)


class GrantView:
    """The store as one grant sees it, for the length of one call.

    `shows` and `admits` are cheap. `clears` runs the embedding model, so it comes last.
    """

    def __init__(self, context: Context, access: Access) -> None:
        self._context = context
        self._access = access
        self._view = View(
            context.consent(), lambda: context.store.index(context.today()), "", access
        )
        self._sensitivity = _sensitivity_by(context.embedder())

    @cached_property
    def by_id(self) -> dict[str, Memory]:
        return {m.id: m for m in self._context.store.index(self._context.today()).memories}

    @cached_property
    def _sensitive_turns(self) -> set[str]:
        marked = (memory for memory in self.by_id.values() if memory.sensitive)
        return {source.turn for memory in marked for source in memory.sources if source.turn}

    def memories(self, status: str) -> list[Memory]:
        return [m for m in self.by_id.values() if m.status == status and self.shows(m)]

    def core(self) -> list[Memory]:
        today, layout = self._context.today(), self._context.layout
        found = [m for m in self.by_id.values() if m.is_core(today) and self.shows(m)]
        ledger = notes.read_ledger(layout) if self._access.is_whole else {}
        wanted = {
            name: entry for name, entry in ledger.items() if entry.in_core and not entry.stale
        }
        pinned = map(core_block.as_pinned, notes.intact(layout, wanted))
        return found + [note for note in pinned if self._is_open(note.content, note.sources)]

    def shows(self, memory: Memory) -> bool:
        return self._view.shows(memory)

    def admits(self, document: Document) -> bool:
        if document.kind == "memory":
            return document.id in self.by_id and self.shows(self.by_id[document.id])
        marked = document.sensitive or document.id in self._sensitive_turns
        return self._access.is_whole and self._is_open(
            document.content, document.sources, marked=marked
        )

    def clears(self, text: str) -> bool:
        return bool(self._access.sensitive_until) or not self._sensitivity.holds(text)

    def screen(self, results: list[Result], question: str) -> list[Result]:
        cleared = [r for r in results if self.clears(r.content) and not self._answers_in_private(r)]
        # A link gives away what the record behind it says.
        dropped = {r.id for r in results} - {r.id for r in cleared}
        cleared = [result for result in cleared if dropped.isdisjoint(result.via)]
        query = parse(question, self._context.today(), ())
        return _rescored(cleared, query, self._context.embedder(), self._is_partial)

    def of_memory(self, memory: Memory) -> Record:
        return Record(
            id=memory.id,
            kind="lesson" if memory.lesson else "memory",
            content=memory.text,
            status=memory.status,
            said=memory.last_said,
            voice=memory.voice,
            speaker=memory.speaker,
            domain=memory.domain,
            caution=CAUTIONS.get(memory.status, ""),
            importance=round(memory.importance, 3),
            superseded_by=self._successor(memory.superseded_by),
            sensitive=memory.sensitive,
            sources=self._citations(memory.sources[::-1]),
        )

    def of_result(self, result: Result) -> Record:
        return Record(
            id=result.id,
            kind=result.kind,
            content=result.content,
            status=result.status,
            said=result.said,
            voice=result.voice,
            speaker=result.speaker,
            domain=result.domain,
            caution=CAUTIONS.get(result.status, ""),
            importance=result.importance,
            superseded_by=self._successor(result.superseded_by),
            sensitive=result.sensitive,
            confidence=result.confidence,
            step=result.step,
            via=result.via,
            sources=self._citations(result.sources),
        )

    def of_advice(self, advice: Advice) -> Record:
        return Record(advice.id, "lesson", str(advice), "flagged" if advice.flagged else "active")

    def _is_open(self, text: str, sources: Iterable[Source] = (), *, marked: bool = False) -> bool:
        return bool(self._access.sensitive_until) or not (
            marked
            or any(source.turn in self._sensitive_turns for source in sources)
            or sensitive.by_vocabulary(text)
        )

    def _answers_in_private(self, result: Result) -> bool:
        """Tell if this is the agent's reply to a sensitive message, whatever its words."""
        if self._access.sensitive_until or (result.kind, result.voice) != ("turn", "agent"):
            return False
        written = result.sources[0].timestamp or result.said
        days = (str(day_of(written) - timedelta(days=1)), day_in(result.id))
        prompts = [
            turn
            for day in days
            for turn in self._context.store.journal.on(day)
            if turn.session == result.sources[0].session
            and turn.voice != "agent"
            and turn.timestamp <= written
        ]
        return any(
            not self._is_open(turn.text, marked=turn.ref in self._sensitive_turns)
            or not self.clears(turn.text[:_PROMPT_CHARS])
            for turn in prompts[-1:]
        )

    def _is_partial(self, result: Result) -> bool:
        is_withheld = any(s.quote and not self._quote(s) for s in result.sources[:_SOURCES_GIVEN])
        return is_withheld or not self._access.is_whole

    def _successor(self, memory_id: str | None) -> str | None:
        successor = self.by_id.get(memory_id or "")
        return successor.id if successor and self.shows(successor) else None

    def _citations(self, latest_first: list[Source]) -> list[Citation]:
        # A citation names no speaker, so the agent's question would pass for the owner's words.
        said = [source for source in latest_first if not source.supports]
        return [
            Citation(source.message, source.session, source.timestamp, self._quote(source))
            for source in said[:_SOURCES_GIVEN]
        ]

    def _quote(self, source: Source) -> str:
        """Return the quote only under a whole grant: one sentence can give several memories."""
        is_covered = self._access.is_whole and self._is_open(source.quote, [source])
        return source.quote if is_covered and self.clears(source.quote) else ""


def _rescored(
    results: list[Result], query: Query, embed: Embed | None, is_partial: Callable[[Result], bool]
) -> list[Result]:
    """Score by its own words each result whose turn is withheld, so no score betrays the turn."""
    partial = [result for result in results if result.step == "meaning" and is_partial(result)]
    own = {result.id: _confidence(result, query, embed) for result in partial}
    for result in reversed(partial):
        if result.superseded_by in own:  # What replaced a result is as sure an answer.
            own[result.superseded_by] = max(own[result.superseded_by], own[result.id])
    placed = [result for result in results if result.id not in own]
    for result in sorted(partial, key=lambda one: (one.status != "active", one.id)):
        if score := own[result.id]:
            place = next((n for n, r in enumerate(placed) if r.confidence < score), len(placed))
            placed.insert(place, replace(result, confidence=score))
    return placed


def _confidence(result: Result, query: Query, embed: Embed | None) -> float:
    """Score on recall's scale, using no other record. Return zero if unrelated."""
    held = {*terms(result.content), *identifiers(result.content)}
    covered = len(held.intersection(query.terms)) / (len(query.terms) or 1)
    cosine = 0.0
    if embed:
        asked, said = embed([query.text, result.content])
        cosine = float(asked @ said)
    if not covered and cosine <= RELATED and not query.span:
        return 0.0
    score = likelihood(covered, cosine, unknown_name=not query.names <= held)
    return round(min(max(score, 0.001), LIKELY if result.status == "proposed" else 1.0), 3)
