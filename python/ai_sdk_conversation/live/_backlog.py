"""The turns that have ended and are not in the store yet."""

import asyncio
from collections.abc import Callable
from math import inf

from .. import Conversation
from ._context import Tasks, clock, log, within
from ._saver import Saver
from ._turn import Turn

_PATIENCE_SECONDS = 2
"""How long a caller waits for a failing save, which then goes on in the background."""
_FIRST_DELAY, _LONGEST_DELAY = 0.05, 2


class Backlog:
    """Retries their saves with backoff. `on_saved` is called with each turn once it is stored."""

    def __init__(self, saver: Saver, tasks: Tasks, on_saved: Callable[[Turn], None]) -> None:
        self._saver, self._tasks, self._on_saved = saver, tasks, on_saved
        self._turns: list[Turn] = []
        self._retrying: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._is_sealed = False
        self.error: Exception | None = None
        """Why the last attempt failed, until one succeeds."""

    def __bool__(self) -> bool:
        return bool(self._turns)

    def onto(self, thread: Conversation) -> Conversation:
        for turn in self._turns:
            thread = turn.onto(thread)
        return thread

    def add(self, turn: Turn) -> bool:
        """Returns False once the backlog is sealed."""
        if turn not in self._turns and not self._is_sealed:
            self._turns.append(turn)
        return not self._is_sealed

    async def save(self) -> None:
        """Tries once, and raises if that fails."""
        while self._turns:
            turn = self._turns[0]
            try:
                await turn.save()
            except Exception as error:
                self.error = error if self._turns else None
                raise
            if turn.is_saved and turn in self._turns:
                self._turns.remove(turn)
                self._on_saved(turn)
        self.error = None

    async def save_patiently(self) -> None:
        """Tries for a short while. What is left then is saved in the background, until the session closes."""
        await self._retry(_PATIENCE_SECONDS, asyncio.Event())
        if self._turns and not self._saver.is_deleted:
            log.warning("a reply in conversation %r is not saved yet: %s", self._saver.thread.id, self.error)
            if not (self._closing.is_set() or (self._retrying and not self._retrying.done())):
                self._retrying = self._tasks.spawn(self._retry(inf, self._closing))

    def stop_retrying(self) -> None:
        self._closing.set()

    def seal(self) -> None:
        """Takes no more turns."""
        self._is_sealed = True

    def discard(self) -> None:
        """Forgets these turns and any later one, whose thread the user has deleted."""
        self._turns, self.error, self._is_sealed = [], None, True

    async def _retry(self, seconds: float, give_up: asyncio.Event) -> None:
        deadline, delay = clock() + seconds, _FIRST_DELAY
        while not give_up.is_set():
            try:
                return await self.save()
            except Exception:
                if self._saver.is_deleted or clock() + delay > deadline:
                    return
            await within(delay, give_up)
            delay = min(2 * delay, _LONGEST_DELAY)
