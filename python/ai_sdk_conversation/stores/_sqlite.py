import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from .._atomic import make_folder
from ._errors import DamagedException, StoreException, os_errors_translated
from ._sql import Connection, SQLStore, check_layout, create_tables

_PATIENCE_SECONDS = 60
_SMALLEST_DATABASE = 512
_HAS_LAYOUT = "SELECT 1 FROM sqlite_master WHERE name = 'aiconv_layout'"


class _Database:
    """One connection, opened on demand, that threads use in turn."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        _open_databases.add(self)

    def rows(self, statement: str, *parameters: object) -> list[Any]:
        return self._connected().execute(statement, parameters).fetchall()

    def each(self, statement: str, parameters: Iterable[Sequence[object]]) -> None:
        self._connected().executemany(statement, parameters)

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            connection = sqlite3.connect(
                self.path, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connection = connection
            connection.text_factory = bytes  # a column that was edited by hand holds text
            # A commit has reached the disk when it returns, and deleted text is overwritten.
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON")
        return self._connection

    @contextmanager
    def use(self) -> Iterator[Connection]:
        with self.lock:
            try:
                yield self
            except sqlite3.Error as error:
                is_damage = _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
                raise (DamagedException if is_damage else StoreException)(f"{self.path}: {error}") from error

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self.use():
            try:
                self.rows("BEGIN IMMEDIATE")
                yield self
                self.rows("COMMIT")
            except BaseException:
                with suppress(sqlite3.Error):  # a full disk has rolled it back already
                    self.rows("ROLLBACK")
                raise

    def close(self) -> None:
        with self.lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    __del__ = close


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_database(path: str) -> bool:
    """Only SQLite may look. Closing the file ourselves would drop the locks of this process's connections to it."""
    if not os.path.isfile(path) or os.path.getsize(path) < _SMALLEST_DATABASE:
        return False
    try:
        with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?immutable=1", uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return _code(error) == sqlite3.SQLITE_CORRUPT
    return True


def has_store(path: str) -> bool:
    with closing(_Database(path)) as file, file.use() as database:
        return bool(database.rows(_HAS_LAYOUT))


# A connection that crosses a fork breaks SQLite's locking in the child, even if the child never uses it.
_open_databases: weakref.WeakSet[_Database] = weakref.WeakSet()
_forking = threading.local()


def _before_fork() -> None:
    _forking.held = sorted(_open_databases, key=id)
    for database in _forking.held:
        database.lock.acquire()
        database.close()


def _after_fork() -> None:
    while _forking.held:
        _forking.held.pop().lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)


class SQLiteStore(SQLStore):
    """Conversations in one SQLite file on a local disk. Threads and processes may share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__()
        if os.fspath(path) in ("", ":memory:"):
            raise ValueError("SQLiteStore takes the path of a file; for none, use MemoryStore")
        self._database = _Database(os.path.abspath(path))
        with os_errors_translated():
            make_folder(os.path.dirname(self._database.path))
        try:
            self._prepare()
        except BaseException:
            self._database.close()
            raise

    def __repr__(self) -> str:
        return f"SQLiteStore({self._database.path!r})"

    def _prepare(self) -> None:
        with self._database.use() as database:
            # Before anything is written, so that a newer release's file is left untouched.
            if database.rows(_HAS_LAYOUT):
                return check_layout(database, self._database.path)
            self._use_write_ahead_log()
        with self._database.transaction() as database:
            if not database.rows(_HAS_LAYOUT):
                create_tables(database, serial="INTEGER", bytes="BLOB")
            return check_layout(database, self._database.path)

    def _use_write_ahead_log(self) -> None:
        """This one statement does not wait for other processes by itself."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                self._database.rows("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _reading(self) -> AbstractContextManager[Connection]:
        return self._database.use()

    def _writing(self, thread: bytes) -> AbstractContextManager[Connection]:
        return self._database.transaction()

    def _close(self) -> None:
        self._database.close()
