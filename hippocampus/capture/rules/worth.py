"""Whether a clause says something that will still be true and useful later, and how surely.

Only a few shapes of clause are kept. The journal serves the rest, so a miss costs little.
"""

import re
from datetime import date
from typing import Literal

from hippocampus.capture.rules import occupations
from hippocampus.capture.rules.clauses import Clause
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.language import dates, roles
from hippocampus.language import lexicon as lex
from hippocampus.language.lexicon import bare, word_set
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import terms
from hippocampus.records.scores import Kind

LIKING = word_set("like love enjoy prefer adore favour favor fancy")
DISLIKING = word_set("hate dislike loathe detest despise")
_DECIDING = word_set("decide choose settle opt agree resolve commit pick switch")
# Verbs of thinking, talking and sensing: they report on the moment, not on a life.
_CONVERSATIONAL = word_set(
    """think wonder guess mean see know understand agree disagree hope suppose remember recall
    forget ask say tell appreciate thank apologize apologise notice realize realise hear bet wish
    doubt imagine assume expect figure mention suggest reckon believe seem sound look wait consider
    promise admit swear care mind dream pretend misunderstand feel find"""
)
_WANTING = word_set("want need try plan intend")
_ABILITIES = word_set("eat drink tolerate digest speak swim drive walk hear play cook")
_NEED_NO_OBJECT = word_set("smoke drink drive vape row retire graduate")
_NAMING = word_set("called named based married parked kept stored")
_PRONOUNS = word_set("he she him her his they them their")
_POINTERS = lex.POINTERS | word_set("its both same ones you your")
_MOODS = word_set(
    """sure sorry glad happy fine good great ok okay well back ready done tired hungry busy curious
    confused lost stuck late grateful thankful able all alright right wrong bored open excited
    impressed surprised aware kidding bad knackered shattered exhausted sleepy starving thirsty
    freezing hungover drunk idiot fool mess bit"""
)
_TALK = word_set(
    """question point request apology apologies bad mistake fault guess thought thoughts pleasure
    understanding problem issue concern idea answer mind brain head script test tests build
    error output result reason thing way rest fact truth"""
)
_FONDNESS = lazy(
    r"(?:an? )?(?:\w+ ){0,2}?(?:fan\b|(?:into|fond of|keen on|obsessed|partial to"
    r"|passionate|interested in|drawn to) )"
)
_FEELING = lazy(
    r"\b(?:(?:afraid|scared|terrified) of|(?:anxious|worried|nervous|stressed) about|lonely"
    r"|depressed|griev\w+|heartbroken|burn(?:ed|t) out|phobia|died|passed away|broke up"
    r"|miscarri\w+)\b"
)
HABITUAL = lazy(
    r"\b(?:always|never|usually|often|every|daily|weekly|monthly|yearly|normally|generally"
    r"|birthday|anniversary|born|\w+days|mornings|evenings|nights|weekends"
    r"|(?:per|an?|each) (?:day|week|month|year|morning|night)(?! ago))\b",
    re.IGNORECASE,
)
_NOT_ASSERTED = lazy(
    r"\b(?:maybe|perhaps|probably|possibly|hopefully|hypothetically|supposedly|basically"
    r"|practically|kinda|sorta|right now|for now|at the moment|just now|or i|dying)\b"
    r"|\bdriv(?:ing|\w+(?! me)) \w+(?: \w+)? (?:crazy|mad|nuts|insane|up the wall)"
)
_OF_THE_MOMENT = lazy(
    r"\b(?:today|tonight|this (?:morning|afternoon|evening)|some|a few|\w+thing)\b"
)
_HORIZON = lazy(r"\b(?:some ?day|one day|eventually|long.term|to (?:become|retire))\b")
_BIOGRAPHY = lazy(
    r"\b(?:born|grew up|married|engaged|always)\b|\w (?:since \d{4}|for (?:\S+ )?(?:years|ages))"
)
_NO_POINTER = lazy(
    r"\bthis (?:\w*(?:day|week|end|month|year|ing)|summer|winter|autumn)\b|\bthese days"
    r"|\bit (?=when|if)|(?:in case|when|if) it\b|(?<=\w\w\w) that (?=\w+ \w)|\bone (?=of my|\w+$)"
)
# A price, or a figure that is too exact for a turn of phrase.
_AMOUNT = lazy(r"[$€£¥]\d|\d,?\d{3}|\d\.\d\d")
_SHORT = 4

Verdict = Kind | Literal["unsure"] | None


def judge(clause: Clause, today: date, meaning: Meaning, *, is_vital: bool) -> Verdict:
    """Judge a clause. `is_vital`: it tells of health, a home or a job, or of a habit's end."""
    text = str(clause).lower()
    is_supposed = re.search(r"\b(?:if|unless)\b", text) and clause.aspect != "present"
    runs_on = re.match(r"(?!wh|how|that|if|it )(?:\w+ )?(?:i|we) ", clause.tail)
    if is_supposed or runs_on or _NOT_ASSERTED.search(text) or _dangles(clause):
        return None
    is_ahead = clause.aspect in ("present", "progressive", "future") and any(
        mention.span.last > today for mention in dates.mentions(text, today, "future")
    )
    verdict: Verdict
    if clause.aspect == "modal" and not is_liking(clause):
        verdict = "fact" if clause.negated and clause.lemma in _ABILITIES else None
    elif clause.head in ("i", "we"):
        verdict = _about_speaker(clause, today, meaning, is_ahead=is_ahead, is_vital=is_vital)
    else:
        verdict = _about_another(clause, today, meaning, is_weighty=is_ahead or is_vital)
    return "emotion" if verdict in ("fact", "unsure") and _FEELING.search(text) else verdict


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


def _dangles(clause: Clause) -> bool:
    """Tell whether it means nothing without the conversation, as "I gave him one"."""
    if clause.head in _PRONOUNS | _POINTERS:
        return True
    # A name or a thing of one's own gives the pronouns after it something to stand for.
    has_referent = clause.head not in ("i", "we")
    plain = " ".join("N" if names_in((token,)) else bare(token) for token in clause.rest)
    for position, word in enumerate(_NO_POINTER.sub("", plain).split()):
        if word in _POINTERS and not (has_referent and position > _SHORT and word[0] != "y"):
            return True
        if (word in _PRONOUNS and not has_referent) or (word in lex.WH_WORDS and not position):
            return word != "how" or not names_in(clause.rest)
        has_referent = has_referent or word in ("N", "my", "our")
    return False


def _has_name(clause: Clause) -> bool:
    return bool(names_in(tuple(token for token in clause.rest if not token.isupper())))


def _is_specific(clause: Clause) -> bool:
    has_number = lex.NUMBER_WORDS.intersection(re.split("[ -]", clause.tail)) - {"one"}
    return _has_name(clause) or bool(has_number) or any(map(str.isdigit, clause.tail))


def _about_speaker(
    clause: Clause, today: date, meaning: Meaning, *, is_ahead: bool, is_vital: bool
) -> Verdict:
    tail, is_habit = clause.tail, bool(HABITUAL.search(str(clause)))
    if clause.lemma in _CONVERSATIONAL and not (clause.lemma == "see" and (is_habit or is_ahead)):
        return None
    if not terms(tail):
        return "fact" if not tail and clause.lemma in _NEED_NO_OBJECT else None
    if is_liking(clause):
        is_wish = clause.aspect == "modal" and not clause.verb_words & {"can", "rather", "prefer"}
        # "I love the second draft" and "I am interested in why" are about the talk itself.
        is_remark = re.search(r"^the \w+ \w|interested", tail) or _OF_THE_MOMENT.search(tail)
        is_passing = is_remark or clause.aspect not in ("present", "modal")
        return None if is_wish or (is_passing and not _is_specific(clause)) else "preference"
    has_decided = clause.lemma in _DECIDING and clause.aspect in ("past", "perfect")
    if (has_decided and (re.match("to |not |on |from ", tail) or _has_name(clause))) or (
        clause.lemma == "go" and tail.startswith("with ")
    ):
        return "decision"
    if clause.lemma in _WANTING or (clause.lemma in ("have", "get") and tail.startswith("to ")):
        return "decision" if is_ahead or is_habit or _HORIZON.search(tail) else None
    if is_ahead or is_vital or _FEELING.search(tail):
        return "decision" if clause.aspect == "future" else "fact"
    if clause.aspect == "present":
        return "fact" if _is_lasting_state(clause, meaning, is_habit=is_habit) else None
    return _event(clause, today, meaning)


def _is_lasting_state(clause: Clause, meaning: Meaning, *, is_habit: bool) -> bool:
    """Judge the simple present, which tells of a habit, a trait or a possession."""
    tail, phrase = clause.tail, occupations.phrase(clause.tail)
    # "I do every year" stands for a verb that was said before.
    is_elliptic = clause.lemma in ("do", "have") and re.match(r"every|since|for ", tail)
    if is_elliptic or _OF_THE_MOMENT.search(tail):
        return False
    if clause.lemma not in ("be", "have", "get"):
        # "I read the report" may be past, and "I keep getting errors" is of the moment.
        return is_habit or not re.match(
            r"(?:read|put|set|cut|hit|let) (?:the|an?|my) |keep \w+ing\b", f"{clause.lemma} {tail}"
        )
    if occupations.is_one(tail) or not phrase:
        return is_habit or bool(phrase) or (_has_name(clause) and tail.startswith(("in ", "from ")))
    if not (_MOODS | _TALK).isdisjoint((phrase[0], phrase[-1])):
        return False
    if tail.startswith("the "):  # "I am the treasurer" leaves out of what.
        return bool(re.search(r" (?:of|at|for) (?:my|our|[A-Z])", " ".join(clause.rest)))
    if is_habit or _has_name(clause) or phrase[-1] in lex.FAMILY or not lex.is_known(phrase[-1]):
        return True
    if clause.lemma == "be":
        return tail != "allergic" and meaning.may_last(tail)
    is_plain = len(clause.rest) <= _SHORT and "no" not in clause.verb_words
    return is_plain and not meaning.is_passing(f"have {tail}")


def _event(clause: Clause, today: date, meaning: Meaning) -> Verdict:
    """Judge what happened or is happening. Something in it must make it a matter of record."""
    tail = clause.tail
    if clause.aspect == "progressive" or re.match(r"start \w+ing ", f"{clause.lemma} {tail}"):
        is_errand = re.match(r"to |an? \w+$" if clause.lemma == "be" else "to ", tail)
        is_plain = len(clause.rest) <= 2 * _SHORT and not (is_errand or _OF_THE_MOMENT.search(tail))
        return "unsure" if is_plain and meaning.may_last(f"{clause.verbs[-1]} {tail}") else None
    if clause.aspect == "future" or clause.negated:
        return None
    if _BIOGRAPHY.search(" ".join((*clause.verbs, tail))) and not re.match("since|for ", tail):
        return "fact"
    days = [(today - mention.span.first).days for mention in dates.mentions(tail, today)]
    if days and clause.head == "the" and clause.lemma == "be":
        return "fact"
    # What one did yesterday is small talk, unless it befell something of one's own.
    is_dated = days and (max(days) > 1 or "my" in str(clause).lower().split())
    is_new = re.fullmatch(r"(?:get|buy|adopt) an?(?: [a-z]+){1,2}", f"{clause.lemma} {tail}")
    is_named = len(clause.rest) > 1 and _has_name(clause)
    return "unsure" if is_named or is_dated or is_new or _AMOUNT.search(tail) else None


def _about_another(clause: Clause, today: date, meaning: Meaning, *, is_weighty: bool) -> Verdict:
    subject, tail = [bare(token) for token in clause.subject], clause.tail
    is_no_thing = re.match(
        r"an? |(?:every|some|no|any)(?:thing|one|body)|to(?:day|mo|ni)", str(clause).lower()
    )
    if is_no_thing or "," in " ".join(clause.subject) or clause.lemma in _WANTING:
        return None
    if not is_weighty and (subject[-1] in _TALK or clause.lemma in _CONVERSATIONAL):
        return None
    if is_weighty or re.search(r"(?i)\bmy (?:\w+ )?(?:favou?rite|preferred|go-to)", str(clause)):
        return "fact" if is_weighty else "preference"
    is_own = clause.head in ("my", "our")
    # A capital proves nothing at the start of a sentence, and chat has none.
    name = clause.head.removesuffix("'s")
    is_named = name.isalpha() and not (lex.is_known(name) or name in lex.NUMBER_WORDS)
    is_named = is_named and not clause.subject[0].isupper() and len(subject) < 3
    is_person = is_named or any(map(roles.role_of, subject)) or bool(names_in(clause.subject[1:]))
    if is_own and (_FEELING.search(str(clause)) or subject[-1] == "i"):
        return "fact" if clause.aspect == "present" else "unsure"
    if clause.aspect not in ("present", "modal"):
        is_told = is_person or (clause.aspect != "progressive" and (is_own or clause.head == "the"))
        return _event(clause, today, meaning) if is_told else None
    if not terms(tail) or _OF_THE_MOMENT.search(tail):
        return None
    is_fixed = _is_specific(clause) or HABITUAL.search(tail)
    if is_own:
        state = tail.split()[0]
        is_done_to = (lex.verb(state) or ("", ""))[1] in ("past", "gerund") and state not in _NAMING
        if clause.lemma not in ("be", "have"):
            return "fact" if is_person or HABITUAL.search(tail) else "unsure" if is_fixed else None
        is_mood = state in _MOODS or is_done_to or meaning.is_passing(tail)
        return "fact" if is_fixed or not is_mood else None
    if is_named and (re.match(r"(?:\w+ly )?(?:my|our) ", tail) or occupations.is_one(tail)):
        return "fact"
    if is_named:
        is_trait = clause.lemma != "be" or meaning.is_standing(f"is {tail}")
        return "unsure" if is_trait or (is_fixed and not tail.startswith("the ")) else None
    if len(subject) == 1 and tail.startswith("me "):  # "Cheese gives me migraines"
        return "unsure"
    is_setting = clause.lemma == "be" and len(clause.rest) <= _SHORT and _has_name(clause)
    return "unsure" if is_setting or (is_fixed and clause.head == "the") else None
