from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, ParamSpec, Self, TypeVar, cast
from weakref import WeakKeyDictionary

from .. import Conversation
from ._contract import FAST_FORWARD, ConversationStore, Expected, ScopedStore
from ._errors import StoreException
from ._summary import ConversationSummary

if TYPE_CHECKING:
    from concurrent.futures import Executor

P = ParamSpec("P")
T = TypeVar("T")

_THREADS = 32
_executors: "WeakKeyDictionary[object, Executor]" = WeakKeyDictionary()
"""One for each event loop. Its threads end when the loop is freed."""


async def _in_thread(call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """The loop's default executor would not do: a few slow tools in `asyncio.to_thread` fill it, and stop all saves."""
    # These are slow to import, and whoever awaits this has them already.
    import asyncio
    import contextvars
    from concurrent.futures import ThreadPoolExecutor

    if (loop := asyncio.get_running_loop()) not in _executors:
        _executors[loop] = ThreadPoolExecutor(_THREADS, "aiconv-store")
    context = contextvars.copy_context()
    return await loop.run_in_executor(_executors[loop], lambda: context.run(call, *args, **kwargs))


class AsyncStore:
    """A store's methods as coroutines that run off the event loop. A call that is cancelled still finishes."""

    def __init__(self, store: ConversationStore) -> None:
        self._store = store

    async def list(
        self, *, limit: int | None = None, after: ConversationSummary | None = None
    ) -> Sequence[ConversationSummary]:
        """As `ConversationStore.list`."""
        return await _in_thread(self._store.list, limit=limit, after=after)

    async def load(self, id: str) -> Conversation | None:
        """As `ConversationStore.load`."""
        return await _in_thread(self._store.load, id)

    async def save(
        self, conversation: Conversation, *, expected: Expected = FAST_FORWARD, updated_at: datetime | None = None
    ) -> None:
        """As `ConversationStore.save`."""
        # An app's own store gets a plain save as a plain save, whatever its default is called.
        given = {} if expected is FAST_FORWARD else {"expected": expected}
        await _in_thread(self._store.save, conversation, updated_at=updated_at, **given)

    async def delete(self, id: str) -> bool:
        """As `ConversationStore.delete`."""
        return await _in_thread(self._store.delete, id)

    def scoped(self, name: str) -> Self:
        """Return the same over a scoped view of the store."""
        return type(self)(cast(ScopedStore, self._store).scoped(name))

    async def scopes(self) -> Sequence[str]:
        """As `ScopedStore.scopes`."""
        return await _in_thread(cast(ScopedStore, self._store).scopes)

    async def faults(self) -> Sequence[StoreException]:
        """As `ScopedStore.faults`."""
        return await _in_thread(cast(ScopedStore, self._store).faults)
