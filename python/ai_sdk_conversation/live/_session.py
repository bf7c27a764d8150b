"""One open thread: its turns, and keeping the store in step with them."""

import asyncio
import enum
import logging
from collections.abc import Coroutine, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .. import Conversation, ConversationMessage, ConversationPart, TextPart, approvals, history
from .._shared.titles import title_of
from ..stores import AsyncStore, ConflictException
from ._events import Event, MessageAdded, MessageUpdated, SaveFailed, TurnCompleted
from ._reply import Reply, created_now, new_id
from ._saver import Saver
from ._subscribers import Subscribers, Subscription
from ._turn import Responder, awaits_approval, take_turn

CLOSED = "these threads are closed"
T = TypeVar("T")

_log = logging.getLogger("ai_sdk_conversation.live")


class BusyException(RuntimeError):
    """A reply is still being written. Wait for it, or stop it."""


class State(enum.Enum):
    OPEN = enum.auto()
    CLOSED = enum.auto()
    DELETED = enum.auto()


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
        self._saver = Saver(context.store, conversation if is_stored else None)
        self._shown = history.recover(conversation)
        self._reply: Reply | None = None
        self._turn: asyncio.Task[None] | None = None
        self._stopping = asyncio.Event()
        self._acting = asyncio.Lock()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._subscribers = Subscribers()
        self.save_error: Exception | None = None
        """Why the last turn is not in the store."""
        self._state = State.OPEN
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
        return self._subscribers.add(lambda: self.conversation)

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
        if self.save_error:
            raise self.save_error

    async def stop(self) -> None:
        """Cancel the responder, if there is one, and keep the reply so far as interrupted. Raises as `wait` does."""
        if await self._turn_over(stop=True) and self.save_error:
            raise self.save_error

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
        if not awaits_approval(message):
            return await self._begin(decided, MessageUpdated(message))
        await self._save(decided)
        self._shown = decided
        self._subscribers.emit(MessageUpdated(message))

    async def _begin(self, conversation: Conversation, cause: Event) -> None:
        reply = Reply(conversation, self._subscribers.emit, lambda: self._finishing(self._save()))
        await self._save(reply._conversation())
        self._shown, self._reply = conversation, reply
        if self._state is State.OPEN:
            self._stopping.clear()
        self._turn = self._spawn(self._take_turn(reply))
        self._subscribers.emit(cause)
        self._subscribers.emit(MessageAdded(self.conversation.messages[-1]))

    async def _take_turn(self, reply: Reply) -> None:
        checkpoints = asyncio.create_task(self._checkpoints())
        try:
            ended = await take_turn(self._context.respond, self._shown, reply, self._stopping)
        finally:
            checkpoints.cancel()
        draft, self._shown = reply._conversation(), ended
        self._reply = None
        for message in _changed(draft, self._shown):
            self._subscribers.emit(MessageUpdated(message))
        try:
            await self._save()
        except Exception as failure:
            if self._state is not State.DELETED:
                self.save_error = failure
                _log.warning("the reply in conversation %r is not saved: %s", self.id, failure)
        self._turn = None
        self._subscribers.emit(TurnCompleted(self._shown.messages[-1]))

    async def _checkpoints(self) -> None:
        while not self._saver.is_outdated:
            await asyncio.sleep(self._context.checkpoint_seconds)
            with suppress(Exception):  # the subscribers were told, and the next checkpoint tries again
                await self._finishing(self._save())

    async def _save(self, conversation: Conversation | None = None) -> None:
        """By default, saves the thread as it stands when the saves before this one are done."""
        async with self._saver.lock:
            if self._state is State.DELETED:
                self._require_open()
            try:
                await self._saver.save(conversation or self.conversation)
            except Exception as error:
                self._subscribers.emit(SaveFailed(error))
                raise
            self.save_error = None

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
        may_yet_be_saved = (self.save_error or not self._saver.saved) and not (
            self._saver.is_outdated or self._state is not State.OPEN
        )
        if self._tasks or may_yet_be_saved:
            self._context.kept.add(self)
        else:
            self._context.kept.discard(self)

    async def _finishing(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs `work` to its end even if the caller is cancelled. A save cut short would leave us out of step."""
        return await asyncio.shield(self._spawn(work))

    def _require_open(self) -> None:
        if self._state is State.DELETED:
            raise ConflictException("the conversation has been deleted")
        if self._state is State.CLOSED:
            raise RuntimeError(CLOSED)

    @property
    def _is_idle(self) -> bool:
        return not self._tasks and not self.save_error

    def _adopt(self, stored: Conversation) -> None:
        """Takes in what another process has written, if anything."""
        if self._saver.adopt(stored):
            self._shown = history.recover(stored)
            self._subscribers.resync()

    async def _discard(self) -> None:
        """Nothing is saved from here on. Returns when no save is under way."""
        self.save_error = None
        await self._end(State.DELETED)

    async def _close(self) -> None:
        """Saves what is left. Raises if that fails for a reply which was stopped here, since nobody else may hear."""
        earlier_failure = self.save_error
        await self._end(State.CLOSED)
        if self.save_error and not self._saver.is_outdated:
            try:
                await self._save()
            except Exception:
                _log.exception("the last reply of conversation %r is lost, since it could not be saved", self.id)
        if self.save_error and self.save_error is not earlier_failure:
            raise self.save_error

    async def _end(self, state: State) -> None:
        self._state = state
        self._stopping.set()
        while self._tasks:
            await asyncio.wait(self._tasks)
        self._keep_or_release()
        self._subscribers.end()


def _changed(old: Conversation, new: Conversation) -> Iterator[ConversationMessage]:
    """The messages that differ. Most turns change only the last, which is found without reading the others."""
    if old.with_message(last := new.messages[-1]) == new:
        return iter([last])
    return (after for before, after in zip(old.messages, new.messages, strict=True) if before != after)
