"""What a request of `useChat` does to a thread. One that is repeated does nothing more."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from .. import ApprovalPart, Conversation, ConversationException, ConversationMessage, Part, approvals
from .._shared.native import place_of
from ..approvals import ApprovalException
from ..live import BusyException, ChatSession
from ..stores import ConflictException
from ._vercel_chunks import ui_parts
from ._vercel_request import Request, Said


class Refused(Exception):
    """Its text is for the user."""


def _answered_in(message: ConversationMessage, request: Request) -> list[ApprovalPart]:
    asking = (part for part in message.parts if isinstance(part, ApprovalPart))
    return [part for part in asking if (part.approval_id or part.id) in request.answers]


def question_of(thread: Conversation, request: Request) -> str | None:
    """The id of the message whose reply is asked for. None if the thread begins with that reply."""
    if request.said:
        return request.said.id
    if not request.regenerates and not any(_answered_in(message, request) for message in reversed(thread.messages)):
        raise Refused("the request has no message of the user, and answers no approval of this thread")
    place = place_of(thread, request.message_id) if request.regenerates and request.message_id else None
    earlier = thread.messages[: place[0] if place else None]
    return next((message.id for message in reversed(earlier) if message.role in ("user", "system")), None)


def reply_to(question: str | None, thread: Conversation) -> Sequence[ConversationMessage]:
    place = (-1, None) if question is None else place_of(thread, question)
    later = thread.messages[place[0] + 1 :] if place else ()
    return list(takewhile(lambda message: message.role in ("assistant", "tool"), later))


def known_of(reply: Sequence[ConversationMessage], request: Request) -> Sequence[ConversationMessage]:
    """What a client has that answers approvals. If it repeats its answers, it has missed what came of them."""
    asking = [index for index, message in enumerate(reply) if _answered_in(message, request)]
    is_repeated = asking and all(part.status != "pending" for part in _answered_in(reply[asking[-1]], request))
    return reply[: asking[-1] + 1] if is_repeated else reply


async def act(chat: ChatSession, request: Request, question: str | None, context: object) -> None:
    """A client that asks for a new reply has left the running one, so that is stopped."""
    said = request.said
    stored = said and _stored(chat.conversation, said)
    if said and stored and _is_edit(request, said, stored):
        await chat.stop()
        await chat.edit(said.id, "", *said.parts, id=said.id, metadata=said.metadata, context=context)
    elif request.regenerates and (stored or not said):
        if not chat.conversation.messages:
            raise Refused("there is no message to reply to")
        await chat.stop()
        await chat.regenerate(question, context=context)
    elif not stored:
        has_decided = await _decide(chat, request, context)
        if said:
            if has_decided:
                await chat.wait()
            await _send(chat, said, context)


def _stored(thread: Conversation, said: Said) -> ConversationMessage | None:
    if (place := place_of(thread, said.id)) is None:
        return None
    if place[1] is not None or thread.messages[place[0]].role != "user":
        raise Refused("the message's id is taken")
    return thread.messages[place[0]]


def _is_edit(request: Request, said: Said, stored: ConversationMessage) -> bool:
    """The client retries an edit that failed by asking to regenerate, with the new words."""
    return _content(said.parts) != _content(stored.parts) if request.regenerates else request.message_id == said.id


def _content(parts: Sequence[Part]) -> list[object]:
    shown = ui_parts(*parts) if parts else ()
    return [[part.get(key) for key in ("type", "text", "url", "data")] for part in shown]


async def _send(chat: ChatSession, said: Said, context: object) -> None:
    """The same request may be under way beside this one, here or in another worker."""
    for is_last_try in False, True:
        try:
            return await chat.send("", *said.parts, id=said.id, metadata=said.metadata, context=context)
        except (BusyException, ConversationException) as error:
            if _stored(chat.conversation, said):
                return
            if is_last_try or not isinstance(error, BusyException):
                raise
        await chat.stop()


async def _decide(chat: ChatSession, request: Request, context: object) -> bool:
    """The client repeats its answers in every request, so those to approvals that do not wait are passed over."""
    waiting = {part.approval_id or part.id: part.id for part in approvals.pending(chat.conversation)}
    decided = [(waiting[id], answer) for id, answer in request.answers.items() if id in waiting]
    for id, answer in decided:
        with suppress(ApprovalException, ConflictException):  # another request has answered it meanwhile
            await chat.decide(id, approved=answer.is_approved, reason=answer.reason, context=context)
    return bool(decided)
