"""The backend of the Vercel AI SDK's `useChat`, on live threads."""

import json
import logging
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing, suppress
from types import MappingProxyType
from typing import Any, Final

from .. import Conversation, ConversationException, ConversationMessage, formats
from ..live import BusyException, ChatSession, Delta, MessageAdded, MessageUpdated, Resync, Threads, TurnCompleted
from ..stores import ConflictException
from ._vercel_actions import Refused, act, known_of, question_of, reply_to
from ._vercel_chunks import Chunk, Chunker
from ._vercel_request import Body, Request

__all__ = ["HEADERS", "messages", "stream"]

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
    except (Refused, BusyException, ConflictException) as error:
        yield _event({"type": "error", "errorText": str(error)})
    except Exception:
        # A store's error may name its hosts and paths.
        _log.exception("a request of useChat failed")
        yield _event({"type": "error", "errorText": _FAILED})
    yield b"data: [DONE]\n\n"


def messages(conversation: Conversation) -> list[dict[str, Any]]:
    """Return the `messages` that `useChat` starts from. The system's are left out, since they go to a browser."""
    shown = conversation.replace(messages=[each for each in conversation.messages if each.role != "system"])
    return list(formats.vercel.write(shown, on_loss=lambda _: None)["messages"])


def _event(chunk: Chunk) -> bytes:
    return b"data: %s\n\n" % json.dumps(chunk, separators=(",", ":")).encode()


async def _answer(threads: Threads, body: Body, context: object) -> AsyncGenerator[Iterable[Chunk], None]:
    try:
        request = Request.of(body)
    except ConversationException as error:
        raise Refused(str(error)) from None
    chat = await _thread(threads, request.thread_id)
    question = question_of(chat.conversation, request)
    is_continued = request.said is None and not request.regenerates
    chunker = Chunker(known_of(reply_to(question, chat.conversation), request) if is_continued else ())
    try:
        await act(chat, request, question, context)
    except ConversationException as error:
        raise Refused(str(error)) from None

    async with aclosing(chat.subscribe()) as events:
        reply, is_replying = reply_to(question, chat.conversation), chat.is_replying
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
                        yield [chunk for each in reply_to(question, conversation) for chunk in chunker.message(each)]
                    case TurnCompleted():
                        break
    if is_replying and reply and reply[-1].id == chat.conversation.messages[-1].id:
        await chat.wait()
    reply = reply_to(question, chat.conversation)
    yield [*(chunk for message in reply for chunk in chunker.message(message)), *chunker.close(), _ending(reply)]
    if chat.save_error:
        raise chat.save_error


async def _thread(threads: Threads, id: str) -> ChatSession:
    with suppress(KeyError):
        return await threads.open(id)
    with suppress(ConflictException):
        return await threads.new(id=id)
    return await threads.open(id)


def _ending(reply: Sequence[ConversationMessage]) -> Chunk:
    match reply[-1:]:
        case [ConversationMessage(status="failed", metadata={"error": {"message": str(text)}})]:
            return {"type": "error", "errorText": text}
        case [ConversationMessage(status="failed" | "interrupted")] | []:
            return {"type": "abort"}
    return {"type": "finish", "messageMetadata": reply[-1].metadata}
