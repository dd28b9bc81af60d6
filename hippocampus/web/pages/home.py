"""Home: what is new, what is coming up, what needs a decision, and whether all is working."""

import base64
from dataclasses import replace
from datetime import timedelta

from starlette.responses import Response

from hippocampus.admin import doctor
from hippocampus.language.text import count
from hippocampus.memories import browsing, diary, injection
from hippocampus.memories.browsing import IN_USE
from hippocampus.views.agenda import Plan
from hippocampus.views.dashboard import health, writing
from hippocampus.web.pages import review
from hippocampus.web.visit import Visit

_LATELY, _PLANS, _DECISIONS = 7, 5, 2


def home(visit: Visit) -> Response:
    context, once = visit.context, visit.worker.once
    consent = context.consent()
    this_week = replace(IN_USE, created_since=context.today() - timedelta(6))
    is_excluded = consent.excludes("reading", [context.host().agent])
    plans = [] if is_excluded else once("plans", lambda: _plans(visit))
    jobs = health.jobs(writing.read_state(context), context.now())
    questions = review.questions(visit)
    return visit.page(
        "home.html",
        total=once("total", lambda: browsing.count(context, IN_USE)),
        this_week=once("this week", lambda: browsing.count(context, this_week)),
        lately=browsing.page(context, IN_USE, limit=_LATELY),
        plans=plans[:_PLANS],
        later_plans=plans[_PLANS : 8 * _PLANS],
        questions=questions[:_DECISIONS],
        waiting=len(questions),
        jobs=jobs,
        limited=context.limited(),
        is_learning=consent.allows("capture"),
        is_excluded=is_excluded,
        last_used=next((block.at for block in injection.recent(context)), None),
    )


def _plans(visit: Visit) -> list[Plan]:
    return diary.agenda(visit.context, visit.worker.recaller).plans


def avatar(visit: Visit) -> Response:
    kind, _, data = visit.agent()[1].removeprefix("data:").partition(";base64,")
    return Response(base64.b64decode(data), media_type=kind) if data else Response(None, 404)


def checkup(visit: Visit) -> Response:
    return visit.page("checkup.html", report=doctor.examine(visit.context))


def mend(visit: Visit) -> Response:
    report = doctor.examine(visit.context, fix=True)
    for failure in report.failed_fixes:
        visit.context.console.notify(failure)
    return visit.done(f"Fixed {count(len(report.fixed), 'thing')}.", to="/checkup")
