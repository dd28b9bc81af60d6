"""Gives vectors to the documents in the search index that have none."""

from collections.abc import Sequence

from hippocampus.models.encoders import Embedder
from hippocampus.storage.search_index.protocol import MODEL, Embedding, Entry, SearchIndex, Summary
from hippocampus.workspace import Console

_PER_TRANSACTION = 256


def has_vectors_of(summary: Summary, embedder: Embedder) -> bool:
    return summary.marks.get(MODEL) == embedder.identity


def fill(
    index: SearchIndex,
    summary: Summary,
    embedder: Embedder,
    console: Console,
    limit: int,
    *,
    wait: bool,
) -> Summary:
    """Embed up to `limit` documents, the newest first, and return the index's summary then.

    Another model's vectors are dropped first. Each batch is saved, so little is lost to a kill.
    """
    if not has_vectors_of(summary, embedder):
        with index.writing(wait=wait) as acquired:
            if not acquired:
                return summary
            if not has_vectors_of(index.summary(), embedder):
                index.remove_vectors()
                index.set_mark(MODEL, embedder.identity)
        summary = index.summary()
    if not (left := min(summary.unembedded, limit)):
        return summary
    with console.progress("Indexing", left) as advance:
        while left and (batch := index.unembedded(limit=min(left, _PER_TRANSACTION))):
            embeddings = _embedded(batch, embedder)
            with index.writing(wait=wait) as acquired:
                if not (acquired and has_vectors_of(index.summary(), embedder)):
                    break
                index.add_vectors(embeddings)
            left -= len(batch)
            advance(len(batch))
    return index.summary()


def _embedded(batch: Sequence[Entry], embedder: Embedder) -> dict[int, Embedding]:
    texts = {e.row: (e.document.passages(), e.document.cue_passages()) for e in batch}
    matrix = embedder([text for passages, cues in texts.values() for text in (*passages, *cues)])
    embeddings, start = {}, 0
    for row, (passages, cues) in texts.items():
        middle, end = start + len(passages), start + len(passages) + len(cues)
        embeddings[row], start = Embedding(matrix[start:middle], matrix[middle:end]), end
    return embeddings
