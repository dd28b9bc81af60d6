"""Forgetting: a list of exactly what will go, the erasure, and its receipt."""

from collections.abc import Sequence

from starlette.responses import RedirectResponse, Response

from hippocampus.erasure import selections
from hippocampus.erasure.preview import Preview
from hippocampus.memories import forget as forgetting
from hippocampus.records.errors import BadInputError
from hippocampus.records.lineage import mark
from hippocampus.records.selection import Selection, union
from hippocampus.web.pages.memories import chosen
from hippocampus.web.visit import Visit

# Of each kind. A longer list is shown a page at a time.
LISTED = 40
_WAYS = ("id", "match", "about", "admitted")
_CHANGED = "What would go has changed, so nothing was forgotten yet. Please check the list again."


def begin(visit: Visit) -> Response:
    return visit.done(to=visit.url("/forget", id=chosen(visit)))


def preview(visit: Visit) -> Response:
    if not any(_asked(visit).values()):
        return visit.page("forget_what.html")
    forgetting.prepare(visit.context)
    shown = forgetting.preview(visit.context, _selection(visit))
    kept = [match.id for match in shown.probable if match.id in visit.texts("keep")]
    plan, probable = shown.plan(kept), {match.id for match in shown.probable}
    groups: dict[str, Sequence[object]] = {
        "memories": [memory for memory in plan.memories if memory.id not in probable],
        "turns": [turn for turn in plan.turns if turn.ref not in probable],
        "notes": [note for note in plan.notes if note.name not in probable],
        "lines": plan.lines,
        "probable": shown.probable,
    }
    number = visit.number("page", 1)
    start = (number - 1) * LISTED
    return visit.page(
        "forget.html",
        asked=_asked(visit),
        plan=plan,
        listed={kind: found[start : start + LISTED] for kind, found in groups.items()},
        totals={kind: len(found) for kind, found in groups.items()},
        number=number,
        has_more=any(len(found) > start + LISTED for found in groups.values()),
        kept=kept,
        doubtful=[match for match in shown.left(kept) if match.id not in kept][:LISTED],
        survivors=shown.survivors[:LISTED],
        digest=_digest(shown, kept),
    )


def forget(visit: Visit) -> Response:
    """Erase what was previewed. If the boxes or the store have changed, preview it again."""
    kept = [one for one in visit.texts("offered") if one not in visit.texts("go")]
    again = visit.url("/forget", **_asked(visit), keep=kept, page=visit.text("page"))
    if not any(_asked(visit).values()):
        return visit.done("Nothing was forgotten.", to="/memories")
    if not visit.text("confirm"):
        return visit.done(to=again)
    forgetting.prepare(visit.context)

    def approve(shown: Preview) -> bool:
        return _digest(shown, kept) == visit.text("digest")

    done = forgetting.forget(visit.context, _selection(visit), approve, kept)
    if not done.erased:
        visit.context.console.notify(_CHANGED)
        return visit.done(to=again)
    visit.site.receipt = done
    return visit.done(to="/forget/receipt")


def receipt(visit: Visit) -> Response:
    """Show the receipt once: it quotes what was left, which may be forgotten next."""
    done, visit.site.receipt = visit.site.receipt, None
    return visit.page("receipt.html", receipt=done) if done else RedirectResponse("/privacy/log")


def _asked(visit: Visit) -> dict[str, list[str]]:
    return {way: list(filter(str.strip, visit.texts(way))) for way in _WAYS}


def _selection(visit: Visit) -> Selection:
    context, asked = visit.context, _asked(visit)
    if sum(map(bool, asked.values())) > 1:
        raise BadInputError("Forget either chosen memories, or words, or a topic.")
    if not {"sensitive", "guests"}.issuperset(asked["admitted"]):
        raise BadInputError("To forget everything, run `hippocampus forget --all` in a terminal.")
    return union(
        [
            *(selections.by_id(context, one) for one in asked["id"]),
            *map(selections.by_text, asked["match"]),
            *map(selections.about, asked["about"]),
            *filter(None, (selections.admitted_by(context, one) for one in asked["admitted"])),
        ]
    )


def _digest(shown: Preview, kept: list[str]) -> str:
    plan = shown.plan(kept)
    return mark(*sorted(plan.ids()), *(line.text for line in plan.lines))
