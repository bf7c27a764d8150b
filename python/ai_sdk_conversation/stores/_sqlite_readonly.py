"""Reading a SQLite file that we may not write.

An ordinary connection makes a `-wal` and a `-shm` file. In a read-only folder it cannot, and elsewhere it leaves them
behind, where they fail the owner's saves. So where they are absent we read without locks, and read again if a writer
came meanwhile.
"""

import os
import sqlite3
from contextlib import closing
from typing import Any, NamedTuple

from ._sqlite_connection import connect


class _State(NamedTuple):
    version: tuple[int, ...]
    has_log: bool
    has_log_index: bool
    has_journal: bool

    @classmethod
    def of(cls, path: str) -> "_State":
        file = os.stat(path)
        beside = (os.path.exists(path + suffix) for suffix in ("-wal", "-shm", "-journal"))
        return cls((file.st_ino, file.st_size, file.st_mtime_ns), *beside)


def read_only_rows(path: str, statement: str, *parameters: object) -> list[Any]:
    while True:
        state = _State.of(path)
        takes_locks = state.has_journal or (state.has_log and state.has_log_index)
        # A log without its index is a copy. SQLite builds the index in memory if it believes itself alone.
        is_copy = state.has_log and not takes_locks
        unlocked = f"vfs={'win32' if os.name == 'nt' else 'unix'}-none" if is_copy else "immutable=1"
        try:
            with closing(connect(path, "mode=ro" if takes_locks else f"mode=ro&{unlocked}")) as connection:
                if is_copy:
                    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
                rows = connection.execute(statement, parameters).fetchall()
            if takes_locks or _State.of(path) == state:
                return rows
        except sqlite3.Error:
            if _State.of(path) == state:
                raise
