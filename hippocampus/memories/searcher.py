"""Answers any number of questions, and notices each change between them. It writes only caches."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from hippocampus.language.text import clean, count, one_line
from hippocampus.language.timestamps import day_of
from hippocampus.memories.lessons import choosing
from hippocampus.models.encoders import CrossEncoder, Embedder, EntailmentModel
from hippocampus.openclaw.transcripts.envelope import bare_text
from hippocampus.privacy.consent import Consent
from hippocampus.records.errors import BadInputError, HippocampusError, RefusedError, ServerError
from hippocampus.records.memory import DOMAINS
from hippocampus.search import embedding, engine, indexing
from hippocampus.search.query import MAX_QUERY_CHARS
from hippocampus.search.results import MAX_TOP, Answer, Options
from hippocampus.search.search import Scope, Search
from hippocampus.storage.search_index import sync
from hippocampus.storage.search_index.documents import Document
from hippocampus.storage.search_index.protocol import (
    OtherModelError,
    SearchIndex,
    Summary,
    UnwritableIndexError,
)
from hippocampus.workspace import Context

T = TypeVar("T")

EMBEDDED_PER_RECALL = 2_000


class Searcher:
    def __init__(
        self,
        context: Context,
        *,
        embed_at_most: int = EMBEDDED_PER_RECALL,
        only: Callable[[Document], bool] = lambda document: True,
    ) -> None:
        """Open a store for searching. `only` narrows what is shown, beyond what consent allows."""
        context.require_store()
        self._only = only
        self._context = context
        self._embed_at_most = embed_at_most
        self._index: SearchIndex | None = None
        # The back end of a shared store, and the index on its server.
        self._server: tuple[object, SearchIndex | None] = None, None
        self._reranker: CrossEncoder | None = None
        self._entailment_model: EntailmentModel | None = None
        self._said: set[str] = set()

    def search(self, query: str, options: Options) -> Answer:
        check_options(options)
        text = bare_text(query[:200_000])

        def with_lessons(scope: Scope) -> Answer:
            intent, advice = choosing.choose(scope, one_line(clean(text))[:MAX_QUERY_CHARS])
            left = replace(options, chars=options.chars - sum(one.chars for one in advice))
            reranker = self._cross_encoder() if options.deep else None
            answer = engine.answer(replace(scope, options=left), text, reranker, self._entailment)
            answer.intent, answer.lessons = intent, advice
            return answer

        answer, view = self.read(with_lessons, options), self._context.view()
        for result in answer.results:
            result.sources = view.quotable(result.sources)
        return answer

    def read(self, work: Callable[[Scope], T], options: Options, *, by_meaning: bool = True) -> T:
        """Run `work` on the up-to-date search index, showing it only what consent allows."""
        context, consent = self._context, self.permitted()
        today = day_of(consent.resting_since or context.now())
        view = context.view()

        def is_visible(document: Document) -> bool:
            return self._only(document) and view.admits(document)

        def run(index: SearchIndex) -> T:
            summary = sync.follow(index, context.store, today, wait=False)
            # Its writer may have been cut off, in the middle of an erasure.
            if index is server and sync.is_behind(index, summary, context.store):
                raise ServerError("The server's search index is behind, so the copy is searched.")
            embedder, summary = self._embedder(index, summary) if by_meaning else (None, summary)
            return work(
                Scope(index, summary, options, today, embedder, is_visible, view.is_limited)
            )

        if server := self._server_index():
            try:
                return run(server)
            except (ServerError, OtherModelError) as error:
                self.notify_once(type(error).__name__, str(error))
        with suppress(UnwritableIndexError):
            return self._with_index(run)
        self.notify_once(
            "unwritable", "The search cache cannot be written to, so a copy in memory is searched."
        )
        self.close()
        return self._with_index(run, in_memory=True)

    def browse(self, work: Callable[[Search], T]) -> T:
        """Run a lookup that needs no question, and so no model."""

        def unranked(scope: Scope) -> T:
            with scope.index.reading():
                return work(Search(scope, ""))

        return self.read(unranked, Options(), by_meaning=False)

    def require_store(self) -> None:
        """Raise if the store is locked or gone, closing its index so that the bytes are freed."""
        try:
            self._context.require_store()
        except HippocampusError:
            self.close()
            raise

    def close(self) -> None:
        """Close the index. The next question opens it again."""
        if self._index:
            self._index.close()
        if server := self._server[1]:
            server.close()
        self._index, self._server = None, (None, None)

    def permitted(self) -> Consent:
        """Return the consent in force, or raise if this agent may not read memory."""
        self.require_store()
        context = self._context
        consent = context.consent()
        context.access()  # Its refusal says more.
        if not context.may_read():
            raise RefusedError(
                "This agent is excluded from reading memory. See `hippocampus consent show`."
            )
        return consent

    def _server_index(self) -> SearchIndex | None:
        if not (shared := self._context.store.shared()):
            return None
        if shared.problem:
            self.notify_once("away", f"{shared.problem} This machine's copy is searched.")
            return None
        if self._server[0] is not shared or not self._server[1]:
            self._server = shared, self._context.server_index()
        return self._server[1]

    def _with_index(self, run: Callable[[SearchIndex], T], *, in_memory: bool = False) -> T:
        index = self._index = self._index or self._context.search_index(in_memory=in_memory)
        index.refresh()
        return indexing.repairing(self._context.console, index, lambda: run(index))

    def _embedder(self, index: SearchIndex, summary: Summary) -> tuple[Embedder | None, Summary]:
        """Embed what is new, and return the model that the index's vectors are from."""
        console = self._context.console
        if not (embedder := indexing.embedder_for(self._context, index, summary)):
            self.notify_once(
                "lexical",
                "There is no embedding model, so this search matches words only. "
                "`hippocampus install` fetches one.",
            )
            return None, summary
        embedder.start_loading()
        summary = embedding.fill(index, summary, embedder, console, self._embed_at_most, wait=False)
        if summary.unembedded:
            self.notify_once(
                "unembedded",
                f"{count(summary.unembedded, 'entry', 'entries')} can only be found by their words "
                "until `hippocampus encode` has indexed them.",
            )
        return embedder if embedding.has_vectors_of(summary, embedder) else None, summary

    def _entailment(self) -> EntailmentModel | None:
        self._entailment_model = self._entailment_model or self._context.entailment_model()
        return self._entailment_model

    def _cross_encoder(self) -> CrossEncoder | None:
        self._reranker = self._reranker or self._context.reranker()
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
