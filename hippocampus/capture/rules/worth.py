"""Whether a clause says something that will still be true and useful later, and of what kind."""

import re
from datetime import date

from hippocampus.capture.rules import couples, small_talk
from hippocampus.capture.rules.clauses import Clause
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.language import dates
from hippocampus.language import lexicon as lex
from hippocampus.language.lexicon import bare, word_set
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import terms
from hippocampus.records.scores import Kind

LIKING = word_set("like love enjoy prefer adore favour favor fancy")
DISLIKING = word_set("hate dislike loathe detest despise")
_DECIDING = word_set("decide choose settle opt agree resolve commit pick switch plan intend")
# Verbs of thinking and talking: they report on the conversation, not on a life.
_CONVERSATIONAL = word_set(
    "think wonder guess mean see know understand agree disagree hope suppose remember "
    "recall forget "
    "ask say tell appreciate thank apologize apologise notice realize realise hear bet wish doubt "
    "imagine assume expect figure mention suggest reckon believe seem sound look wait consider "
    "promise admit swear care mind dream pretend misunderstand"
)
_WANTING = word_set("want need try")
_ABILITIES = word_set("stand eat drink tolerate digest speak swim drive walk hear bear play cook")
_NEED_NO_OBJECT = word_set("smoke drink drive vape retire graduate")
_REMARKS = word_set("idea sound point way suggestion")
_BARE_POINTERS = word_set("it that them this those")
_FONDNESS = lazy(
    r"(?:an? )?(?:\w+ ){0,2}?(?:fan\b|(?:into|fond of|keen on|obsessed|partial to"
    r"|passionate|interested in|drawn to) )"
)
_FEELING = lazy(
    r"\b(?:afraid|scared|terrified|anxious|worried|nervous|lonely|depressed|ashamed|griev\w+|grief"
    r"|heartbroken|devastated|overwhelmed|insecure|burn(?:ed|t) out|stressed|fear|phobia|panic"
    r"|died|passed away|miscarri\w+|broke up)\b"
)
_THIS_MOMENT = lazy(
    r"\b(?:right now|for now|at the moment|a (?:sec|second|minute|moment)|just now)\b"
)
_TODAY = lazy(r"\b(?:today|tonight|this (?:morning|afternoon|evening))\b")
HABITUAL = lazy(
    r"\b(?:always|never|usually|often|every|each|daily|weekly|monthly|yearly|normally|generally"
    r"|birthday|anniversary|born|\w+days|mornings|evenings|nights|weekends"
    r"|(?:per|a) (?:day|week|month|year)(?! ago))\b",
    re.IGNORECASE,
)
_HORIZON = lazy(r"\b(?:some ?day|one day|eventually|long.term|to (?:become|retire))\b")
_UNSURE = lazy(r"\b(?:maybe|perhaps|probably|possibly|hopefully|hypothetically|supposedly)\b")
_ABOUT_THIS_TALK = lazy(r"\byour?\b|\b(?:our|this|the) (?:chat|conversation|discussion)\b")
_VAGUE = lazy(r"(?:\w+ )?(?:some|a few|a couple of|a bunch of|something|anything)\b")
_CONDITION = lazy(r"\b(?:if|unless)\b")
_TALK = word_set(
    "question point request apology apologies bad mistake fault guess thought thoughts pleasure "
    "understanding problem issue concern idea answer mind brain head code script test tests build "
    "error output result reason thing way rest fact truth gosh goodness god"
)


def kind_of(clause: Clause, today: date, meaning: Meaning) -> Kind | None:
    text = str(clause).lower()
    if _UNSURE.search(text) or (_THIS_MOMENT.search(text) and clause.lemma not in ("live", "work")):
        return None
    if _CONDITION.search(text) and clause.aspect != "present":
        return None
    if small_talk.is_figure_of_speech(clause):
        return None
    if couples.tells_of_parting(str(clause)):
        return "emotion"
    if clause.head in ("i", "we"):
        kind = _about_speaker(clause, today, meaning)
    elif clause.head in ("my", "our") or bare(clause.subject[-1]) == "i":
        kind = _about_theirs(clause, today, meaning)
    else:
        kind = _about_the_world(clause, today, meaning)
    return "emotion" if kind == "fact" and _FEELING.search(text) else kind


def is_liking(clause: Clause) -> bool:
    if clause.lemma == "be":
        return bool(_FONDNESS.match(clause.tail))
    bears = clause.lemma in ("stand", "bear") and "can" in clause.verb_words
    return clause.lemma in LIKING | DISLIKING or bears or "rather" in clause.verb_words


def names_in(tokens: tuple[str, ...]) -> list[str]:
    return [
        word
        for token in tokens
        if (word := bare(token)) not in ("i", "")
        and any(map(str.isupper, token))
        and word not in lex.CALENDAR
    ]


def _has_number(clause: Clause) -> bool:
    spelled = lex.NUMBER_WORDS.intersection(clause.tail.split()) - {"one"}
    return bool(spelled) or any(map(str.isdigit, str(clause)))


def _is_dated(clause: Clause, today: date) -> bool:
    return any(dates.mentions(str(clause), today, "future"))


def _is_ahead(clause: Clause, today: date) -> bool:
    return any(m.span.last > today for m in dates.mentions(str(clause), today, "future"))


def _is_specific(clause: Clause) -> bool:
    return bool(names_in(clause.rest)) or _has_number(clause)


def _points_elsewhere(clause: Clause) -> bool:
    """Tell whether it means nothing without the conversation, as "I love that"."""
    said = clause.tail.split()
    while said and said[0] in lex.PREPOSITIONS:
        said.pop(0)
    is_a_time = re.match(r"this \w*(day|week|month|year|ing)", " ".join(said))
    if is_a_time or said[:2] in (["it", "when"], ["it", "if"]):
        return False
    if said[:1] == ["how"] and terms(" ".join(said[1:2])):
        return False  # "I love how jazz swings" names what it is about.
    opens_vaguely = bool(said) and said[0] in (lex.POINTERS - {"one"}) | lex.WH_WORDS - {"when"}
    about_talk = said[:1] == ["the"] and not _REMARKS.isdisjoint(said[1:3])
    ends_vaguely = len(said) < 5 and not _BARE_POINTERS.isdisjoint(said[-1:])
    return opens_vaguely or about_talk or ends_vaguely


def _about_speaker(clause: Clause, today: date, meaning: Meaning) -> Kind | None:
    tail = clause.tail
    if _points_elsewhere(clause) or _ABOUT_THIS_TALK.search(tail):
        return None
    if clause.lemma in ("quit", "stop") and re.fullmatch(r"(?:in|on|last|\w+ \w+ ago) ?\w*", tail):
        return None  # What was given up was said in another clause.
    if not terms(tail):
        habit = not tail and clause.lemma in _NEED_NO_OBJECT
        return "fact" if habit or (tail in ("anymore", "any more") and clause.negated) else None
    if is_liking(clause):
        wish = clause.aspect == "modal" and not clause.verb_words & {"can", "rather", "prefer"}
        if wish and tail.startswith("to ") and HABITUAL.search(tail):
            return "decision"
        return None if wish or _TODAY.search(tail) else "preference"
    only_agrees = clause.lemma == "agree" and clause.aspect != "past"
    decides = clause.lemma in _DECIDING and clause.aspect != "modal" and not only_agrees
    if decides or (clause.lemma == "go" and tail.startswith("with ")):
        return "decision"
    if clause.lemma in _WANTING or (clause.lemma == "have" and tail.startswith("to ")):
        lasting = _is_ahead(clause, today) or _HORIZON.search(tail) or HABITUAL.search(str(clause))
        return "decision" if lasting and clause.aspect != "modal" else None
    if clause.aspect == "modal":
        return "fact" if "can" in clause.verb_words and clause.lemma in _ABILITIES else None
    if clause.lemma in _CONVERSATIONAL:
        is_timed = HABITUAL.search(tail) or _is_dated(clause, today)
        return "fact" if is_timed and clause.lemma in ("see", "look") else None
    if clause.aspect == "future":
        team_choice = clause.head == "we" and _is_specific(clause)
        return "decision" if _is_ahead(clause, today) or team_choice else None
    return "fact" if _lasts(clause, today, meaning) else None


def _lasts(clause: Clause, today: date, meaning: Meaning) -> bool:
    tail = clause.tail
    if _FEELING.search(tail):
        return not re.search(r"\bafraid (?!of|to)", tail)
    if clause.lemma == "feel":
        return False
    if clause.lemma == "be" and small_talk.is_a_mood(tail):
        return False
    if HABITUAL.search(str(clause)) or _is_ahead(clause, today):
        return True
    if clause.aspect == "present" and clause.lemma not in ("be", "have", "get", "keep", "find"):
        return True  # The simple present of an action is a habit.
    is_whereabouts = clause.lemma == "be" and tail.startswith(("at the ", "at work", "at home"))
    if is_whereabouts and clause.aspect == "present" and not _is_specific(clause):
        return False
    was_under_way = clause.aspect == "past" and clause.verbs[-1].endswith("ing")
    if (was_under_way or _VAGUE.match(tail)) and not _is_specific(clause):
        return False
    if _TODAY.search(tail) and not _is_specific(clause) and clause.aspect != "past":
        return False
    # A step in the task at hand works on things that both sides can see: "I ran the tests".
    is_at_hand = tail.startswith("the ") or (clause.negated and clause.aspect != "perfect")
    is_step = is_at_hand and clause.aspect != "present"
    if is_step and not (_is_specific(clause) or _is_dated(clause, today)):
        return False
    return not _is_passing(clause, meaning)


def _is_passing(clause: Clause, meaning: Meaning) -> bool:
    """Judge how long it lasts without its topic: "have a question about taxes" passes."""
    said = clause.tail.split()
    is_a_setting = any(word[:1].isdigit() or word in lex.CALENDAR for word in said)
    if is_a_setting and clause.lemma == "be" and clause.head != "i":
        return False
    end = next((n for n, word in enumerate(said) if n > 1 and word in lex.PREPOSITIONS), len(said))
    verb = [] if clause.lemma == "be" else [bare(clause.verbs[-1])]
    return meaning.is_passing(" ".join(verb + said[:end]))


def _about_theirs(clause: Clause, today: date, meaning: Meaning) -> Kind | None:
    subject = [bare(token) for token in clause.subject]
    is_talk = subject[-1] in _TALK and not (len(subject) > 2 and _is_dated(clause, today))
    if is_talk or re.search(r"\byour?\b", clause.tail) or _points_elsewhere(clause):
        return None
    if clause.aspect == "modal" and not ("can" in clause.verb_words and clause.lemma in _ABILITIES):
        return None
    if not terms(clause.tail) and clause.aspect != "past":
        return None
    if not {"favourite", "favorite", "preferred", "go-to"}.isdisjoint(subject):
        return "preference"
    if clause.lemma in _CONVERSATIONAL | _WANTING and not _is_ahead(clause, today):
        return None
    is_sure = _is_specific(clause) or _is_ahead(clause, today) or _FEELING.search(str(clause))
    if not is_sure and (_TODAY.search(clause.tail) or clause.tail in small_talk.PASSING_STATES):
        return None
    return "fact" if is_sure or not _is_passing(clause, meaning) else None


def _about_the_world(clause: Clause, today: date, meaning: Meaning) -> Kind | None:
    """Judge a clause with no "I" or "my", where only a name, a number or a date counts."""
    subject = [bare(token) for token in clause.subject]
    closed = lex.POINTERS | lex.POSSESSIVES | {"you", "he", "she", "they", "a", "an"}
    if clause.head in closed or not terms(" ".join(subject)) or subject[-1] in _TALK - {"code"}:
        return None
    if clause.aspect == "modal" or clause.lemma in _CONVERSATIONAL or _points_elsewhere(clause):
        return None
    if not terms(clause.tail) or re.search(r"\byour?\b", clause.tail) or "," in clause.subject[0]:
        return None
    if re.match(r"(?:one of )?my (?:\w+ )?favou?rite", clause.tail):
        return "preference"
    about_speaker = re.match(r"(?:my|our) " if clause.lemma == "be" else "me ", clause.tail)
    if about_speaker and clause.head != "the":
        return "fact" if clause.aspect == "present" and len(subject) < 4 else None
    lasts = _is_particular(clause, today, meaning) and not _is_passing(clause, meaning)
    return "fact" if lasts else None


def _is_particular(clause: Clause, today: date, meaning: Meaning) -> bool:
    is_named = bool(
        names_in(clause.subject[1:])
        or any(map(str.isdigit, " ".join(clause.subject)))
        or (clause.subject[0][0].isupper() and not lex.is_known(clause.head.removesuffix("'s")))
    )
    is_dated = _is_dated(clause, today)
    is_fixed = _has_number(clause) or is_dated or bool(HABITUAL.search(clause.tail))
    if clause.aspect == "past" and not is_named and not is_dated:
        return False
    if clause.head == "the":
        return is_fixed or (clause.aspect == "present" and bool(names_in(clause.rest)))
    if not is_named:
        return is_fixed and clause.lemma == "be"
    if is_fixed or _is_specific(clause):
        return True
    return clause.aspect == "present" and (clause.lemma != "be" or _says_who(clause, meaning))


def _says_who(clause: Clause, meaning: Meaning) -> bool:
    return "allergic" in clause.tail or meaning.is_standing(f"is {clause.tail}")
