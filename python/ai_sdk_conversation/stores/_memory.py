import os
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from .. import Conversation
from .._shared.native import digest
from ._contract import Expected, Rank, Scope, Store, page, require_deletable, require_expected
from ._summary import ConversationSummary, summarise

# One lock serves every store, so that a fork can wait for it and never copies a store in mid-change.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@dataclass(frozen=True, slots=True)
class _Thread:
    conversation: Conversation
    digest: bytes
    summary: ConversationSummary


class MemoryStore(Store):
    """Conversations in this process's memory, for tests and short-lived apps. Threads may share it."""

    def __init__(self) -> None:
        super().__init__()
        self._threads: dict[Scope, dict[str, _Thread]] = {}
        self._below: dict[Scope, Counter[str]] = {}
        """For each scope, how many threads there are under each name just below it."""

    def _list(self, limit: int | None, after: Rank | None) -> Sequence[ConversationSummary]:
        with _lock:
            summaries = [thread.summary for thread in self._threads.get(self._scope, {}).values()]
        return page(summaries, limit, after)

    def _load(self, id: str) -> Conversation | None:
        with _lock:
            thread = self._threads.get(self._scope, {}).get(id)
        return thread.conversation if thread else None

    def _save(self, conversation: Conversation, expected: Expected, updated_at: datetime | None) -> None:
        new = _Thread(conversation, digest(conversation), summarise(conversation, updated_at or datetime.now(UTC)))
        with _lock:
            old = self._threads.get(self._scope, {}).get(conversation.id)
            stored = old.digest if old else None
            require_expected(conversation, expected, stored, lambda: old.conversation if old else None)
            if updated_at or stored != new.digest:
                self._threads.setdefault(self._scope, {})[conversation.id] = new
            if not old:
                self._count(self._scope, +1)

    def _delete(self, id: str, expected: Expected) -> bool:
        with _lock:
            if old := self._threads.get(self._scope, {}).get(id):
                require_deletable(id, expected, old.digest)
                self._remove(self._scope, id)
        return old is not None

    def _remove_all(self, before: datetime | None) -> int:
        with _lock:
            doomed = [
                (scope, id)
                for scope, threads in self._threads.items()
                if scope[: len(self._scope)] == self._scope
                for id, thread in threads.items()
                if before is None or thread.summary.updated_at < before
            ]
            for scope, id in doomed:
                self._remove(scope, id)
        return len(doomed)

    def _remove(self, scope: Scope, id: str) -> None:
        del self._threads[scope][id]
        self._count(scope, -1)

    def _count(self, scope: Scope, change: int) -> None:
        for depth, name in enumerate(scope):
            self._below.setdefault(scope[:depth], Counter())[name] += change

    def _scopes(self) -> Sequence[Scope]:
        with _lock:
            return [(*self._scope, name) for name, count in self._below.get(self._scope, Counter()).items() if count]
