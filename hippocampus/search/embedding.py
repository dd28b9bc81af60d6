"""Gives vectors to the documents in the search index that have none."""

from hippocampus.models.encoders import Embedder, Embeddings
from hippocampus.storage.search_index.protocol import MODEL, Embedding, SearchIndex, Summary
from hippocampus.workspace import Console

_PER_TRANSACTION = 256


def has_vectors_of(summary: Summary, embedder: Embedder) -> bool:
    return summary.marks.get(MODEL) == embedder.identity


def adopt(index: SearchIndex, summary: Summary, embedder: Embedder, *, wait: bool) -> Summary:
    """Drop the vectors if they are another model's, and return the index's summary then."""
    if has_vectors_of(summary, embedder):
        return summary
    with index.writing(wait=wait) as acquired:
        if acquired and not has_vectors_of(index.summary(), embedder):
            index.remove_vectors()
            index.set_mark(MODEL, embedder.identity)
    return index.summary()


def fill(
    index: SearchIndex,
    summary: Summary,
    embedder: Embedder,
    console: Console,
    limit: int,
    *,
    wait: bool,
) -> Summary:
    """Embed up to `limit` documents, and return the index's summary then."""
    summary = adopt(index, summary, embedder, wait=wait)
    if not (has_vectors_of(summary, embedder) and (total := min(summary.unembedded, limit))):
        return summary
    filler = Filler(index, embedder, total, wait=wait)
    with console.progress("Indexing", total) as advance:
        while saved := filler.save():
            filler.start()
            advance(saved)
    return index.summary()


class Filler:
    """Embeds the newest documents that have no vectors, a batch at a time, on the spare cores.

    Each batch is saved by itself, so little is lost to a kill.
    """

    def __init__(self, index: SearchIndex, embedder: Embedder, limit: int, *, wait: bool) -> None:
        self._index, self._embedder, self._left, self._wait = index, embedder, limit, wait
        # Each row's passages and cues.
        self._texts: dict[int, tuple[list[str], list[str]]] = {}
        self._running: Embeddings | None = None
        self.start()

    def start(self) -> None:
        batch = self._index.unembedded(limit=min(self._left, _PER_TRANSACTION))
        self._left -= len(batch)
        self._texts = {e.row: (e.document.passages(), e.document.cue_passages()) for e in batch}
        texts = [text for passages, cues in self._texts.values() for text in (*passages, *cues)]
        self._running = self._embedder.start(texts) if texts else None

    def has_finished_a_batch(self) -> bool:
        return bool(self._running and self._running.is_done())

    def save(self) -> int:
        """Wait for the batch and save it. Return its size, or 0 if there is no going on."""
        running, self._running = self._running, None
        if not running:
            return 0
        matrix, embeddings, start = running.vectors(), {}, 0
        for row, (passages, cues) in self._texts.items():
            middle, end = start + len(passages), start + len(passages) + len(cues)
            embeddings[row], start = Embedding(matrix[start:middle], matrix[middle:end]), end
        with self._index.writing(wait=self._wait) as acquired:
            if not (acquired and has_vectors_of(self._index.summary(), self._embedder)):
                return 0
            self._index.add_vectors(embeddings)
        return len(embeddings)
