"""The open threads of one store."""

import asyncio
import inspect
import logging
import weakref
from collections.abc import Sequence
from typing import Self, cast

from .. import Conversation
from ..stores import AsyncStore, ConflictException, ConversationStore, ConversationSummary
from ..stores._contract import digest
from ._reply import new_id
from ._session import ChatSession, Context, Responder

_log = logging.getLogger("ai_sdk_conversation.live")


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
        self._blank: ChatSession | None = None
        self._is_closed = False

    async def new(self) -> ChatSession:
        """Return an empty thread: the last one again, if nobody has written in it. Its first message saves it."""
        self._require_open()
        if not (blank := self._blank) or blank._saved or blank._ended or not blank._is_idle:
            self._blank = blank = self._session(Conversation(id=new_id("conv"), messages=[]), is_stored=False)
        return blank

    async def open(self, id: str) -> ChatSession:
        """Return a thread's session, or raise KeyError.

        An unfinished reply in the store is shown as `history.recover` leaves it. Its writer may be alive in another
        process, so nothing is written until the user acts.
        """
        self._require_open()
        if (before := self._usable(id)) and (not before._is_idle or not before._saved):
            return before
        known = before and before._saved
        stored = await self._store.load(id)
        self._require_open()
        session = self._usable(id)
        # What was loaded is older than anything that the session has done meanwhile.
        if session and (session._saved is not known or not session._is_idle):
            return session
        if stored is None:
            raise KeyError(id)
        if not session:
            return self._session(stored, is_stored=True)
        if known and digest(known) != digest(stored):
            session._adopt(stored)
        return session

    async def list(
        self, *, limit: int | None = None, after: ConversationSummary | None = None
    ) -> Sequence[ConversationSummary]:
        """Return the store's summaries, newest first."""
        return await self._store.list(limit=limit, after=after)

    async def delete(self, id: str) -> bool:
        """Stop a thread's reply and remove it, and return whether it was stored. Its session cannot save again."""
        if session := self._sessions.pop(id, None):
            await session._end(ConflictException("the conversation has been deleted"))
        return await self._store.delete(id)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_closed = True
        sessions = {*self._sessions.values(), *self._context.kept}
        outcomes = await asyncio.gather(*map(self._close, sessions), return_exceptions=True)
        if failure := next(filter(None, outcomes), None):
            raise failure

    async def _close(self, session: ChatSession) -> None:
        try:
            if session._unsaved and not session._is_outdated and not session.is_replying:
                await self._save_at_last(session)
            await session.stop()
        finally:
            await session._end(RuntimeError("these threads are closed"))

    async def _save_at_last(self, session: ChatSession) -> None:
        try:
            await session._save()
        except Exception:  # the turn's caller was told
            _log.exception("the last reply of conversation %r is lost, since it could not be saved", session.id)

    def _usable(self, id: str) -> ChatSession | None:
        """One that has lost to another writer keeps its reply for whoever holds it, but is not handed out again."""
        session = self._sessions.get(id)
        return session if session and (session.is_replying or not session._is_outdated) else None

    def _session(self, conversation: Conversation, *, is_stored: bool) -> ChatSession:
        session = self._sessions[conversation.id] = ChatSession(self._context, conversation, is_stored=is_stored)
        return session

    def _require_open(self) -> None:
        if self._is_closed:
            raise RuntimeError("these threads are closed")
