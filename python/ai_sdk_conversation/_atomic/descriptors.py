"""Names such as /dev/stdout, which stand for a file that is open already."""

import os
import re
import sys
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from .system import AnyPath

_MAX_LINKS = 40


class Descriptor(NamedTuple):
    number: int
    is_own: bool
    """False for another process's, such as /proc/1/fd/1 in a container."""

    def open(self, name: AnyPath) -> BinaryIO:
        """A file that writes where the descriptor stands, and truncates nothing."""
        if not self.is_own:
            return open(name, "ab")
        if printed := {1: sys.stdout, 2: sys.stderr}.get(self.number):
            printed.flush()
        try:
            os.write(self.number, b"")  # fails if it is closed, or open only for reading
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.fspath(name)) from None
        return open(self.number, "wb", closefd=False)


def descriptor_named(name: AnyPath) -> Descriptor | None:
    """Follows links one at a time, because `realpath` would go on to the file behind the descriptor."""
    path = os.fsdecode(name)
    for _ in range(_MAX_LINKS):
        folder, last = os.path.split(path)
        if last.isascii() and last.isdigit() and len(last) < 10:
            found = re.fullmatch(r"/dev/fd|(/proc/\d+)(?:/task/\d+)?/fd", os.path.realpath(folder))
            if found:
                return Descriptor(int(last), found[1] in (None, os.path.realpath("/proc/self")))
        try:
            path = os.path.join(folder, os.readlink(path))
        except OSError:
            break
    return None


def is_standard_output(name: AnyPath) -> bool:
    """Whether what is written to this name mixes with what is printed: `-`, /dev/stdout, or any other name for it."""
    if os.fspath(name) == "-":
        return True
    with suppress(OSError):
        return descriptor_named(name) is not None and os.path.samestat(os.stat(name), os.fstat(1))
    return False
