"""Files of snapshots as a store that can only be read."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count

from .. import Conversation, ConversationException, batch
from .._shared.stamps import Thread, TimesFiles, unstamped
from .._shared.times import own_time
from ..stores import ANY, ConversationSummary, MemoryStore, StoreException


class Archive:
    """Holds the conversations in memory. Records that share an id are all kept, under numbered names."""

    def __init__(self) -> None:
        self._conversations: dict[str, Conversation] = {}
        self._listed = MemoryStore()
        self._numbers = count(2)
        self._times = TimesFiles()

    def add(self, record: batch.Record) -> None:
        assert record.conversation is not None
        thread = Thread(record.conversation)
        # A thread whose time cannot be read is still worth showing.
        with suppress(ConversationException, ValueError, OSError):
            thread = self._times.dated(unstamped(record.conversation), record.source)
        conversation = thread.conversation
        name, changed = conversation.id, datetime.now(UTC)
        while name in self._conversations:
            name = f"{conversation.id} ({next(self._numbers)})"
        with suppress(OSError):
            changed = datetime.fromtimestamp(os.path.getmtime(record.source), UTC)
        self._conversations[name] = conversation
        updated_at = thread.updated_at or own_time(conversation) or changed
        self._listed.save(conversation.replace(id=name), expected=None, updated_at=updated_at)

    def list(
        self, *, limit: int | None = None, after: ConversationSummary | None = None
    ) -> Sequence[ConversationSummary]:
        return self._listed.list(limit=limit, after=after)

    def load(self, id: str) -> Conversation | None:
        return self._conversations.get(id)

    def save(self, conversation: Conversation, *, expected: object = ANY, updated_at: datetime | None = None) -> None:
        raise StoreException("an archive is read-only")

    def delete(self, id: str) -> bool:
        raise StoreException("an archive is read-only")
