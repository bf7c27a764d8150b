"""Which file of a folder holds which conversation. A user may copy one in under any name, so the content decides.

To find `trip`, the catalog reads `trip.json`. Failing that, it asks its last search for the strays: the files that
hold an id under another name, or do not load. It searches again only when the seal says that there may be more.
"""

import logging
import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from .. import Conversation, ConversationException, loads
from .._shared.addresses import is_snapshot_name
from .._shared.native import digest
from .._shared.times import from_micros
from ._errors import DamagedException, StoreException, unreadable
from ._folder_damage import claim_of, is_other_json
from ._folder_names import safe_name
from ._folder_seal import Seal
from ._folder_times import Dates, Times
from ._summary import ConversationSummary, summarise

log = logging.getLogger("ai_sdk_conversation.stores")

_FEW_FILES = 32
"""A folder of no more than these is searched every time."""


@dataclass(frozen=True, slots=True)
class Entry:
    """What was last seen in a file."""

    name: str
    version: tuple[int, ...]
    key: str | None
    """The safe name of the id that it holds, or may hold."""
    summary: ConversationSummary | StoreException
    is_certain: bool = True
    """Whether the key is more than a guess. Only then may the file be replaced or removed."""
    is_dated: bool = False
    is_unrelated: bool = False
    """Whether it is certainly no thread and holds no conversation, and so is no fault."""

    @property
    def is_stray(self) -> bool:
        return self.name != f"{self.key}.json"

    @property
    def precedence(self) -> tuple[bool, bool, str]:
        """Of several files with one id, the one that we would have named counts, and then the first."""
        return not self.is_certain, self.is_stray, self.name


class Found(NamedTuple):
    entry: Entry
    conversation: Conversation | None


@dataclass(slots=True)
class _Search:
    """What one look at every file found."""

    epoch: str | None = None
    expires: float = 0
    entries: dict[str, Entry] = field(default_factory=dict)
    strays: dict[str | None, list[str]] = field(default_factory=dict)
    faulty: list[str] = field(default_factory=list)
    """These are looked at each time, since one may be a copy that has been finished meanwhile."""
    leftovers: list[str] = field(default_factory=list)


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Catalog:
    """Remembers each file until it changes, so a list reads only what is new."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.times = Times(folder)
        self.seal = Seal(folder)
        self._search = _Search()
        self._undated: set[str] = set()

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    @property
    def leftovers(self) -> list[str]:
        """The temporary files that the last search came across."""
        return self._search.leftovers

    def refresh(self) -> list[Entry]:
        """Look at every file, and return them in order of precedence."""
        search = _Search(self.seal.epoch() or self._search.epoch)
        with suppress(FileNotFoundError):
            for name in os.listdir(self.folder):
                if name.startswith(".aiconv-") and name.endswith(".tmp"):
                    search.leftovers.append(name)
                elif is_snapshot_name(name) and (entry := self._entry(name)):
                    search.entries[name] = entry
                    if isinstance(entry.summary, StoreException):
                        search.faulty.append(name)
                    elif entry.is_stray:
                        search.strays.setdefault(entry.key, []).append(name)
        # No seal shows a file that is rewritten in place with another id. This finds it, for under 1% of the time.
        search.expires = time.monotonic() + 2 + len(search.entries) / 500
        self._search = search
        return sorted(search.entries.values(), key=lambda entry: entry.precedence)

    def find(self, id: str, *, is_locked: bool = False) -> Found | None:
        """The file that counts for a conversation, read afresh."""
        key = safe_name(id)
        if (usual := self.read(f"{key}.json")) and usual.entry.key == key and usual.entry.is_certain:
            return usual
        return next(iter(self.find_all(id, is_locked=is_locked)), None)

    def find_all(self, id: str, *, is_locked: bool) -> list[Found]:
        """Every file that holds a conversation or may do, read afresh and in order of precedence."""
        if is_locked:
            self.seal.renew()
        key, search = safe_name(id), self._search
        is_current = search.epoch and time.monotonic() < search.expires and search.epoch == self.seal.epoch()
        if len(search.entries) <= _FEW_FILES or not is_current:
            self.refresh()
            search = self._search
        names = {f"{key}.json", *search.strays.get(key, ())} - set(search.faulty)
        for name in search.faulty:
            if entry := self._entry(name):
                search.entries[name] = entry
                names |= {name} if entry.key == key else set()
        found = (each for each in map(self.read, names) if each and each.entry.key == key)
        return sorted(found, key=lambda each: each.entry.precedence)

    def free_name(self, id: str) -> str:
        """A file that was copied in may have taken the usual name."""
        names = (f"{safe_name(id)}{f'~{number}' if number else ''}.json" for number in count())
        return next(name for name in names if not os.path.lexists(self.path(name)))

    def date_the_undated(self) -> None:
        """Record the times of the files that have been seen to have none. The caller holds the folder's lock."""
        with suppress(OSError):
            while self._undated:
                entry, conversation = self.read(name := self._undated.pop()) or (None, None)
                if entry and conversation and isinstance(entry.summary, ConversationSummary) and not entry.is_dated:
                    dates = Dates(safe_name(conversation.id), {digest(conversation): entry.summary.updated_at})
                    self.times.write(name, dates)
                self._undated.discard(name)

    def faults(self) -> Iterator[StoreException]:
        """What is wrong with each file that a list leaves out, unless it only repeats a listed one."""
        counted: dict[str | None, str] = {}
        for entry in self.refresh():
            first = counted.setdefault(entry.key, entry.name)
            if entry.is_unrelated:
                continue
            if isinstance(entry.summary, DamagedException) and not entry.is_certain:
                yield DamagedException(f"{entry.summary}; if it is no thread of this store, move it out of the folder")
            elif isinstance(entry.summary, StoreException):
                yield entry.summary
            elif first != entry.name and self._differ([first, entry.name]):
                yield StoreException(f"{self.path(entry.name)} is left out: {first} has its id, and another content")

    def _differ(self, names: Iterable[str]) -> bool:
        return len({found.conversation and digest(found.conversation) for found in map(self.read, names) if found}) > 1

    def _entry(self, name: str) -> Entry | None:
        known = self._search.entries.get(name)
        with suppress(OSError):
            # A folder that is being copied may get a file's time after the file.
            if known and known.version == _version(os.stat(self.path(name))) and not self._has_new_date(known):
                return known
        entry = found.entry if (found := self.read(name)) else None
        fault = entry.summary if entry and not entry.is_unrelated else None
        if isinstance(fault, StoreException) and str(fault) != str(known and known.summary):
            log.warning("%s", fault)
        return entry

    def _has_new_date(self, known: Entry) -> bool:
        is_undated = isinstance(known.summary, ConversationSummary) and not known.is_dated
        return is_undated and self.times.read(known.name) is not None

    def read(self, name: str) -> Found | None:
        """None if there is no such file."""
        path = self.path(name)
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):
                return None
            with open(path, "rb", buffering=0) as file:
                status, text = os.fstat(file.fileno()), file.read()
        except OSError as error:
            return self._unopened(name, error)
        dates = self.times.read(name)
        try:
            conversation = loads(text, max_bytes=len(text))
        except ConversationException as error:
            key, is_certain, id = claim_of(name, text, dates.key if dates else None)
            fault = unreadable(text, error, path)
            is_certain, is_unrelated = is_certain and not os.path.islink(path), key is None and is_other_json(text)
            if is_certain and key and isinstance(fault, DamagedException):
                fault.id = id or (key if safe_name(key) == key else None)
            return Found(Entry(name, _version(status), key, fault, is_certain, is_unrelated=is_unrelated), None)
        modified = from_micros(status.st_mtime_ns // 1000)
        # Until the folder is copied the two times agree, which spares the digest.
        dated = dates and (
            modified if modified in dates.by_digest.values() else dates.by_digest.get(digest(conversation))
        )
        if not dated:
            self._undated.add(name)
        summary = summarise(conversation, dated or modified)
        return Found(
            Entry(name, _version(status), safe_name(conversation.id), summary, True, bool(dated)), conversation
        )

    def _unopened(self, name: str, error: OSError) -> Found | None:
        try:
            status = os.lstat(path := self.path(name))
        except FileNotFoundError:
            return None
        dates, reason = self.times.read(name), f"{path} cannot be read: {error.strerror}"
        key = dates.key if dates else None
        if isinstance(error, PermissionError):
            return Found(Entry(name, (), key or name.removesuffix(".json"), StoreException(reason), False), None)
        if stat.S_ISLNK(status.st_mode) and not os.path.exists(path):
            return Found(Entry(name, (), key, DamagedException(reason), False), None)
        if isinstance(error, FileNotFoundError):  # it has been made since
            return None
        raise error
