"""What ranking asks of a search index. Each method is one round trip to wherever the index is.

A back end finds and measures documents. How they are scored is decided in `search`, once for all.
`tests/storage/test_search_index.py` holds every back end to this.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple, Protocol

from hippocampus.language.prototypes import Vectors
from hippocampus.records.errors import HippocampusError
from hippocampus.storage.search_index.documents import Collection, Document

MEMORIES: frozenset[Collection] = frozenset(["memories", "lessons", "proposals"])
# The mark that names the model which the vectors are from.
MODEL = "model"
# The marks that say how far the index has followed the store, and this machine's notes.
REVISION = "revision"
OWN_MARKS = SEALED, OWN_NOTES = "sealed", "own notes"


class SearchIndexError(HippocampusError):
    """The search index could not be read or written."""


class DamagedIndexError(SearchIndexError):
    """The search index is corrupt, and `reset` is the remedy."""


class UnwritableIndexError(SearchIndexError):
    """The search index is on a disk that is full or read-only."""


class OtherModelError(SearchIndexError):
    """The index is shared, and its vectors are from a model that another machine chose."""


@dataclass(frozen=True)
class Window:
    """Limits a lookup to a period and to some collections. The default admits every document."""

    since: datetime | None = None
    # The first moment that is left out.
    until: datetime | None = None
    collections: frozenset[Collection] = frozenset()

    def of(self, *collections: Collection) -> "Window":
        """Return the same period, for these collections only."""
        return Window(self.since, self.until, frozenset(collections))


class Summary(NamedTuple):
    """What is known of the whole index before any question is asked."""

    # How many documents there are in each collection that has any.
    sizes: dict[Collection, int]
    # The sum of the documents' lengths.
    terms: int
    speakers: list[str]
    # How many documents have no vectors yet.
    unembedded: int
    marks: dict[str, str]


class Entry(NamedTuple):
    """A document with what the index knows of it."""

    row: int
    document: Document
    # As `Document.indexed_terms` gives them, and how many are the document's own.
    terms: str
    length: int
    # For a turn, the rows of its neighbours in its session, by time and then by row.
    previous: int | None
    next: int | None


class Embedding(NamedTuple):
    """A document's vectors: one for each of its passages, and one for each of its cues."""

    passages: Vectors
    cues: Vectors


class Similarity(NamedTuple):
    """A document's cosines with a question."""

    # That of its closest passage, and that passage's number.
    best: float
    passage: int
    # That of the sum of its passages' unit vectors.
    whole: float
    # That of its closest cue, or 0 if it has none.
    cue: float


class SearchIndex(Protocol):
    """Lookups return rows, which `entries` turns into documents.

    A row is a number above 0 that stands for one document and is never used again. A document
    that was added later has a higher one, and is "newer" below.
    """

    def refresh(self) -> None:
        """Connect again if the index was replaced since the last question."""

    def close(self) -> None: ...

    def reading(self) -> AbstractContextManager[None]:
        """Show the block one state of the index, whatever others write meanwhile."""

    def summary(self) -> Summary: ...

    def is_ahead_of(self, revision: str) -> bool:
        """Say whether another machine has made it follow the store beyond this revision."""

    def frequencies(self, terms: Sequence[str]) -> dict[str, int]:
        """Return how many documents have each term, in the order of the terms."""

    def by_words(
        self, any_of: Sequence[str], window: Window, *, limit: int, by_recency: bool = False
    ) -> list[int]:
        """Find the documents with any of these terms: the best match first, or the newest.

        Terms are matched as they are, in any script. A rare one counts for more than a common one.
        """

    def by_all_words(
        self, every: Iterable[str], any_of: Iterable[str] = (), *, limit: int
    ) -> list[int]:
        """Find documents with all of some terms and one of others, newest first.

        Up to `limit` that are not turns come first, and then up to `limit` turns.
        """

    def by_vector(self, vector: Vectors, window: Window, *, limit: int) -> dict[int, Similarity]:
        """Find the documents with the closest passage or cue, the closest first.

        The search may be approximate. It may also give further documents that it had to measure.
        """

    def by_date(
        self, window: Window, *, limit: int | None = None, oldest_first: bool = False
    ) -> list[int]:
        """Find documents by when they were said, the latest first."""

    def by_due_date(self, first: date, *, limit: int) -> list[int]:
        """Find the plans that are due on or after a day, the soonest first."""

    def by_id(self, ids: Iterable[str]) -> dict[str, int]: ...

    def by_id_prefix(self, prefix: str, window: Window) -> dict[str, int]:
        """Find the documents whose id begins so, in the order of their ids."""

    def by_message(self, message_ids: Iterable[str], *, limit: int) -> list[int]:
        """Find the documents with one of these messages as a source, in any case, newest first."""

    def by_topic(self, topic: str, *, limit: int) -> list[int]:
        """Find the memories that are listed under a topic, newest first."""

    def by_spelling(self, text: str, *, limit: int) -> list[int]:
        """Find memories and sealed notes by exact text, for names like "Will" that are no term."""

    def entries(
        self, rows: Iterable[int] = (), *, ids: Iterable[str] = (), citing: Iterable[str] = ()
    ) -> list[Entry]:
        """Load these rows, these ids, and what was made from the turns in `citing`, oldest first.

        The caller may change the documents that it gets.
        """

    def similarities(self, vector: Vectors, rows: Iterable[int]) -> dict[int, Similarity]:
        """Measure those of the rows that have vectors against a unit vector."""

    def similarity(self, one: int, other: int) -> float:
        """Return the cosine of two documents' closest passages; 0 if either has no vector."""

    def unembedded(self, *, limit: int) -> list[Entry]:
        """Load the newest documents that have no vectors."""

    def writing(self, *, wait: bool) -> AbstractContextManager[bool]:
        """Apply the block's changes together or not at all. The next five methods need this.

        Unless `wait`, it yields False if somebody else is writing, and nothing may be changed.
        """

    def add(self, documents: Iterable[Document]) -> None:
        """Add documents, each in place of any with its id.

        One whose passages and cues are unchanged keeps its row and its vectors.
        """

    def remove(self, ids: Iterable[str]) -> None: ...

    def add_vectors(self, embeddings: Mapping[int, Embedding]) -> None:
        """Save the vectors of those rows that still exist and have none."""

    def remove_vectors(self) -> None: ...

    def set_mark(self, name: str, value: str) -> None:
        """Save a note about the index, such as how far it has followed the store."""

    def scrub(self) -> None:
        """Leave nothing of what was removed or replaced in any storage that is within reach."""

    def reset(self) -> None:
        """Start again from an empty index."""
