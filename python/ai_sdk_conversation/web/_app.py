"""The app, and its routes that only read."""

from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from typing import Any
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from .. import Conversation, ConversationException
from .._shared.native import place_of
from .._shared.titles import title_of
from ..live import BusyException, Threads
from ..stores import (
    AsyncStore,
    ConflictException,
    ConversationStore,
    ConversationSummary,
    DamagedException,
    StoreException,
)
from ._cache import FileCache
from ._chat import Chat
from ._guard import Guard
from ._indent import pretty_snapshot
from ._limit import BodyLimit
from ._login import Login
from ._requests import MISSING, View, named_by, number_in
from ._sidebar import Listing, Sidebar, summary_at
from ._views import PAGE, render, token_of
from ._window import Window

_MAX_LISTED = 100 * PAGE
_BEFORE_TARGET = 24
"""How many messages are shown before one that a link leads to. A result's card may be with a call that far back."""
# The system's own table of media types may call a script plain text, which a browser then refuses to run.
_SCRIPTS = ("page.js", "common.js", "sidebar.js", "thread.js", "chat.js")
_STATIC = dict.fromkeys(_SCRIPTS, "text/javascript") | {"page.css": "text/css", "icon.svg": "image/svg+xml"}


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
        Route("/t/{token}/later/{start}", site.later),
        Route("/t/{token}/json", site.json),
        Route("/t/{token}/file/{key:path}", site.file),
        *(_static(name, media_type) for name, media_type in _STATIC.items()),
        *(site.chat.routes() if site.chat else ()),
    ]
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
        self.store, self.name, self.is_closing = AsyncStore(store), name, is_closing
        self.files, self.sidebar = FileCache(store, self._load), Sidebar(store)
        self.chat = live and Chat(live, is_closing, self.files.forget)

    async def home(self, request: Request) -> Response:
        return await self._page(request)

    async def thread(self, request: Request) -> Response:
        if "file" in request.query_params:
            return await self.file(request)
        view, conversation = await self._conversation(request)
        count, target = len(conversation.messages), None
        if (at := request.query_params.get("at")) and (place := place_of(conversation, named_by(at))):
            target = place[0]
        elif number := request.query_params.get("n"):
            target = number_in(number)
        start = count - PAGE if target is None else min(max(target - _BEFORE_TARGET, 0), count - PAGE)
        window = await self._window(view, conversation, start, start + PAGE)
        title, is_pinned = title_of(conversation), conversation.metadata.get("pinned") is True
        return await self._page(request, view, title=title, is_pinned=is_pinned, count=count, target=target, **window)

    async def earlier(self, request: Request) -> Response:
        view, conversation = await self._conversation(request)
        end = min(number_in(request.path_params["end"]), len(conversation.messages))
        window = await self._window(view, conversation, end - PAGE, end)
        return HTMLResponse(render("messages.html", is_followed=True, **window))

    async def later(self, request: Request) -> Response:
        start = number_in(request.path_params["start"])
        window = await self._window(*await self._conversation(request), start, start + PAGE)
        return HTMLResponse(render("messages.html", is_preceded=True, **window))

    async def threads_fragment(self, request: Request) -> Response:
        query = request.query_params
        try:
            limit = min(max(int(query.get("limit", PAGE)), PAGE), _MAX_LISTED)
            after = summary_at(cursor) if (cursor := query.get("after")) else None
        except (ValueError, OverflowError):
            raise HTTPException(400, "This is not a page of the list.") from None
        listing = await self._listing(query.get("q", ""), limit, after)
        return HTMLResponse(render("threads.html", listing=listing, current=query.get("current"), query=query.get("q")))

    async def json(self, request: Request) -> Response:
        conversation = await self.store.load(View.of(request).id)
        if conversation is None:
            raise HTTPException(404, "Nothing is saved here yet.")
        return Response(await run_in_threadpool(pretty_snapshot, conversation), media_type="application/json")

    async def file(self, request: Request) -> Response:
        key = request.path_params.get("key") or request.query_params.get("file", "")
        file = await self.files.get(View.of(request), key)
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
        damaged = None
        if isinstance(error, DamagedException):
            with suppress(KeyError):
                damaged = View.of(request)
        response = await self._page(request, damaged, problem=reason)
        response.status_code = status
        return response

    async def _load(self, view: View) -> Conversation:
        if self.chat:
            return (await self.chat.open(view.id)).conversation
        if (conversation := await self.store.load(view.id)) is None:
            raise HTTPException(404, MISSING)
        return view.applied(conversation)

    async def _conversation(self, request: Request) -> tuple[View, Conversation]:
        """The thread to render. The files that its page then asks for will be no older."""
        self.files.forget(view := View.of(request))
        return view, await self._load(view)

    async def _window(self, view: View, conversation: Conversation, start: int, end: int) -> dict[str, Any]:
        window = Window(view, conversation, start, end, is_live=bool(self.chat), can_decide=bool(self.chat))
        return {"window": window, "messages": await run_in_threadpool(window.html)}

    async def _listing(self, text: str, limit: int, after: ConversationSummary | None) -> Listing:
        if text := text.strip():
            return await self.sidebar.hits(text, limit, after)
        return await self.sidebar.threads(limit, after)

    async def _page(self, request: Request, view: View | None = None, **values: Any) -> Response:
        query = request.query_params.get("q", "")
        try:
            listing = await self._listing(query, PAGE, None)
        except StoreException as error:
            listing = Listing(problem=str(error))
        values |= {"name": self.name, "is_live": bool(self.chat), "listing": listing, "query": query, "view": view}
        return HTMLResponse(await run_in_threadpool(render, "page.html", current=view and token_of(view.id), **values))
