"""Which file of a folder holds which conversation. A user may copy one in under any name, so the content decides."""

import hashlib
import json
import logging
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from .. import Conversation, ConversationException, loads
from .._shared.text import encoded
from .._shared.times import from_micros
from ._errors import DamagedException, StoreException, unreadable
from ._summary import ConversationSummary, summarise

_PLAIN = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,99}", re.ASCII)
_FIRST_ID = re.compile(rb'"id"\s*:\s*("(?:[^"\\]|\\.)*+")')
log = logging.getLogger("ai_sdk_conversation.stores")


def safe_name(name: str) -> str:
    """A file name that is this name's alone on any file system, also one that ignores case."""
    if _PLAIN.fullmatch(name):
        return name
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:40]
    return f"{slug}~{hashlib.sha256(encoded(name)).hexdigest()[:32]}"


def file_name(id: str) -> str:
    return f"{safe_name(id)}.json"


def is_snapshot_name(path: str | os.PathLike[str]) -> bool:
    name = os.path.basename(path)
    return name.lower().endswith(".json") and not name.startswith(".")


def is_snapshot(path: str | os.PathLike[str]) -> bool:
    return is_snapshot_name(path) and os.path.isfile(path)


@dataclass(frozen=True, slots=True)
class Entry:
    """What was last seen in a file."""

    path: Path
    version: tuple[int, ...]
    id: str | None
    """For a file that does not load, a guess."""
    summary: ConversationSummary | StoreException

    def holds(self, id: str) -> bool:
        is_named = self.path.stem in (safe_name(id), id)
        return self.id == id or (is_named and isinstance(self.summary, StoreException))

    @property
    def precedence(self) -> tuple[bool, str]:
        """Of several files with one id, the one that we would have named counts, and then the first."""
        return self.id is None or self.path.name != file_name(self.id), self.path.name


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read(path: Path) -> tuple[Entry, Conversation | None]:
    """Raises FileNotFoundError."""
    with path.open("rb") as file:
        status, text = os.fstat(file.fileno()), file.read()
    try:
        conversation = loads(text, max_bytes=len(text))
    except ConversationException as error:
        id = None
        if found := _FIRST_ID.search(text, 0, 1 << 16):
            with suppress(ValueError):
                id = json.loads(found[1])
        return Entry(path, _version(status), id, unreadable(text, error, str(path))), None
    summary = summarise(conversation, from_micros(status.st_mtime_ns // 1000))
    return Entry(path, _version(status), conversation.id, summary), conversation


class Catalog:
    """Remembers each file until it changes, so a list reads only what is new."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries: dict[str, Entry] = {}
        self.misnamed: set[str | None] = set()
        """The ids that were last seen in a file that we would have named otherwise."""

    def refresh(self) -> list[Entry]:
        entries = {}
        with suppress(FileNotFoundError), os.scandir(self.folder) as files:
            for file in filter(is_snapshot, files):
                with suppress(FileNotFoundError):
                    entries[file.name] = self._entry(file)
        self.entries = entries
        self.misnamed = {entry.id for entry in entries.values() if entry.precedence[0]}
        return sorted(entries.values(), key=lambda entry: entry.precedence)

    def _entry(self, file: os.DirEntry[str]) -> Entry:
        version = _version(os.stat(file))
        if (known := self.entries.get(file.name)) and known.version == version:
            return known
        try:
            entry, _ = read(Path(file))
        except PermissionError as error:
            entry = Entry(Path(file), version, None, DamagedException(f"{file.path} cannot be read: {error.strerror}"))
        if isinstance(entry.summary, StoreException):
            log.warning("%s", entry.summary)
        return entry

    def find(self, id: str, *, may_search: bool = True) -> tuple[Entry, Conversation | None] | None:
        """The file of a conversation, read afresh."""

        def candidates() -> Iterator[Path]:
            # Not `is_snapshot`, to which a folder that may not be read looks empty.
            with suppress(FileNotFoundError):
                if stat.S_ISREG((usual := self.folder / file_name(id)).stat().st_mode):
                    yield usual
            if may_search:
                yield from (entry.path for entry in self.refresh() if entry.holds(id))

        for path in candidates():
            with suppress(FileNotFoundError):
                if (found := read(path))[0].holds(id):
                    return found
        return None

    def free_path(self, id: str) -> Path:
        """A file that was copied in may have taken the name."""
        paths = (self.folder / f"{safe_name(id)}{f'~{number}' if number else ''}.json" for number in count())
        return next(path for path in paths if not os.path.lexists(path))
