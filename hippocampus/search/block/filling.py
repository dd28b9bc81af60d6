"""Fills the per-turn block to its budget, without saying anything twice."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from hippocampus.language import lexicon
from hippocampus.language.matching import content_words
from hippocampus.language.subjects import subject_of
from hippocampus.language.text import fold, one_line, words
from hippocampus.search.block.entries import Entry, Quote
from hippocampus.search.search import Search

_REWORDED_COSINE = 0.65
# A quote shorter than this, such as a name, could be in the conversation by chance.
_TELLING_QUOTE = 15


@dataclass(frozen=True)
class Budget:
    entries: int
    chars: int
    # How many characters some quotes take once they are rendered.
    size_of: Callable[[list[Quote]], int]


@dataclass
class Block:
    entries: list[Entry] = field(default_factory=list)
    quotes: dict[str, Quote] = field(default_factory=dict)


class Filling:
    """`seen` is what the model gets anyway: the conversation and the core."""

    def __init__(self, search: Search, budget: Budget, *, prompt: str, seen: str) -> None:
        self.block = Block()
        self._search = search
        self._budget = budget
        self._seen = fold(one_line(seen))
        self._prompt = content_words(prompt)
        self._said: list[tuple[Entry, set[str]]] = []

    def has(self, text: str) -> bool:
        """Say whether the model sees this text anyway."""
        # The host may already have written this very message down, less any secret in it.
        return content_words(text) - {"redacted"} <= self._prompt or self._is_seen(text)

    def is_known(self, entry: Entry) -> bool:
        """Say whether the model sees the entry, its source, or a memory that is most of it."""
        candidate = entry.candidate
        if candidate.session is None:
            quotes = (source.quote for source in candidate.document.sources if not source.supports)
            wordings = [entry.text, *(quote for quote in quotes if len(quote) > _TELLING_QUOTE)]
            return any(map(self._is_seen, wordings))
        made = self._search.around.made_of.get(candidate.document.id, ())
        memories = [m.document.content for m in made if 2 * m.length >= candidate.length]
        return self.has(entry.text) or any(map(self._is_seen, memories))

    def take(self, offered: Iterable[Entry | None], *, share: float = 1.0) -> None:
        """Add each entry that is new, if the block then fills no more than a share of its room."""
        block, budget = self.block, self._budget
        for entry in offered:
            if len(block.entries) >= budget.entries:
                return
            if not entry or entry.quotes[-1].id in block.quotes:
                continue
            quotes = {quote.id: quote for quote in entry.quotes} | block.quotes
            if budget.size_of(list(quotes.values())) > share * budget.chars:
                continue
            said = content_words(entry.text)
            if self.is_known(entry) or any(self._repeats(entry, said, *one) for one in self._said):
                continue
            entry.candidate.confidence = self._search.confidence(entry.candidate)
            block.entries.append(entry)
            block.quotes = quotes
            self._said.append((entry, said))

    def _is_seen(self, text: str) -> bool:
        return fold(one_line(text)).strip("….") in self._seen

    def _repeats(self, entry: Entry, said: set[str], earlier: Entry, told: set[str]) -> bool:
        """Say whether an entry is an earlier one in other words."""
        one, other = entry.candidate, earlier.candidate
        if one.document.line or other.document.line:
            return said <= told
        if any(source.turn == other.document.id for source in one.document.sources):
            return len(said - told) <= len(said) / 2  # A memory, after the turn that gave it.
        if any(source.turn == one.document.id for source in other.document.sources):
            return len(said - told) <= 1
        if entry.quotes[-1].who != earlier.quotes[-1].who or not said & told:
            return False
        if _is_negated(entry.text) != _is_negated(earlier.text):
            return False
        if not (new := said - told):
            return len(entry.quotes) == 1
        # "I pay for Netflix" after "I have Netflix", but not "Rory skates" after "Rory swims".
        has_same_names = any(map(lexicon.is_unlisted, said & told)) and not any(
            map(lexicon.is_unlisted, new)
        )
        return (
            has_same_names
            and not _opens_with_a_name(entry.text)
            and self._search.similarity(one, other) >= _REWORDED_COSINE
        )


def _opens_with_a_name(text: str) -> bool:
    subject = subject_of(text)
    return subject.has_others or any(
        map(lexicon.is_unlisted, content_words(" ".join(words(text)[:1])))
    )


def _is_negated(text: str) -> bool:
    return any(word in lexicon.NEGATIONS or word.endswith("n't") for word in words(text))
