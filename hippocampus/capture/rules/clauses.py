"""Splits a sentence into clauses, and a clause into subject, verb and the rest."""

import re
from dataclasses import dataclass
from typing import Literal

from hippocampus.language import lexicon as lex
from hippocampus.language.caching import cached_by_text
from hippocampus.language.lexicon import bare
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import FUNCTION_WORDS

Aspect = Literal["present", "past", "perfect", "progressive", "future", "modal"]

_CONTRACTIONS = [
    (lazy(pattern, re.IGNORECASE), expansion)
    for pattern, expansion in {
        r"[’`]": "'",
        r"\bi'?m\b": "I am",
        r"\bi'?ve\b": "I have",
        r"\bi\b(?!\.e)": "I",
        r"\b(?:can'?t|cannot)\b": "can not",
        r"\bwon'?t\b": "will not",
        r"\b(do|does|did|is|are|was|were|have|has|had|would|could|should)n'?t\b": r"\1 not",
        r"'re\b": " are",
        r"'ve\b": " have",
        r"'ll\b": " will",
        r"\b(I|we|you|he|she|they)'d\b": r"\1 would",
        r"'s (got|been)\b": r" has \1",
        r"\b(he|she|it|that|there|here|what|who|where|when|how)'s\b": r"\1 is",
        r"(?<=\w)'s (?=(?:an?|the|not|called|named|on|in|at|allergic|\d+)\b)": " is ",
        r"\b(my(?: \w+)? name)'s\b": r"\1 is",
        r"\b(he|she|that|what)s\b": r"\1 is",
        r"(?<= )(?-i:n|&)(?= I | my )": "and",
        r"(?<!\S)(?-i:u)(?= )": "you",
        r"\bpl[sz]\b": "please",
        r"\bgonna\b": "going to",
        r"\bwanna\b": "want to",
        r"\bgotta\b": "have to",
        r"\bfave?\b": "favourite",
        r"[\U0001f300-\U0001faff\u2600-\u27bf\ufe0f\u200d]+|\s[:;]-?[()DP](?!\w)": " ",
        r"^[-*•] |^\d\. ": "",
    }.items()
]
_SUBJECT = r"(?:I|we|my|our|he|she|they|it|that|this|there|you|his|her|the)\b"
_ASKING = (
    r"(?:(?:can|could|would|will|do|did|should|are|is) (?:you|I|we|it|there|that)|please"
    r"|wh(?:at|ere|o|y|ich)(?: \w+)? (?:is|are|do|does|can|should)|what|how|any"
    r"|let me|tell me|give me|help me|always|never|do not)\b"
).replace(" ", "[ ]")
_BOUNDARY = lazy(
    rf"""\s*;\s+ | \s+[-–]\s+ | \s*—\s*
      | ,\s+(?:and|but|so|because|though|although|yet|plus|as|since)\s+(?={_SUBJECT}|{_ASKING})
      | ,\s+(?:and|but)\s+(?=(?-i:[A-Z]\w+\ (?:is|has)\b))
      | ,\s+(?=(?!and\ |or\ |who\ )(?:\w+\ ){{1,2}}is\ \w)
      | \s+(?:and|but|so|because)\s+(?=(?:now\s+)?(?:I|we|he|she|it|they)\s|{_ASKING})
      | \s+so\s+(?=no(?:thing)?\s) | ,\s+(?:so|but)\s+
      | ,\s+(?=which\s|(?:I|we|it|he|she|they|that)\s|{_ASKING})
      | \s+(?=(?:can|could|would)\ you\b|(?:what|where|how)\ (?:can|should|do)\ (?:I|we|you)\b)
      | ,?\s+(?:lol|haha|btw|please)\s+(?={_SUBJECT}) | :\s+(?={_SUBJECT})""",
    re.VERBOSE | re.IGNORECASE,
)
_ROLE = lazy(r"(?i:as|being) (an? [\w -]{3,40}?),? (?=I )")
_RELATIVE = lazy(r"\b((?i:my|our)(?: [\w']+){1,3}|(?<=, and )[A-Z]\w+|^[A-Z]\w+), who ([^,?]+),?")
_PARTNER = lazy(r"(?i:my|our) \w+(?: [A-Z]\w+)?|[A-Z]\w+")
_AND = lazy(r",?\s+(?:and|but)\s+|,\s+", re.IGNORECASE)
_AFTERTHOUGHT = lazy(
    r"(?i)(?:[\s,]+(?:by the way|btw|fyi|lol|haha|actually|though|tho|(?:just so )?you know|tbh"
    r"|to be honest|I guess|please|thanks|obviously|unfortunately|sadly|for the record"
    r"|(?:(?:just )?in case|if) (?:that|it) (?:ever )?(?:comes up|matters|helps))|[\s.,!…:;])+$"
)
# Words that lead up to a statement and add nothing to it.
_LEAD_IN = lazy(
    r"""(?:(?:oh|ah|n|um|hmm+|well|so|and|but|also|plus|yes|yeah|yep|no(?=,|\ I\b)|nope|ok|okay|hey
        |hi|hello|wow|haha|lol|btw|fyi|tbh|ps|before\ I\ forget|anyway|sorry|oops|wait|actually
        |honestly|personally|correction|ugh|omg|argh|yay|gosh|(?:god|man)(?=,|\ I\b)|update|because
        |by\ the\ way|just\ so\ you\ know|(?:as|since)(?=\ (?:I|we|my|our)\b)|given|now\ that
        |I\ meant?(?:\ to\ say)?|(?:it\ )?turns\ out|did\ I\ (?:mention|tell\ you)
        |I\ (?:should|forgot\ to|wanted\ to)\ (?:mention|say|add|tell\ you)|you\ should\ know)
        (?:\ that(?=\ (?:I|my|we)\b))?\b[\s,:!.]+)+""",
    re.VERBOSE | re.IGNORECASE,
)
# After a comma: the rest of a list, a name or figure, or something that limits what was said.
_CARRIES_ON = lazy(
    r"(?:[^,]{1,40}, )*(?:[^\s,]+ ){0,4}(?:and|or) (?!.*\bI\b)|[^a-z]|(?:[^,]{1,25}, ){2}"
    rf"|(?:not|only|except|unless|if|when|even|especially|{'|'.join(sorted(lex.PREPOSITIONS))}) "
)
# Nouns too, but "I do love jazz" is nothing like "I do yoga".
_STRESSED = lex.word_set("love like hate dislike fancy want need miss drink drive smoke")
_OBJECT_PRONOUNS = lex.word_set("i we you he she they it me us")


@dataclass(frozen=True)
class Clause:
    subject: tuple[str, ...]
    # Auxiliaries, adverbs, negation and the main verb, as they were said.
    verbs: tuple[str, ...]
    lemma: str
    aspect: Aspect
    negated: bool
    rest: tuple[str, ...]

    @property
    def head(self) -> str:
        return bare(self.subject[0])

    @property
    def verb_words(self) -> frozenset[str]:
        return frozenset(map(bare, self.verbs))

    @property
    def tail(self) -> str:
        return " ".join(map(bare, self.rest))

    def __str__(self) -> str:
        return " ".join((*self.subject, *self.verbs, *self.rest))


@cached_by_text
def spell_out(sentence: str) -> str:
    """Write contractions in full, and lower shouting."""
    if sentence.isupper():
        sentence = sentence.lower()
    for pattern, expansion in _CONTRACTIONS:
        sentence = pattern.sub(expansion, sentence)
    return " ".join(sentence.split())


@cached_by_text
def trim(text: str) -> str:
    lead = _LEAD_IN.match(text)
    text = text[lead.end() :] if lead else text
    return text[:-200] + _AFTERTHOUGHT.sub("", text[-200:])


def split(sentence: str) -> list[str]:
    """Split a sentence into clauses, with what is said in passing first."""
    asides = []
    if role := _ROLE.match(sentence):
        asides, sentence = [f"I am {role[1]}"], sentence[role.end() :]
    if relative := _RELATIVE.search(sentence):
        asides.append(f"{relative[1]} {relative[2]}")
        sentence = sentence[: relative.end(1)] + sentence[relative.end() :]
    pieces = _BOUNDARY.split(sentence)
    # "My wife and I" is one subject.
    if pieces[1:] and sentence.startswith(f"{pieces[0]} and I ") and _PARTNER.fullmatch(pieces[0]):
        pieces[:2] = [f"{pieces[0]} and {pieces[1]}"]
    return asides + [part for piece in pieces for part in _coordinated(piece)]


def _coordinated(text: str) -> list[str]:
    """Split clauses that have one subject: "I live in Porto and work as a nurse"."""
    for joint in _AND.finditer(text):
        before, after = text[: joint.start()], text[joint.end() :]
        first = parse(trim(before))
        if not first or not first.rest:
            continue
        second = parse(after) if re.match(r"(?i:my|our|the|his|her) ", after) else None
        if second and second.rest:
            return [before, *_coordinated(after)]
        if _continues(first, after.split()):
            return [before, *_coordinated(f"{' '.join(first.subject)} {after}")]
    return [text]


def _continues(first: Clause, tokens: list[str]) -> bool:
    said = [bare(token) for token in tokens]
    while said and lex.is_adverb(said[0]):
        said.pop(0)
    found = lex.verb(said[0]) if len(said) > 1 else None
    if not found or found[1] == "gerund" or not tokens[0].islower():
        return False
    if said[0] in lex.AUXILIARIES:
        return True
    if first.aspect in ("future", "modal") or first.tail.startswith("to ") or "you" in first.tail:
        return False
    if found[1] == "past" and first.aspect == "present" and first.head not in ("i", "we"):
        return False
    agrees = found[1] == "past" or (found[1] == "base") == (first.head in ("i", "we", "they"))
    takes_object = said[1] in lex.ARTICLES | lex.POSSESSIVES | lex.NUMBER_WORDS
    unmistakable = not lex.can_be(said[0], "NOUN") or found[0] in ("love", "hate", "work", "live")
    return agrees and (
        takes_object or (unmistakable and not lex.can_be(said[0], "ADJ")) or said[0] == "live"
    )


def without_chatter(text: str) -> str:
    """Drop a remark that is tacked on after a comma: "the banjo, annoys everyone"."""
    commas = (
        found for found in re.finditer(", ", text) if not _CARRIES_ON.match(text, found.end())
    )
    return next((text[: comma.start()] for comma in commas), text)


@cached_by_text
def parse(text: str) -> Clause | None:
    """Parse a clause. With no other verb, "'s" is one: "our plot's behind the station"."""
    # Chat leaves the apostrophe out.
    typed = re.match(r"([a-z]+)s (([a-z]+) (?:to|of) .+)", text)
    if typed and lex.is_unlisted(typed[1]) and lex.can_be(typed[3], "ADJ"):
        return _parse(f"{typed[1]} is {typed[2]}")
    before, apostrophe, after = text.rpartition("'s ")
    word = bare(after.partition(" ")[0])
    is_noun = (lex.can_be(word, "NOUN") or not lex.is_known(word)) and not word[:1].isdigit()
    is_verb = apostrophe and (word in lex.PREPOSITIONS or not is_noun)
    return _parse(text) or (_parse(f"{before} is {after}") if is_verb else None)


def _parse(text: str) -> Clause | None:
    tokens = text.split()
    said = [bare(token) for token in tokens]
    start = _subject_end(tokens, said)
    if start is None:
        return None
    position, auxiliaries = start, []
    while position < len(said):
        word = said[position]
        if word in lex.AUXILIARIES and _is_auxiliary(said, position):
            auxiliaries.append(word)
        elif not _modifies_verb(said, position):
            break
        position += 1
    if position == len(said):
        return None
    found = lex.verb(said[position])
    # After "I", a word that the dictionary lacks can only be a verb.
    if not found and said[0] in ("i", "we") and not lex.is_known(said[position]):
        found = (said[position], "base") if said[position].isalpha() else None
    if not found or (found[1] == "gerund" and not lex.BE.intersection(auxiliaries)):
        return None
    end = position + 1
    while found[0] in ("be", "have") and end < len(said) and _modifies_verb(said, end):
        end += 1
    return Clause(
        subject=tuple(tokens[:start]),
        verbs=tuple(tokens[start:end]),
        lemma=found[0],
        aspect=_aspect(auxiliaries, found[1], said[position : position + 3]),
        negated=not lex.NEGATIONS.isdisjoint(said[start:end]),
        rest=tuple(tokens[end:]),
    )


def _modifies_verb(said: list[str], position: int) -> bool:
    return said[position] in lex.NEGATIONS or lex.is_adverb(said[position])


def _is_auxiliary(said: list[str], position: int) -> bool:
    """Detect an auxiliary: "is" in "is moving", but not in "is ill"."""
    word, following = said[position], position + 1
    while following < len(said) and _modifies_verb(said, following):
        following += 1
    found = lex.verb(said[following]) if following < len(said) else None
    if word in lex.MODALS:
        return True
    if word in lex.DO:
        is_verb = found and (found[0] in _STRESSED or not lex.can_be(found[0], "NOUN"))
        is_stressed = found and found[1] == "base" and is_verb
        return "not" in said[position + 1 : following] or bool(is_stressed)
    if word in lex.HAVE:
        return bool(found and (found[1] == "past" or said[following] in ("run", "become", "quit")))
    return bool(found and found[1] == "gerund" and following + 1 < len(said))


def _aspect(auxiliaries: list[str], form: lex.Form, from_verb: list[str]) -> Aspect:
    if "will" in auxiliaries:
        return "future"
    if lex.MODALS.intersection(auxiliaries):
        return "modal"
    if {"was", "were", "did", "had"}.intersection(auxiliaries):
        return "past"
    if form == "gerund":
        going_to = from_verb[:2] == ["going", "to"] and lex.verb(from_verb[-1])
        return "future" if going_to else "progressive"
    if lex.HAVE.intersection(auxiliaries):
        return "present" if from_verb[0] == "got" else "perfect"
    return "past" if form == "past" else "present"


def _subject_end(tokens: list[str], said: list[str]) -> int | None:
    if len(said) < 2:
        return None
    if said[0] in _OBJECT_PRONOUNS:
        return 1
    if said[0] in lex.AUXILIARIES | lex.WH_WORDS | lex.PREPOSITIONS or said[0] == "if":
        return None
    first = 2 if said[0] in lex.ARTICLES | lex.POSSESSIVES else 1
    best: tuple[int, int] | None = None
    for position in range(first, min(len(said), 12)):
        word, previous = said[position], said[position - 1]
        if tokens[position] in ("I", "i", "User") and previous == "and":
            return position + 1
        if word in _OBJECT_PRONOUNS or word in lex.WH_WORDS or word in ("that", "because", "if"):
            break
        if previous in FUNCTION_WORDS - lex.ADVERBS - lex.POINTERS or previous.endswith("'s"):
            continue
        certainty = _verb_certainty(tokens, said, position)
        if certainty and (best is None or certainty > best[0]):
            best = (certainty, position)
        if certainty >= 2:
            break
    if best is None:
        return None
    end = best[1]
    while end > first and _modifies_verb(said, end - 1):
        end -= 1
    return end


def _verb_certainty(tokens: list[str], said: list[str], position: int) -> int:
    """Return 0 for no verb, 1 for a word that may as well be a noun, 2 for a verb."""
    word = said[position]
    found = lex.verb(word)
    if not tokens[position][0].islower():
        return 0
    if word in lex.AUXILIARIES:
        return 0 if word in ("be", "been", "being") else 2
    following = said[position + 1] if position + 1 < len(said) else ""
    if not found or found[1] == "gerund" or following in lex.AUXILIARIES:
        return 0
    noun = next((word for word in said[position - 1 :: -1] if not lex.is_adverb(word)), "")
    plural = noun.endswith("s") or noun in ("children", "people")
    if found[1] == "base" and not plural:
        return 0
    if found[1] == "past" and not lex.AUXILIARIES.isdisjoint(said[position + 1 : position + 4]):
        return 1
    opens_object = following in lex.ARTICLES | lex.POSSESSIVES or following in ("me", "us")
    return 2 if opens_object or not lex.can_be(word, "NOUN") else 1
