"""A lock between threads and processes, which a process that dies lets go of."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from .._atomic import create

PATIENCE_SECONDS = 60

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


def _lock_patiently(descriptor: int, path: str | os.PathLike[str]) -> None:
    """A blocking lock has no time limit, and its holder may be a process that is suspended."""
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.0002
    while True:
        try:
            return _lock(descriptor)
        except (BlockingIOError, PermissionError):  # Windows raises the second
            if time.monotonic() > deadline:
                reason = f"another writer has held the lock for {PATIENCE_SECONDS} seconds"
                raise TimeoutError(errno.ETIMEDOUT, reason, os.fspath(path)) from None
        time.sleep(pause := min(2 * pause, 0.01))


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    if not os.path.exists(path):
        create(path)
    with open(path, "ab", buffering=0) as file:
        _lock_patiently(file.fileno(), path)
        try:
            yield
        finally:
            # Closing is not enough if a child was forked meanwhile.
            _unlock(file.fileno())


@contextmanager
def locked_folder(path: str | os.PathLike[str]) -> Iterator[None]:
    """Locks the folder itself. Windows and NFS can lock only a file, so there it gets a hidden one."""
    with ExitStack() as held:
        try:
            held.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
            _lock_patiently(descriptor, path)
            held.callback(_unlock, descriptor)
        except OSError as error:
            if sys.platform != "win32" and error.errno != errno.EBADF:
                raise
            held.enter_context(locked(os.path.join(path, ".aiconv-lock")))
        yield
