import os
import sqlite3
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from ._errors import StoreException
from ._rows import Change
from ._sql import SQLStore
from ._sqlite_connection import Connection, create_privately, is_writable, patiently, translated
from ._sqlite_readonly import read_only_rows
from ._sqlite_wiper import Wiper
from ._tables import Dialect, Transaction, check_layout, create_tables

_HAS_LAYOUT = "SELECT 1 FROM sqlite_master WHERE name = 'aiconv_layout'"
_HAS_OTHER_TABLES = "SELECT 1 FROM sqlite_master WHERE tbl_name NOT GLOB 'aiconv_*' AND tbl_name NOT GLOB 'sqlite_*'"


class _Database:
    """A connection to read and one to write, so that a save that waits holds up no load."""

    dialect = Dialect(
        contains="instr({}, ?) > 0",
        rows_among="aiconv_messages WHERE thread IN ({}) AND position >= ? AND position < ?",
    )

    def __init__(self, path: str) -> None:
        self.path = os.path.realpath(path)
        self.reader, self.writer = Connection(self.path), Connection(self.path, _choose_journal)
        self._wiper = Wiper(self.writer)
        weakref.finalize(self, _close_all, self._wiper, self.writer, self.reader)

    def rows(self, statement: str, *parameters: object) -> list[Any]:
        since = time.monotonic()
        with self.reader.lock, translated(self.path):
            if self.reader.is_open or is_writable(self.path):
                return patiently(since, self.reader.rows, statement, *parameters)
            return patiently(since, read_only_rows, self.path, statement, *parameters)

    @contextmanager
    def transaction(self, *threads: bytes) -> Iterator[Transaction]:
        since = time.monotonic()
        with self.writer.lock, translated(self.path):
            if not self.writer.is_open and os.path.exists(self.path) and not is_writable(self.path):
                raise StoreException(f"{self.path}: the file or its folder is read-only")
            try:
                # With every lock taken here, no later statement has to wait. In WAL mode, readers need none of them.
                patiently(since, self.writer.rows, "BEGIN EXCLUSIVE")
                yield self.writer
                self.writer.rows("COMMIT")
            except BaseException:
                self.writer.roll_back()
                raise

    def erase(self) -> None:
        """Writes the rows to fresh pages. When SQLite moves a row, it may leave a piece behind in the old page."""
        if not self.rows(_HAS_OTHER_TABLES):
            with self.writer.lock, translated(self.path):
                patiently(time.monotonic(), self.writer.rows, "VACUUM")
            return
        # VACUUM could renumber the rows of an app's own tables.
        with self.transaction() as database:
            for table in "aiconv_threads", "aiconv_messages":
                database.rows(f"CREATE TEMP TABLE aiconv_kept AS SELECT * FROM {table}")
                database.rows(f"DELETE FROM {table}")
                database.rows(f"INSERT INTO {table} SELECT * FROM aiconv_kept")
                database.rows("DROP TABLE aiconv_kept")

    def wipe(self, change: Change | None) -> None:
        if change is None or change.erases:
            self._wiper.now()
        else:
            self._wiper.later()

    def close(self) -> None:
        _close_all(self._wiper, self.writer, self.reader)


def _close_all(*parts: Wiper | Connection) -> None:
    for part in parts:
        part.close()


def _choose_journal(connection: sqlite3.Connection) -> None:
    """A file that holds only the store goes into WAL mode. An app's own database stays in the mode that it has."""
    is_shared = connection.execute(_HAS_OTHER_TABLES).fetchall()
    if connection.execute(f"PRAGMA journal_mode{'' if is_shared else ' = WAL'}").fetchall() != [(b"wal",)]:
        connection.execute("PRAGMA synchronous = EXTRA")  # a commit is the journal's removal, so that is synced too


def has_store(path: str) -> bool:
    with closing(_Database(path)) as database:
        return bool(database.rows(_HAS_LAYOUT))


class SQLiteStore(SQLStore):
    """Conversations in one SQLite file on a local disk. Threads and processes may share it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if os.fspath(path) in ("", ":memory:"):
            raise ValueError("SQLiteStore takes the path of a file; for none, use MemoryStore")
        self._path = os.path.abspath(path)
        super().__init__(database := _Database(self._path))
        try:
            with translated(self._path):
                create_privately(database.path)
            # Only a file without a store is written, so a copy or a newer release's file is left untouched.
            if not database.rows(_HAS_LAYOUT):
                with database.transaction() as transaction:
                    if not transaction.rows(_HAS_LAYOUT):
                        create_tables(transaction, serial="INTEGER", bytes="BLOB")
            check_layout(database, self._path)
        except BaseException:
            database.close()
            raise

    def __repr__(self) -> str:
        return f"SQLiteStore({self._path!r})"
