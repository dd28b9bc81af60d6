"""Answers any number of questions, and notices each change between them. It writes only caches."""

import sqlite3
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, TypeVar

from hippocampus.language.text import count
from hippocampus.language.timestamps import day_of
from hippocampus.models import model_files
from hippocampus.models.encoders import CrossEncoder, Embedder, EntailmentModel
from hippocampus.openclaw.transcripts.envelope import bare_text
from hippocampus.privacy.consent import Consent
from hippocampus.privacy.visibility import may_show
from hippocampus.records.errors import BadInputError, HippocampusError, RefusedError
from hippocampus.records.memory import DOMAINS
from hippocampus.search import indexing, lessons
from hippocampus.search.engine import Engine
from hippocampus.search.results import MAX_TOP, Advice, Answer, Options
from hippocampus.search.search import Search
from hippocampus.storage.search_index import sync
from hippocampus.storage.search_index.cache import Cache, CacheInMemory, is_unwritable
from hippocampus.storage.search_index.documents import Document
from hippocampus.storage.search_index.journal_watch import JournalWatch
from hippocampus.workspace import Context

if TYPE_CHECKING:
    from hippocampus.search.block.choose import Turn
    from hippocampus.search.block.filling import Block, Budget

T = TypeVar("T")

EMBEDDED_PER_RECALL = 2_000
_LESSONS_PER_TURN = 2


class Searcher:
    def __init__(
        self,
        context: Context,
        *,
        embed_at_most: int = EMBEDDED_PER_RECALL,
        only: Callable[[Document], bool] = lambda document: True,
    ) -> None:
        """`only` narrows what may be shown, beyond what consent allows."""
        context.require_store()
        self._only = only
        self._context = context
        self._embed_at_most = embed_at_most
        self._open: tuple[Cache, Engine] | None = None
        self._watch = JournalWatch(context.layout.journal)
        self._reranker: CrossEncoder | None = None
        self._entailment: EntailmentModel | None = None
        self._said: set[str] = set()

    def search(self, query: str, options: Options) -> Answer:
        check_options(options)
        consent = self.permitted()
        today = self._today(consent)
        return self._reading(
            today, lambda cache, engine: self._search(cache, engine, query, options, consent)
        )

    def block(self, turn: "Turn", budget: "Budget") -> tuple["Block", list[Advice]]:
        """Choose the records and lessons for one of the owner's turns. It changes no memory."""
        consent = self.permitted()
        today, is_visible = self._today(consent), self._visibility(consent)

        def choose(cache: Cache, engine: Engine) -> tuple["Block", list[Advice]]:
            embedder = self._embedder(cache)
            options = Options(lessons=_LESSONS_PER_TURN, chars=budget.chars // 2)
            _, advice = lessons.choose(
                cache, turn.prompt, options, today, embedder=embedder, is_visible=is_visible
            )
            known = f"{turn.conversation}\n{turn.core}"
            advice = turn_block.choose_lessons(advice, known=known, chars=budget.chars // 2)
            room = budget.chars - sum(len(turn_block.lesson_line(one)) for one in advice)
            left = replace(budget, chars=room)
            return engine.block(turn, left, today, embedder=embedder, is_visible=is_visible), advice

        from hippocampus.views import turn_block

        return self._reading(today, choose)

    def browse(self, work: Callable[[Search], T]) -> T:
        """Lets `work` look things up by their words, under the same guards as a recall."""
        consent = self.permitted()
        today, is_visible = self._today(consent), self._visibility(consent)
        return self._reading(today, lambda _, engine: engine.browse(work, today, is_visible))

    def require_store(self) -> None:
        """Lets go of the cache of a store that is locked or gone, so that its bytes are freed."""
        try:
            self._context.require_store()
        except HippocampusError:
            self.close()
            raise

    def close(self) -> None:
        """The next question opens the cache again."""
        if self._open:
            self._open[0].close()
        self._open = None

    def permitted(self) -> Consent:
        """The consent that this question is answered under."""
        self.require_store()
        context = self._context
        consent = context.consent()
        if consent.excludes("reading", [context.host().agent]):
            raise RefusedError(
                "This agent is excluded from reading memory. See `hippocampus consent show`."
            )
        return consent

    def _today(self, consent: Consent) -> date:
        return day_of(consent.resting_since or self._context.now())

    def _visibility(self, consent: Consent) -> Callable[[Document], bool]:
        return lambda d: (
            self._only(d) and may_show(consent, d.content, d.voice, marked_sensitive=d.sensitive)
        )

    def _reading(self, today: date, work: Callable[[Cache, Engine], T]) -> T:
        try:
            return self._reading_from(Cache, today, work)
        except (OSError, sqlite3.OperationalError) as error:
            if not is_unwritable(error):
                raise
        self.notify_once(
            "unwritable", "The search cache cannot be written to, so a copy in memory is searched."
        )
        self.close()
        return self._reading_from(CacheInMemory, today, work)

    def _reading_from(
        self, kind: type[Cache], today: date, work: Callable[[Cache, Engine], T]
    ) -> T:
        context = self._context
        if not self._open:
            cache = kind(context.layout.search)
            self._open = cache, Engine(cache)
        cache, engine = self._open
        cache.reopen_if_replaced()

        def when_current() -> T:
            sync.sync_text(cache, context.store, today, wait=False, watch=self._watch)
            return work(cache, engine)

        return indexing.repairing(context, cache, when_current)

    def _embedder(self, cache: Cache) -> Embedder | None:
        """Index what is new, and return the model that the cache's vectors are from."""
        context = self._context
        embedder = indexing.embedder_for(context, cache)
        if embedder:
            embedder.start_loading()
        if left := indexing.embed(context, cache, embedder, self._embed_at_most, wait=False):
            self.notify_once(
                "unembedded",
                f"{count(left, 'entry', 'entries')} can only be found by their words until "
                "`hippocampus encode` has indexed them.",
            )
        if not embedder:
            self.notify_once(
                "lexical",
                "There is no embedding model, so this search matches words only. "
                "`hippocampus install` fetches one.",
            )
        return embedder if embedder and sync.has_vectors_of(cache, embedder) else None

    def _search(
        self, cache: Cache, engine: Engine, query: str, options: Options, consent: Consent
    ) -> Answer:
        return engine.search(
            bare_text(query[:200_000]),
            options,
            self._today(consent),
            embedder=self._embedder(cache),
            reranker=self._cross_encoder() if options.deep else None,
            entailment=self._entailment_model,
            is_visible=self._visibility(consent),
        )

    def _entailment_model(self) -> EntailmentModel | None:
        self._entailment = self._entailment or self._context.entailment_model()
        return self._entailment

    def _cross_encoder(self) -> CrossEncoder | None:
        settings = self._context.settings()
        root = model_files.models_dir(settings.models_dir)
        if not self._reranker and (found := model_files.locate(settings.rerank_model, root)):
            self._reranker = CrossEncoder(*found)
        if not self._reranker:
            self.notify_once(
                "shallow",
                "There is no cross-encoder, so --deep changes nothing. `hippocampus "
                "install` fetches one.",
            )
        return self._reranker

    def notify_once(self, topic: str, message: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self._context.console.notify(message)


def check_options(options: Options) -> None:
    if not 1 <= options.top <= MAX_TOP:
        raise BadInputError(f"--top takes a number from 1 to {MAX_TOP}.")
    if options.chars < 20:
        raise BadInputError("--chars takes a number from 20 up.")
    if min(options.lessons, options.link_depth) < 0:
        raise BadInputError("--lessons and --link-depth take a number from 0 up.")
    if options.domain not in (None, *DOMAINS):
        raise BadInputError(f"--domain takes one of {', '.join(DOMAINS)}.")
    if options.since and options.until and options.since > options.until:
        raise BadInputError("--since is later than --until, so nothing could match. Swap them.")
