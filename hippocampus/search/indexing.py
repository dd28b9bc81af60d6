"""Updates, cleans and repairs the search index."""

from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from hippocampus.models import model_files, runtime
from hippocampus.models.encoders import Embedder
from hippocampus.records.errors import BadInputError
from hippocampus.search import languages
from hippocampus.storage.search_index import sync
from hippocampus.storage.search_index.cache import Cache, DatabaseError, is_damage
from hippocampus.workspace import Context

T = TypeVar("T")

# About five minutes of work on two cores. A longer history is finished by the following runs.
_EMBEDDED_PER_RUN = 100_000


def update(
    context: Context, *, embed_at_most: int = _EMBEDDED_PER_RUN, may_fetch: bool = False
) -> None:
    """Bring the cache up to date. Only `install`, `import` and the jobs may fetch a model."""

    def refresh() -> None:
        sync.sync_text(cache, context.store, context.today(), wait=True)
        if may_fetch:
            _choose_language(context, cache)
        embed(context, cache, embedder_for(context, cache), embed_at_most, wait=True)

    with closing(Cache(context.layout.search)) as cache:
        repairing(context, cache, refresh)


def embedder_for(context: Context, cache: Cache) -> Embedder | None:
    """Return the model for searching this store. It uses no network."""
    settings = context.settings()
    if settings.embedding_model and settings.multilingual_model and languages.is_foreign(cache):
        return context.embedder(multilingual=True) or context.embedder()
    return context.embedder()


def _choose_language(context: Context, cache: Cache) -> None:
    settings = context.settings()
    name, root = settings.multilingual_model, model_files.models_dir(settings.models_dir)
    is_wanted = languages.decide(cache) and settings.embedding_model and name
    if is_wanted and runtime.is_installed() and not model_files.locate(name, root):
        context.console.notify(f"Most of this is not in English, so {name} is being fetched.")
        try:
            model_files.fetch(name, root)
        except model_files.FetchError as error:
            context.console.notify(f"{error} The next job tries again.")


def scrub(context: Context) -> None:
    """Remove erased words from the database, its free pages and its log."""
    with closing(Cache(context.layout.search)) as cache:
        try:
            sync.sync_text(cache, context.store, context.today(), wait=True)
            is_clean = cache.compact()
        except (BadInputError, DatabaseError) as error:
            context.console.notify(f"The search cache is deleted rather than cleaned: {error}")
            is_clean = False
        if not is_clean:
            cache.reset()


def embed(
    context: Context, cache: Cache, embedder: Embedder | None, embed_at_most: int, *, wait: bool
) -> int:
    """Embed documents that have no vectors, and return how many still have none."""
    if not embedder or not (missing := sync.unembedded(cache, embedder, wait=wait)):
        return 0
    with context.console.progress("Indexing", min(missing, embed_at_most)) as advance:
        sync.embed(cache, embedder, embed_at_most, advance, wait=wait)
    return max(missing - embed_at_most, 0)


def repairing(context: Context, cache: Cache, work: Callable[[], T]) -> T:
    try:
        return work()
    except DatabaseError as error:
        if not is_damage(error):
            raise
    context.console.notify("The search cache was damaged, and is being rebuilt.")
    cache.reset()
    return work()
