"""When each snapshot of a folder last changed, kept where a copy of the folder takes it along.

For `trip.json`, the file `.aiconv/times/trip` names the thread, and dates its last two versions by their digests:

    trip
    2026-05-18T12:00:00.123456+00:00 9f86d081...
    2026-05-18T12:05:00.000000+00:00 60303ae2...

A save writes this first, so whichever version a killed writer leaves has its time. A version that is not here was
written by another program, and has the file's modification time. A save sets that too, and syncs it with the
snapshot, so this file needs no sync of its own.
"""

import os
import stat
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from .._atomic import create, make_subfolder, remove
from .._shared.times import instant
from ._folder_names import HIDDEN, safe_name


class Dates(NamedTuple):
    key: str
    """The safe name of the id that the file held."""
    by_digest: dict[bytes, datetime]


class Times:
    def __init__(self, folder: str) -> None:
        self.folder = os.path.join(folder, HIDDEN, "times")

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, safe_name(name.removesuffix(".json")))

    def read(self, name: str) -> Dates | None:
        """None if the store has not dated a file of this name, or what it wrote was lost."""
        with suppress(OSError, ValueError, OverflowError), open(self._path(name), "rb", buffering=0) as file:
            key, *versions = file.read(1024).decode("ascii").split()
            pairs = zip(versions[::2], versions[1::2], strict=True)
            return Dates(key, {bytes.fromhex(digest): instant(time) for time, digest in pairs}) if versions else None
        return None

    def write(self, name: str, dates: Dates) -> None:
        """The caller holds the folder's lock."""
        lines = (f"{at.isoformat(timespec='microseconds')} {digest.hex()}" for digest, at in dates.by_digest.items())
        make_subfolder(self.folder, is_durable=False)
        overwrite(self._path(name), "\n".join([dates.key, *lines, ""]).encode())

    def forget(self, name: str) -> None:
        remove(self._path(name))


def overwrite(path: str, content: bytes) -> None:
    """Replace a small file's content with one write, which a kill cannot cut and which waits for no disk."""
    with suppress(FileNotFoundError):
        status = os.lstat(path)
        if stat.S_ISREG(status.st_mode) and status.st_nlink == 1:
            with suppress(PermissionError), open(path, "r+b", buffering=0) as file:
                file.write(content)
                if status.st_size > len(content):
                    file.truncate()
                return
        remove(path)  # a link may be shared with a backup, as after `cp -al`
    create(path, content)
