"""What a subscriber hears, through a queue that neither blocks the writer nor grows without bound."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias

from .. import Conversation, ConversationMessage
from .._shared.native import json_of


@dataclass(frozen=True, slots=True)
class MessageAdded:
    message: ConversationMessage


@dataclass(frozen=True, slots=True)
class Delta:
    """More text for a part of the reply, which may be new. A subscriber that lags gets several as one."""

    message_id: str
    part_id: str
    kind: Literal["text", "reasoning"]
    text: str


@dataclass(frozen=True, slots=True)
class MessageUpdated:
    """A message has changed in any other way. It is given whole."""

    message: ConversationMessage


@dataclass(frozen=True, slots=True)
class TurnCompleted:
    """The turn has ended, as the message's status says, and the session takes the next."""

    message: ConversationMessage


@dataclass(frozen=True, slots=True)
class SaveFailed:
    """The store refused a save. A reply goes on, and stays in memory."""

    error: Exception


@dataclass(frozen=True, slots=True)
class Resync:
    """Events were missed, or the thread was changed elsewhere. Start again from this conversation."""

    conversation: Conversation


Event: TypeAlias = MessageAdded | Delta | MessageUpdated | TurnCompleted | SaveFailed | Resync

_MAX_EVENTS = 2048
_MAX_SIZE = 8 << 20


def size_of(event: Event) -> int:
    match event:
        case Delta():
            return 64 + len(event.text)
        case MessageAdded() | MessageUpdated() | TurnCompleted():
            return len(json_of(event.message))
    return 0


@dataclass(slots=True)
class _Queued:
    event: Event
    size: int
    more_text: list[str]


class Subscription:
    """An async iterator of a session's events from now on. It ends when the thread is deleted or closed."""

    def __init__(self, current: Callable[[], Conversation]) -> None:
        self._current: Callable[[], Conversation] | None = current  # holds the session, so that it is not released
        self._queue: deque[_Queued] = deque()
        self._size = 0
        self._has_missed = False
        self._is_ended = False
        self._changed = asyncio.Event()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while not (self._queue or self._has_missed or self._is_ended):
            self._changed.clear()
            await self._changed.wait()
        if self._has_missed and self._current:
            self._has_missed = False
            return Resync(self._current())
        if not self._queue:
            raise StopAsyncIteration
        queued = self._queue.popleft()
        self._size -= queued.size
        if isinstance(event := queued.event, Delta) and queued.more_text:
            return replace(event, text="".join([event.text, *queued.more_text]))
        return event

    async def aclose(self) -> None:
        """Stop listening. Dropping the subscription does the same."""
        self._queue.clear()
        self._current = None
        self._end()

    def _end(self) -> None:
        self._is_ended = True
        self._changed.set()

    def _put(self, event: Event, size: int) -> None:
        if self._is_ended:
            return
        last = self._queue[-1] if self._queue else None
        if last and isinstance(event, Delta) and isinstance(last.event, Delta) and last.event.part_id == event.part_id:
            last.more_text.append(event.text)
            last.size += size
        else:
            self._queue.append(_Queued(event, size, []))
        self._size += size
        self._changed.set()
        if self._has_missed or len(self._queue) > _MAX_EVENTS or (last and self._size > _MAX_SIZE):
            self._resync()

    def _resync(self) -> None:
        """Keeps only what a snapshot cannot tell. The rest will be in the Resync's, and must not come twice."""
        if self._is_ended:
            return
        notices = (each for each in self._queue if isinstance(each.event, SaveFailed | TurnCompleted))
        newest = {type(each.event): each for each in notices}
        self._queue = deque(each for each in self._queue if each is newest.get(type(each.event)))
        self._size = sum(each.size for each in self._queue)
        self._has_missed = True
        self._changed.set()
