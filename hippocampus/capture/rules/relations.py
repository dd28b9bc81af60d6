"""How a later statement bears on an earlier one by the same speaker.

When in doubt both stay: a duplicate costs a line, but a wrong merge loses a fact.
"""

from typing import Literal

from hippocampus.capture.rules import life_changes, orders
from hippocampus.capture.rules.claims import Claim, Terms, is_safety_fact
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.language import lexicon as lex
from hippocampus.language.dates import MONTHS
from hippocampus.language.terms import terms
from hippocampus.language.text import words

# "same" says nothing new; "refines" says the same with more detail; "replaces" makes it untrue;
# "may_replace" does so only if no other memory is a likelier target.
Relation = Literal["same", "refines", "replaces", "may_replace"]

_SAME_TOPIC = 0.45
_SEVERAL = frozenset(terms(" ".join(lex.SEVERAL)))
_ATTRIBUTES = frozenset(
    terms(
        "favourite preferred main primary default current name number address size colour type "
        "title job timezone zone email budget deadline password language editor pronouns"
    )
)
_COLOURS = frozenset(
    terms("red green blue yellow black white grey gray orange purple pink brown silver")
)
_MONTHS = frozenset(terms(MONTHS))
_CHOOSING = frozenset(terms("use go name stick"))
_ANY_PLAN = frozenset(terms("trip visit plan holiday appointment booking go"))
_OPEN_ENDED_VERBS = ("like", "have", "be")


def relation(earlier: Claim, later: Claim, meaning: Meaning, *, corrects: bool) -> Relation | None:
    if words(earlier.text) == words(later.text):
        return "same"
    if orders.overrides(earlier, later, meaning):
        return "replaces"
    if earlier.positive == later.positive and (found := _restatement(earlier, later)):
        return found
    if life_changes.changes_partner(earlier, later):
        return "replaces"
    if not _same_subject(earlier, later):
        # "I switched from Vivaldi" is about "my browser is Vivaldi".
        is_theirs = earlier.text.startswith("User's") and not earlier.subject & _SEVERAL
        is_left = later.marks_change and later.replaces == frozenset(earlier.value)
        is_replaced = is_theirs and is_left and later.replaces and not later.subject
        return "may_replace" if is_replaced else None
    if life_changes.changes_employment(earlier, later):
        return "replaces"
    if earlier.positive != later.positive:
        return "replaces" if _contradicts(earlier, later) else None
    are_orders = orders.is_one(earlier) and orders.is_one(later)
    if are_orders and not (corrects or later.replaces or later.slot):
        return None
    if not later.positive or later.marks_addition or (earlier.is_event and not corrects):
        return None
    if later.replaces and later.replaces <= earlier.everything - earlier.replaces:
        return "replaces"
    if _is_new_value(earlier, later, corrects=corrects):
        if not _could_be_the_same_kind(earlier, later, meaning):
            return None
        return "replaces" if earlier.subject == later.subject else "may_replace"
    if life_changes.changes_job(earlier, later):
        return "may_replace"
    announced = corrects or (later.marks_change and not is_safety_fact(earlier.text))
    if announced and earlier.verb == later.verb and _same_topic(earlier, later, meaning):
        return "may_replace"
    return None


def calls_off(plan: Claim, later: Claim) -> bool:
    """Tell whether the later statement cancels the plan: "the Porto trip is off"."""
    named = later.cancels - _ANY_PLAN
    return bool(later.cancels) and not plan.cancels and (named or later.cancels) <= plan.everything


def _could_be_the_same_kind(earlier: Claim, later: Claim, meaning: Meaning) -> bool:
    """Tell whether the new value fits: "moved to Postgres" gives no new home."""
    if later.slot and later.slot[0] == "home" and later.clause and later.clause.lemma == "move":
        return not meaning.is_a_tool(" ".join(sorted(later.slot[1])))
    if later.slot or later.verb != "be" or not later.clause or later.names or later.figures:
        return True
    said = later.clause.tail.partition(" ")[0]
    is_remark = (found := lex.verb(said)) is not None and found[1] in ("past", "gerund")
    return not (earlier.names or earlier.figures) or not (is_remark or lex.can_be(said, "ADJ"))


def _restatement(earlier: Claim, later: Claim) -> Relation | None:
    if earlier.is_event != later.is_event or (earlier.is_event and earlier.when != later.when):
        return None
    if earlier.replaces != later.replaces and earlier.replaces and later.replaces:
        return None
    old, new = earlier.everything, later.everything
    if not old or not new or (earlier.verb == "like") != (later.verb == "like"):
        return None
    same_frame = earlier.subject == later.subject and earlier.verb == later.verb
    if old == new and (earlier.verb or earlier.value == later.value or earlier.ceases):
        has_other_names = earlier.names != later.names and not same_frame
        swapped = earlier.subject and later.subject and has_other_names
        return None if swapped and earlier.verb != "be" else "same"
    if earlier.subject != later.subject:
        return None
    if earlier.slot and earlier.slot == later.slot:
        return "same" if set(later.value) <= set(earlier.value) else "refines"
    # "Is a nurse" and "works as a nurse".
    if earlier.value and earlier.value == later.value:
        slots = {claim.slot[0] if claim.slot else claim.verb for claim in (earlier, later)}
        if slots == {"be", "occupation"}:
            return "same"
    if same_frame and earlier.verb and not later.marks_addition and not later.replaces:
        if new < old and later.value:
            return "same"
        if old < new and earlier.value:
            return "refines"
    return None


def _same_subject(earlier: Claim, later: Claim) -> bool:
    """Match subjects: "Wanda" and "my sister" fit "my sister Wanda"; "my sister Edda" not."""
    old, new = earlier.subject, later.subject - {"new"}
    if old - {"new"} == new:
        return True
    fewer, more = sorted((old, new), key=len)
    is_one_person = len(more - fewer) == 1 and more & _SEVERAL and not more & _ATTRIBUTES
    subjects = (" ".join(claim.clause.subject) for claim in (earlier, later) if claim.clause)
    return bool(fewer and fewer < more and is_one_person) and "'s" not in "".join(subjects)


def _contradicts(earlier: Claim, later: Claim) -> bool:
    denial, statement = (later, earlier) if earlier.positive else (earlier, later)
    denied = frozenset(denial.value)
    if statement.is_event and statement.verb != "buy":
        return False
    if statement is later and later.resumes:
        denied = (denied or denial.everything) - {"go"}
    if denial.ceases or (statement is later and later.resumes):
        return bool(denied) and denied <= statement.everything
    has_ended = any(marker in denial.text for marker in ("no longer", "any more", "anymore"))
    if denial.verb == statement.verb or (statement.slot and denial.verb in ("live", "work")):
        general = not denied and denial.verb not in _OPEN_ENDED_VERBS
        return general or (bool(denied) and denied <= statement.everything - statement.replaces)
    stated = denial.everything - denial.subject
    same_trait = {denial.verb, statement.verb} <= {"be", "have"}
    is_over = (has_ended or same_trait) and denial.verb != "like"
    return bool(stated) and is_over and stated <= statement.everything


def _is_new_value(earlier: Claim, later: Claim, *, corrects: bool) -> bool:
    if earlier.slot and later.slot and earlier.slot[0] == later.slot[0]:
        return not (earlier.slot[1] <= later.slot[1] or later.slot[1] <= earlier.slot[1])
    is_new_event = later.is_event and not corrects and later.verb != "be"
    if earlier.verb != later.verb or not earlier.verb or is_new_event:
        return False
    old, new = frozenset(earlier.value), frozenset(later.value)
    gone, came = old - new, new - old
    if not gone or not came:
        return False

    def swaps(old_kind: Terms, new_kind: Terms) -> bool:
        return gone <= old_kind and came <= new_kind

    swaps_name, swaps_colour = swaps(earlier.names, later.names), swaps(_COLOURS, _COLOURS)
    if swaps(earlier.figures, later.figures):
        # Two appointments or two evenings at the gym are both true; a count or a setting is one.
        is_dated = earlier.when or earlier.figures & _MONTHS
        is_timed = is_dated or any(not term[0].isdigit() for term in gone)
        is_named = earlier.verb == "have" and earlier.names
        both_hold = is_timed or is_named or earlier.verb == "like" or is_safety_fact(earlier.text)
        return bool(later.subject) or corrects or not both_hold
    if later.subject and later.verb == "be":
        if later.subject & _SEVERAL and not later.subject & (_ATTRIBUTES - {"name"}):
            return corrects and swaps_name
        is_attribute = bool(later.subject & _ATTRIBUTES) and "favorit" not in old
        is_plural = later.clause is not None and "are" in later.clause.verb_words
        return (
            (is_attribute and not is_plural) or swaps_colour or _same_kind_of_value(earlier, later)
        )
    if later.verb == "decide" or "prefers" in later.text:
        # The same choice made anew: only one word differs, and what it is for stays.
        frame = old & new
        is_other_purpose = not gone.isdisjoint(terms(earlier.text.partition(" for ")[2]))
        is_choice = later.verb != "decide" or bool(frame & _CHOOSING) or swaps_colour
        if is_other_purpose or not is_choice:
            return False
        same_place = earlier.value[-1] == later.value[-1] or swaps_name or swaps_colour
        return bool(frame) and len(gone) <= 2 and len(came) <= 2 and same_place
    return False


def _same_kind_of_value(earlier: Claim, later: Claim) -> bool:
    """Tell whether both name someone, or both say where or when in the same way."""
    assert earlier.clause and later.clause
    first, second = earlier.clause.tail.partition(" ")[0], later.clause.tail.partition(" ")[0]
    if earlier.figures and later.figures:
        return later.marks_change or first == second
    places = ("in", "under", "on", "behind", "inside", "with", "at")
    if first in places or second in places:
        has_moved = first in places and second in places and later.marks_change
        return first == second or (has_moved and not earlier.figures and not later.figures)
    only_name = all(frozenset(claim.value) - {"name"} == claim.names for claim in (earlier, later))
    return only_name and bool(later.names)


def _same_topic(earlier: Claim, later: Claim, meaning: Meaning) -> bool:
    if not earlier.clause or not later.clause or not earlier.value or not later.value:
        return False
    if set(earlier.value) & set(later.value) or (later.subject and earlier.names and later.names):
        return True
    are_roles = all(one.tail.startswith(("a ", "an ")) for one in (earlier.clause, later.clause))
    if earlier.verb == "be" and not later.subject and not are_roles:
        return False
    specific_verb = earlier.verb not in _OPEN_ENDED_VERBS or "prefers" in later.text
    closeness = meaning.closeness(" ".join(earlier.value), " ".join(later.value))
    if specific_verb:
        return closeness >= _SAME_TOPIC - 0.15
    return closeness >= _SAME_TOPIC and earlier.verb == "be"
