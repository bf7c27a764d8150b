"""How open an output may be, given the files that it is made from.

A 644 file in a 750 folder of the group `team` can be read by that group alone. So its copy may be 640 if it is
of that group too, and is otherwise 600. A copy in the same folder may be 644, since the folder guards them both.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple, Self

from .access import ACL, GROUP, MASK, OWNER, Access, attributes_of

PRIVATE = 0o600
"""The mode of a file that only its owner may use."""

_READ, _ENTER = 4, 1


class Limit(NamedTuple):
    mode: int = 0o666
    """The most that a new file gets. The umask may take more away."""
    group: int | None = None
    """If set, the one group that the mode's group rights are for."""

    @classmethod
    def of(cls, inputs: Iterable[str | None], output: str) -> Self:
        """None is standard input. Who may read that, or any other stream, is unknown, so the output is private."""
        resolved = cache(os.path.realpath)
        passed = set(_folders_above(resolved(output)))
        limit = cls()
        for path in inputs:
            try:
                if path is None or not stat.S_ISREG((status := os.stat(path)).st_mode):
                    return cls(PRIVATE)
                limit = limit._replace(mode=limit.mode & status.st_mode | PRIVATE)
                limit = limit._behind(Access.of(path, status), _READ)
                folder, name = os.path.split(path)
                real = os.path.realpath(path) if os.path.islink(path) else os.path.join(resolved(folder), name)
                for folder in _folders_above(real):
                    if folder in passed:
                        break
                    passed.add(folder)
                    limit = limit._behind(Access.of(folder), _ENTER)
            except OSError:  # the reader reports it in its turn
                return cls(PRIVATE)
            if limit.mode == PRIVATE:
                break
        return limit

    def _behind(self, access: Access, right: int) -> Self:
        """The limit for those who also need this right of a file or a folder."""
        refused = {who for who in access.rights if who not in (OWNER, MASK) and not access.granted(who) & right}
        if not refused:
            return self
        if GROUP in refused or len(refused) > 1 or MASK in access.rights or self.group not in (None, access.group):
            return type(self)(PRIVATE)
        return type(self)(self.mode & 0o660, access.group)

    @property
    def folder_mode(self) -> int:
        return self.mode | (self.mode & 0o444) >> 2

    def allows(self, made: str | int) -> bool:
        """Whether what was made with this mode is within the limit. Its folder may have given it a group or an ACL."""
        return self.group is None or (os.stat(made).st_gid == self.group and ACL not in attributes_of(made))


def _folders_above(path: str) -> Iterator[str]:
    while (folder := os.path.dirname(path)) != path:
        yield (path := folder)
