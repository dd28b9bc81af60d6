"""Decides whether a store is mostly in English, which the default embedding model needs."""

from hippocampus.language.text import is_unspaced, words
from hippocampus.storage.search_index.cache import Cache, Window

_STAMP = "language"
_SAMPLED, _READ_CHARS = 400, 300
# The shares at which it switches, each way. A change embeds everything again, so they lie apart.
_TO_FOREIGN, _TO_ENGLISH = 0.5, 0.35
_KNOWN_WORDS = 0.55


def is_foreign(cache: Cache) -> bool:
    """Return what a writer last decided. A cache that was rebuilt since is looked at afresh."""
    decided = cache.stamp(_STAMP)
    return decided == "foreign" if decided else decide(cache, wait=False)


def decide(cache: Cache, *, wait: bool = True) -> bool:
    """Look at the owner's latest turns and memories, and record whether most are not English."""
    decided, sample = cache.stamp(_STAMP), cache.documents(cache.latest(Window(), limit=_SAMPLED))
    texts = [d.content[:_READ_CHARS] for d in sample.values() if d.voice == "owner"]
    verdicts = [found for text in texts if (found := _is_english(text)) is not None]
    share = verdicts.count(False) / max(len(verdicts), 1)
    now = "foreign" if share > (_TO_ENGLISH if decided == "foreign" else _TO_FOREIGN) else "english"
    if now != decided and not cache.in_transaction:
        with cache.writing(wait=wait) as acquired:
            if acquired:
                cache.set_stamp(_STAMP, now)
    return now == "foreign"


def _is_english(text: str) -> bool | None:
    """Return None for a text that is too short to tell."""
    from hippocampus.language import lexicon

    said = [word.partition("'")[0] for word in words(text) if not word.isdigit()]
    if 2 * sum(len(word) for word in said if is_unspaced(word)) > sum(map(len, said)) / 2:
        return False
    return sum(map(lexicon.is_known, said)) > _KNOWN_WORDS * len(said) if len(said) > 3 else None
