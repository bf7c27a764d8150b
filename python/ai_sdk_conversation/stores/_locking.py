"""A lock between threads and processes, which a process that dies lets go of."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .._atomic import create

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        while True:
            try:
                return msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
            except OSError as error:  # it gives up after ten seconds
                if error.errno != errno.EDEADLOCK:
                    raise

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX)

    def _unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    if not os.path.exists(path):
        create(path)
    with open(path, "ab", buffering=0) as file:
        _lock(file.fileno())
        try:
            yield
        finally:
            # Closing is not enough if a child was forked meanwhile.
            _unlock(file.fileno())
