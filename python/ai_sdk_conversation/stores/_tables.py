"""The tables of a SQL store.

Text is kept as UTF-8 bytes, so no database can refuse, reorder or collate it. `age` is minus the time of the last
change in microseconds, so that one ascending index serves the list.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from ._errors import require_layout

LAYOUT = 1
_TABLES = (
    """CREATE TABLE aiconv_threads (
        thread {serial} PRIMARY KEY, scope {bytes} NOT NULL, key {bytes} NOT NULL, age BIGINT NOT NULL,
        digest {bytes} NOT NULL, message_count BIGINT NOT NULL, id {bytes} NOT NULL, title {bytes}, preview {bytes},
        UNIQUE (scope, key))""",
    "CREATE INDEX aiconv_threads_by_age ON aiconv_threads (scope, age, key)",
    """CREATE TABLE aiconv_messages (
        thread BIGINT NOT NULL, position BIGINT NOT NULL, body {bytes} NOT NULL, PRIMARY KEY (thread, position))""",
    "CREATE TABLE aiconv_layout (version INTEGER NOT NULL)",
    f"INSERT INTO aiconv_layout VALUES ({LAYOUT})",
)


class Place(NamedTuple):
    scope: bytes
    key: bytes

    @property
    def name(self) -> bytes:
        return b"\0".join(self)


class Dialect(NamedTuple):
    """The SQL that differs. Each has `{}` for a part of the statement."""

    contains: str
    """Whether some bytes hold those of a parameter."""
    rows_among: str
    """The messages of a list of threads' numbers, from one position up to another, found by the index."""


class Reader(Protocol):
    def rows(self, statement: str, *parameters: object) -> list[Any]:
        """Run one statement, which sees the database as it was at one moment. It takes `?` for a parameter."""


class Transaction(Reader, Protocol):
    def each(self, statement: str, parameters: Sequence[Sequence[object]]) -> None: ...


def create_tables(database: Transaction, *, serial: str, bytes: str) -> None:
    for statement in _TABLES:
        database.rows(statement.format(serial=serial, bytes=bytes))


def check_layout(database: Reader, where: str) -> None:
    ((version,),) = database.rows("SELECT MAX(version) FROM aiconv_layout")
    require_layout(version, LAYOUT, where)
