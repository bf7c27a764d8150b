"""The files of the threads in view, so that a page of forty images loads its thread once more, and not forty times.

A thread's line in the store's list changes with each save, and one line is cheap to ask for. So the line is read
before the thread is, and each later request checks that it is still the same.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool

from .. import Conversation
from ..stores import ConversationStore, ConversationSummary
from ._archive import Archive
from ._files import File, held_files
from ._requests import View

_MAX_THREADS = 4
_KEPT_SECONDS = 30


@dataclass(frozen=True)
class _Line:
    """A thread's place in the list."""

    after: ConversationSummary | None
    summary: ConversationSummary


@dataclass(frozen=True)
class _Entry:
    line: _Line | None
    files: dict[str, File]
    expiry: asyncio.TimerHandle


class FileCache:
    def __init__(self, store: ConversationStore, load: Callable[[View], Awaitable[Conversation]]) -> None:
        self._store, self._load = store, load
        self._can_change = not isinstance(store, Archive)
        self._entries: dict[View, _Entry] = {}
        # A browser asks for several images at once, and only the first should load.
        self._turn = asyncio.Lock()

    async def get(self, view: View, key: str) -> File | None:
        async with self._turn:
            entry = self._entries.get(view)
            if not (entry and key in entry.files and await self._is_current(entry)):
                entry = await self._fill(view)
            return entry.files.get(key)

    def forget(self, view: View) -> None:
        if entry := self._entries.pop(view, None):
            entry.expiry.cancel()

    async def _fill(self, view: View) -> _Entry:
        self.forget(view)
        if len(self._entries) >= _MAX_THREADS:
            self.forget(next(iter(self._entries)))
        line = await run_in_threadpool(self._find, view.id) if self._can_change else None
        files = await run_in_threadpool(held_files, await self._load(view))
        expiry = asyncio.get_running_loop().call_later(_KEPT_SECONDS, self.forget, view)
        entry = self._entries[view] = _Entry(line, files, expiry)
        return entry

    async def _is_current(self, entry: _Entry) -> bool:
        if not (line := entry.line):
            return not self._can_change
        return list(await run_in_threadpool(self._store.list, limit=1, after=line.after)) == [line.summary]

    def _find(self, id: str) -> _Line | None:
        after, limit = None, 64
        while page := self._store.list(limit=limit, after=after):
            for summary in page:
                if summary.id == id:
                    return _Line(after, summary)
                after = summary
            limit = min(8 * limit, 32_768)
        return None
