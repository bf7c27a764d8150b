"""The limit on a request's body."""

import asyncio
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 1 << 20
_DRAIN_SECONDS = 1


class BodyLimit:
    """Reads the body before any route runs, so that a request which is too large does nothing."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect):
            if (body := await _body_of(Request(scope, receive))) is None:
                return await _refuse(receive, send)
            unread = [{"type": "http.request", "body": body}]

            async def receive_again() -> Message:
                return unread.pop() if unread else await receive()

            await self._app(scope, receive_again, send)


async def _body_of(request: Request) -> bytes | None:
    """None if it is too large."""
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
    return bytes(body)


async def _refuse(receive: Receive, send: Send) -> None:
    refusal = PlainTextResponse(f"This is too long to send. The limit is {MAX_BODY_BYTES >> 20} MiB.", 413)
    await send({"type": "http.response.start", "status": refusal.status_code, "headers": refusal.raw_headers})
    await send({"type": "http.response.body", "body": refusal.body, "more_body": True})
    # The rest is read and dropped. A client that is still writing would otherwise get a reset, and not the answer.
    with suppress(TimeoutError):
        while (await asyncio.wait_for(receive(), _DRAIN_SECONDS)).get("more_body"):
            pass
    await send({"type": "http.response.body"})
