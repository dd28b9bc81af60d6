"""What the owner asks of memory itself in chat: to look away, to forget, or to seal."""

import re
from typing import NamedTuple

from hippocampus.core.patterns import lazy
from hippocampus.core.speech import own_sentences
from hippocampus.core.terms import terms
from hippocampus.core.text import is_question

_OPENING = r"(?:^|[.!?;:,(—–-]\s*|\b(?:please|pls|but|and|so|just)\s+)"
_OFF_THE_RECORD = lazy(
    rf"""\boff[\ -]the[\ -]record\b(?!\ (?:mean|label|player|shelf))
    | {_OPENING}(?:do\ not|don['’]?t|never)\ (?:remember|memori[sz]e|save|store|record|log|keep)
        \ (?:any\ of\ )?(?:this|that|it|what\ I|the\ following)\b
        (?!\ (?:file|as|to|in\ (?!(?:your\ )?memory)|running|going|up)\b)
    | \bnot\ for\ (?:the\ record|your\ memory)\b
    | \b(?:just|stays?|this\ is|keep\ (?:this|it))\ between\ (?:us|you\ and\ me)\b
    | \bmerke?\ dir\ das\ (?:bitte\ )?nicht | \bno\ (?:recuerdes|guardes)\ esto
    | \bne\ (?:retiens|mémorise)\ pas | \bне\ запоминай
    | (?:不要|别|別)(?:记住|記住|记录) | オフレコ""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_FORGET = lazy(
    r"""^(?:(?:please|pls|actually|oh|ok|okay|and|also|now|just|wait|sorry|hey|on\ second\ thought
        |(?:can|could|would|will)\ you|I(?:\ want|\ need|['’]d\ like)\ you\ to)\W+)*
    (?:forget\ (?:
          (?:what|everything|all|anything)(?:\ that)?(?:\ I(?:['’]ve)?(?:\ just|\ ever)?
              \ (?:said|told\ you|mentioned)|\ you\ know)?\ about\ (?P<topic>.+)
        # "That" must open a clause: "forget that idea" and "forget Paris" only drop a subject.
        | (?:that\ (?=(?:I|my|we|our|the|he|she|they|his|her|(?-i:[A-Z]\w+))\b\W+\w)
            | (?:about\ )?(?=my\b|our\b) | about\ (?=(?-i:[A-Z]\w)[^,;]*$)
            | (?=wh(?:ere|o)\ (?:I|my|we|our)\b))
            (?!I\ (?:said|asked|mentioned)(?:\ (?:that|it|anything))?\W*$)
            (?:I\ (?:ever\ )?(?:said|mentioned|told\ you)\ )?(?P<statement>.+)
        | I\ (?:ever\ )?(?:said|mentioned|told\ you)\ (?P<told>.+)
        | (?:that|this|what\ I\ just\ (?:said|told\ you))(?:,?\ please|,\ I\ was\ joking)?\W*$)
      | (?:delete|erase|remove|wipe)\ (?P<item>.+?)\ from\ your\ memory
      | (?:do\ not|don['’]?t)\ (?:remember|save|store)\ (?:that|this)\W*$
      | (?:vergiss,?\ dass|olvida\ que|oublie\ que|dimentica\ che|esqueça\ que|забудь,?\ что)
            \ (?P<foreign>.+))""",
    re.VERBOSE | re.IGNORECASE,
)
# "Forget my last question" and "forget Redis for now" change the subject; they ask for no erasure.
_CHANGES_SUBJECT = lazy(
    r"\bfor (?:now|a (?:moment|minute|second))\b|\b(?:question|request|advice|suggestion)\b"
    r"|, (?:let['’]?s|use|try)\b",
    re.IGNORECASE,
)
_TRIGGER = r"(?:(?:please|and|also|now)\W+)*(?:remember|seal|vitrify) this"
_SEAL = lazy(
    rf"^(?:{_TRIGGER}(?: please| forever| permanently)?(?:\s*[:,—–-]|[.!]*$)|⊕)\s*(?P<after>.*)$"
    rf"|^(?P<before>.+?)(?:[,;—–-]\s*{_TRIGGER}[.!]*|\s*⊕)$",
    re.IGNORECASE,
)


class Sealing(NamedTuple):
    statement: str
    # The message's other sentences, which are read as usual.
    rest: list[str]


def is_off_the_record(text: str) -> bool:
    return bool(_OFF_THE_RECORD.search(text))


def only_announces(text: str) -> bool:
    """ "This is off the record." says nothing yet, so it is about the next message."""
    return len(set(terms(_OFF_THE_RECORD.sub("", text))) - _ANNOUNCING) == 0


_ANNOUNCING = frozenset(terms("let go ok okay next message something tell say keep talk now want"))


def to_forget(text: str) -> str | None:
    """What the owner asks to have forgotten: empty for what they have just said."""
    if not re.search(
        r"(?i)forget|memory|don.?t|do not|vergiss|olvida|oublie|diment|esque|забудь", text
    ):
        return None
    for sentence in own_sentences(text):
        found = _FORGET.match(sentence)
        is_asked = not is_question(sentence) or re.search(
            r"(?i)\b(?:can|[cw]ould|will) you", sentence
        )
        if found and is_asked and not _CHANGES_SUBJECT.search(sentence):
            topic = found[found.lastgroup] if found.lastgroup else ""
            topic = re.split(r"[,;]| - ", topic)[0]
            return topic if terms(topic) else ""
    return None


def to_seal(text: str) -> Sealing | None:
    if not re.search(r"(?i)(?:remember|seal|vitrify) this|⊕", text):
        return None
    said = own_sentences(text)
    for position, sentence in enumerate(said):
        found = _SEAL.match(sentence)
        if not found or is_question(sentence):
            continue
        before, after = said[:position], said[position + 1 :]
        if statement := found["before"] or found["after"]:
            return Sealing(statement, before + after)
        if after:
            return Sealing(after[0], before + after[1:])
        return Sealing(before[-1] if before else "", before[:-1])
    return None


def unsealed_sentences(text: str) -> list[str]:
    sealing = to_seal(text)
    return sealing.rest if sealing else own_sentences(text)
