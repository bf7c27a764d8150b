"""The store in PostgreSQL.

Nothing is kept in a session, so a pooler may give each transaction another one: no statement is prepared, each table is
named with its schema, and locks end with their transaction.
"""

import hashlib
import logging
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from .._shared.extras import needs_extra
from ._errors import StoreException
from ._postgres_address import Schema, check_url, find_schema
from ._rows import Change
from ._sql import SQLStore
from ._tables import Dialect, Transaction, check_layout, create_tables

if TYPE_CHECKING:
    import psycopg
    import psycopg_pool

T = TypeVar("T")
_Connection: TypeAlias = "psycopg.Connection[Any]"

PATIENCE_SECONDS = 30.0
_RECONNECT_SECONDS = 0.5
_SILENCE_MILLISECONDS = 30_000
_SETTINGS: dict[str, Any] = {"autocommit": True, "prepare_threshold": None, "client_encoding": "utf8"}
_log = logging.getLogger("ai_sdk_conversation.stores")


@lru_cache(maxsize=1024)
def _in_dialect(statement: str, schema: str) -> str:
    prefix = schema.replace("%", "%%")
    return re.sub(r"\baiconv_[a-z]+\b", lambda table: f"{prefix}.{table[0]}", statement.replace("?", "%s"))


class _Statements:
    def __init__(self, connection: _Connection, schema: str) -> None:
        self._connection, self._schema = connection, schema

    def rows(self, statement: str, *parameters: object) -> list[Any]:
        with self._connection.execute(_in_dialect(statement, self._schema), parameters, binary=True) as cursor:
            return cursor.fetchall() if cursor.rownumber is not None else []

    def each(self, statement: str, parameters: Sequence[Sequence[object]]) -> None:
        if len(parameters) == 1:  # a turn, which the pipeline of `executemany` would only slow
            self.rows(statement, *parameters[0])
        elif parameters:
            with self._connection.cursor() as cursor:
                cursor.executemany(_in_dialect(statement, self._schema), parameters)


def _begin(connection: _Connection, *names: bytes) -> None:
    """Begin a transaction, which the connection's `with` block ends, and lock names: a new thread has no row yet."""
    # In one order for all, so that no two wait for each other.
    keys = sorted(int.from_bytes(hashlib.sha256(b"aiconv " + name).digest()[:8], signed=True) for name in names)
    locks = ", ".join(f"pg_advisory_xact_lock({key})" for key in keys)
    # Each later statement must see what was committed while this one waited for the lock.
    # The server drops a writer that falls silent, as a suspended process does, or it would hold the lock for good.
    connection.execute(
        "BEGIN ISOLATION LEVEL READ COMMITTED; "
        f"SET LOCAL idle_in_transaction_session_timeout = {_SILENCE_MILLISECONDS}; SELECT {locks}"
    )


@contextmanager
def _translated() -> Iterator[None]:
    import psycopg

    try:
        yield
    except psycopg.Error as error:
        raise StoreException(f"PostgreSQL: {str(error).strip()}") from error


@contextmanager
def _opening(url: str) -> Iterator[tuple[Transaction, Schema]]:
    """A transaction outside the pool, which would hide a wrong address behind a time-out."""
    with needs_extra("postgres", "PostgresStore"):
        import psycopg
        import psycopg_pool  # noqa: F401
    check_url(url)
    with _translated(), psycopg.connect(url, **_SETTINGS) as connection:
        _begin(connection, b"layout")
        schema = find_schema(connection)
        yield _Statements(connection, schema.name), schema


def has_store(url: str) -> bool:
    with _opening(url) as (_, schema):
        return schema.has_store


class _Database:
    dialect = Dialect(
        contains="position(? IN {}) > 0",
        # OFFSET keeps the planner from reading the whole table, which it would before it has statistics.
        rows_among="""unnest(ARRAY[{}]::bigint[]) AS wanted, LATERAL (SELECT * FROM aiconv_messages
            WHERE thread = wanted AND position >= ? AND position < ? OFFSET 0) AS found""",
    )

    def __init__(self, url: str, schema: str, max_connections: int) -> None:
        self._url, self._schema, self._max_connections = url, schema, max_connections
        self._pools: dict[int, psycopg_pool.ConnectionPool] = {}

    def rows(self, statement: str, *parameters: object) -> list[Any]:
        with self._using(lambda each: _Statements(each, self._schema).rows(statement, *parameters)) as (_, rows):
            return rows

    @contextmanager
    def transaction(self, *threads: bytes) -> Iterator[Transaction]:
        with self._using(lambda each: _begin(each, *threads)) as (connection, _):
            yield _Statements(connection, self._schema)

    def erase(self) -> None:
        """As `wipe`."""

    def wipe(self, change: Change | None) -> None:
        """Dead rows and the log are the server's to clear."""

    def close(self) -> None:
        if pool := self._pools.get(os.getpid()):
            pool.close()

    @contextmanager
    def _using(self, first: Callable[[_Connection], T]) -> Iterator[tuple[_Connection, T]]:
        """A connection, and the result of a first step on it that changes nothing.

        That step finds out if the connection has died, and is then repeated on another. After a restart, all have.
        """
        import psycopg

        with _translated():
            for tries_left in reversed(range(self._max_connections + 2)):
                with ExitStack() as held:
                    connection = self._take(held)
                    try:
                        result = first(connection)
                    except psycopg.Error:
                        if connection.broken and tries_left:
                            continue
                        raise
                    yield connection, result
                    return

    def _take(self, held: ExitStack) -> _Connection:
        """Each request makes the pool try to connect, so short ones notice at once that the server is back."""
        from psycopg_pool import PoolTimeout

        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(PoolTimeout):
                return held.enter_context(self._pool().connection(timeout=_RECONNECT_SECONDS))
        raise StoreException(f"PostgreSQL: no connection in {PATIENCE_SECONDS:g} seconds: the server is down or busy")

    def _pool(self) -> "psycopg_pool.ConnectionPool":
        """One for each process. A child leaves its parent's alone, since closing it would end the parent's sessions."""
        from psycopg_pool import ConnectionPool

        if (process := os.getpid()) not in self._pools:
            # The pool's own retries are off. They back off, and would sleep on long after an outage.
            pool = ConnectionPool(
                self._url, min_size=1, max_size=self._max_connections, kwargs=_SETTINGS, reconnect_timeout=0, open=False
            )
            self._pools.setdefault(process, pool)
        self._pools[process].open()
        return self._pools[process]


class PostgresStore(SQLStore):
    """Conversations in a PostgreSQL database, in tables named `aiconv_*`. It needs the `postgres` extra."""

    def __init__(self, url: str, *, max_connections: int = 10) -> None:
        if max_connections < 1:
            raise ValueError("max_connections must be at least 1")
        with _opening(url) as (database, schema):
            if not schema.has_store:
                create_tables(database, serial="BIGINT GENERATED ALWAYS AS IDENTITY", bytes="BYTEA")
            check_layout(database, "the database")
        if schema.hides:
            message = "made a new store in schema %s; to open the one in %s, put that first in the search_path"
            _log.warning(message, schema.name, schema.hides)
        super().__init__(_Database(url, schema.name, max_connections))
