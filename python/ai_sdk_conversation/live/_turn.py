"""One call of the responder, and how it ends."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeAlias

from .. import Conversation, ConversationMessage, history
from .._shared.calls import is_pending
from ._reply import Reply

Responder: TypeAlias = Callable[[Conversation, Reply], Awaitable[object]]

_GRACE_SECONDS = 5
"""How long a responder that was stopped may go on writing."""
_log = logging.getLogger("ai_sdk_conversation.live")


async def take_turn(respond: Responder, before: Conversation, reply: Reply, stopping: asyncio.Event) -> Conversation:
    """Returns the thread with the reply as it ended."""
    responding, stopped = asyncio.create_task(_respond(respond, before, reply)), asyncio.create_task(stopping.wait())
    try:
        await asyncio.wait([responding, stopped], return_when=asyncio.FIRST_COMPLETED)
        if was_stopped := responding.cancel():
            await asyncio.wait([responding], timeout=_GRACE_SECONDS)
    finally:
        for task in (responding, stopped):
            task.cancel()
        reply._close()
    draft = reply._conversation()
    if was_stopped or responding.cancelled():
        return history.recover(draft)
    return _failed(draft, error) if (error := responding.result()) else _finished(draft)


async def _respond(respond: Responder, before: Conversation, reply: Reply) -> BaseException | None:
    try:
        if not inspect.isawaitable(work := respond(before, reply)):
            raise TypeError(f"the responder must be an async function, but it returned {type(work).__name__}")
        await work
    except (asyncio.CancelledError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:
        _log.exception("the responder failed in conversation %r", before.id)
        return error
    return None


def awaits_approval(message: ConversationMessage) -> bool:
    return any(map(is_pending, message.parts))


def _finished(draft: Conversation) -> Conversation:
    message = draft.messages[-1]
    return draft.with_message(message.replace(status="pending_approval" if awaits_approval(message) else "complete"))


def _failed(draft: Conversation, error: BaseException) -> Conversation:
    reason = type(error).__name__
    with suppress(Exception):
        reason = str(error) or reason
    # The writer is gone, so its open calls and runs are closed as they would be after a crash.
    conversation = history.recover(draft)
    message = conversation.messages[-1]
    metadata = {**message.metadata, "error": {"message": reason}}
    return conversation.with_message(message.replace(status="failed", metadata=metadata))
