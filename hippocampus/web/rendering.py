"""Fills the templates. The style and script are inlined, so a page is one request."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from starlette.responses import HTMLResponse

from hippocampus.capture.decision import MAX_FACT_CHARS
from hippocampus.views import templating
from hippocampus.web import wording

_FOLDER = Path(__file__).parent / "templates"
_STYLE = templating.joined(_FOLDER, "theme.css", "app.css")
_SCRIPT = templating.joined(_FOLDER, "app.js")


@cache
def _environment() -> jinja2.Environment:
    made = templating.environment(_FOLDER)
    made.filters |= wording.FILTERS
    made.globals |= {"style": _STYLE, "script": _SCRIPT, "MAX_FACT_CHARS": MAX_FACT_CHARS}
    return made


def page(template: str, values: dict[str, Any], status: int = 200) -> HTMLResponse:
    html = _environment().get_template(template).render(values)
    return HTMLResponse(html.encode(errors="replace"), status)


def refusal(status: int, heading: str, message: str) -> HTMLResponse:
    """Return a page that says nothing of the store, for someone who is not let in."""
    return page("refusal.html", {"heading": heading, "message": message}, status)


def policy(*, framed: bool) -> str:
    ancestors = "'self'" if framed else "'none'"
    return (
        f"{templating.policy(_STYLE, _SCRIPT)}; img-src 'self' data:; connect-src 'self'; "
        f"form-action 'self'; frame-ancestors {ancestors}"
    )
