"""Gives erasure its models, and a way to search by meaning."""

from contextlib import closing
from functools import cache, partial

from hippocampus.erasure.facts import Judge
from hippocampus.erasure.restatements import Finder
from hippocampus.records.errors import BadInputError
from hippocampus.workspace import Context

_NEAREST, _CONSIDERED = 60, 400


def finder_for(context: Context) -> Finder:
    try:
        judge = Judge(context.embedder(), context.entailment_model())
    except BadInputError as error:  # Damaged settings must not stop an erasure.
        context.console.notify(f"{error} The erasure goes on without the models.")
        return Finder(Judge(None, None), lambda text: [])
    return Finder(judge, cache(partial(_nearest, context)))


def _nearest(context: Context, text: str) -> list[str]:
    """Return the ids of the indexed memories and turns that are closest to a text."""
    from hippocampus.search import embedding, indexing
    from hippocampus.storage.search_index.protocol import SearchIndexError, Window

    if not context.embedder():
        return []
    try:
        with closing(context.search_index()) as index:
            embedder = indexing.embedder_for(context, index, summary := index.summary())
            if not (embedder and embedding.has_vectors_of(summary, embedder)):
                return []
            with index.reading():
                near = index.by_vector(embedder([text])[0], Window(), limit=_CONSIDERED)
                rows = sorted(near, key=near.__getitem__, reverse=True)[:_NEAREST]
                return [entry.document.id for entry in index.entries(rows)]
    except SearchIndexError as error:
        context.console.notify(f"{error} Paraphrases may be missed.")
        return []
