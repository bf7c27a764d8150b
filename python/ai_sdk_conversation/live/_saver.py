"""Keeping the store in step with one thread."""

import asyncio
from collections.abc import Callable

from .. import Conversation
from .._shared.native import digest
from ..stores import AsyncStore, ConflictException

_ATTEMPTS = 50
"""How often in a row a save may lose to other writers before it gives up."""


def deleted() -> ConflictException:
    return ConflictException("the conversation has been deleted")


class Saver:
    """Saves by compare-and-swap, and redoes a change on top of whatever another writer has stored meanwhile."""

    def __init__(
        self,
        store: AsyncStore,
        thread: Conversation,
        *,
        is_stored: bool,
        on_change: Callable[[], None],
        on_failure: Callable[[Exception], None],
    ) -> None:
        self._store, self._on_change, self._on_failure = store, on_change, on_failure
        self._lock = asyncio.Lock()
        self.thread = thread
        """The thread as it was last saved or loaded."""
        self.outside_changes = 0
        self.is_deleted = False
        self._expected = thread if is_stored else None
        self._doubted: Conversation | None = None
        """New messages whose save raised, and may have happened all the same. The next save takes their place."""

    @property
    def is_stored(self) -> bool:
        return self._expected is not None

    async def update(self, change: Callable[[Conversation], Conversation], *, creates: bool = True) -> Conversation:
        """Save what `change` makes of the thread, and return that. `change` is called again after each conflict.

        Unless it `creates`, the change of a thread that is not stored yet waits for its first save.
        """
        async with self._lock:
            if not (creates or self.is_stored or self.is_deleted):
                self.thread = change(self.thread)
                return self.thread
            for attempts_left in reversed(range(_ATTEMPTS)):
                if self.is_deleted:
                    raise deleted()
                if (new := change(self.thread)) is self._expected:
                    break
                try:
                    if await self._swap(new, may_lose=attempts_left > 0):
                        break
                except Exception as error:
                    self._on_failure(error)
                    raise
            return new

    async def refresh(self) -> None:
        """Take in what other writers have stored."""
        async with self._lock:
            await self._load()

    async def _swap(self, new: Conversation, *, may_lose: bool) -> bool:
        """Returns whether it was saved. If not, the thread has been loaded again."""
        try:
            await self._store.save(new, expected=self._expected)
        except ConflictException:
            await self._load()
            if self.is_deleted:
                raise deleted() from None
            if may_lose:
                return False
            raise
        except Exception:
            # Only new messages have ids that are ours alone. Another writer could make any other change too.
            if len(new.messages) > len(self.thread.messages):
                self._doubted = new
            raise
        self.thread = self._expected = new
        self._doubted = None
        return True

    async def _load(self) -> None:
        loaded = await self._store.load(self.thread.id)
        if _same(loaded, self._expected):
            return
        if loaded is None:
            self.is_deleted = True
        elif _same(loaded, self._doubted):
            self._expected = loaded
            return
        else:
            self.thread = self._expected = loaded
        self.outside_changes += 1
        self._on_change()


def _same(one: Conversation | None, other: Conversation | None) -> bool:
    return one is other or (one is not None and other is not None and digest(one) == digest(other))
