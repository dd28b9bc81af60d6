"""The app's addresses, and what every request goes through on its way to a page."""

import logging
import traceback
from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from hippocampus.memories import jobs
from hippocampus.records.errors import BadInputError, HippocampusError, LockedError, RefusedError
from hippocampus.storage import locked_store
from hippocampus.web import guard, rendering
from hippocampus.web.pages import (
    agent,
    diary,
    forgetting,
    home,
    memories,
    memory,
    people,
    privacy,
    review,
    transfer,
)
from hippocampus.web.site import LOCKED, Site, Worker
from hippocampus.web.visit import Visit

Page = Callable[[Visit], Response]

MAX_FORM_BYTES, MAX_UPLOAD_BYTES = 256 * 1024, 4 * 1024**3
VIEWS: dict[str, Page] = {
    "/": home.home,
    "/memories": memories.listing,
    "/memory": memory.show,
    "/people": people.directory,
    "/person": people.person,
    "/diary": diary.diary,
    "/conversation": diary.conversation,
    "/agent": agent.given,
    "/review": review.listing,
    "/privacy": privacy.access,
    "/privacy/expiry": privacy.expiry,
    "/privacy/log": privacy.log,
    "/privacy/transfer": transfer.show,
    "/avatar": home.avatar,
}
# These lead up to a change or follow one. They may read the whole store, or wait for its lock.
STEPS: dict[str, Page] = {
    "/forget": forgetting.preview,
    "/forget/receipt": forgetting.receipt,
    "/checkup": home.checkup,
}
CHANGES: dict[str, Page] = {
    "/memories/add": memories.add,
    "/memories/pin": memories.pin,
    "/memories/unpin": memories.unpin,
    "/memories/archive": memories.archive,
    "/memories/restore": memories.restore,
    "/memories/renew": memories.renew,
    "/memories/forget": forgetting.begin,
    "/memory/edit": memory.edit,
    "/forget": forgetting.forget,
    "/review": review.answer,
    "/checkup": home.mend,
    "/privacy/pause": privacy.pause,
    "/privacy/resume": privacy.resume,
    "/privacy/grant": privacy.grant,
    "/privacy/revoke": privacy.revoke,
    "/privacy/revoke-client": privacy.revoke_client,
    "/privacy/revoke-sender": privacy.revoke_sender,
    "/privacy/revoke-jobs": privacy.revoke_jobs,
    "/privacy/exclude": privacy.exclude,
    "/privacy/include": privacy.include,
    "/privacy/retention": privacy.set_retention,
    "/privacy/import": transfer.start_import,
    "/privacy/export": transfer.export,
}


def build(site: Site, port: int) -> guard.Guard:
    routes = [_reading(path, page, site, site.reader) for path, page in VIEWS.items()]
    routes.append(_reading("/revision", _revision, site, site.reader))
    if site.is_writable:
        routes += [_reading(path, page, site, site.writer) for path, page in STEPS.items()]
        routes += [_changing(path, page, site) for path, page in CHANGES.items()]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _not_served})
    app.router.redirect_slashes = False
    return guard.Guard(app, site.keys, port, rendering.policy(framed=not site.is_writable))


def _reading(path: str, page: Page, site: Site, worker: Worker) -> Route:
    async def endpoint(request: Request) -> Response:
        return await _serve(page, site, worker, request, request.query_params)

    return Route(path, endpoint, methods=["GET"])


def _changing(path: str, page: Page, site: Site) -> Route:
    limit = MAX_UPLOAD_BYTES if page is transfer.start_import else MAX_FORM_BYTES

    async def endpoint(request: Request) -> Response:
        size = request.headers.get("content-length", "")
        if not size.isdecimal() or int(size) > limit:
            return rendering.refusal(413, "Too large", f"At most {limit:,} bytes can be sent.")
        async with request.form(max_files=1) as form:
            if not guard.is_same(form.get("token"), site.keys.write):
                message = "Nothing was changed. Reload the page, and try again."
                return rendering.refusal(403, "That page is out of date", message)
            return await _serve(page, site, site.writer, request, form)

    return Route(path, endpoint, methods=["POST"])


async def _serve(
    page: Page, site: Site, worker: Worker, request: Request, given: ImmutableMultiDict[str, Any]
) -> Response:
    def answer() -> Response:
        try:
            worker.look_again()
            if worker.revision == LOCKED and page is not _revision:
                raise locked_store.refusal()
            return page(Visit(site, worker, request, given))
        except Exception as error:  # noqa: BLE001 - the server would log its text, which is private.
            return _failure(error, site, worker.revision)

    return await worker.run(answer)


def _revision(visit: Visit) -> Response:
    return PlainTextResponse(visit.revision())


def _failure(error: Exception, site: Site, revision: str) -> Response:
    """Explain an error on a page that reads nothing from the store, which may be its cause."""
    message = jobs.described(error)
    if isinstance(error, LockedError):
        status, heading = 423, "Memory is locked"
    elif isinstance(error, RefusedError):
        status, heading = 403, "That is not allowed"
    elif isinstance(error, BadInputError):
        status, heading = 400, "That did not work"
    else:
        status, heading = 500, "Something went wrong"
    if not isinstance(error, HippocampusError | OSError):
        where = "".join(traceback.format_tb(error.__traceback__))
        logging.getLogger("hippocampus").error("%s in\n%s", type(error).__name__, where)
        message = f"It was {message}. Please report it, with what `hippocampus ui` printed."
    values = {"heading": heading, "message": message, "home": f"{site.base}/"}
    is_watched = site.is_writable and isinstance(error, LockedError)
    return rendering.page("refusal.html", values | {"revision": is_watched and revision}, status)


def _not_served(request: Request, error: Exception) -> Response:
    status = error.status_code if isinstance(error, HTTPException) else 500
    return rendering.refusal(status, "There is no such page", "Go back, or check the address.")
