"""One connection to a SQLite file: how it opens, waits, fails and survives a fork."""

import os
import sqlite3
import stat
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import quote

from .._atomic import PRIVATE, make_folder
from ._errors import DamagedException, StoreException

T = TypeVar("T")

PATIENCE_SECONDS = 60
SLICE_MILLISECONDS = 50
"""How long SQLite itself waits for a lock. Python handles no signal meanwhile."""


def connect(path: str, options: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"file:{quote(os.fsencode(path))}?{options}",
        uri=True,
        timeout=SLICE_MILLISECONDS / 1000,
        isolation_level=None,
        check_same_thread=False,
    )
    connection.text_factory = bytes  # a column that was edited by hand holds text
    return connection


def error_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def translated(path: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        codes = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
        is_damage = isinstance(error, sqlite3.Error) and error_code(error) in codes
        raise (DamagedException if is_damage else StoreException)(f"{path}: {error}") from error


def patiently(since: float, attempt: Callable[..., T], *arguments: object) -> T:
    """Repeat the attempt while another connection is in its way."""
    while True:
        try:
            return attempt(*arguments)
        except sqlite3.OperationalError as error:
            is_busy = error_code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)
            if not is_busy or time.monotonic() > since + PATIENCE_SECONDS:
                raise
        time.sleep(0.02)  # outside WAL mode, readers get in only between a writer's attempts


def create_privately(path: str) -> None:
    """Make the file unless it exists. SQLite gives its mode to the files that it puts beside it."""
    make_folder(os.path.dirname(path))
    # Closing a descriptor drops all of this process's locks on its file, so no other store may connect meanwhile.
    with _registry_lock, suppress(FileExistsError):
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE))


def is_writable(path: str) -> bool:
    """Whether SQLite could write both the file and its log."""

    def may_write(name: str) -> bool:
        return os.access(name, os.W_OK, effective_ids=os.access in os.supports_effective_ids)

    return may_write(path) and (may_write(os.path.dirname(path)) or may_write(f"{path}-shm"))


class Connection:
    """A connection that is opened on demand. Threads use it in turn, by holding `lock`."""

    def __init__(self, path: str, prepare: Callable[[sqlite3.Connection], None] | None = None) -> None:
        self.lock = threading.RLock()
        self._path, self._prepare = path, prepare
        self._connection: sqlite3.Connection | None = None
        with _registry_lock:
            _registry.add(self)

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    def rows(self, statement: str, *parameters: object) -> list[Any]:
        return self.opened().execute(statement, parameters).fetchall()

    def each(self, statement: str, parameters: Sequence[Sequence[object]]) -> None:
        self.opened().executemany(statement, parameters)

    def opened(self) -> sqlite3.Connection:
        if self._connection is None:
            _match_modes(self._path)
            connection = connect(self._path, "mode=rw")
            try:
                # A commit has reached the disk when it returns, and deleted text is overwritten.
                connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON")
                if self._prepare:
                    self._prepare(connection)
            except BaseException:
                connection.close()
                raise
            self._connection = connection
        return self._connection

    def roll_back(self) -> None:
        if self._connection is not None:
            with suppress(sqlite3.Error):
                self._connection.rollback()

    def close(self) -> None:
        with self.lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None


def _match_modes(path: str) -> None:
    """Give the log the file's mode. One left from when the file was read-only would fail every save."""
    for suffix in ("-wal", "-shm"):
        with suppress(OSError):
            mode, beside = stat.S_IMODE(os.stat(path).st_mode), os.lstat(path + suffix)
            if stat.S_ISREG(beside.st_mode) and stat.S_IMODE(beside.st_mode) != mode:
                os.chmod(path + suffix, mode)


# A connection that crosses a fork breaks SQLite's locking in the child, even if the child never uses it.
_registry: weakref.WeakSet[Connection] = weakref.WeakSet()
_registry_lock = threading.RLock()
_held: list[Connection] = []


def _before_fork() -> None:
    _registry_lock.acquire()
    for connection in list(_registry):
        connection.lock.acquire()
        _held.append(connection)
        connection.close()


def _after_fork() -> None:
    while _held:
        _held.pop().lock.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
