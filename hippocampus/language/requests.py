"""Recognises requests in chat to go off the record, to forget, or to seal a note."""

import re
from typing import NamedTuple

from hippocampus.language.matching import all_words
from hippocampus.language.patterns import lazy
from hippocampus.language.speech import own_sentences
from hippocampus.language.subjects import is_about_another, subject_of
from hippocampus.language.terms import terms
from hippocampus.language.text import is_question, sentences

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
    r"""^(?:(?:please|pls|actually|oh|ok|okay|and|also|now|just|wait|sorry|hey|oops
        |on\ second\ thought
        |(?:can|could|would|will)\ you|I(?:\ want|\ need|['’]d\ like)\ you\ to)\W+)*
    (?:forget\ (?:
          (?:what|everything|all|anything)(?:\ that)?(?:\ I(?:['’]ve)?(?:\ just|\ ever)?
              \ (?:said|told\ you|mentioned)|\ you\ know)?\ about\ (?P<topic>.+)
        # "That" must open a clause: "forget that idea" and "forget Paris" only drop a subject.
        | (?:(?P<that>that)\ (?=(?:I|im|ive|my|we|our|the|he|she|they|his|her
                |(?-i:[A-Z]\w+))\b\W+\w)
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
_ERASING_VERBS = (
    "forget|erase|delete|remove|wipe|stop remembering"
    "|vergiss|olvida|oublie|dimentica|esqueça|забудь"
)
_ERASING_VERB = lazy(rf"(?i)\b(?:{_ERASING_VERBS})\b")
_MAY_BE_ABOUT_FORGETTING = lazy(rf"(?i){_ERASING_VERBS}|don.?t|do not")
# Looser than `_FORGET`: enough to ask the owner, never to erase.
_MAY_FORGET = lazy(
    rf"(?:{_OPENING}|\byou (?:to|can|should) |\b(?:can|could) you )"
    r"(?:forget(?: about| that)?|(?:delete|erase|remove) \w+ I said about) (?P<topic>[^,;.!?]+)",
    re.IGNORECASE,
)
# Other ways to say "forget". "Delete" is one only when it is aimed at what the agent knows.
_AS_FORGET = lazy(
    r"""\b(?:stop\ remembering | (?:I\ )?do(?:n['’]?t|\ not)\ want\ you\ to\ (?:remember|know)
      | (?:delete|erase|remove|wipe)(?:\ from\ your\ memory
        | (?=\ (?:what|everything|anything|all)(?:\ that)?\ (?:I\ told\ you|you\ know))))""",
    re.VERBOSE | re.IGNORECASE,
)
_CLAUSE_BREAK = lazy(r"[,;:—–]| - | (?:and )?(?:just|then|instead) ")
_THANKS = r"please|pls|plz|thanks|thank you|thx|ta|cheers|sorry|okay|ok|oh|oops|wait|actually|hey"
_COURTESY = lazy(rf"\W*(?:(?:{_THANKS})\b\W*)*", re.IGNORECASE)
_CLOSING_COURTESY = lazy(rf"(?:\W+(?:{_THANKS}))*\W*$", re.IGNORECASE)
_POINTS_BACK = lazy(r"(?i)that|this|it")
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
    """Say whether a message only announces that the next one is off the record."""
    return _ANNOUNCING.issuperset(terms(_OFF_THE_RECORD.sub("", text)))


_ANNOUNCING = frozenset(terms("let go ok okay next message something tell say keep talk now want"))


class ForgetRequest(NamedTuple):
    # Empty for what the owner has just said.
    topic: str
    # The topic is a whole clause, as in "forget that I keep bees".
    is_statement: bool = False
    # The message asks this and says nothing else. Only then may it erase anything.
    is_whole: bool = False

    def is_named_by(self, text: str) -> bool:
        """Say whether a text has every word of the topic, and is about the same person."""
        # "My cat's name" was told as "my cat is called…".
        topics = (self.topic, re.sub(r"(?<=s )name\b", "called", self.topic))
        return any(all_words(topic)(text) for topic in topics) and not is_about_another(
            subject_of(self.topic), subject_of(text)
        )


def to_forget(text: str) -> ForgetRequest | None:
    """Return what the owner asks, or may be asking, to have forgotten."""
    if not _MAY_BE_ABOUT_FORGETTING.search(text):
        return None
    text = _AS_FORGET.sub("forget", re.sub(r"(?i)\bu\b", "you", text))
    said = [sentence for sentence in sentences(text) if not _COURTESY.fullmatch(sentence)]
    for sentence in own_sentences(text):
        is_asked = not is_question(sentence) or re.search(
            r"(?i)\b(?:can|[cw]ould|will) you", sentence
        )
        if _CHANGES_SUBJECT.search(sentence):
            continue
        if found := _FORGET.match(sentence):
            group = found.lastgroup
            topic, *rest = _CLAUSE_BREAK.split(found[group] if group else "")
            rest.append(sentence[found.end() :])
            is_whole = bool(is_asked) and said == [sentence] and all(map(_COURTESY.fullmatch, rest))
            topic = _CLOSING_COURTESY.sub("", topic)
            if group and not terms(topic):
                return ForgetRequest("", is_whole=is_whole and bool(_POINTS_BACK.fullmatch(topic)))
            is_clause = group in ("told", "foreign") or bool(found["that"])
            return ForgetRequest(topic, is_clause and len(topic.split()) > 2, is_whole)
        if loose := _MAY_FORGET.search(sentence):
            topic = _CLOSING_COURTESY.sub("", loose["topic"])
            if terms(topic) or topic.lower() in ("that", "this"):
                return ForgetRequest(topic if terms(topic) else "")
    return None


def may_ask_to_forget(text: str) -> bool:
    """Say whether a short message could be a request to forget, in any wording."""
    return len(text) < 300 and bool(_ERASING_VERB.search(text))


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
