from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, ParamSpec, Self, TypeVar, cast
from weakref import WeakKeyDictionary

from .. import Conversation, ConversationMessage
from ._contract import ANY, FAST_FORWARD, ConversationStore, Expected, ScopedStore
from ._errors import StoreException
from ._queries import Where, count_of, first, newest, summary_of
from ._search import SearchHit, compiled, hits_by_loading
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
    """A store's methods as coroutines that run off the event loop. A call that is cancelled still finishes.

    Over a store that has only the four methods, `messages`, `search` and `where` work by listing and loading.
    """

    def __init__(self, store: ConversationStore) -> None:
        self._store = store
        self._full = store if isinstance(store, ScopedStore) else None

    @staticmethod
    def over(store: "ConversationStore | AsyncStore") -> "AsyncStore":
        """Return a plain store as an async one. One whose methods are coroutines already is returned as it is."""
        from inspect import iscoroutinefunction

        return (
            cast(AsyncStore, store) if iscoroutinefunction(store.save) else AsyncStore(cast(ConversationStore, store))
        )

    async def list(
        self,
        *,
        limit: int | None = None,
        after: ConversationSummary | None = None,
        where: Mapping[str, object] | None = None,
    ) -> Sequence[ConversationSummary]:
        """As `ScopedStore.list`."""
        if not (wanted := Where.of(where)):
            return await _in_thread(self._store.list, limit=limit, after=after)
        if self._full is not None:
            return await _in_thread(self._full.list, limit=limit, after=after, where=where)
        return await _in_thread(lambda: first(wanted.among(self._store.list(after=after)), limit))

    async def messages(self, id: str, *, last: int, before: str | None = None) -> Sequence[ConversationMessage]:
        """As `ScopedStore.messages`."""
        if self._full is not None:
            return await _in_thread(self._full.messages, id, last=last, before=before)
        return newest(await self.load(id), count_of(last, "last"), before)

    async def search(self, text: str, *, limit: int | None = 50, after: SearchHit | None = None) -> Sequence[SearchHit]:
        """As `ScopedStore.search`."""
        if self._full is not None:
            return await _in_thread(self._full.search, text, limit=limit, after=after)
        if not (search := compiled(text)):
            return []
        summaries = await self.list(after=summary_of(after))
        return await _in_thread(first, hits_by_loading(summaries, self._store.load, search), limit)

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

    async def delete(self, id: str, *, expected: Expected = ANY) -> bool:
        """As `ScopedStore.delete`."""
        given = {} if expected is ANY else {"expected": expected}
        return await _in_thread(self._store.delete, id, **given)

    async def clear(self) -> int:
        """As `ScopedStore.clear`."""
        return await _in_thread(cast(ScopedStore, self._store).clear)

    async def prune(self, *, before: datetime) -> int:
        """As `ScopedStore.prune`."""
        return await _in_thread(cast(ScopedStore, self._store).prune, before=before)

    def scoped(self, name: str) -> Self:
        """Return the same over a scoped view of the store."""
        return type(self)(cast(ScopedStore, self._store).scoped(name))

    async def scopes(self) -> Sequence[str]:
        """As `ScopedStore.scopes`."""
        return await _in_thread(cast(ScopedStore, self._store).scopes)

    async def faults(self) -> Sequence[StoreException]:
        """As `ScopedStore.faults`."""
        return await _in_thread(cast(ScopedStore, self._store).faults)
