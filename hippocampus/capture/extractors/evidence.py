"""Finds the turns that a model cited, and sorts the window's words by who vouches for them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date

from hippocampus.capture.extractors.extractor import Conversation, Said, Window
from hippocampus.capture.extractors.prompt import Quote, speaker_of
from hippocampus.capture.signals import is_pleasantry
from hippocampus.language import dates, lexicon, sentence_kinds, speech
from hippocampus.language.terms import terms
from hippocampus.language.text import clean, is_unspaced, one_line, sentences, words

_SHORT_ANSWER_WORDS = 8
_NOTICE_CHARS = 400


class RefusedFactError(Exception):
    """A fact failed a check. The message quotes no private text; `word` is what failed."""

    def __init__(self, reason: str, word: str = "") -> None:
        super().__init__(reason)
        self.word = word


@dataclass(frozen=True)
class Evidence:
    # The turns and their quotes, in order. The last is the one that completes the fact.
    cited: list[tuple[Said, str]]
    # What the speaker said, or took up from someone else, in those turns.
    heard: str
    # The same for the whole conversation, with what is already known.
    vouched: str
    # What the speaker said in the window's other conversations.
    elsewhere: str
    # What was pasted, or said by others and not taken up.
    borrowed: str
    is_english: bool

    @property
    def lead(self) -> Said:
        return self.cited[-1][0]

    @property
    def today(self) -> date:
        """The speaker's own calendar day."""
        return self.lead.turn.timestamp.date()


def gather(quotes: Sequence[Quote], window: Window, known: Iterable[str]) -> Evidence:
    """Return the evidence for a fact, or refuse it if a quote is not real."""
    if not quotes:
        raise RefusedFactError("a fact had no evidence")
    found = {said.number: (said, text) for said, text in (_locate(q, window) for q in quotes)}
    cited = [found[number] for number in sorted(found)]
    people = [pair for pair in cited if pair[0].turn.voice != "agent"]
    lead = (people or cited)[-1][0]
    conversation = window.conversation_of(lead)
    own = [pair for pair in cited if _is_peer(pair[0], lead)]
    # The agent's later turns only echo the fact, so they are no evidence for it.
    offers = [offer for pair in own if (offer := _taken_up(*pair, window, found))]
    stated = [*(said.text for said, _ in own), *(text for _, text, _ in offers)]
    vouched = [said.text for said in conversation.turns if _is_peer(said, lead)]
    names = {speaker_of(said.turn) for said in conversation.turns}
    return Evidence(
        sorted(
            [*own, *((said, quote) for said, _, quote in offers if quote)],
            key=lambda pair: pair[0].number,
        ),
        "\n".join(stated),
        "\n".join([*stated, *vouched, *names, *known]),
        "\n".join(said.text for said in window.turns.values() if _is_peer(said, lead)),
        "\n".join(
            said.borrowed if _is_peer(said, lead) else f"{said.text}\n{said.borrowed}"
            for said in conversation.turns
        ),
        _is_english("\n".join([*stated, *vouched])),
    )


def with_notice(found: Evidence) -> Evidence | None:
    """Count a short pasted notice as said, for the sake of its date. None if there is none.

    "The clinic wrote 'your scan is on 3 May'" tells of the owner's own appointment.
    """
    notice = found.lead.borrowed
    is_order = any(map(speech.remembered, sentences(notice.strip("'\"“”‘’«» "))))
    if not notice or len(notice) > _NOTICE_CHARS or is_order or not re.search(r"\d", notice):
        return None
    return replace(found, heard=f"{found.heard}\n{notice}", vouched=f"{found.vouched}\n{notice}")


def of_conversation(conversation: Conversation, known: Iterable[str], *, pasted: bool) -> Evidence:
    """Return what a diary line may draw on: all that was said, and if so asked, what was pasted."""
    turns, earlier = conversation.turns, conversation.episode.lines if conversation.episode else []
    said, borrowed = (
        "\n".join(part) for part in zip(*((t.text, t.borrowed) for t in turns), strict=True)
    )
    names = {speaker_of(one.turn) for one in turns}
    vouched = [said, borrowed if pasted else "", *names, *(line.text for line in earlier), *known]
    return Evidence([(turns[-1], "")], said, "\n".join(vouched), "", borrowed, _is_english(said))


def _is_english(text: str) -> bool:
    said = [word.partition("'")[0] for word in words(text[:2_000]) if word[0].isalpha()]
    known = [lexicon.is_known(word) or word in dates.NUMBERS.split() for word in said]
    return not is_unspaced(text) and 2 * sum(known) > len(said)


def is_quoted(quote: str, text: str) -> bool:
    """Say whether a text has these whole words in this order, whatever the punctuation."""
    if is_unspaced(quote):
        return "".join(words(quote)) in "".join(words(text))
    said = " ".join(words(quote))
    return f" {said} " in f" {' '.join(words(text))} " if said else bool(quote) and quote in text


def sentence_of(quote: str, text: str) -> str:
    """Return a quote's whole sentence, since it may have left out a "not"."""
    return one_line(next((one for one in sentences(text) if is_quoted(quote, one)), quote))


def _locate(quote: Quote, window: Window) -> tuple[Said, str]:
    """Return a quote's turn. Models miscount, so a quote that only one turn has is that turn's."""
    text, named = one_line(clean(quote.quote)), window.turns.get(quote.turn)
    if named and is_quoted(text, named.text):
        return named, text
    holders = [said for said in window.turns.values() if is_quoted(text, said.text)]
    if len(holders) == 1:
        return holders[0], text
    if named and is_quoted(text, named.borrowed):
        raise RefusedFactError("a quote was pasted text, not the speaker's own words", text)
    raise RefusedFactError("a quote was not in its message", text)


def _is_peer(said: Said, lead: Said) -> bool:
    """Say whether a turn speaks with the same authority as the one that completes a fact."""
    one, other = said.turn, lead.turn
    return one.voice == other.voice and (one.voice != "guest" or one.speaker == other.speaker)


def _taken_up(
    answer: Said, quote: str, window: Window, cited: dict[int, tuple[Said, str]]
) -> tuple[Said, str, str] | None:
    """Return the turn that an answer takes up, its words, and the quote to keep of it.

    The agent relays tool output, so its words count only where the speaker answers them.
    """
    earlier = [said for said in window.conversation_of(answer).turns if said.number < answer.number]
    offer = next((said for said in reversed(earlier) if not _is_peer(said, answer)), None)
    if not offer or answer.turn.voice == "agent":
        return None
    text, is_cited = "\n".join(speech.own_sentences(offer.text)), offer.number in cited
    sentence = sentence_of(quote, answer.text)
    is_short = len(words(sentence)) <= _SHORT_ANSWER_WORDS
    if sentence_kinds.asks(offer.text):
        is_answer = is_cited or offer is earlier[-1]
    else:
        is_about_it = is_short or not set(terms(quote)).isdisjoint(terms(text))
        is_idle = is_pleasantry(quote) or sentence_kinds.asks(sentence)
        is_answer = is_cited and is_about_it and not is_idle
    if not is_answer:
        return None
    question = sentences(offer.text)[-1] if is_short else ""
    return offer, text, cited[offer.number][1] if is_cited else question
