"""One call of the responder: its lease, its checkpoints, its claims and its end."""

import asyncio
import inspect
from collections.abc import Callable
from contextlib import suppress
from math import inf

from .. import Conversation, ToolCallPart, ToolResultPart, approvals
from .._shared.calls import call_of, is_synthetic
from .._shared.native import changed_messages, place_of
from . import _endings
from ._actions import Outcome
from ._context import Context, Tasks, clock, log, within
from ._draft import Draft
from ._events import MessageUpdated
from ._lease import Lease
from ._merge import merged, without_stand_ins
from ._reply import Reply
from ._saver import Saver
from ._subscribers import Subscribers
from ._versions import as_asked

_GRACE_SECONDS = 5
"""How long a stop waits for a claimed tool, and then again for the cancelled responder."""
_ENDED = "this reply's turn has ended"


class Turn:
    """A turn keeps its own view: the thread as it found it, with its reply. Each save puts that onto the stored one."""

    def __init__(
        self,
        outcome: Outcome,
        given: object,
        context: Context,
        saver: Saver,
        tasks: Tasks,
        subscribers: Subscribers,
        on_late_result: Callable[["Turn"], None],
    ) -> None:
        self._context, self._saver, self._tasks, self._subscribers = context, saver, tasks, subscribers
        self._on_late_result = on_late_result
        self._start = outcome.conversation
        self._draft = Draft(self._start, subscribers, outcome.reply_extra)
        self._given, self._decisions = given, outcome.decisions
        self._ended: Conversation | None = None
        self._saved = self._draft.conversation
        """The own view that was last saved."""
        self._renewed_at = -inf
        self.opening = self._leased(self._saved)
        """What the session saves to begin the turn."""
        self._written: Conversation | None = self.opening
        """The stored thread, as long as it holds nothing that the own view lacks."""
        self._has_claimed = False
        self._running_tools: set[str] = set()
        self._tool_ended, self._save_now, self._stopping = asyncio.Event(), asyncio.Event(), asyncio.Event()

    @property
    def reply_id(self) -> str:
        return self._draft.id

    @property
    def own(self) -> Conversation:
        return self._ended or self._draft.conversation

    @property
    def has_ended(self) -> bool:
        return self._ended is not None

    @property
    def is_saved(self) -> bool:
        return self._saved is self._ended

    @property
    def wrote_alone(self) -> bool:
        """Whether the stored thread is just what this turn made it."""
        return self._saver.thread is self._written

    def onto(self, thread: Conversation) -> Conversation:
        return self.own if thread is self._written else merged(self._start, self.own, thread, self.reply_id)

    def stop(self) -> None:
        self._stopping.set()

    def require_open(self) -> None:
        if self.has_ended:
            raise RuntimeError(_ENDED)

    async def run(self) -> None:
        """Returns when the reply has ended. The session saves that."""
        responding, stopped = asyncio.create_task(self._respond()), asyncio.create_task(self._stopping.wait())
        checkpoints = asyncio.create_task(self._checkpoints())
        try:
            await asyncio.wait([responding, stopped], return_when=asyncio.FIRST_COMPLETED)
            if not responding.done():
                responding.add_done_callback(lambda _: self._tool_ended.set())
                await self.let_tools_finish(unless=responding.done)
            if was_stopped := responding.cancel():
                await asyncio.wait([responding], timeout=_GRACE_SECONDS)
        finally:
            for task in (responding, stopped, checkpoints):
                task.cancel()
        self._draft.end_part()
        draft = self._draft.conversation
        if was_stopped or responding.cancelled():
            self._ended = _endings.interrupted(draft)
        elif error := responding.result():
            self._ended = _endings.failed(draft, error)
        else:
            self._ended = _endings.finished(draft, has_claimed=self._has_claimed)
        if self.wrote_alone:
            for index, _ in changed_messages(draft, self._ended):
                self._subscribers.emit(MessageUpdated(self._ended.messages[index]))
        else:
            self._subscribers.resync()

    async def let_tools_finish(self, unless: Callable[[], bool] = lambda: False) -> None:
        """Waits a while for the claimed tools, whose effect nobody would know of without their results."""
        deadline = clock() + _GRACE_SECONDS
        while self._running_tools and not unless() and (left := deadline - clock()) > 0:
            self._tool_ended.clear()
            await within(left, self._tool_ended)

    async def save(self) -> None:
        await self._update(lambda conversation: conversation)

    async def claim(self, call_id: str, policy_version: str) -> ToolCallPart:
        self._require_wanted()
        approvals.verify(self.own, call_id, policy_version=policy_version)
        call = (await self._tasks.finish(self._save_claim(call_id, policy_version))).tool_call(call_id)
        self._require_wanted()
        self._running_tools.add(call_id)
        return call

    def note_result(self, call_id: str) -> None:
        self._running_tools.discard(call_id)
        self._tool_ended.set()
        self._save_now.set()

    def add_late(self, result: ToolResultPart) -> None:
        """Takes the result of a tool that has outlived the turn."""
        call = call_of(self.own, result.call_id)
        if not call or not all(is_synthetic(each.part) for each in call.final_results):
            raise RuntimeError(_ENDED)
        reply = self.own.messages[-1]
        ended = without_stand_ins(self.own.with_message(reply.replace(parts=[*reply.parts, result])), [result])
        self._on_late_result(self)
        self._ended = ended
        self.note_result(result.call_id)

    async def _respond(self) -> BaseException | None:
        reply, self._given = Reply(self._draft, self, self._given, self._decisions), None
        history = self._start if self._decisions else as_asked(self._start)
        try:
            if not inspect.isawaitable(work := self._context.respond(history, reply)):
                raise TypeError(f"the responder must be an async function, but it returned {type(work).__name__}")
            await work
        except (asyncio.CancelledError, KeyboardInterrupt, SystemExit, GeneratorExit):
            raise
        except BaseException as error:
            log.exception("the responder failed in conversation %r", self._start.id)
            return error
        return None

    async def _checkpoints(self) -> None:
        while True:
            await within(self._context.tick_seconds, self._save_now)
            self._save_now.clear()
            if self.own is not self._saved or clock() - self._renewed_at >= self._context.renewal_seconds:
                with suppress(Exception):  # the subscribers were told, and the next checkpoint tries again
                    await self._tasks.finish(self.save())

    async def _save_claim(self, call_id: str, policy_version: str) -> Conversation:
        """Verifies the call against the stored thread, in the same step that saves the mark."""
        is_marked = False

        def claimed(conversation: Conversation) -> Conversation:
            nonlocal is_marked
            is_marked = False
            self.require_open()
            conversation = approvals.claim(conversation, call_id, policy_version=policy_version)
            is_marked = True
            return conversation

        try:
            await self._update(claimed)
            return self._saver.thread
        finally:
            # A save that raised may have happened, so the call is closed like any other whose outcome is unknown.
            if is_marked and not (self.has_ended or self._stopping.is_set()):
                self._draft.mark_claimed(call_id)
                self._has_claimed = True

    async def _update(self, change: Callable[[Conversation], Conversation]) -> None:
        own, is_alone = self.own, True

        def next_version(thread: Conversation) -> Conversation:
            nonlocal own, is_alone
            own, is_alone = self.own, thread is self._written
            if not is_alone and self._is_asked_to_stop(thread):
                self.stop()
            new = change(self.onto(thread))
            if place_of(new, self.reply_id) is None:  # an edit elsewhere has displaced the reply
                self.stop()
                return new
            return new if self.has_ended else self._leased(new)

        try:
            written = await self._saver.update(next_version)
        except BaseException:
            self._renewed_at = -inf
            raise
        self._saved, self._written = own, written if is_alone else None
        if self.is_saved:
            self._start = own

    def _leased(self, conversation: Conversation) -> Conversation:
        self._renewed_at = clock()
        return Lease.from_now(self._context.lease_seconds).put_on(conversation, self.reply_id)

    def _is_asked_to_stop(self, thread: Conversation) -> bool:
        try:
            lease = Lease.of(thread.message(self.reply_id))
        except KeyError:
            return False
        return lease is not None and lease.is_stop_asked

    def _require_wanted(self) -> None:
        """No tool begins after a stop, which is about to cancel the responder in any case."""
        self.require_open()
        if self._stopping.is_set():
            raise asyncio.CancelledError
