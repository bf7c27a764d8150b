"""What SQLite and PostgreSQL share: a row for each thread with its summary, and a row for each message.

Text is kept as UTF-8 bytes, so no database can refuse, reorder or collate it. A conversation's own fields are the
row before its first message. `age` is minus the time of the last change in microseconds, so that one ascending index
serves the list.
"""

import json
import sys
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from typing import Any, Protocol

from .. import Conversation, ConversationException, loads
from .._shared.native import changed_messages, digest, json_of
from .._shared.text import encoded, quoted
from .._shared.times import from_micros
from ._contract import Expected, Rank, Scope, Store, key_of, rank, require_expected
from ._errors import DamagedException, require_layout, unreadable
from ._summary import ConversationSummary, summarise

LAYOUT = 1
_HEAD = -1
_FIND = "SELECT thread, digest FROM aiconv_threads WHERE scope = ? AND key = ?"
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


class Connection(Protocol):
    """Statements take `?` for a parameter."""

    def rows(self, statement: str, *parameters: object) -> list[Any]: ...

    def each(self, statement: str, parameters: Iterable[Sequence[object]]) -> None: ...


def create_tables(database: Connection, *, serial: str, bytes: str) -> None:
    for statement in _TABLES:
        database.rows(statement.format(serial=serial, bytes=bytes))


def check_layout(database: Connection, where: str) -> None:
    ((version,),) = database.rows("SELECT MAX(version) FROM aiconv_layout")
    require_layout(version, LAYOUT, where)


class SQLStore(Store):
    @abstractmethod
    def _reading(self) -> AbstractContextManager[Connection]:
        """For one statement, which sees the database as it was at one moment."""

    @abstractmethod
    def _writing(self, thread: bytes) -> AbstractContextManager[Connection]:
        """A transaction, during which nobody else writes the thread of this name."""

    @property
    def _scope_key(self) -> bytes:
        return key_of(json_of(self._scope))

    def _where(self, id: str) -> tuple[bytes, bytes]:
        return self._scope_key, key_of(encoded(id))

    def _list(self, limit: int | None, after: Rank | None) -> Sequence[ConversationSummary]:
        statement = f"""SELECT id, title, age, preview, message_count FROM aiconv_threads
            WHERE scope = ? {"AND (age, key) > (?, ?)" if after else ""} ORDER BY age, key LIMIT ?"""
        with self._reading() as database:
            most = sys.maxsize if limit is None else min(limit, sys.maxsize)
            rows = database.rows(statement, self._scope_key, *after or (), most)
        return [
            ConversationSummary(
                id.decode("utf-8", "surrogatepass"), _text(title), from_micros(-age), _text(preview), count
            )
            for id, title, age, preview, count in rows
        ]

    def _load(self, id: str) -> Conversation | None:
        with self._reading() as database:
            return self._read(database, id)

    def _read(self, database: Connection, id: str) -> Conversation | None:
        statement = """SELECT digest, body FROM aiconv_threads LEFT JOIN aiconv_messages USING (thread)
            WHERE scope = ? AND key = ? ORDER BY position"""
        rows = database.rows(statement, *self._where(id))
        if not rows:
            return None
        where, (head, *messages) = f"conversation {quoted(id)}", (body for _, body in rows)
        if not all(isinstance(body, bytes) for body in (head, *messages)):
            raise DamagedException(f"{where} is damaged: its rows are missing, or do not hold bytes")
        text = b"".join((head.removesuffix(b"]}"), b",".join(messages), b"]}"))
        try:
            conversation = loads(text, max_bytes=len(text))
        except ConversationException as error:
            raise unreadable(text, error, where) from error
        if digest(conversation) != rows[0][0]:
            raise DamagedException(f"{where} is damaged: its rows are not those that were saved")
        return conversation

    def _save(self, conversation: Conversation, expected: Expected, updated_at: datetime | None) -> None:
        where, new_digest = self._where(conversation.id), digest(conversation)
        old = expected if isinstance(expected, Conversation) else None
        changed = changed_messages(old, conversation)
        if (head := json_of(conversation)) != (old and json_of(old)):
            changed.insert(0, (_HEAD, head))
        summary = summarise(conversation, updated_at or datetime.now(UTC))
        with self._writing(b"\0".join(where)) as database:
            found = database.rows(_FIND, *where)
            thread, stored = found[0] if found else (None, None)
            require_expected(conversation, expected, stored, lambda: self._read(database, conversation.id))
            if updated_at or stored != new_digest:
                _write_summary(database, where, summary, new_digest)
            if not found:
                ((thread, _),) = database.rows(_FIND, *where)
            if found and old is None:
                # Comparing with the rows themselves is also what repairs a damaged thread.
                rows = dict(database.rows("SELECT position, body FROM aiconv_messages WHERE thread = ?", thread))
                _refuse_newer(rows.get(_HEAD), conversation.id)
                changed = [(position, body) for position, body in changed if rows.get(position) != body]
            database.each(
                """INSERT INTO aiconv_messages VALUES (?, ?, ?)
                ON CONFLICT (thread, position) DO UPDATE SET body = excluded.body""",
                [(thread, position, body) for position, body in changed],
            )
            if old is None or len(old.messages) > summary.message_count:
                database.rows(
                    "DELETE FROM aiconv_messages WHERE thread = ? AND position >= ?", thread, summary.message_count
                )

    def _delete(self, id: str) -> bool:
        where = self._where(id)
        with self._writing(b"\0".join(where)) as database:
            found = [(thread,) for thread, _ in database.rows(_FIND, *where)]
            for table in ("aiconv_messages", "aiconv_threads"):
                database.each(f"DELETE FROM {table} WHERE thread = ?", found)
        return bool(found)

    def _scopes(self) -> Sequence[Scope]:
        with self._reading() as database:
            return [_scope_of(key) for (key,) in database.rows("SELECT DISTINCT scope FROM aiconv_threads")]


def _write_summary(
    database: Connection, where: tuple[bytes, bytes], summary: ConversationSummary, digest: bytes
) -> None:
    texts = (None if text is None else encoded(text) for text in (summary.id, summary.title, summary.preview))
    database.rows(
        """INSERT INTO aiconv_threads (scope, key, age, digest, message_count, id, title, preview)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (scope, key) DO UPDATE SET age = excluded.age,
        digest = excluded.digest, message_count = excluded.message_count, title = excluded.title,
        preview = excluded.preview""",
        *(*where, rank(summary)[0], digest, summary.message_count, *texts),
    )


def _refuse_newer(head: object, id: str) -> None:
    """Damage may be overwritten, and a later release's work may not."""
    if isinstance(head, bytes):
        try:
            loads(head, max_bytes=len(head))
        except ConversationException as error:
            with suppress(DamagedException):
                raise unreadable(head, error, f"conversation {quoted(id)}") from error


def _text(column: bytes | None) -> str | None:
    return None if column is None else column.decode("utf-8", "replace")


def _scope_of(key: bytes) -> Scope:
    try:
        return tuple(json.loads(key))
    except ValueError:  # a very long name, of which the key has only the start
        return (key[:60].decode("utf-8", "replace") + "...",)
