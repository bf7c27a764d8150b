"""One open thread: what the user may do in each state, and what they are shown."""

import asyncio
import enum
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from .. import Conversation, ConversationPart
from ..approvals import ApprovalException
from ..extensions import to_json_value
from . import _versions
from ._actions import Decision, Outcome, annotated, from_the_user, sent
from ._backlog import Backlog
from ._context import Context, Tasks, log
from ._events import MessageAdded, SaveFailed, TurnCompleted
from ._lease import Stored
from ._saver import Saver, deleted
from ._subscribers import Subscribers, Subscription
from ._turn import Turn

CLOSED = "these threads are closed"


class BusyException(RuntimeError):
    """A reply is still being written, here or by another worker. Wait for it, or stop it."""


class State(enum.Enum):
    IDLE = enum.auto()
    REPLYING = enum.auto()
    FOLLOWING = enum.auto()
    """Another worker holds the lease of a reply."""
    CLOSED = enum.auto()
    DELETED = enum.auto()


class ChatSession:
    """An open thread. Get one from `Threads.new` or `Threads.open`."""

    def __init__(self, context: Context, thread: Conversation, *, is_stored: bool) -> None:
        self._context = context
        self._state = State.IDLE
        self._subscribers = subscribers = Subscribers()
        # The parts call back through a weak reference, so an idle session is freed as soon as nobody holds it.
        weak: ChatSession = weakref.proxy(self)
        self._tasks = Tasks(lambda: weak._on_work())
        self._saver = Saver(
            context.store,
            thread,
            is_stored=is_stored,
            on_change=lambda: weak._on_outside_change(),
            on_failure=lambda error: subscribers.emit(SaveFailed(error)),
        )
        self._backlog = Backlog(self._saver, self._tasks, lambda turn: weak._on_turn_saved(turn))
        self._seen = Stored(thread)
        self._turn: Turn | None = None
        """The turn whose responder is at work."""
        self._reply: asyncio.Task[None] | None = None
        """Ends with the reply that is under way, here or elsewhere."""
        self._ended_turns: weakref.WeakSet[Turn] = weakref.WeakSet()
        """Those whose reply somebody still holds, as a tool that is running does."""
        self._acting = asyncio.Lock()
        self._follow_if_running()

    @property
    def id(self) -> str:
        """The conversation's id."""
        return self._saver.thread.id

    @property
    def conversation(self) -> Conversation:
        """A valid snapshot of the thread as it stands, with the reply so far."""
        if not (self._turn or self._backlog):
            return self._stored().shown
        thread = self._backlog.onto(self._saver.thread)
        return self._turn.onto(thread) if self._turn else thread

    @property
    def is_replying(self) -> bool:
        """Whether a turn is under way, here or in another worker."""
        return self._state in (State.REPLYING, State.FOLLOWING)

    @property
    def save_error(self) -> Exception | None:
        """Why a reply that has ended is not in the store. It is None again once a retry succeeds."""
        return self._backlog.error

    def subscribe(self) -> Subscription:
        """Return an async iterator of the events from now on."""
        return self._subscribers.add(lambda: self.conversation)

    async def send(
        self,
        text: str,
        *parts: ConversationPart,
        id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        context: object = None,
    ) -> None:
        """Add the user's message, and return once it is saved. The reply streams in the background.

        `context` reaches the responder as `reply.context`, and is never stored. Raises BusyException during a turn. If
        the save fails, that is raised and nothing has changed.
        """
        message = from_the_user(text, parts, id, metadata)
        await self._tasks.finish(
            self._act(lambda thread: sent(thread, message, may_be_a_retry=id is not None), context)
        )

    async def edit(
        self,
        message_id: str,
        text: str,
        *parts: ConversationPart,
        id: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        context: object = None,
    ) -> None:
        """Send a new version of a user's message. The old one, and all that followed it, is kept as a branch."""
        message = from_the_user(text, parts, id, metadata)
        await self._tasks.finish(
            self._act(lambda thread: _versions.edited(thread, message_id, message), context, looks_first=True)
        )

    async def regenerate(self, message_id: str | None = None, *, context: object = None) -> None:
        """Write a new version of the last reply, or of the one with this id. The old one is kept as a branch."""
        await self._tasks.finish(
            self._act(lambda thread: _versions.regenerated(thread, message_id), context, looks_first=True)
        )

    async def switch(self, message_id: str, index: int) -> None:
        """Go to another version of a message, counted from 0, and save that."""
        await self._tasks.finish(
            self._act(lambda thread: _versions.switched(thread, message_id, index), None, looks_first=True)
        )

    async def decide(
        self, approval_id: str, *, approved: bool, reason: str | None = None, context: object = None
    ) -> None:
        """Answer an approval, and save that. With a message's last answer, the responder is called again.

        Raises ApprovalException if it is unknown or answered, and ConflictException if another process came first.
        """
        await self._tasks.finish(
            self._decide(lambda: Decision(self.conversation, approval_id, approved, reason), context)
        )

    async def annotate(self, /, **metadata: object) -> None:
        """Set members of the thread's metadata, such as `title`, also during a reply. None removes one."""
        await self._tasks.finish(self._annotate(to_json_value(metadata)))

    async def wait(self) -> None:
        """Return when the turn has ended. Raises the store's exception if its reply is not saved."""
        await self._reply_over(stop=False)
        if self.save_error:
            raise self.save_error

    async def stop(self) -> None:
        """Cancel the responder, if there is one, and keep the reply so far as interrupted. Raises as `wait` does."""
        if await self._reply_over(stop=True) and self.save_error:
            raise self.save_error

    async def _reply_over(self, *, stop: bool) -> bool:
        """Returns whether there was a turn. It queues behind a send or decision, whose turn may not have begun."""

        async def current() -> asyncio.Task[None] | None:
            async with self._acting:
                if stop and self._state is State.IDLE:
                    await self._look_again()
                if stop and self._turn:
                    self._turn.stop()
                elif stop and self._state is State.FOLLOWING:
                    return self._tasks.spawn(self._stop_elsewhere())
                return self._reply

        if reply := await self._tasks.finish(current()) if stop or self._tasks else None:
            await asyncio.wait([reply])
            if not reply.cancelled():
                reply.result()
        return bool(reply)

    async def _stop_elsewhere(self) -> None:
        """Asks until the reply ends, since a plain save of an older version takes the request away."""
        replies = self._stored().running
        while self._state is State.FOLLOWING and (following := self._reply) and replies & self._stored().running:
            await self._saver.update(lambda _: self._stored().asked_to_stop(replies))
            await asyncio.wait([following], timeout=self._context.tick_seconds)
        self._follow_if_running()

    async def _annotate(self, metadata: Mapping[str, Any]) -> None:
        self._require_open()
        await self._look_again()
        await self._saver.update(lambda thread: annotated(thread, metadata), creates=False)
        self._subscribers.resync()

    async def _decide(self, as_seen: Callable[[], Decision], context: object) -> None:
        try:
            decision = as_seen()
        except ApprovalException as error:
            if error.code != "unknown_approval":
                raise
            await self._look_again()  # another worker may have asked
            decision = as_seen()
        changes = self._saver.outside_changes

        def decided(thread: Conversation) -> Outcome:
            return decision.made_in(thread, has_changed_elsewhere=self._saver.outside_changes != changes)

        while True:
            with suppress(BusyException):
                return await self._act(decided, context)
            if self._reply:
                await asyncio.wait([self._reply])

    async def _look_again(self) -> None:
        """Takes in what other workers have written. A turn's own saves do that while it runs."""
        if self._saver.is_stored and self._state in (State.IDLE, State.FOLLOWING):
            await self._saver.refresh()
            self._follow_if_running()

    async def _act(
        self, action: Callable[[Conversation], Outcome], context: object, *, looks_first: bool = False
    ) -> None:
        """`looks_first` is for an action on a message, which another worker may have written."""
        outcome: Outcome
        turn: Turn | None = None

        def change(_: Conversation) -> Conversation:
            nonlocal outcome, turn
            stored = self._stored()
            self._set_following(is_running := stored.is_running)
            outcome = action(stored.shown)
            if is_running:
                raise BusyException("another worker is still writing a reply: wait for it, or stop it")
            turn = self._new_turn(outcome, context) if outcome.calls_responder else None
            return turn.opening if turn else outcome.conversation

        async with self._acting:
            self._require_open()
            if self._state is State.REPLYING:
                raise BusyException("a reply is still being written: wait for it, or stop it")
            await self._backlog.save()
            if self._state is State.FOLLOWING or (looks_first and self._saver.is_stored):
                await self._saver.refresh()
            await self._saver.update(change)
            if outcome.event:
                self._subscribers.emit(outcome.event)
            else:
                self._subscribers.resync()
            if turn:
                self._begin(turn)

    def _new_turn(self, outcome: Outcome, given: object) -> Turn:
        return Turn(outcome, given, self._context, self._saver, self._tasks, self._subscribers, self._on_late_result)

    def _begin(self, turn: Turn) -> None:
        if self._state is State.IDLE:
            self._state = State.REPLYING
        else:  # the session has ended during the save
            turn.stop()
        self._turn, self._reply = turn, self._tasks.spawn(self._take(turn))
        self._subscribers.emit(MessageAdded(turn.own.messages[-1]))

    async def _take(self, turn: Turn) -> None:
        try:
            await turn.run()
            self._turn = None
            self._ended_turns.add(turn)
            self._backlog.add(turn)
            await self._backlog.save_patiently()
        finally:
            self._turn = self._reply = None
            if self._state is State.REPLYING:
                self._state = State.IDLE
        self._subscribers.emit(TurnCompleted(turn.own.messages[-1]))
        self._follow_if_running()

    def _on_work(self) -> None:
        (self._context.at_work.add if self._tasks else self._context.at_work.discard)(self)
        if self._saver.is_stored:
            self._context.empty.pop(self.id, None)

    def _on_turn_saved(self, turn: Turn) -> None:
        if turn.wrote_alone:
            self._seen = Stored(self._saver.thread, is_settled=True)
        if self._state is not State.REPLYING:
            self._subscribers.resync()
            self._follow_if_running()

    def _on_late_result(self, turn: Turn) -> None:
        if self._saver.is_deleted or not self._backlog.add(turn):
            raise RuntimeError("this reply's turn has ended, and its thread is closed")
        self._subscribers.resync()
        self._tasks.spawn(self._backlog.save_patiently())

    def _on_outside_change(self) -> None:
        if self._saver.is_deleted:
            self._wind_down(State.DELETED)
            self._tasks.spawn(self._end_subscriptions())
        else:
            self._subscribers.resync()
            self._follow_if_running()

    def _stored(self) -> Stored:
        if self._seen.thread is not (thread := self._backlog.onto(self._saver.thread)):
            self._seen = Stored(thread)
        return self._seen

    def _follow_if_running(self) -> None:
        if self._state in (State.IDLE, State.FOLLOWING):
            self._set_following(self._stored().is_running)

    def _set_following(self, is_running: bool) -> None:
        if is_running and self._state is State.IDLE:
            self._state, self._reply = State.FOLLOWING, self._tasks.spawn(self._follow())
        elif not is_running and self._state is State.FOLLOWING and self._reply:
            self._reply.cancel()
            self._state, self._reply = State.IDLE, None
            self._subscribers.resync()
            for message in self.conversation.messages[-1:]:
                self._subscribers.emit(TurnCompleted(message))

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(self._context.tick_seconds)
            with suppress(Exception):  # a store that stays away lets the lease lapse
                await self._saver.refresh()
            self._follow_if_running()

    def _require_open(self) -> None:
        if self._state is State.DELETED:
            raise deleted()
        if self._state is State.CLOSED:
            raise RuntimeError(CLOSED)

    def _wind_down(self, state: State) -> None:
        if self._state is State.FOLLOWING and self._reply:
            self._reply.cancel()
            self._reply = None
        if self._state is not State.DELETED:
            self._state = state
        if self._turn:
            self._turn.stop()
        self._backlog.stop_retrying()

    async def _end_subscriptions(self) -> None:
        if self._reply:
            await asyncio.wait([self._reply])
        self._subscribers.end()

    # What Threads does with its sessions.

    @property
    def _is_stored(self) -> bool:
        return self._saver.is_stored

    async def _refresh(self) -> bool:
        """Takes in what other workers have written, and returns whether the thread still exists."""
        if self._state is State.FOLLOWING or not self._tasks:
            await self._look_again()
        return self._state is not State.DELETED

    async def _discard(self) -> None:
        """Nothing is saved from here on. Returns when no save is under way."""
        self._saver.is_deleted = True
        self._backlog.discard()
        self._wind_down(State.DELETED)
        await self._tasks.join()
        self._subscribers.end()

    async def _close(self) -> None:
        """Saves what is left, and raises if that fails."""
        tools = asyncio.gather(*(turn.let_tools_finish() for turn in self._ended_turns))
        self._wind_down(State.CLOSED)
        await tools
        await self._tasks.join()
        self._backlog.seal()
        await self._backlog.save_patiently()
        self._subscribers.end()
        if self.save_error and not self._saver.is_deleted:
            log.error("the last reply of conversation %r is lost: %s", self.id, self.save_error)
            raise self.save_error
