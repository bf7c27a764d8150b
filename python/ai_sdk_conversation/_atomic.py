"""Replacing a file so that it is always whole."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path`, durably, only if the block succeeds.

    A symbolic link is followed, and an existing file's permissions are kept.
    """
    try:
        existing = os.stat(path)
    except FileNotFoundError:
        existing = None
    if existing and not stat.S_ISREG(existing.st_mode):
        # Renaming over a device or a pipe would replace it instead of writing to it.
        with open(path, "wb") as stream:
            yield stream
        return

    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".aiconv-{os.urandom(8).hex()}.tmp")
    mode = stat.S_IMODE(existing.st_mode) if existing else 0o666
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if existing:
                _keep_access(temporary, existing)
            yield file
            file.flush()
            _sync(file.fileno())
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    sync_folder(folder)


def _keep_access(path: str, existing: os.stat_result) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # only a privileged process may give a file away
            os.chown(path, existing.st_uid, existing.st_gid)
    os.chmod(path, stat.S_IMODE(existing.st_mode))


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if os.name == "posix":
        import fcntl

        # On macOS, fsync leaves the data in the drive's cache. Not every file system has the cure.
        if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
            with suppress(OSError):
                fcntl.fcntl(descriptor, full_sync)


def sync_folder(folder: str | os.PathLike[str]) -> None:
    """Make a change to the names in `folder` durable. Windows has no call for it."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)
