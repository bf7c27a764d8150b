"""Replacing a file so that it is always whole."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

PRIVATE = 0o600
"""The mode of a file that only its owner may use."""


@contextmanager
def atomic_write(path: str | os.PathLike[str], *, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path`, durably, only if the block succeeds.

    A symbolic link is followed, and an existing file's permissions are kept. A new one gets `mode`, less the umask.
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

    if not os.path.basename(path):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    # Renaming asks only the folder's permission, and would replace a file that is read-only.
    if existing and not os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))

    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".aiconv-{os.urandom(8).hex()}.tmp")
    mode = stat.S_IMODE(existing.st_mode) if existing else mode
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
        # Any member may keep the group, but only a privileged process may give a file away.
        for owner in ((-1, existing.st_gid), (existing.st_uid, -1)):
            with suppress(OSError):
                os.chown(path, *owner)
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
        try:
            descriptor = os.open(folder, os.O_RDONLY)
        except PermissionError:  # a drop box, which can be written but not opened
            return
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def make_folder(folder: str | os.PathLike[str]) -> None:
    """Make a folder and its parents, durably and for their owner alone. Its path is absolute."""
    if not os.path.isdir(folder):
        parent = os.path.dirname(folder)
        if parent != os.fspath(folder):
            make_folder(parent)
        os.makedirs(folder, 0o700, exist_ok=True)
        sync_folder(parent)
