"""Gives erasure its models, and a way to search by meaning."""

from contextlib import closing
from functools import cache, partial

from hippocampus.erasure.facts import Judge
from hippocampus.erasure.restatements import Finder
from hippocampus.records.errors import BadInputError
from hippocampus.workspace import Context

_NEAREST, _BY_BITS = 60, 400


def finder_for(context: Context) -> Finder:
    try:
        judge = Judge(context.embedder(), context.entailment_model())
    except BadInputError as error:  # Damaged settings must not stop an erasure.
        context.console.notify(f"{error} The erasure goes on without the models.")
        return Finder(Judge(None, None), lambda text: [])
    return Finder(judge, cache(partial(_nearest, context)))


def _nearest(context: Context, text: str) -> list[str]:
    """Return the ids of the indexed memories and turns that are closest to a text."""
    from hippocampus.search import indexing
    from hippocampus.storage.search_index import sync
    from hippocampus.storage.search_index.cache import Cache, DatabaseError
    from hippocampus.storage.search_index.vectors import VectorSearch

    if not context.embedder():
        return []
    try:
        with closing(Cache(context.layout.search)) as index, index.reading():
            embedder = indexing.embedder_for(context, index)
            if not (embedder and sync.has_vectors_of(index, embedder)):
                return []
            search, vector = VectorSearch(index), embedder([text])[0]
            cosines = search.similarities(vector, search.nearest(vector, _BY_BITS))
            rows = sorted(cosines, key=cosines.__getitem__, reverse=True)[:_NEAREST]
            return [document.id for document in index.documents(rows).values()]
    except DatabaseError as error:
        context.console.notify(
            f"The search cache cannot be read ({error}): paraphrases may be missed."
        )
        return []
