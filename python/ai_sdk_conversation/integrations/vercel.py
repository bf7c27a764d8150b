"""The backend of the Vercel AI SDK's `useChat`, on live threads."""

import json
import logging
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing, suppress
from itertools import takewhile
from types import MappingProxyType
from typing import Final

from .. import Conversation, ConversationException, ConversationMessage, approvals
from .._shared.native import place_of
from ..live import BusyException, ChatSession, Delta, MessageAdded, MessageUpdated, Resync, Threads, TurnCompleted
from ..stores import ConflictException
from ._vercel_chunks import Chunk, Chunker
from ._vercel_request import Body, Request

__all__ = ["HEADERS", "stream"]

HEADERS: Final[Mapping[str, str]] = MappingProxyType(
    {
        "content-type": "text/event-stream",
        "cache-control": "no-cache",
        "x-accel-buffering": "no",
        "x-vercel-ai-ui-message-stream": "v1",
    }
)
"""The headers of the response."""

_log = logging.getLogger("ai_sdk_conversation.live")
_FAILED = "The reply could not be saved."


class _Refused(Exception):
    """Its text is for the user."""


async def stream(threads: Threads, body: Body, *, context: object = None) -> AsyncGenerator[bytes, None]:
    """Act on a request of `useChat`, and yield the bytes of the response. `body` is its JSON, parsed or not.

    `context` reaches the responder as `reply.context`. A fault becomes an `error` chunk. If the reader leaves, the
    reply goes on for as long as `threads` is open.
    """
    try:
        async with aclosing(_answer(threads, body, context)) as batches:
            async for chunks in batches:
                if events := b"".join(map(_event, chunks)):
                    yield events
    except (_Refused, BusyException, ConflictException) as error:
        yield _event({"type": "error", "errorText": str(error)})
    except Exception:
        # A store's error may name its hosts and paths.
        _log.exception("a request of useChat failed")
        yield _event({"type": "error", "errorText": _FAILED})
    yield b"data: [DONE]\n\n"


def _event(chunk: Chunk) -> bytes:
    return b"data: %s\n\n" % json.dumps(chunk, separators=(",", ":")).encode()


async def _answer(threads: Threads, body: Body, context: object) -> AsyncGenerator[Iterable[Chunk], None]:
    try:
        request = Request.of(body)
    except ConversationException as error:
        raise _Refused(str(error)) from None
    chat = await _thread(threads, request.thread_id)
    question = _question(chat.conversation, request)
    is_continued = request.said is None and not request.regenerates
    chunker = Chunker(_reply_to(question, chat.conversation) if is_continued else ())
    try:
        await _act(chat, request, question, context)
    except ConversationException as error:
        raise _Refused(str(error)) from None

    async with aclosing(chat.subscribe()) as events:
        reply, is_replying = _reply_to(question, chat.conversation), chat.is_replying
        # After an approval the client extends its message, which a new id would split in two.
        yield [{"type": "start", **({"messageId": reply[0].id} if reply and not is_continued else {})}]
        yield [chunk for message in reply for chunk in chunker.message(message)]
        # A request that is repeated late must not be sent the reply to a later one.
        if is_replying and reply and reply[-1].status in ("pending", "streaming"):
            async for event in events:
                match event:
                    case Delta():
                        yield chunker.delta(event)
                    case MessageAdded(message) | MessageUpdated(message) if message.id == reply[-1].id:
                        yield chunker.message(message)
                    case Resync(conversation):
                        yield [chunk for each in _reply_to(question, conversation) for chunk in chunker.message(each)]
                    case TurnCompleted():
                        break
    if is_replying and reply and reply[-1].id == chat.conversation.messages[-1].id:
        await chat.wait()
    reply = _reply_to(question, chat.conversation)
    yield [*(chunk for message in reply for chunk in chunker.message(message)), *chunker.close(), _ending(reply)]
    if chat.save_error:
        raise chat.save_error


async def _thread(threads: Threads, id: str) -> ChatSession:
    with suppress(KeyError):
        return await threads.open(id)
    with suppress(ConflictException):
        return await threads.new(id=id)
    return await threads.open(id)


def _question(thread: Conversation, request: Request) -> str | None:
    """The id of the message whose reply is asked for. None if the thread begins with that reply."""
    if request.said:
        return request.said.id
    answered = {answer.approval_id for answer in request.answers}
    asking = [part.id for part in approvals.pending(thread) if (part.approval_id or part.id) in answered]
    if not request.regenerates and not asking:
        raise _Refused("the request has no message of the user, and answers no approval that is waiting")
    place = place_of(thread, request.message_id) if request.regenerates and request.message_id else None
    earlier = thread.messages[: place[0] if place else None]
    return next((message.id for message in reversed(earlier) if message.role in ("user", "system")), None)


def _reply_to(question: str | None, thread: Conversation) -> Sequence[ConversationMessage]:
    place = (-1, None) if question is None else place_of(thread, question)
    later = thread.messages[place[0] + 1 :] if place else ()
    return list(takewhile(lambda message: message.role in ("assistant", "tool"), later))


async def _act(chat: ChatSession, request: Request, question: str | None, context: object) -> None:
    said = request.said
    is_stored = said is not None and place_of(chat.conversation, said.id) is not None
    if said and is_stored and not _is_users(chat.conversation, said.id):
        raise _Refused("the message's id is taken")
    if request.regenerates and (is_stored or not said):
        if not chat.conversation.messages:
            raise _Refused("there is no message to reply to")
        await chat.regenerate(question, context=context)
    elif said and is_stored and request.message_id == said.id:
        await chat.edit(said.id, "", *said.parts, id=said.id, metadata=said.metadata, context=context)
    elif not is_stored:
        has_decided = await _decide(chat, request, context)
        if said:
            if has_decided:
                await chat.wait()
            await chat.send("", *said.parts, id=said.id, metadata=said.metadata, context=context)


def _is_users(thread: Conversation, id: str) -> bool:
    number, part = place_of(thread, id) or (0, 0)
    return part is None and thread.messages[number].role == "user"


async def _decide(chat: ChatSession, request: Request, context: object) -> bool:
    """The client repeats its answers in every request, so those to approvals that do not wait are passed over."""
    waiting = {part.approval_id or part.id: part.id for part in approvals.pending(chat.conversation)}
    count = len(waiting)
    for answer in request.answers:
        if id := waiting.pop(answer.approval_id, None):
            await chat.decide(id, approved=answer.is_approved, reason=answer.reason, context=context)
    return len(waiting) < count


def _ending(reply: Sequence[ConversationMessage]) -> Chunk:
    match reply[-1:]:
        case [ConversationMessage(status="failed", metadata={"error": {"message": str(text)}})]:
            return {"type": "error", "errorText": text}
        case [ConversationMessage(status="failed" | "interrupted")] | []:
            return {"type": "abort"}
    return {"type": "finish", "messageMetadata": reply[-1].metadata}
