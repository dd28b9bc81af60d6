"""Recall. One `Recaller` answers any number of questions, and notices every change between them."""

from collections.abc import Callable

from hippocampus.api import search_cache
from hippocampus.api.context import Context
from hippocampus.core.errors import BadInputError, BusyError, HippocampusError, RefusedError
from hippocampus.core.memory import DOMAINS
from hippocampus.core.text import count
from hippocampus.guards.visibility import may_show
from hippocampus.recall import model_files, sync
from hippocampus.recall.cache import Cache
from hippocampus.recall.documents import Document
from hippocampus.recall.encoders import CrossEncoder
from hippocampus.recall.engine import Engine
from hippocampus.recall.results import MAX_TOP, Answer, Options
from hippocampus.sources.envelope import bare_text
from hippocampus.store import events, touches
from hippocampus.store.freshness import stamp

_EMBEDDED_PER_RECALL = 2_000


class Recaller:
    def __init__(
        self,
        context: Context,
        *,
        embed_at_most: int = _EMBEDDED_PER_RECALL,
        only: Callable[[Document], bool] = lambda document: True,
    ) -> None:
        """`only` narrows what may be shown, beyond what consent allows."""
        context.require_store()
        self._only = only
        self._context = context
        self._embed_at_most = embed_at_most
        self._cache = Cache(context.layout.search)
        self._engine = Engine(self._cache)
        self._reranker: CrossEncoder | None = None
        self._host_seen: list[str] = []
        self._said: set[str] = set()

    def recall(self, query: str, options: Options, *, peek: bool = False) -> Answer:
        """A found memory's decay clock is reset, unless `peek` is set."""
        _check(options)
        context = self._context
        if context.consent().excludes("reading", [context.host().agent]):
            raise RefusedError(
                "This agent is excluded from reading memory. See `hippocampus consent show`."
            )
        self.catch_up()
        self._cache.reopen_if_replaced()
        answer = search_cache.repairing(context, self._cache, lambda: self._search(query, options))
        if not peek:
            best = answer.results[:1] if answer.status == "found" else []
            found = [r.id for r in best if r.kind == "memory" and r.status == "active"]
            found += [advice.id for advice in answer.lessons]
            touches.record(context.layout, found, context.today())
            events.log(context.layout, "recall", {"results": len(answer.results)}, context.now())
        return answer

    def close(self) -> None:
        self._cache.close()

    def _search(self, query: str, options: Options) -> Answer:
        context = self._context
        if left := search_cache.refresh(context, self._cache, self._embed_at_most, wait=False):
            self._notify_once(
                "unembedded",
                f"{count(left, 'entry', 'entries')} can only be found by their words until "
                "`hippocampus encode` has indexed them.",
            )
        consent, embedder = context.consent(), context.embedder()
        if not embedder:
            self._notify_once(
                "lexical",
                "There is no embedding model, so this search matches words only. "
                "`hippocampus install` fetches one.",
            )
        return self._engine.search(
            bare_text(query[:200_000]),
            options,
            context.today(),
            embedder=embedder if embedder and sync.has_vectors_of(self._cache, embedder) else None,
            reranker=self._cross_encoder() if options.deep else None,
            is_visible=lambda d: (
                self._only(d)
                and may_show(consent, d.content, d.voice, marked_sensitive=d.sensitive)
            ),
        )

    def _cross_encoder(self) -> CrossEncoder | None:
        settings = self._context.settings()
        root = model_files.models_dir(settings.models_dir)
        if not self._reranker and (found := model_files.locate(settings.rerank_model, root)):
            self._reranker = CrossEncoder(*found)
        if not self._reranker:
            self._notify_once(
                "shallow",
                "There is no cross-encoder, so --deep changes nothing. `hippocampus "
                "install` fetches one.",
            )
        return self._reranker

    def catch_up(self) -> None:
        """Journals what was said since the last job, so that it can be found at once."""
        context = self._context
        if not context.has_host() or not context.is_capturing():
            return
        seen = [stamp(path) for path in context.transcript_files()]
        if seen == self._host_seen:
            return
        from hippocampus.api import ingest

        try:
            failures = ingest.read_sources(context, wait=False).failures
            self._host_seen = seen
        except BusyError:
            return  # A job is reading the same turns.
        except HippocampusError as error:
            failures = [str(error)]
        for failure in failures:
            self._notify_once(failure, failure)

    def _notify_once(self, topic: str, message: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self._context.console.notify(message)


def _check(options: Options) -> None:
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
