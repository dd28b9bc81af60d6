"""Rewrites what was said in the first person as a statement that names its subject."""

import re

from hippocampus.language import lexicon as lex
from hippocampus.language.lexicon import bare

OWNER, AGENT = "User", "Agent"
_LATER_MENTIONS = {
    "i": "they", "we": "they", "me": "them", "us": "them", "my": "their", "our": "their",
    "mine": "theirs", "ours": "theirs", "myself": "themselves", "ourselves": "themselves",
}  # fmt: skip
_LOOKS_BACK = lex.word_set("just recently finally ago yesterday last")
_OPENS_CLAUSE = lex.word_set("when if that how way because whenever unless before after and but")


def in_third_person(text: str, name: str, *, listener: str = "the agent") -> str:
    """Rewrite "I think my cat likes you" as "User thinks their cat likes the agent"."""
    tokens = text.split()
    said = [bare(token) for token in tokens]
    written = list(tokens)
    is_subject = quoted = False
    for position, word in enumerate(said):
        token = tokens[position]
        quoted = quoted or token[0] in "\"“'‘"
        in_title = quoted or (position > 0 and word != "i" and token[0].isupper())
        quoted = quoted and not re.search(r"[\"”'’]\W*$", token[1:] or " ")
        if in_title:
            continue
        if word in _LATER_MENTIONS and (is_subject or (word == "i" and _is_joined(said, position))):
            replacement = name if word == "i" and not is_subject else _LATER_MENTIONS[word]
            if word == "i":
                _agree(written, said, position, plural=True)
        elif word in ("i", "we"):
            following = said[position + 1 : position + 3]
            is_group = word == "we" and following in (["are", "a"], ["are", "the"])
            replacement, is_subject = f"{name} and others" if is_group else name, True
            _agree(written, said, position, plural=is_group)
        elif word in _LATER_MENTIONS:
            replacement = f"{name}'s" if word in ("my", "our", "mine", "ours") else name
        elif word in ("you", "your", "yours", "yourself"):
            replacement = f"{listener}'s" if word in ("your", "yours") else listener
            if word == "you" and (position == 0 or said[position - 1] in _OPENS_CLAUSE):
                _agree(written, said, position, plural=False)
        else:
            continue
        written[position] = _swap(token, word, replacement)
    sentence = " ".join(written).replace("can not", "cannot")
    return sentence[0].upper() + sentence[1:] if said[0] in ("the", "you", "your") else sentence


def _is_joined(said: list[str], position: int) -> bool:
    return (
        position > 1 and said[position - 1] == "and" and lex.AUXILIARIES.isdisjoint(said[:position])
    )


def _agree(written: list[str], said: list[str], subject: int, *, plural: bool) -> None:
    position = subject + 1
    while position < len(said) and (
        lex.is_adverb(said[position]) or said[position] in lex.NEGATIONS
    ):
        position += 1
    if position == len(said) or not said[position].isalpha():
        return
    word = said[position]
    if plural:
        agreed = {"am": "are", "was": "were"}.get(word, word)
    elif _is_unmarked_past(said, position) or (lex.is_known(word) and not lex.verb(word)):
        agreed = word
    else:
        agreed = lex.third_person(word)
    written[position] = _swap(written[position], word, agreed)


def _is_unmarked_past(said: list[str], position: int) -> bool:
    if said[position] in ("quit", "hurt", "found", "fell", "saw"):
        return True
    has_year = any(re.fullmatch(r"\d{4}(-\d\d-\d\d)?", word) for word in said)
    is_dated = has_year or not _LOOKS_BACK.isdisjoint(said)
    return is_dated and said[position] in ("read", "put", "set", "cut", "hit", "let", "beat")


def _swap(token: str, word: str, replacement: str) -> str:
    start = token.lower().index(word)
    return token[:start] + replacement + token[start + len(word) :]
