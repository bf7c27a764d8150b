"""The routes of a live chat."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from .. import ConversationException, TextPart
from ..live import ChatSession, Threads
from ..stores import StoreException
from . import _stream
from ._requests import MISSING, View, fields_of, named_by, number_in

_MAX_VISITORS = 1000
_MAX_TITLE = 200


class Chat:
    def __init__(self, threads: Threads, is_closing: Callable[[], bool], on_delete: Callable[[View], None]) -> None:
        self._threads, self._is_closing, self._on_delete = threads, is_closing, on_delete
        self._newest: dict[str, str] = {}
        """The id of the thread that New last made for each visitor."""

    def routes(self) -> list[Route]:
        turns = self.send, self.edit, self.regenerate, self.switch, self.stop, self.decide
        return [
            Route("/new", self.new, methods=["POST"]),
            Route("/t/{token}/events", self.events),
            Route("/t/{token}/text/{message}", self.text),
            *(
                Route(f"/t/{{token}}/{action.__name__}", action, methods=["POST"])
                for action in (*turns, self.rename, self.pin, self.delete)
            ),
        ]

    async def open(self, id: str) -> ChatSession:
        try:
            return await self._threads.open(id)
        except KeyError:
            raise HTTPException(404, MISSING) from None

    async def _session(self, request: Request) -> ChatSession:
        return await self.open(View.of(request).id)

    async def events(self, request: Request) -> Response:
        """`from` and `to` are the messages that the page shows. Without `to` it follows the end."""
        start, end = (number_in(text) if (text := request.query_params.get(key)) else None for key in ("from", "to"))
        frames = _stream.frames(await self._session(request), start, end, self._is_closing)
        return StreamingResponse(frames, media_type="text/event-stream")

    async def new(self, request: Request) -> Response:
        visitor, chat = request.scope["visitor"], None
        with suppress(KeyError, StoreException):
            chat = await self._threads.open(self._newest.pop(visitor))
        if not chat or chat.conversation.messages:
            chat = await self._threads.new()
        self._newest[visitor] = chat.id
        if len(self._newest) > _MAX_VISITORS:
            del self._newest[next(iter(self._newest))]
        return JSONResponse({"url": View(chat.id).url})

    async def send(self, request: Request) -> Response:
        (text,) = await fields_of(request, text=str)
        await (await self._session(request)).send(_not_blank(text))
        return JSONResponse({})

    async def text(self, request: Request) -> Response:
        """What the user wrote, to be edited."""
        conversation = (await self._session(request)).conversation
        with _as_the_page_saw_it():
            parts = conversation.message(named_by(request.path_params["message"])).parts
        text = "\n\n".join(part.text for part in parts if isinstance(part, TextPart))
        return Response(text.encode("utf-8", "replace"), media_type="text/plain")

    async def edit(self, request: Request) -> Response:
        token, text = await fields_of(request, message=str, text=str)
        chat, id = await self._session(request), named_by(token)
        with _as_the_page_saw_it():
            attached = (part for part in chat.conversation.message(id).parts if not isinstance(part, TextPart))
            await chat.edit(id, _not_blank(text), *attached)
        return JSONResponse({})

    async def regenerate(self, request: Request) -> Response:
        (token,) = await fields_of(request, message=str)
        with _as_the_page_saw_it():
            await (await self._session(request)).regenerate(named_by(token))
        return JSONResponse({})

    async def switch(self, request: Request) -> Response:
        token, index = await fields_of(request, message=str, index=int)
        with _as_the_page_saw_it():
            await (await self._session(request)).switch(named_by(token), index)
        return JSONResponse({})

    async def stop(self, request: Request) -> Response:
        await (await self._session(request)).stop()
        return JSONResponse({})

    async def decide(self, request: Request) -> Response:
        token, approved = await fields_of(request, approval=str, approved=bool)
        await (await self._session(request)).decide(named_by(token), approved=approved)
        return JSONResponse({})

    async def rename(self, request: Request) -> Response:
        (title,) = await fields_of(request, title=str)
        await (await self._session(request)).annotate(title=title.strip()[:_MAX_TITLE] or None)
        return JSONResponse({})

    async def pin(self, request: Request) -> Response:
        (is_pinned,) = await fields_of(request, pinned=bool)
        await (await self._session(request)).annotate(pinned=is_pinned or None)
        return JSONResponse({})

    async def delete(self, request: Request) -> Response:
        await self._threads.delete((view := View.of(request)).id)
        self._on_delete(view)
        return JSONResponse({"url": "/"})


def _not_blank(text: str) -> str:
    if not text.strip():
        raise HTTPException(400, "Write a message first.")
    return text


@contextmanager
def _as_the_page_saw_it() -> Iterator[None]:
    try:
        yield
    except LookupError:
        raise HTTPException(409, "That message is no longer here. Look at the conversation again first.") from None
    except ValueError as error:
        raise HTTPException(409 if isinstance(error, ConversationException) else 400, str(error)) from None
