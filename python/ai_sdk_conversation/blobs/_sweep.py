"""Removing the blobs that no conversation names.

    externalize   stores or touches a blob ─────────────── the conversation is saved
    sweep                 reads the conversations, and misses that one ── finds the blob too young, and leaves it

A blob is touched, and is judged and removed, under the lock of its subfolder. So the two never cross.
"""

import os
import re
import tempfile
import time
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from .. import Conversation, dumps
from .._atomic import remove, sync_folder
from .._shared.content import STORED
from .._shared.locking import locked_folder
from ._marks import SEAL_SIZE, sealed_by
from ._store import DIGEST, FolderBlobStore

_NAMED = re.compile(f"{STORED}sha256:({DIGEST})".encode())
_TICK_SECONDS = 0.02
"""More than a step of the clock that dates files."""


def sweep(blob_store: FolderBlobStore, *, keep: Iterable[Conversation], older_than: timedelta) -> int:
    """Remove the blobs that none of the conversations in `keep` names, and return how many went.

    A blob that `externalize` has stored or reused within `older_than` stays, as its conversation may not be saved yet.
    """
    if not isinstance(blob_store, FolderBlobStore):
        raise TypeError(f"only a FolderBlobStore can be swept, not a {type(blob_store).__name__}")
    if not isinstance(older_than, timedelta):
        raise TypeError(f"older_than must be a timedelta, not {type(older_than).__name__}")
    if older_than < timedelta():
        raise ValueError("older_than may not be negative")
    if not (folder := blob_store._folder).is_dir():
        return 0
    cutoff = _now_in(folder) - older_than // timedelta(microseconds=1) * 1000
    named: set[str] = set()
    for conversation in keep:
        if not isinstance(conversation, Conversation):
            raise TypeError(f"keep must give conversations, not {type(conversation).__name__}")
        named.update(digest.decode() for digest in _NAMED.findall(dumps(conversation)))
    subfolders = sorted(folder.glob("[0-9a-f][0-9a-f]/"))
    count = sum(_remove(blob_store, each, named, cutoff, seals=False) for each in subfolders)
    # A seal goes after its blob, which must never be there without it.
    for subfolder in subfolders:
        _remove(blob_store, subfolder, named, cutoff, seals=True)
    return count


def _now_in(folder: Path) -> int:
    """By the clock of the file system, which may be another machine's."""
    time.sleep(_TICK_SECONDS)
    with tempfile.TemporaryFile(dir=folder) as file:
        return os.fstat(file.fileno()).st_mtime_ns


def _remove(store: FolderBlobStore, subfolder: Path, named: set[str], cutoff: int, *, seals: bool) -> int:
    count = 0
    with locked_folder(subfolder):
        # No writer is at work here now, so these were left by one that was killed.
        for leftover in subfolder.glob(".aiconv-*.tmp"):
            remove(leftover)
        for path in subfolder.iterdir():
            if not re.fullmatch(DIGEST, path.name) or path.name in named or not path.is_file():
                continue
            if (status := path.stat()).st_mtime_ns >= cutoff:
                continue
            sealed = sealed_by(path.read_bytes()) if status.st_size == SEAL_SIZE else None
            if (seals and sealed and not store._path(sealed).exists()) or not (seals or sealed):
                remove(path)
                count += 1
        if count:
            sync_folder(subfolder)
    return count
