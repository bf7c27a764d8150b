"""The routes."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from typing import Any
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from .. import Conversation, ConversationException, dumps
from .._shared.times import from_micros
from .._shared.titles import title_of
from ..live import BusyException, ChatSession, Responder, Threads
from ..stores import AsyncStore, ConflictException, ConversationStore, ConversationSummary, StoreException
from . import _stream, _views
from ._files import file_at
from ._guard import Guard
from ._views import PAGE, Window, id_of, render, token_of

_MISSING = "There is no such conversation. It may have been deleted."
_MAX_LISTED = 100 * PAGE


def create_app(
    store: ConversationStore, name: str, respond: Responder | None, is_closing: Callable[[], bool] = lambda: False
) -> ASGIApp:
    """Without a responder it is read-only, and has no route that writes."""
    site = _Site(store, name, respond, is_closing)
    routes = [
        Route("/", site.home),
        Route("/threads", site.threads_fragment),
        Route("/t/{token}", site.thread),
        Route("/t/{token}/earlier/{end}", site.earlier),
        Route("/t/{token}/json", site.json),
        Route("/t/{token}/file/{message}/{part}", site.file),
        Route("/t/{token}/file/{message}/{part}/{item}", site.file),
        Mount("/static", StaticFiles(packages=[(__package__, "static")])),
    ]
    if respond:
        actions = (site.send, site.stop, site.decide, site.delete)
        routes += [Route("/new", site.new, methods=["POST"]), Route("/t/{token}/events", site.events)]
        routes += [Route(f"/t/{{token}}/{action.__name__}", action, methods=["POST"]) for action in actions]

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with site.live or nullcontext():
            yield

    handled = (HTTPException, StoreException, ConversationException, BusyException)
    return Guard(Starlette(routes=routes, lifespan=lifespan, exception_handlers=dict.fromkeys(handled, site.error)))


class _Site:
    def __init__(
        self, store: ConversationStore, name: str, respond: Responder | None, is_closing: Callable[[], bool]
    ) -> None:
        self.store, self.name, self.is_closing = AsyncStore(store), name, is_closing
        self.live = Threads(self.store, respond) if respond else None

    async def home(self, request: Request) -> Response:
        return await self._page()

    async def thread(self, request: Request) -> Response:
        id, conversation = await self._conversation(request)
        window = await self._window(id, conversation, len(conversation.messages))
        return await self._page(id, title=title_of(conversation), count=len(conversation.messages), **window)

    async def earlier(self, request: Request) -> Response:
        window = await self._window(*await self._conversation(request), _number(request, "end"))
        return HTMLResponse(render("messages.html", **window))

    async def threads_fragment(self, request: Request) -> Response:
        query, after = request.query_params, None
        try:
            limit = min(max(int(query.get("limit", PAGE)), PAGE), _MAX_LISTED)
            if cursor := query.get("after"):
                micros, _, token = cursor.partition(".")
                after = ConversationSummary(id_of(token), None, from_micros(int(micros)), None, 0)
        except (ValueError, OverflowError):
            raise HTTPException(400, "This is not a page of the list.") from None
        summaries = await self.store.list(limit=limit + 1, after=after)
        return HTMLResponse(render("threads.html", **_views.sidebar(summaries, limit, query.get("current"))))

    async def json(self, request: Request) -> Response:
        conversation = await self.store.load(_id(request))
        if conversation is None:
            raise HTTPException(404, "Nothing is saved here yet.")
        return Response(await run_in_threadpool(dumps, conversation, indent=2), media_type="application/json")

    async def file(self, request: Request) -> Response:
        _, conversation = await self._conversation(request)
        item = _number(request, "item") if "item" in request.path_params else None
        try:
            file = file_at(conversation.messages[_number(request, "message")].parts[_number(request, "part")], item)
            if not (file and file.read):
                raise LookupError
            data = file.read()
        except (LookupError, ValueError):
            raise HTTPException(404, "There is no such file.") from None
        media_type, headers = file.media_type, {"content-security-policy": "default-src 'none'; sandbox"}
        if not file.is_safe_image:
            media_type, name = "application/octet-stream", quote(file.name[:200], safe="", errors="replace")
            headers["content-disposition"] = f"attachment; filename*=UTF-8''{name}"
        return Response(data, media_type=media_type, headers=headers)

    async def events(self, request: Request) -> Response:
        frames = _stream.frames(await self._chat(request), self.is_closing)
        return StreamingResponse(frames, media_type="text/event-stream")

    async def new(self, request: Request) -> Response:
        assert self.live
        return JSONResponse({"url": f"/t/{token_of((await self.live.new()).id)}"})

    async def send(self, request: Request) -> Response:
        (text,) = await _fields(request, text=str)
        if not text.strip():
            raise HTTPException(400, "Write a message first.")
        await (await self._chat(request)).send(text)
        return JSONResponse({})

    async def stop(self, request: Request) -> Response:
        await (await self._chat(request)).stop()
        return JSONResponse({})

    async def decide(self, request: Request) -> Response:
        token, approved = await _fields(request, approval=str, approved=bool)
        await (await self._chat(request)).decide(_id(request, token), approved=approved)
        return JSONResponse({})

    async def delete(self, request: Request) -> Response:
        assert self.live
        await self.live.delete(_id(request))
        return JSONResponse({"url": "/"})

    async def error(self, request: Request, error: Exception) -> Response:
        match error:
            case HTTPException():
                status, reason = error.status_code, error.detail
            case ConflictException():
                status, reason = 409, _stream.describe(error)
            case _:
                status, reason = 500 if isinstance(error, StoreException) else 409, str(error)
        if "text/html" not in request.headers.get("accept", ""):
            return PlainTextResponse(reason.encode("utf-8", "replace"), status)
        response = await self._page(problem=reason)
        response.status_code = status
        return response

    async def _chat(self, request: Request) -> ChatSession:
        assert self.live
        try:
            return await self.live.open(_id(request))
        except KeyError:
            raise HTTPException(404, _MISSING) from None

    async def _conversation(self, request: Request) -> tuple[str, Conversation]:
        id = _id(request)
        conversation = (await self._chat(request)).conversation if self.live else await self.store.load(id)
        if conversation is None:
            raise HTTPException(404, _MISSING)
        return id, conversation

    async def _window(self, id: str, conversation: Conversation, end: int) -> dict[str, Any]:
        end = min(end, len(conversation.messages))
        window = Window(id, conversation, end - PAGE, end, can_decide=bool(self.live))
        return {"window": window, "messages": await run_in_threadpool(window.html)}

    async def _page(self, id: str | None = None, **values: Any) -> Response:
        try:
            listed = _views.sidebar(await self.store.list(limit=PAGE + 1), PAGE, id and token_of(id))
        except StoreException as error:
            listed = {"list_problem": str(error)}
        values |= {"name": self.name, "is_live": bool(self.live), **listed}
        return HTMLResponse(await run_in_threadpool(render, "page.html", **values))


def _id(request: Request, token: str | None = None) -> str:
    try:
        return id_of(request.path_params["token"] if token is None else token)
    except ValueError:
        raise HTTPException(404, _MISSING) from None


def _number(request: Request, name: str) -> int:
    """Starlette's own conversion crashes on thousands of digits."""
    if not re.fullmatch("[0-9]{1,9}", text := request.path_params[name]):
        raise HTTPException(404)
    return int(text)


async def _fields(request: Request, **kinds: type) -> list[Any]:
    try:
        body = await request.json()
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict) or not all(isinstance(body.get(name), kind) for name, kind in kinds.items()):
        raise HTTPException(400, f"Expected a JSON object with {' and '.join(kinds)}.")
    return [body[name] for name in kinds]
