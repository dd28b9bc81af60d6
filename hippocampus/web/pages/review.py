"""Review: what needs the owner's decision, as questions that one key answers."""

from dataclasses import dataclass

from starlette.responses import Response

from hippocampus.admin import review
from hippocampus.memories import browsing
from hippocampus.privacy import visibility
from hippocampus.records.errors import ChangedError
from hippocampus.web.visit import Visit

_ASKED = 20
# For each of the library's answers: its button, and what is said once it is given.
_ANSWERS = {
    "accept": ("Accept", "Accepted. It is in use now."),
    "reject": ("Reject", "Rejected. It will not be proposed again."),
    "forget": ("Forget…", ""),
    "newer is right": ("Newer is right", "The newer one stands."),
    "older is right": ("Older is right", "The older one stands."),
    "mine is right": ("Mine is right", "Your own words stand."),
    "both hold": ("Both are true", "Both are kept."),
    "keep": ("Keep it", "Kept."),
    "amend": ("Amend the note", "The note is amended."),
    "retire": ("Retire it", "The lesson is archived."),
    "renew": ("Renew it", "Renewed."),
}


@dataclass(frozen=True)
class Question:
    item: review.Item
    heading: str
    # What to call the item's first memory, and the others.
    labels: tuple[str, str] = ("", "")


def questions(visit: Visit) -> list[Question]:
    def find() -> list[Question]:
        memories = browsing.for_review(visit.context)
        found = review.items_among(visit.context, memories, visit.site.contradictions)
        consent = visit.context.consent()
        return [_question(i) for i in found if visibility.shown(consent, i.memories) == i.memories]

    return visit.worker.once("questions", find)


def _question(item: review.Item) -> Question:
    first, last = item.memories[0], item.memories[-1]
    if item.kind == "proposed" and first.voice == "peer":
        who = " and ".join(first.proposers) or "Another agent"
        return Question(item, f"{who} says this. Is it true?", ("", "But you said"))
    if item.kind == "proposed":
        return Question(item, "Is this worth remembering?", ("", "But you said"))
    if item.kind == "conflicting" and last.voice == "peer" and first.voice != "peer":
        return Question(item, "Another agent disagrees with you", ("Yours", "Theirs"))
    if item.kind == "conflicting":
        return Question(item, "Which of these is right?", ("Older", "Newer"))
    if item.kind == "expiring":
        return Question(item, "This is about to expire. Is it still needed?")
    if first.lesson:
        return Question(item, "What this lesson rests on has changed. Does it still hold?")
    return Question(item, "Does this sealed note still hold?", ("", "Since then"))


def listing(visit: Visit) -> Response:
    found, context = questions(visit), visit.context
    total = visit.worker.once("total", lambda: browsing.count(context, browsing.IN_USE))
    return visit.page(
        "review.html",
        questions=found[:_ASKED],
        waiting=len(found),
        buttons={answer: button for answer, (button, _) in _ANSWERS.items()},
        compared=browsing.REVIEWED if total > browsing.REVIEWED else None,
    )


def answer(visit: Visit) -> Response:
    about, given = (visit.text("kind"), visit.texts("id")), visit.text("answer")
    for item in (question.item for question in questions(visit)):
        if (item.kind, item.ids) == about and given in item.answers:
            if given == "forget":  # Never without showing what else would go.
                return visit.done(to=visit.url("/forget", id=item.ids))
            item.answers[given]()
            return visit.done(_ANSWERS[given][1])
    raise ChangedError("That was settled or changed elsewhere, so nothing was done.")
