"""Decides whether a store is mostly in English, which the default embedding model needs."""

from hippocampus.language.text import is_unspaced, words
from hippocampus.storage.search_index.protocol import SearchIndex, Summary, Window

_MARK = "language"
_SAMPLED, _READ_CHARS = 400, 300
# The shares at which it switches, each way. A change embeds everything again, so they lie apart.
_TO_FOREIGN, _TO_ENGLISH = 0.5, 0.35
_KNOWN_WORDS = 0.55


def is_foreign(index: SearchIndex, summary: Summary) -> bool:
    """Return what a writer last decided. An index that was rebuilt since is looked at afresh."""
    decided = summary.marks.get(_MARK)
    return decided == "foreign" if decided else decide(index, summary, wait=False)


def decide(index: SearchIndex, summary: Summary, *, wait: bool = True) -> bool:
    """Look at the owner's latest turns and memories, and record whether most are not English."""
    decided = summary.marks.get(_MARK)
    sample = [entry.document for entry in index.entries(index.by_date(Window(), limit=_SAMPLED))]
    texts = [d.content[:_READ_CHARS] for d in sample if d.voice == "owner"]
    verdicts = [found for text in texts if (found := _is_english(text)) is not None]
    share = verdicts.count(False) / max(len(verdicts), 1)
    now = "foreign" if share > (_TO_ENGLISH if decided == "foreign" else _TO_FOREIGN) else "english"
    if now != decided:
        with index.writing(wait=wait) as acquired:
            if acquired:
                index.set_mark(_MARK, now)
    return now == "foreign"


def _is_english(text: str) -> bool | None:
    """Return None for a text that is too short to tell."""
    from hippocampus.language import lexicon

    said = [word.partition("'")[0] for word in words(text) if not word.isdigit()]
    if 2 * sum(len(word) for word in said if is_unspaced(word)) > sum(map(len, said)) / 2:
        return False
    return sum(map(lexicon.is_known, said)) > _KNOWN_WORDS * len(said) if len(said) > 3 else None
