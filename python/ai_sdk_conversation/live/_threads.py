"""The open threads of one store."""

import asyncio
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, Self

from .. import Conversation
from .._shared.text import quoted
from ..stores import AsyncStore, ConflictException, ConversationStore, ConversationSummary
from ._context import Context, Responder
from ._draft import random_id
from ._lease import MAX_SECONDS
from ._session import CLOSED, ChatSession

_MAX_EMPTY = 1000
"""How many threads with no message yet can be opened by id though nobody holds them."""


class Threads:
    """Opens a store's conversations as sessions whose replies come from `respond(conversation, reply)`.

    Use it with `async with`. Leaving the block stops the replies that are still streaming, and saves them. While one
    streams, it is saved every `checkpoint_seconds`, and other workers take it for dead `lease_seconds` after a save.
    """

    def __init__(
        self,
        store: ConversationStore | AsyncStore,
        respond: Responder,
        *,
        checkpoint_seconds: float = 0.5,
        lease_seconds: float = 10,
    ) -> None:
        if not checkpoint_seconds > 0:
            raise ValueError("checkpoint_seconds must be more than zero")
        if not 0 < lease_seconds <= MAX_SECONDS:
            raise ValueError(f"lease_seconds must be more than zero, and at most {MAX_SECONDS}")
        self._store = AsyncStore.over(store)
        self._context = Context(self._store, respond, checkpoint_seconds, lease_seconds)
        # A session that is idle lives only as long as somebody holds it.
        self._sessions: weakref.WeakValueDictionary[str, ChatSession] = weakref.WeakValueDictionary()
        self._every_session: weakref.WeakSet[ChatSession] = weakref.WeakSet()
        """Also those of deleted threads, which may still be winding down."""
        self._deleting: dict[str, asyncio.Task[bool]] = {}
        self._is_closed = False

    async def new(self, *, id: str | None = None, metadata: Mapping[str, Any] | None = None) -> ChatSession:
        """Return an empty thread of its own. Its first message saves it. Raises ConflictException if `id` is taken."""
        self._require_open()
        thread = Conversation(id=random_id("conv") if id is None else id, metadata=metadata, messages=[])
        # Another caller may have made it during the look at the store.
        if id is not None and (await self._has(thread.id) or thread.id in self._sessions):
            raise ConflictException(f"conversation {quoted(id)} exists already: open it")
        session = self._session(thread, is_stored=False)
        empty = self._context.empty
        empty[session.id] = session
        if len(empty) > _MAX_EMPTY:
            del empty[next(iter(empty))]
        return session

    async def _has(self, id: str) -> bool:
        try:
            return bool(await self.open(id))
        except KeyError:
            return False

    async def open(self, id: str) -> ChatSession:
        """Return a thread's session, or raise KeyError.

        A reply that another worker is writing is shown as running. One whose lease has lapsed is shown as
        interrupted, and nothing is written until the user acts.
        """
        self._require_open()
        if deletion := self._deleting.get(id):
            await asyncio.wait([deletion])
        if session := self._sessions.get(id):
            if await session._refresh():
                return session
            if self._sessions.get(id) is session:
                del self._sessions[id]
        stored = await self._store.load(id)
        self._require_open()
        if stored is None:
            raise KeyError(id)
        # Another caller may have opened it during the load.
        return self._sessions.get(id) or self._session(stored, is_stored=True)

    async def list(
        self,
        *,
        limit: int | None = None,
        after: ConversationSummary | None = None,
        where: Mapping[str, object] | None = None,
    ) -> Sequence[ConversationSummary]:
        """Return the store's summaries, newest first."""
        if where:
            return await self._store.list(limit=limit, after=after, where=where)
        return await self._store.list(limit=limit, after=after)

    async def delete(self, id: str) -> bool:
        """Remove a thread and stop its reply, and return whether it was stored. Its session cannot save again."""
        self._require_open()
        if id not in self._deleting:
            self._deleting[id] = asyncio.create_task(self._delete(id))
        return await asyncio.shield(self._deleting[id])

    async def _delete(self, id: str) -> bool:
        try:
            # The session is discarded only once the store has agreed, or a failed delete would lose its reply.
            is_new = (session := self._sessions.get(id)) is not None and not session._is_stored
            was_stored = await self._store.delete(id)
            self._context.empty.pop(id, None)
            if session := self._sessions.pop(id, None):
                await session._discard()
            # Only a first save can bring a thread back, and one may have been under way.
            return (is_new and await self._store.delete(id)) or was_stored
        finally:
            del self._deleting[id]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_closed = True
        closings = [session._close() for session in self._every_session]
        closed = asyncio.gather(*closings, return_exceptions=True)
        pending: Sequence[asyncio.Future[Any]] = [closed, *self._deleting.values()]
        await asyncio.wait(pending)
        self._context.empty.clear()
        if failure := next(filter(None, closed.result()), None):
            raise failure

    def _session(self, conversation: Conversation, *, is_stored: bool) -> ChatSession:
        session = self._sessions[conversation.id] = ChatSession(self._context, conversation, is_stored=is_stored)
        self._every_session.add(session)
        return session

    def _require_open(self) -> None:
        if self._is_closed:
            raise RuntimeError(CLOSED)
