"""Telling subscribers, through queues that neither block the writer nor grow without bound."""

import asyncio
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from .. import Conversation
from .._shared.native import json_of
from ._events import Delta, Event, MessageAdded, MessageUpdated, Resync, SaveFailed, TurnCompleted

_MAX_EVENTS = 2048
_MAX_SIZE = 8 << 20


def _size_of(event: Event) -> int:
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


class Subscribers:
    """The subscriptions of one session. One that is dropped is forgotten."""

    def __init__(self) -> None:
        self._subscriptions: weakref.WeakSet[Subscription] = weakref.WeakSet()
        self._is_ended = False

    def add(self, current: Callable[[], Conversation]) -> Subscription:
        self._subscriptions.add(subscription := Subscription(current))
        if self._is_ended:
            subscription._end()
        return subscription

    @property
    def is_anyone_keeping_up(self) -> bool:
        """Whether a change is worth announcing. One that has missed events will be told the whole anyway."""
        return any(not (each._has_missed or each._is_ended) for each in self._subscriptions)

    def emit(self, event: Event) -> None:
        if self._subscriptions:
            size = _size_of(event)
            for subscription in self._subscriptions:
                subscription._put(event, size)

    def resync(self) -> None:
        """Tell each to start again from the conversation as it stands when they read."""
        for subscription in self._subscriptions:
            subscription._resync()

    def end(self) -> None:
        self._is_ended = True
        for subscription in self._subscriptions:
            subscription._end()
