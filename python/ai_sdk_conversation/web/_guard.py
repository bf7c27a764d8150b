"""What every request passes first: it must come from our own origin, and from a browser that has logged in."""

import re

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ._login import Login

# Any port, so that a tunnel works. Another name could be an attacker's, pointed at this machine.
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?", re.ASCII | re.IGNORECASE)
_LOG_IN = "Open the address that aiconv serve printed. It logs you in, and is new each time the server starts."
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "cache-control": "no-store",
}


class Guard:
    """The routes find who is asking in `scope["visitor"]`."""

    def __init__(self, app: ASGIApp, login: Login) -> None:
        self._app, self._login = app, login

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._answerer(Request(scope))(scope, receive, send_with_headers)

    def _answerer(self, request: Request) -> ASGIApp:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        is_read = request.method in ("GET", "HEAD")
        if not _LOOPBACK.fullmatch(host):
            return PlainTextResponse("This server answers only as 127.0.0.1 or localhost.", 403)
        if origin != f"http://{host}" and (origin is not None or not is_read):
            return PlainTextResponse("This request did not come from the page itself.", 403)
        visitor = request.scope["visitor"] = self._login.visitor(request)
        if is_read and "token" in request.query_params and (visitor or self._login.has_token(request)):
            return self._login.welcome(request)
        return self._app if visitor else PlainTextResponse(_LOG_IN, 403)
