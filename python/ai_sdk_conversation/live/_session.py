"""One open thread: its turns, and keeping the store in step with them."""

import asyncio
import logging
import weakref
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from .. import Conversation, ConversationMessage, ConversationPart, TextPart, approvals, history
from ..stores import AsyncStore, ConflictException
from ..stores._summary import title_of
from ._events import Event, MessageAdded, MessageUpdated, Resync, SaveFailed, Subscription, TurnCompleted, size_of
from ._reply import Reply, created_now, new_id

Responder: TypeAlias = Callable[[Conversation, Reply], Awaitable[object]]

_GRACE_SECONDS = 5
"""How long a responder that was stopped may go on writing."""
_log = logging.getLogger("ai_sdk_conversation.live")


class BusyException(RuntimeError):
    """A reply is still being written. Wait for it, or stop it."""


@dataclass(frozen=True)
class Context:
    """What the sessions of one Threads share."""

    store: AsyncStore
    respond: Responder
    checkpoint_seconds: float
    kept: set["ChatSession"] = field(default_factory=set)
    """The sessions that are at work or have something unsaved, which must live though nobody holds them."""


class ChatSession:
    """An open thread. Get one from `Threads.new` or `Threads.open`."""

    def __init__(self, context: Context, conversation: Conversation, *, is_stored: bool) -> None:
        self._context = context
        self._saved = conversation if is_stored else None
        self._shown = history.recover(conversation)
        self._reply: Reply | None = None
        self._turn: asyncio.Task[None] | None = None
        self._stopping = asyncio.Event()
        self._acting = asyncio.Lock()
        self._saving = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._subscriptions: weakref.WeakSet[Subscription] = weakref.WeakSet()
        self._unsaved: Exception | None = None
        """Why the last turn is not in the store."""
        self._is_outdated = False
        self._ended: Exception | None = None

    @property
    def id(self) -> str:
        """The conversation's id."""
        return self._shown.id

    @property
    def conversation(self) -> Conversation:
        """A valid snapshot of the thread as it stands, with the reply so far."""
        return self._reply._conversation() if self._reply else self._shown

    @property
    def is_replying(self) -> bool:
        """Whether a turn is under way."""
        return self._turn is not None

    def subscribe(self) -> Subscription:
        """Return an async iterator of the events from now on."""
        subscription = Subscription(self)
        if self._ended:
            subscription._end()
        self._subscriptions.add(subscription)
        return subscription

    async def send(self, text: str, *parts: ConversationPart) -> None:
        """Add the user's message, and return once it is saved. The reply streams in the background.

        Raises BusyException during a turn. If the save fails, that is raised and nothing has changed.
        """
        if not (text or parts):
            raise ValueError("a message needs text or a part")
        said = [TextPart(id=new_id("part"), text=text)] if text else []
        message = ConversationMessage(id=new_id("msg"), role="user", metadata=created_now(), parts=[*said, *parts])
        await self._finishing(self._send(message))

    async def decide(self, approval_id: str, *, approved: bool) -> None:
        """Answer an approval, and save that. With a message's last answer, the responder is called again.

        Raises ApprovalException if it is unknown or answered, and ConflictException if another process came first.
        """
        approvals.decide(self.conversation, approval_id, approved=approved)
        await self._finishing(self._decide(approval_id, approved))

    async def wait(self) -> None:
        """Return when the turn has ended. Raises the store's exception if its reply could not be saved."""
        if self._turn:
            await asyncio.shield(self._turn)
        if self._unsaved:
            raise self._unsaved

    async def stop(self) -> None:
        """Cancel the responder, and keep the reply so far as interrupted. Raises as `wait` does."""
        async with self._acting:
            if not self._turn:
                return
            self._stopping.set()
        await self.wait()

    async def _send(self, message: ConversationMessage) -> None:
        async with self._acting:
            if self._turn:
                raise BusyException("a reply is still being written: wait for it, or stop it")
            conversation = self._shown.append(message)
            if not self._shown.messages and (title := title_of(conversation)):
                conversation = conversation.replace(metadata={**created_now(), **conversation.metadata, "title": title})
            await self._begin(conversation, MessageAdded(message))

    async def _decide(self, approval_id: str, approved: bool) -> None:
        while True:
            async with self._acting:
                if not (turn := self._turn):
                    return await self._record(approval_id, approved)
            await asyncio.shield(turn)

    async def _record(self, approval_id: str, approved: bool) -> None:
        decided = approvals.decide(self._shown, approval_id, approved=approved)
        pairs = zip(reversed(decided.messages), reversed(self._shown.messages), strict=True)
        message = next(new for new, old in pairs if new != old)
        if not any(part.type == "approval" and part in approvals.pending(decided) for part in message.parts):
            return await self._begin(decided, MessageUpdated(message))
        await self._save(decided)
        self._shown = decided
        self._emit(MessageUpdated(message))

    async def _begin(self, conversation: Conversation, cause: Event) -> None:
        reply = Reply(conversation, self._emit, lambda: self._finishing(self._save()))
        await self._save(reply._conversation())
        self._shown, self._reply = conversation, reply
        self._stopping.clear()
        self._turn = self._spawn(self._take_turn(reply))
        self._emit(cause)
        self._emit(MessageAdded(self.conversation.messages[-1]))

    async def _take_turn(self, reply: Reply) -> None:
        async def respond() -> None:
            await self._context.respond(self._shown, reply)

        responding, stopped = asyncio.create_task(respond()), asyncio.create_task(self._stopping.wait())
        try:
            interval = self._context.checkpoint_seconds
            while not (await asyncio.wait([responding, stopped], timeout=interval, return_when="FIRST_COMPLETED"))[0]:
                if not self._is_outdated:
                    with suppress(Exception):  # the subscribers were told, and the next checkpoint tries again
                        await self._save()
            if was_stopped := responding.cancel():
                await asyncio.wait([responding], timeout=_GRACE_SECONDS)
        finally:
            stopped.cancel()
            responding.cancel()
            reply._is_closed = True
        error = responding.exception() if responding.done() and not responding.cancelled() else None
        if error:
            _log.error("the responder failed in conversation %r", self.id, exc_info=error)
        self._shown = _ended(reply, was_stopped or responding.cancelled(), error)
        self._reply = None
        self._emit(MessageUpdated(self._shown.messages[-1]))
        try:
            await self._save()
        except Exception as failure:
            self._unsaved = None if self._ended else failure
        self._turn = None
        self._emit(TurnCompleted(self._shown.messages[-1]))

    async def _save(self, conversation: Conversation | None = None) -> None:
        """By default, saves the thread as it stands when the saves before this one are done."""
        async with self._saving:
            if self._ended:
                raise self._ended
            conversation = conversation or self.conversation
            if conversation is self._saved:
                return
            try:
                await self._context.store.save(conversation, expected=self._saved)
            except Exception as error:
                self._is_outdated = isinstance(error, ConflictException)
                self._emit(SaveFailed(error))
                raise
            self._saved, self._unsaved, self._is_outdated = conversation, None, False

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        self._context.kept.add(self)
        task.add_done_callback(self._on_done)
        return task

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # its caller may be gone, and the subscribers were told
        if not self._tasks and (not self._unsaved or self._is_outdated):
            self._context.kept.discard(self)

    async def _finishing(self, work: Coroutine[Any, Any, None]) -> None:
        """Runs `work` to its end even if the caller is cancelled. A save cut short would leave us out of step."""
        await asyncio.shield(self._spawn(work))

    def _emit(self, event: Event) -> None:
        if self._subscriptions:
            size = size_of(event)
            for subscription in self._subscriptions:
                subscription._put(event, size)

    @property
    def _is_idle(self) -> bool:
        return not self._tasks and not self._unsaved

    def _adopt(self, stored: Conversation) -> None:
        """Takes in what another process has written."""
        self._saved, self._shown = stored, history.recover(stored)
        self._emit(Resync())

    async def _end(self, reason: Exception) -> None:
        """Nothing is saved from here on. Returns when no save is under way."""
        self._ended, self._unsaved = reason, None
        self._stopping.set()
        while self._tasks:
            await asyncio.wait(self._tasks)
            self._stopping.set()  # a send that was being saved has begun its turn
        self._context.kept.discard(self)
        for subscription in self._subscriptions:
            subscription._end()


def _ended(reply: Reply, was_stopped: bool, error: BaseException | None) -> Conversation:
    conversation = reply._conversation()
    if not (was_stopped or error):
        status = "pending_approval" if reply._awaits_approval() else "complete"
        return conversation.with_message(conversation.messages[-1].replace(status=status))
    # The writer is gone, so its open calls and runs are closed as they would be after a crash.
    conversation = history.recover(conversation)
    if was_stopped:
        return conversation
    message = conversation.messages[-1]
    metadata = {**message.metadata, "error": {"message": str(error) or type(error).__name__}}
    return conversation.with_message(message.replace(status="failed", metadata=metadata))
