"""Gives vectors to the documents in the search index that have none."""

from collections import deque
from typing import TYPE_CHECKING, NamedTuple

from hippocampus.models.encoders import Embedder, Embeddings
from hippocampus.storage.search_index.protocol import MODEL, Embedding, SearchIndex, Summary
from hippocampus.workspace import Console

if TYPE_CHECKING:
    from hippocampus.storage.search_index.postgres.index import PostgresIndex

_BORROWED_AT_ONCE = 1_000
# With two batches under way, the model has one to work on while the other is saved.
_PER_BATCH, _UNDER_WAY = 256, 2


class _Batch(NamedTuple):
    # Each row's passages and cues.
    texts: dict[int, tuple[list[str], list[str]]]
    embeddings: Embeddings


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
            advance(saved)
    return index.summary()


def borrow(
    index: SearchIndex, summary: Summary, embedder: Embedder, server: "PostgresIndex"
) -> None:
    """Copy the vectors that the server has already, if they are from the same model."""
    summary = adopt(index, summary, embedder, wait=True)
    while summary.unembedded and (batch := index.unembedded(limit=_BORROWED_AT_ONCE)):
        with server.reading():
            is_alike = has_vectors_of(server.summary(), embedder)
            found = server.embeddings(entry.document for entry in batch) if is_alike else {}
        with index.writing(wait=True):
            if not (found and has_vectors_of(index.summary(), embedder)):
                return
            lent = (entry for entry in batch if entry.document.id in found)
            index.add_vectors({entry.row: found[entry.document.id] for entry in lent})


class Filler:
    """Embeds the newest documents that have no vectors, a batch at a time, on the spare cores.

    Each batch is saved by itself, so little is lost to a kill.
    """

    def __init__(self, index: SearchIndex, embedder: Embedder, limit: int, *, wait: bool) -> None:
        self._index, self._embedder, self._left, self._wait = index, embedder, limit, wait
        self._batches: deque[_Batch] = deque()
        for _ in range(_UNDER_WAY):
            self._start()

    def has_finished_a_batch(self) -> bool:
        return bool(self._batches) and self._batches[0].embeddings.is_done()

    def save(self) -> int:
        """Wait for a batch, save it and start another. Return its size, or 0 at the end."""
        if not self._batches:
            return 0
        batch = self._batches.popleft()
        matrix, embeddings, start = batch.embeddings.vectors(), {}, 0
        for row, (passages, cues) in batch.texts.items():
            middle, end = start + len(passages), start + len(passages) + len(cues)
            embeddings[row], start = Embedding(matrix[start:middle], matrix[middle:end]), end
        with self._index.writing(wait=self._wait) as acquired:
            if not (acquired and has_vectors_of(self._index.summary(), self._embedder)):
                self._left = 0
                return 0
            self._index.add_vectors(embeddings)
        self._start()
        return len(embeddings)

    def finish(self) -> None:
        """Save the batches that are under way, and start no more."""
        self._left = 0
        while self.save():
            pass

    def _start(self) -> None:
        begun = {row for batch in self._batches for row in batch.texts}
        size = min(self._left, _PER_BATCH)
        found = self._index.unembedded(limit=size + len(begun)) if size else []
        new = [entry for entry in found if entry.row not in begun][:size]
        texts = {e.row: (e.document.passages(), e.document.cue_passages()) for e in new}
        if texts:
            self._left -= len(texts)
            flat = [text for passages, cues in texts.values() for text in (*passages, *cues)]
            self._batches.append(_Batch(texts, self._embedder.start(flat)))
