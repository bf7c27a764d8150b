"""Telling, without a look at each file, that none has been copied into a folder.

Any new name changes a folder's modification time. After each change of its own a store writes that time to
`.aiconv/seal`, with an epoch:

    save, save, delete    the folder is as sealed each time, so the epoch stays 5d1f
    cp export.json .      the folder is no longer as sealed
    save                  a new epoch, 90c2, begins

Within an epoch, stores have added files only under their ids' usual names. So what any process found under other
names is still all that there is.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ._folder_names import HIDDEN
from ._folder_times import overwrite

_SECOND = 10**9


def _state(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"


def _new_epoch() -> str:
    return os.urandom(8).hex()


class Seal:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._path = os.path.join(folder, HIDDEN, "seal")

    def epoch(self) -> str | None:
        """A value that differs once a file is copied in. None if that cannot be promised."""
        try:
            status = os.stat(self._folder)
        except FileNotFoundError:
            return None
        # With no seal, the time serves once the clock has ticked past it. Whole seconds mean a coarse clock.
        tick = _SECOND // 50 if status.st_mtime_ns % _SECOND else 2 * _SECOND
        is_settled = abs(time.time_ns() - status.st_mtime_ns) > tick
        return self._sealed(status) or (_state(status) if is_settled else None)

    def renew(self) -> None:
        """Begin an epoch if the seal is broken. The caller holds the folder's lock."""
        if not self._sealed(os.stat(self._folder)):
            self._seal(_new_epoch())

    @contextmanager
    def changing(self, *, ends_epoch: bool = False) -> Iterator[None]:
        """Enclose a change of the store's own, and as little else as can be. The caller holds the folder's lock."""
        epoch = None if ends_epoch else self._sealed(os.stat(self._folder))
        yield
        self._seal(epoch or _new_epoch())

    def _sealed(self, status: os.stat_result) -> str | None:
        with suppress(OSError), open(self._path, "rb", buffering=0) as file:
            epoch, _, state = file.read(256).decode("latin-1").partition(" ")
            return epoch if state == _state(status) else None
        return None

    def _seal(self, epoch: str) -> None:
        """A failure leaves the seal broken, which costs only a search."""
        with suppress(OSError):
            status = os.stat(self._folder)
            # Setting the time back a little makes the next change show, even within the same tick of the clock.
            with suppress(OSError):
                os.utime(self._folder, ns=(status.st_atime_ns, status.st_mtime_ns - 1))
            overwrite(self._path, f"{epoch} {_state(os.stat(self._folder))}".encode())
