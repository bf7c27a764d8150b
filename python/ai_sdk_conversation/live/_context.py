"""What the sessions of one Threads share, and the tasks in which they work."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from .. import Conversation
from ..stores import AsyncStore
from ._reply import Reply

Responder: TypeAlias = Callable[[Conversation, Reply], Awaitable[object]]
T = TypeVar("T")

log = logging.getLogger("ai_sdk_conversation.live")


@dataclass(frozen=True)
class Context:
    store: AsyncStore
    respond: Responder
    checkpoint_seconds: float
    lease_seconds: float
    at_work: set[object] = field(default_factory=set)
    """The sessions that have a task, and must live though nobody holds them."""
    empty: dict[str, object] = field(default_factory=dict)
    """The sessions that are in no store yet, by id and oldest first."""

    @property
    def renewal_seconds(self) -> float:
        """A lease is renewed this often, so that it outlasts a few failed saves."""
        return self.lease_seconds / 4

    @property
    def tick_seconds(self) -> float:
        """How often a running reply is looked at, by its writer and by those who follow it."""
        return min(self.checkpoint_seconds, self.renewal_seconds)


class Tasks:
    """The work of one session. `on_change` is called whenever a task begins or ends."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()
        self._on_change = on_change

    def __bool__(self) -> bool:
        return bool(self._tasks)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._on_done)
        self._on_change()
        return task

    async def finish(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs `work` to its end even if the caller is cancelled. A save cut short would leave us out of step."""
        await asyncio.wait([task := self.spawn(work)])
        return task.result()

    async def join(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    def _on_done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()  # its caller may be gone, and the subscribers were told
        self._on_change()


def clock() -> float:
    return asyncio.get_running_loop().time()


async def within(seconds: float, event: asyncio.Event) -> None:
    """Returns when the event is set, or the time is up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
