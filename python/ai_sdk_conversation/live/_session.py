"""One open thread: its turns, and keeping the store in step with them."""

import asyncio
import inspect
import logging
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from .. import Conversation, ConversationMessage, ConversationPart, TextPart, approvals, history
from .._shared.calls import is_pending
from .._shared.native import digest
from .._shared.titles import title_of
from ..stores import AsyncStore, ConflictException
from ._events import Event, MessageAdded, MessageUpdated, SaveFailed, Subscription, TurnCompleted, size_of
from ._reply import Reply, created_now, new_id

Responder: TypeAlias = Callable[[Conversation, Reply], Awaitable[object]]
T = TypeVar("T")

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
    """The sessions that are at work, empty or unsaved, which must live though nobody holds them."""


class ChatSession:
    """An open thread. Get one from `Threads.new` or `Threads.open`."""

    def __init__(self, context: Context, conversation: Conversation, *, is_stored: bool) -> None:
        self._context = context
        self._saved = conversation if is_stored else None
        self._in_doubt: Conversation | None = None
        """What a save that raised may have stored all the same."""
        self._shown = history.recover(conversation)
        self._reply: Reply | None = None
        self._turn: asyncio.Task[None] | None = None
        self._stopping = asyncio.Event()
        self._acting = asyncio.Lock()
        self._saving = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._subscriptions: weakref.WeakSet[Subscription] = weakref.WeakSet()
        self._unsaved: Exception | None = None
        """Why the last turn is not in the store."""
        self._is_outdated = False
        self._ended: Exception | None = None
        """Why the user can no longer act."""
        self._is_deleted = False
        self._keep_or_release()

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
        subscription = Subscription(lambda: self.conversation)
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
        await self._turn_over(stop=False)
        if self._unsaved:
            raise self._unsaved

    async def stop(self) -> None:
        """Cancel the responder, if there is one, and keep the reply so far as interrupted. Raises as `wait` does."""
        if await self._turn_over(stop=True) and self._unsaved:
            raise self._unsaved

    async def _turn_over(self, *, stop: bool) -> bool:
        """Returns whether there was a turn. It queues behind a send or decision, whose turn may not have begun."""

        async def current() -> asyncio.Task[None] | None:
            async with self._acting:
                if stop:
                    self._stopping.set()
                return self._turn

        if turn := await self._finishing(current()) if self._tasks else None:
            await asyncio.shield(turn)
        return bool(turn)

    async def _send(self, message: ConversationMessage) -> None:
        async with self._acting:
            self._require_open()
            if self._turn:
                raise BusyException("a reply is still being written: wait for it, or stop it")
            conversation = self._shown.append(message)
            if not self._shown.messages and (title := title_of(conversation)):
                conversation = conversation.replace(metadata={**created_now(), **conversation.metadata, "title": title})
            await self._begin(conversation, MessageAdded(message))

    async def _decide(self, approval_id: str, approved: bool) -> None:
        while True:
            async with self._acting:
                self._require_open()
                if not (turn := self._turn):
                    return await self._record(approval_id, approved)
            await asyncio.shield(turn)

    async def _record(self, approval_id: str, approved: bool) -> None:
        decided = approvals.decide(self._shown, approval_id, approved=approved)
        message = next(_changed(self._shown, decided))
        if not _awaits_approval(message):
            return await self._begin(decided, MessageUpdated(message))
        await self._save(decided)
        self._shown = decided
        self._emit(MessageUpdated(message))

    async def _begin(self, conversation: Conversation, cause: Event) -> None:
        reply = Reply(conversation, self._emit, lambda: self._finishing(self._save()))
        await self._save(reply._conversation())
        self._shown, self._reply = conversation, reply
        if not self._ended:
            self._stopping.clear()
        self._turn = self._spawn(self._take_turn(reply))
        self._emit(cause)
        self._emit(MessageAdded(self.conversation.messages[-1]))

    async def _take_turn(self, reply: Reply) -> None:
        responding = asyncio.create_task(self._respond(reply))
        stopped, checkpoints = asyncio.create_task(self._stopping.wait()), asyncio.create_task(self._checkpoints())
        try:
            await asyncio.wait([responding, stopped], return_when=asyncio.FIRST_COMPLETED)
            if was_stopped := responding.cancel():
                await asyncio.wait([responding], timeout=_GRACE_SECONDS)
        finally:
            for task in (responding, stopped, checkpoints):
                task.cancel()
            reply._close()
        draft = reply._conversation()
        if was_stopped or responding.cancelled():
            self._shown = history.recover(draft)
        else:
            self._shown = _failed(draft, error) if (error := responding.result()) else _finished(draft)
        self._reply = None
        for message in _changed(draft, self._shown):
            self._emit(MessageUpdated(message))
        try:
            await self._save()
        except Exception as failure:
            if not self._is_deleted:
                self._unsaved = failure
                _log.warning("the reply in conversation %r is not saved: %s", self.id, failure)
        self._turn = None
        self._emit(TurnCompleted(self._shown.messages[-1]))

    async def _respond(self, reply: Reply) -> BaseException | None:
        try:
            if not inspect.isawaitable(work := self._context.respond(self._shown, reply)):
                raise TypeError(f"the responder must be an async function, but it returned {type(work).__name__}")
            await work
        except (asyncio.CancelledError, KeyboardInterrupt, SystemExit, GeneratorExit):
            raise
        except BaseException as error:
            _log.exception("the responder failed in conversation %r", self.id)
            return error
        return None

    async def _checkpoints(self) -> None:
        while not self._is_outdated:
            await asyncio.sleep(self._context.checkpoint_seconds)
            with suppress(Exception):  # the subscribers were told, and the next checkpoint tries again
                await self._finishing(self._save())

    async def _save(self, conversation: Conversation | None = None) -> None:
        """By default, saves the thread as it stands when the saves before this one are done."""
        async with self._saving:
            if self._is_deleted:
                self._require_open()
            conversation = conversation or self.conversation
            try:
                await self._settle_doubt()
                if conversation is not self._saved:
                    self._in_doubt = conversation
                    await self._context.store.save(conversation, expected=self._saved)
            except Exception as error:
                if isinstance(error, ConflictException):
                    self._is_outdated, self._in_doubt = True, None
                self._emit(SaveFailed(error))
                raise
            self._saved, self._in_doubt, self._unsaved, self._is_outdated = conversation, None, None, False

    async def _settle_doubt(self) -> None:
        """Or a save whose answer was lost would make every later one conflict with it."""
        if doubted := self._in_doubt:
            stored = await self._context.store.load(self.id)
            if stored and digest(stored) == digest(doubted):
                self._saved = doubted
            self._in_doubt = None

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        self._keep_or_release()
        task.add_done_callback(self._on_done)
        return task

    def _on_done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # its caller may be gone, and the subscribers were told
        self._keep_or_release()

    def _keep_or_release(self) -> None:
        may_yet_be_saved = (self._unsaved or not self._saved) and not (self._is_outdated or self._ended)
        if self._tasks or may_yet_be_saved:
            self._context.kept.add(self)
        else:
            self._context.kept.discard(self)

    async def _finishing(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs `work` to its end even if the caller is cancelled. A save cut short would leave us out of step."""
        return await asyncio.shield(self._spawn(work))

    def _require_open(self) -> None:
        if self._ended:
            raise self._ended.with_traceback(None)

    def _emit(self, event: Event) -> None:
        if self._subscriptions:
            size = size_of(event)
            for subscription in self._subscriptions:
                subscription._put(event, size)

    @property
    def _is_idle(self) -> bool:
        return not self._tasks and not self._unsaved

    def _adopt(self, stored: Conversation) -> None:
        """Takes in what another process has written, if anything."""
        if self._saved and digest(self._saved) != digest(stored):
            self._saved, self._in_doubt, self._shown = stored, None, history.recover(stored)
            for subscription in self._subscriptions:
                subscription._resync()

    async def _discard(self) -> None:
        """Nothing is saved from here on. Returns when no save is under way."""
        self._is_deleted, self._unsaved = True, None
        await self._end(ConflictException("the conversation has been deleted"))

    async def _close(self, reason: Exception) -> None:
        """Saves what is left. Raises if that fails for a reply which was stopped here, since nobody else may hear."""
        earlier_failure = self._unsaved
        await self._end(reason)
        if self._unsaved and not self._is_outdated:
            try:
                await self._save()
            except Exception:
                _log.exception("the last reply of conversation %r is lost, since it could not be saved", self.id)
        if self._unsaved and self._unsaved is not earlier_failure:
            raise self._unsaved

    async def _end(self, reason: Exception) -> None:
        self._ended = reason
        self._stopping.set()
        while self._tasks:
            await asyncio.wait(self._tasks)
        self._keep_or_release()
        for subscription in self._subscriptions:
            subscription._end()


def _changed(old: Conversation, new: Conversation) -> Iterator[ConversationMessage]:
    """The messages that differ. Most turns change only the last, which is found without reading the others."""
    if old.with_message(last := new.messages[-1]) == new:
        return iter([last])
    return (after for before, after in zip(old.messages, new.messages, strict=True) if before != after)


def _awaits_approval(message: ConversationMessage) -> bool:
    return any(map(is_pending, message.parts))


def _finished(draft: Conversation) -> Conversation:
    message = draft.messages[-1]
    return draft.with_message(message.replace(status="pending_approval" if _awaits_approval(message) else "complete"))


def _failed(draft: Conversation, error: BaseException) -> Conversation:
    reason = type(error).__name__
    with suppress(Exception):
        reason = str(error) or reason
    # The writer is gone, so its open calls and runs are closed as they would be after a crash.
    conversation = history.recover(draft)
    message = conversation.messages[-1]
    metadata = {**message.metadata, "error": {"message": reason}}
    return conversation.with_message(message.replace(status="failed", metadata=metadata))
