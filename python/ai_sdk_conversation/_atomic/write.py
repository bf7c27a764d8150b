"""Replacing a file so that it is always whole."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from .access import Access
from .descriptors import descriptor_named
from .limit import PRIVATE, Limit
from .system import AnyPath, remove, replace, sync, sync_folder


@contextmanager
def atomic_write(
    path: AnyPath,
    *,
    mode: int | Limit | Access = 0o666,
    staging: AnyPath | None = None,
    rename: Callable[[str, str], None] = replace,
) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path`, durably, only if the block succeeds.

    A symbolic link is followed, and an existing file keeps its access. A new one gets `mode`, less the umask unless
    that is an Access. The file is written in the folder `staging`, or else beside its place, and moved by `rename`.
    """
    if descriptor := descriptor_named(path):
        with descriptor.open(path) as stream:
            yield stream
        return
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

    target = os.fspath(path)
    if os.path.islink(target) or not os.path.isabs(target):
        target, staging = os.path.realpath(target), None
    folder = os.path.dirname(target)
    temporary = os.path.join(staging or folder, f".aiconv-{os.urandom(8).hex()}.tmp")
    access = Access.of(path, existing) if existing else Limit(mode) if isinstance(mode, int) else mode
    try:
        file = _open_new(temporary, PRIVATE if isinstance(access, Access) else access.mode)
        if isinstance(access, Limit) and not access.allows(file.fileno()):
            # A chmod would not shut out a reader who has opened it by now.
            file.close()
            remove(temporary)
            file = _open_new(temporary, PRIVATE)
        with file:
            yield file
            file.flush()
            if isinstance(access, Access):
                access.give_to(file.fileno())
            sync(file.fileno())
        rename(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            remove(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    sync_folder(folder)


def _open_new(path: AnyPath, mode: int) -> BinaryIO:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))


def create(path: AnyPath, content: bytes = b"") -> None:
    """Make a file in the folder of a store, unless it is there. This is neither atomic nor durable."""
    with suppress(FileExistsError), _open_new(path, PRIVATE) as file:
        Access.within(os.path.dirname(path)).give_to(file.fileno())
        file.write(content)


def make_folder(folder: AnyPath) -> None:
    """Make a folder and its parents, durably and for their owner alone. Its path is absolute."""
    if not os.path.isdir(folder):
        parent = os.path.dirname(folder)
        if parent != os.fspath(folder):
            make_folder(parent)
        os.makedirs(folder, 0o700, exist_ok=True)
        sync_folder(parent)


def make_subfolder(folder: AnyPath, *, is_durable: bool = True) -> None:
    """Make a folder and its parents in the folder of a store, for all who share that, unless it is there."""
    if not os.path.isdir(folder):
        make_subfolder(parent := os.path.dirname(folder), is_durable=is_durable)
        with suppress(FileExistsError):
            os.mkdir(folder, 0o700)
            Access.within(parent, is_folder=True).give_to_folder(folder)
        if is_durable:
            sync_folder(parent)
