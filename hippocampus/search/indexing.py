"""Updates, cleans and repairs the search index."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from hippocampus.models import model_files, runtime
from hippocampus.models.encoders import Embedder
from hippocampus.records.errors import BadInputError, BusyError, HippocampusError, ServerError
from hippocampus.search import embedding, languages
from hippocampus.storage.search_index import sync
from hippocampus.storage.search_index.protocol import (
    DamagedIndexError,
    OtherModelError,
    SearchIndex,
    SearchIndexError,
    Summary,
)
from hippocampus.workspace import Console, Context

if TYPE_CHECKING:
    from hippocampus.storage.search_index.postgres.index import PostgresIndex

T = TypeVar("T")

# About five minutes of work on two cores. A longer history is finished by the following runs.
_EMBEDDED_PER_RUN = 100_000


def update(
    context: Context, *, embed_at_most: int = _EMBEDDED_PER_RUN, may_fetch: bool = False
) -> None:
    """Bring the index up to date. Only `install`, `import` and the jobs may fetch a model.

    A shared store has two: the server's, and this machine's for when the server is away.
    """

    def refresh(index: SearchIndex, lender: "PostgresIndex | None" = None) -> None:
        summary, embedder = _prepare(context, index, may_fetch=may_fetch)
        if embedder:
            if lender:
                with suppress(ServerError):  # Then they are made here.
                    embedding.borrow(index, summary, embedder, lender)
                summary = index.summary()
            embedding.fill(index, summary, embedder, context.console, embed_at_most, wait=True)

    with ExitStack() as opened:
        if server := context.server_index():
            try:
                refresh(opened.enter_context(closing(server)))
            except (BusyError, OtherModelError) as error:
                context.console.notify(f"The server's search index is left for later. {error}")
                server = None
        index = opened.enter_context(closing(context.search_index()))
        repairing(context.console, index, lambda: refresh(index, server))


@contextmanager
def in_background(context: Context) -> Iterator[Callable[[], None]]:
    """Embed what is new on the spare cores while a job's block keeps one busy.

    The block calls what it is given every now and then. `update` must follow: it does the rest,
    and meets again any error that stopped this.
    """
    filler: embedding.Filler | None = None

    def keep_going() -> None:
        with suppress(HippocampusError):
            if filler and filler.has_finished_a_batch():
                filler.save()

    with ExitStack() as opened:
        with suppress(HippocampusError):
            index = opened.enter_context(closing(context.server_index() or context.search_index()))
            summary, embedder = _prepare(context, index, may_fetch=True)
            if embedder:
                embedding.adopt(index, summary, embedder, wait=True)
                filler = embedding.Filler(index, embedder, _EMBEDDED_PER_RUN, wait=True)
        yield keep_going
        with suppress(HippocampusError):
            if filler:
                filler.finish()


def _prepare(
    context: Context, index: SearchIndex, *, may_fetch: bool
) -> tuple[Summary, Embedder | None]:
    """Index the text that is new, and choose the model for its vectors."""
    with context.console.progress("Indexing words", None) as advance:
        summary = sync.follow(index, context.store, context.today(), wait=True, advance=advance)
    if may_fetch:
        summary = _choose_language(context, index, summary)
    return summary, embedder_for(context, index, summary)


def embedder_for(context: Context, index: SearchIndex, summary: Summary) -> Embedder | None:
    """Return the model for searching this store. It uses no network."""
    settings = context.settings()
    has_both = settings.embedding_model and settings.multilingual_model
    if has_both and languages.is_foreign(index, summary):
        return context.embedder(multilingual=True) or context.embedder()
    return context.embedder()


def _choose_language(context: Context, index: SearchIndex, summary: Summary) -> Summary:
    settings = context.settings()
    name, root = settings.multilingual_model, model_files.models_dir(settings.models_dir)
    decide = languages.decide if summary.unembedded else languages.is_foreign
    is_wanted = decide(index, summary) and settings.embedding_model and name
    if is_wanted and runtime.is_installed() and not model_files.locate(name, root):
        context.console.notify(f"Most of this is not in English, so {name} is being fetched.")
        try:
            model_files.fetch(name, root)
        except model_files.FetchError as error:
            context.console.notify(f"{error} The next job tries again.")
    return index.summary()


def scrub(context: Context) -> None:
    """Remove erased records from the index, and every trace of them from its storage."""
    with closing(context.search_index()) as index:
        try:
            sync.follow(index, context.store, context.today(), wait=True)
            index.scrub()
        except (BadInputError, SearchIndexError) as error:
            context.console.notify(f"The search cache is deleted rather than cleaned: {error}")
            index.reset()


def scrub_server(context: Context) -> None:
    """Do the same on the server, if the store is shared."""
    if not (shared := context.store.shared()):
        return
    try:
        if not (index := context.server_index()):
            raise ServerError(shared.problem)
        with closing(index):
            sync.follow(index, context.store, context.today(), wait=True)
            index.scrub()
    except ServerError as error:
        raise ServerError(
            f"{error} An erasure is saved, but the server's search index holds on to it until "
            "any machine next searches it."
        ) from error


def repairing(console: Console, index: SearchIndex, work: Callable[[], T]) -> T:
    try:
        return work()
    except DamagedIndexError:
        console.notify("The search cache was damaged, and is being rebuilt.")
    index.reset()
    return work()
