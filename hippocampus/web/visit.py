"""One request as a page sees it: what was asked, the open store, and the ways to answer."""

from datetime import date, datetime
from typing import Any
from urllib.parse import urlencode

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from hippocampus.language.timestamps import in_zone
from hippocampus.memories import editing
from hippocampus.records.errors import BadInputError
from hippocampus.records.memory import Memory
from hippocampus.records.scores import Band
from hippocampus.views import core_block, core_memories
from hippocampus.views.dashboard import identity, timeline, writing
from hippocampus.web import rendering
from hippocampus.web.site import LOCKED, Outcome, Site, Worker

MAX_ASKED_CHARS = 2_000


class Visit:
    def __init__(
        self, site: Site, worker: Worker, request: Request, given: ImmutableMultiDict[str, Any]
    ) -> None:
        """`given` is the query of a GET, or the form of a POST."""
        self.site, self.worker, self.request, self.given = site, worker, request, given
        self.context = worker.context

    def text(self, name: str, *, limit: int = MAX_ASKED_CHARS) -> str:
        if len(text := str(self.given.get(name, "")).strip()) > limit:
            raise BadInputError(f"That is over {limit:,} characters. Say it in fewer words.")
        return text

    def texts(self, name: str) -> list[str]:
        return list(dict.fromkeys(map(str, self.given.getlist(name))))

    def number(self, name: str, default: int, *, most: int = 1_000_000) -> int:
        typed = self.text(name) or str(default)
        if not (typed.isdecimal() and 1 <= int(typed) <= most):
            raise BadInputError(f"Give a whole number from 1 to {most:,}.")
        return int(typed)

    def core(self) -> str:
        """Return the core as `load-core` prints it, which every writer leaves in a cache."""
        return self.worker.once("core", lambda: core_memories.text(self.context))

    def agent(self) -> tuple[identity.Identity, str]:
        """Return who the agent is, and its avatar as a data URI if it has one."""
        return self.worker.once("agent", lambda: writing.read_identity(self.site.workspace))

    def band(self, memory: Memory) -> Band:
        today = self.worker.once("today", self.context.today)
        in_core = memory.is_core(today) and core_block.lists(self.core(), memory)
        return timeline.band_to_show(memory, today, in_core=in_core)

    def local(self, moment: datetime) -> datetime:
        return in_zone(moment, self.worker.once("zone", self.context.zone))

    def today(self) -> date:
        return self.local(self.context.now()).date()

    def url(self, path: str, **query: object) -> str:
        asked = urlencode({name: value for name, value in query.items() if value}, doseq=True)
        return f"{self.site.base}{path}{'?' if asked else ''}{asked}"

    def page(self, template: str, *, status: int = 200, **values: Any) -> Response:
        site, (agent, picture) = self.site, self.agent()
        outcome, site.outcome = site.outcome, None
        theme = self.request.cookies.get("hippocampus-theme")
        shared = {
            "url": self.url,
            "band": self.band,
            "local": self.local,
            "version_of": editing.version_of,
            "now": self.context.now(),
            "today": self.today(),
            "identity": agent,
            "agent": agent.name or "your agent",
            "picture": self.url("/avatar") if picture else "",
            "theme": theme if theme in ("light", "dark") else "",
            "writable": site.is_writable,
            "token": site.keys.write if site.is_writable else "",
            "revision": self.revision(),
            "paused": self.context.consent().resting_since,
            "outcome": outcome,
            "notices": [*(outcome.notices if outcome else []), *self.worker.notices.take()],
        }
        return rendering.page(template, shared | values, status)

    def revision(self) -> str:
        """Return a value that changes when a page should be drawn again."""
        job, stored = self.site.last_import, self.worker.revision
        is_importing = job and job.is_running and stored != LOCKED
        return f"importing {self.context.now().timestamp()}" if is_importing else stored

    def done(
        self, message: str = "", *, to: str = "", undo: tuple[str, list[str]] | None = None
    ) -> Response:
        """Send the browser on after a change: back to where it was, unless `to` is given."""
        self.site.outcome = Outcome(message, self.worker.notices.take(), undo)
        back = self.request.headers.get("referer", "")
        to = to or (back if back.startswith(str(self.request.base_url)) else "/")
        # The script reloads in place, and needs to be told where a redirect would lead.
        is_script = self.request.headers.get("accept") == "application/json"
        return JSONResponse({"to": to}) if is_script else RedirectResponse(to, 303)
