"""The printed address holds a token, which is exchanged for a cookie.

    GET /?token=TOKEN   ->   303 to /, with the cookie aiconv-8000=VISITOR.SIGNATURE

A browser sends a host's cookies to all its ports, where another user's server may listen. So the cookie does not
hold the token, and its signature covers the system's user who logged in: from anyone else it is worth nothing.
"""

import hmac
import re
import secrets

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from .._shared.text import encoded
from ._peer import user_at

# The name has the port only so that two servers keep a cookie each. Whichever one we signed counts.
_COOKIE = re.compile(r"aiconv-[0-9]*=([0-9a-f]{32})\.([0-9a-f]{64})")


class Login:
    def __init__(self) -> None:
        self._token = secrets.token_urlsafe(32)

    @property
    def path(self) -> str:
        """What logs in whoever opens it."""
        return f"/?token={self._token}"

    def has_token(self, request: Request) -> bool:
        return hmac.compare_digest(encoded(request.query_params.get("token", "")), encoded(self._token))

    def visitor(self, request: Request) -> str | None:
        """Names the browser that sent this, if it has logged in."""
        user = _user_of(request)
        for visitor, signature in _COOKIE.findall(";".join(request.headers.getlist("cookie"))):
            if hmac.compare_digest(signature, self._signature(visitor, user)):
                return str(visitor)
        return None

    def welcome(self, request: Request) -> Response:
        """Sets the cookie, and takes the token out of the address bar."""
        visitor = self.visitor(request) or secrets.token_hex(16)
        # The port is the one that the browser sees, which is another at the end of a tunnel.
        port = request.headers["host"].rpartition("]")[2].partition(":")[2]
        response = RedirectResponse("/", 303)
        value = f"{visitor}.{self._signature(visitor, _user_of(request))}"
        # A strict cookie would be held back after a link from another site. No GET changes anything.
        response.set_cookie(f"aiconv-{port}", value, httponly=True, samesite="lax")
        return response

    def _signature(self, visitor: str, user: int | None) -> str:
        return hmac.new(self._token.encode(), f"{visitor} {user}".encode(), "sha256").hexdigest()


def _user_of(request: Request) -> int | None:
    return user_at(request.scope.get("client"), request.scope.get("server"))
