"""Calls that differ between operating systems and file systems."""

import errno
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

AnyPath = str | os.PathLike[str]

_UNSUPPORTED = {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}
_IN_USE = {5, 32, 33}  # Windows: access denied, sharing violation, lock violation
_PAUSES = [0.001 * 2**n for n in range(11)]  # two seconds in all


@contextmanager
def where_supported(*also: int) -> Iterator[None]:
    """Ignore the errors by which a file system says that it lacks a call, and `also` these."""
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED and error.errno not in also:
            raise


def sync(descriptor: int) -> None:
    with where_supported():
        os.fsync(descriptor)
    if os.name == "posix":
        import fcntl

        # On macOS, fsync leaves the data in the drive's cache. Not every file system has the cure.
        if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
            with suppress(OSError):
                fcntl.fcntl(descriptor, full_sync)


def sync_folder(folder: AnyPath) -> None:
    """Make a change to the names in `folder` durable. Windows has no call for it."""
    if os.name == "posix":
        try:
            descriptor = os.open(folder, os.O_RDONLY)
        except PermissionError:  # a drop box, which can be written but not opened
            return
        try:
            # Some systems sync only what is open for writing, which a folder never is.
            with where_supported(errno.EBADF):
                sync(descriptor)
        finally:
            os.close(descriptor)


def replace(source: AnyPath, target: AnyPath) -> None:
    _patiently(lambda: os.replace(source, target))


def remove(path: AnyPath) -> None:
    """Remove a file, if it is there."""
    with suppress(FileNotFoundError):
        _patiently(lambda: os.unlink(path))


def _patiently(change: Callable[[], None]) -> None:
    """Retry a change that Windows refuses while a reader or a virus scanner has the file open."""
    for pause in _PAUSES:
        try:
            return change()
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
        time.sleep(pause)
    return change()
