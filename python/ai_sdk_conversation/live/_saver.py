"""Keeping the store in step with one thread."""

import asyncio

from .. import Conversation
from .._shared.native import digest
from ..stores import AsyncStore, ConflictException


class Saver:
    """Every save is a compare-and-swap with the one before."""

    def __init__(self, store: AsyncStore, saved: Conversation | None) -> None:
        self._store = store
        self.saved = saved
        self.lock = asyncio.Lock()
        self.is_outdated = False
        self._in_doubt: Conversation | None = None
        """What a save that raised may have stored all the same."""

    async def save(self, conversation: Conversation) -> None:
        try:
            await self._settle_doubt()
            if conversation is not self.saved:
                self._in_doubt = conversation
                await self._store.save(conversation, expected=self.saved)
        except ConflictException:
            self.is_outdated, self._in_doubt = True, None
            raise
        self.saved, self._in_doubt, self.is_outdated = conversation, None, False

    def adopt(self, stored: Conversation) -> bool:
        """Takes in what another process has written, and returns whether there was anything."""
        if is_new := bool(self.saved and digest(self.saved) != digest(stored)):
            self.saved, self._in_doubt = stored, None
        return is_new

    async def _settle_doubt(self) -> None:
        """Without this, a save whose answer was lost would make every later one conflict with it."""
        if doubted := self._in_doubt:
            stored = await self._store.load(doubted.id)
            if stored and digest(stored) == digest(doubted):
                self.saved = doubted
            self._in_doubt = None
