"""The routes."""

import re
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from typing import Any
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from .. import Conversation, ConversationException
from .._shared.times import from_micros
from .._shared.titles import title_of
from ..live import BusyException, ChatSession, Threads
from ..stores import AsyncStore, ConflictException, ConversationStore, ConversationSummary, StoreException
from . import _stream, _views
from ._cache import FileCache
from ._guard import Guard
from ._indent import pretty_snapshot
from ._limit import BodyLimit
from ._login import Login
from ._views import PAGE, id_of, render, token_of
from ._window import Window

_MISSING = "There is no such conversation. It may have been deleted."
_MAX_LISTED = 100 * PAGE
_MAX_VISITORS = 1000
# The system's own table of media types may call a script plain text, which a browser then refuses to run.
_STATIC = {"page.js": "text/javascript", "page.css": "text/css", "icon.svg": "image/svg+xml"}


def create_app(
    store: ConversationStore,
    name: str,
    live: Threads | None,
    login: Login,
    is_closing: Callable[[], bool] = lambda: False,
) -> ASGIApp:
    """Without `live` it is read-only, and has no route that writes."""
    site = _Site(store, name, live, is_closing)
    routes = [
        Route("/", site.home),
        Route("/threads", site.threads_fragment),
        Route("/t/{token}", site.thread),
        Route("/t/{token}/earlier/{end}", site.earlier),
        Route("/t/{token}/json", site.json),
        Route("/t/{token}/file/{key:path}", site.file),
        *(_static(name, media_type) for name, media_type in _STATIC.items()),
    ]
    if live:
        actions = (site.send, site.stop, site.decide, site.delete)
        routes += [Route("/new", site.new, methods=["POST"]), Route("/t/{token}/events", site.events)]
        routes += [Route(f"/t/{{token}}/{action.__name__}", action, methods=["POST"]) for action in actions]
    handled = (HTTPException, StoreException, ConversationException, BusyException, RuntimeError)
    return Guard(BodyLimit(Starlette(routes=routes, exception_handlers=dict.fromkeys(handled, site.error))), login)


def _static(name: str, media_type: str) -> Route:
    content = (resources.files(__package__) / "static" / name).read_bytes()

    async def answer(_: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(f"/static/{name}", answer)


class _Site:
    def __init__(
        self, store: ConversationStore, name: str, live: Threads | None, is_closing: Callable[[], bool]
    ) -> None:
        self.store, self.name, self.live, self.is_closing = AsyncStore(store), name, live, is_closing
        self.files = FileCache(store, self._load)
        self.newest: dict[str, str] = {}
        """The id of the thread that New last made for each visitor."""

    async def home(self, request: Request) -> Response:
        return await self._page()

    async def thread(self, request: Request) -> Response:
        if "file" in request.query_params:
            return await self.file(request)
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
        return Response(await run_in_threadpool(pretty_snapshot, conversation), media_type="application/json")

    async def file(self, request: Request) -> Response:
        file = await self.files.get(
            _id(request), request.path_params.get("key") or request.query_params.get("file", "")
        )
        try:
            if not (file and file.read):
                raise LookupError
            data = await run_in_threadpool(file.read)
        except (LookupError, ValueError):
            raise HTTPException(404, "There is no such file.") from None
        media_type, headers = file.media_type, {"content-security-policy": "default-src 'none'; sandbox"}
        if not file.is_safe_image:
            media_type, name = "application/octet-stream", quote(file.name[:200], safe="", errors="replace")
            headers["content-disposition"] = f"attachment; filename*=UTF-8''{name}"
        return Response(data, media_type=media_type, headers=headers)

    async def events(self, request: Request) -> Response:
        frames = _stream.frames(await self._chat(_id(request)), self.is_closing)
        return StreamingResponse(frames, media_type="text/event-stream")

    async def new(self, request: Request) -> Response:
        assert self.live
        visitor, chat = request.scope["visitor"], None
        with suppress(KeyError, StoreException):
            chat = await self.live.open(self.newest.pop(visitor))
        if not chat or chat.conversation.messages:
            chat = await self.live.new()
        self.newest[visitor] = chat.id
        if len(self.newest) > _MAX_VISITORS:
            del self.newest[next(iter(self.newest))]
        return JSONResponse({"url": f"/t/{token_of(chat.id)}"})

    async def send(self, request: Request) -> Response:
        (text,) = await _fields(request, text=str)
        if not text.strip():
            raise HTTPException(400, "Write a message first.")
        await (await self._chat(_id(request))).send(text)
        return JSONResponse({})

    async def stop(self, request: Request) -> Response:
        await (await self._chat(_id(request))).stop()
        return JSONResponse({})

    async def decide(self, request: Request) -> Response:
        token, approved = await _fields(request, approval=str, approved=bool)
        await (await self._chat(_id(request))).decide(_id(request, token), approved=approved)
        return JSONResponse({})

    async def delete(self, request: Request) -> Response:
        assert self.live
        await self.live.delete(_id(request))
        self.files.forget(_id(request))
        return JSONResponse({"url": "/"})

    async def error(self, request: Request, error: Exception) -> Response:
        match error:
            case HTTPException():
                status, reason = error.status_code, error.detail
            case ConflictException():
                status, reason = 409, "This conversation was changed elsewhere. Look at it again first."
            case StoreException():
                status, reason = 500, str(error)
            case ConversationException() | BusyException():
                status, reason = 409, str(error)
            case _ if self.is_closing():
                status, reason = 503, "The server is stopping."
            case _:
                raise error
        if "text/html" not in request.headers.get("accept", ""):
            return PlainTextResponse(reason.encode("utf-8", "replace"), status)
        response = await self._page(problem=reason)
        response.status_code = status
        return response

    async def _chat(self, id: str) -> ChatSession:
        assert self.live
        try:
            return await self.live.open(id)
        except KeyError:
            raise HTTPException(404, _MISSING) from None

    async def _load(self, id: str) -> Conversation:
        conversation = (await self._chat(id)).conversation if self.live else await self.store.load(id)
        if conversation is None:
            raise HTTPException(404, _MISSING)
        return conversation

    async def _conversation(self, request: Request) -> tuple[str, Conversation]:
        """The thread to render. The files that its page then asks for will be no older."""
        id = _id(request)
        self.files.forget(id)
        return id, await self._load(id)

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
