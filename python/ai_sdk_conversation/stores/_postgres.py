import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .._shared.extras import needs_extra
from ._errors import StoreException
from ._sql import Connection, SQLStore, check_layout, create_tables

if TYPE_CHECKING:
    import psycopg
    import psycopg_pool

_HAS_LAYOUT = "SELECT 1 WHERE to_regclass('aiconv_layout') IS NOT NULL"


class _Connection:
    def __init__(self, connection: "psycopg.Connection[Any]") -> None:
        self._connection = connection

    def rows(self, statement: str, *parameters: object) -> list[Any]:
        with self._connection.execute(statement.replace("?", "%s"), parameters, binary=True) as cursor:
            return cursor.fetchall() if cursor.description else []

    def each(self, statement: str, parameters: Iterable[Sequence[object]]) -> None:
        with self._connection.cursor() as cursor:
            cursor.executemany(statement.replace("?", "%s"), parameters)

    @contextmanager
    def transaction(self, name: bytes) -> Iterator[Connection]:
        """The lock is on a name, so it also covers a thread that has no row yet."""
        import psycopg

        # Each statement must see what was committed while this one waited for the lock.
        self._connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        with self._connection.transaction():
            lock = int.from_bytes(hashlib.sha256(b"aiconv " + name).digest()[:8], signed=True)
            self.rows("SELECT pg_advisory_xact_lock(?)", lock)
            yield self


@contextmanager
def _translated() -> Iterator[None]:
    import psycopg

    try:
        yield
    except psycopg.Error as error:
        raise StoreException(f"PostgreSQL: {str(error).strip()}") from error


@contextmanager
def _connected(url: str) -> Iterator[_Connection]:
    """Not through the pool, which would hide a wrong address behind a time-out."""
    with needs_extra("postgres", "PostgresStore"):
        import psycopg
        import psycopg_pool  # noqa: F401
    try:
        psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:  # its message quotes the URL, password and all
        raise ValueError("the PostgreSQL URL is malformed; percent-encode any special characters in it") from None
    with _translated(), psycopg.connect(url, autocommit=True) as connection:
        yield _Connection(connection)


def has_store(url: str) -> bool:
    with _connected(url) as database:
        return bool(database.rows(_HAS_LAYOUT))


class PostgresStore(SQLStore):
    """Conversations in a PostgreSQL database, in tables named `aiconv_*`. It needs the `postgres` extra."""

    def __init__(self, url: str, *, max_connections: int = 10) -> None:
        super().__init__()
        if max_connections < 1:
            raise ValueError("max_connections must be at least 1")
        self._url, self._max_connections = url, max_connections
        self._pools: dict[int, psycopg_pool.ConnectionPool] = {}
        with _connected(url) as connection, connection.transaction(b"layout") as database:
            if not database.rows(_HAS_LAYOUT):
                create_tables(database, serial="BIGINT GENERATED ALWAYS AS IDENTITY", bytes="BYTEA")
            check_layout(database, "the database")

    def _pool(self) -> "psycopg_pool.ConnectionPool":
        """One for each process. A child leaves its parent's alone, since closing it would end the parent's sessions."""
        from psycopg_pool import ConnectionPool

        if (process := os.getpid()) not in self._pools:
            pool = ConnectionPool(
                self._url,
                min_size=1,
                max_size=self._max_connections,
                kwargs={"autocommit": True},
                check=ConnectionPool.check_connection,
                open=False,
            )
            self._pools.setdefault(process, pool)
        self._pools[process].open()
        return self._pools[process]

    @contextmanager
    def _reading(self) -> Iterator[_Connection]:
        with _translated(), self._pool().connection() as connection:
            yield _Connection(connection)

    @contextmanager
    def _writing(self, thread: bytes) -> Iterator[Connection]:
        with self._reading() as connection, connection.transaction(thread) as database:
            yield database

    def _close(self) -> None:
        if pool := self._pools.get(os.getpid()):
            pool.close()
