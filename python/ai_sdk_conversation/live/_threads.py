"""The open threads of one store."""

import asyncio
import inspect
import weakref
from collections.abc import Sequence
from typing import Any, Self, cast

from .. import Conversation
from ..stores import AsyncStore, ConversationStore, ConversationSummary
from ._reply import new_id
from ._session import CLOSED, ChatSession, Context, State
from ._turn import Responder


class Threads:
    """Opens a store's conversations as sessions whose replies come from `respond(conversation, reply)`.

    Use it with `async with`. Leaving the block stops the replies that are still streaming, and saves them. While one
    streams, it is saved every `checkpoint_seconds`.
    """

    def __init__(
        self, store: ConversationStore | AsyncStore, respond: Responder, *, checkpoint_seconds: float = 0.5
    ) -> None:
        if not checkpoint_seconds > 0:
            raise ValueError("checkpoint_seconds must be more than zero")
        is_async = inspect.iscoroutinefunction(store.save)
        self._store = cast(AsyncStore, store) if is_async else AsyncStore(cast(ConversationStore, store))
        self._context = Context(self._store, respond, checkpoint_seconds)
        # A session that is idle lives only as long as somebody holds it.
        self._sessions: weakref.WeakValueDictionary[str, ChatSession] = weakref.WeakValueDictionary()
        self._every_session: weakref.WeakSet[ChatSession] = weakref.WeakSet()
        """Also those that lost to another writer, and were replaced."""
        self._deleting: dict[str, asyncio.Task[bool]] = {}
        self._is_closed = False

    async def new(self) -> ChatSession:
        """Return an empty thread: the last one again, if nobody has written in it. Its first message saves it."""
        self._require_open()
        blanks = (each for each in self._context.kept if not each._saver.saved and each._is_idle)
        return next(blanks, None) or self._session(Conversation(id=new_id("conv"), messages=[]), is_stored=False)

    async def open(self, id: str) -> ChatSession:
        """Return a thread's session, or raise KeyError.

        An unfinished reply in the store is shown as `history.recover` leaves it. Its writer may be alive in another
        process, so nothing is written until the user acts.
        """
        self._require_open()
        if deletion := self._deleting.get(id):
            await asyncio.wait([deletion])
        if (before := self._usable(id)) and (not before._is_idle or not before._saver.saved):
            return before
        known = before and before._saver.saved
        stored = await self._store.load(id)
        self._require_open()
        session = self._usable(id)
        # What was loaded is older than anything that the session has done meanwhile.
        if session and (session._saver.saved is not known or not session._is_idle):
            return session
        if stored is None:
            raise KeyError(id)
        if not session:
            return self._session(stored, is_stored=True)
        session._adopt(stored)
        return session

    async def list(
        self, *, limit: int | None = None, after: ConversationSummary | None = None
    ) -> Sequence[ConversationSummary]:
        """Return the store's summaries, newest first."""
        return await self._store.list(limit=limit, after=after)

    async def delete(self, id: str) -> bool:
        """Stop a thread's reply and remove it, and return whether it was stored. Its session cannot save again."""
        self._require_open()
        if id not in self._deleting:
            self._deleting[id] = asyncio.create_task(self._delete(id))
        return await asyncio.shield(self._deleting[id])

    async def _delete(self, id: str) -> bool:
        try:
            await self._discard_sessions(id)
            was_stored = await self._store.delete(id)
            await self._discard_sessions(id)  # one that was being opened meanwhile
            return was_stored
        finally:
            del self._deleting[id]

    async def _discard_sessions(self, id: str) -> None:
        self._sessions.pop(id, None)
        for session in [each for each in self._every_session if each.id == id]:
            await session._discard()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_closed = True
        closings = [session._close() for session in self._every_session if session._state is State.OPEN]
        closed = asyncio.gather(*closings, return_exceptions=True)
        pending: Sequence[asyncio.Future[Any]] = [closed, *self._deleting.values()]
        await asyncio.wait(pending)
        if failure := next(filter(None, closed.result()), None):
            raise failure

    def _usable(self, id: str) -> ChatSession | None:
        """One that has lost to another writer keeps its reply for whoever holds it, but is not handed out again."""
        session = self._sessions.get(id)
        return session if session and (session.is_replying or not session._saver.is_outdated) else None

    def _session(self, conversation: Conversation, *, is_stored: bool) -> ChatSession:
        session = self._sessions[conversation.id] = ChatSession(self._context, conversation, is_stored=is_stored)
        self._every_session.add(session)
        return session

    def _require_open(self) -> None:
        if self._is_closed:
            raise RuntimeError(CLOSED)
