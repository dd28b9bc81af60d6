"""Lets in only the owner's own browser, and only from the app's own pages."""

import secrets
import time
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hippocampus.web import rendering

SIGN_IN = "/sign-in"
LINK_SECONDS = 15 * 60
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With "no-referrer", browsers would send a form's origin as "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NEW_LINK = "Press Enter where `hippocampus ui` is running, or start it again, for a new link."


class Keys:
    """The secrets of one run of the app. They are never saved."""

    def __init__(self) -> None:
        self.session = secrets.token_urlsafe(32)
        # Every form carries it. Another site's page cannot read it.
        self.write = secrets.token_urlsafe(32)
        self._links: dict[str, float] = {}

    def new_link_key(self) -> str:
        key = secrets.token_urlsafe(32)
        self._links[key] = time.time() + LINK_SECONDS
        return key

    def use_link_key(self, key: str) -> bool:
        return time.time() < self._links.pop(key, 0)


def is_same(given: object, secret: str) -> bool:
    return secrets.compare_digest(str(given).encode(errors="replace"), secret.encode())


class Guard:
    """Checks every request before the app sees it, and adds our headers to every response."""

    def __init__(self, app: ASGIApp, keys: Keys, port: int, policy: str) -> None:
        self._app, self._keys = app, keys
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        # Browsers keep cookies by host alone, and two agents' apps may run side by side.
        self._cookie = f"hippocampus-{port}"
        self._headers = _HEADERS | {"Content-Security-Policy": policy}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        # A name that was made to point here is how another site would read the answers.
        if host not in self._hosts:
            return rendering.refusal(403, "Wrong address", f"Open it at http://{self._hosts[0]}.")
        if _is_foreign(request, f"http://{host}"):
            return rendering.refusal(403, "Refused", "That request came from another site.")
        is_signed_in = is_same(request.cookies.get(self._cookie), self._keys.session)
        if request.scope["path"] == SIGN_IN and request.method == "GET":
            return self._sign_in(request, is_signed_in=is_signed_in)
        return None if is_signed_in else rendering.refusal(401, "Please sign in", _NEW_LINK)

    def _sign_in(self, request: Request, *, is_signed_in: bool) -> Response:
        if not (self._keys.use_link_key(request.query_params.get("key", "")) or is_signed_in):
            return rendering.refusal(401, "This link is used up", _NEW_LINK)
        wanted = request.query_params.get("id")
        response = RedirectResponse(f"/memory?{urlencode({'id': wanted})}" if wanted else "/", 303)
        response.set_cookie(self._cookie, self._keys.session, httponly=True, samesite="lax")
        return response


def _is_foreign(request: Request, origin: str) -> bool:
    """Say whether another site sent the request. It may only link to a page."""
    headers = request.headers
    is_a_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    is_from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return headers.get("origin", origin) != origin or (is_from_elsewhere and not is_a_link)
