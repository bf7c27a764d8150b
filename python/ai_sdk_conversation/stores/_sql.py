"""What SQLite and PostgreSQL share: a row for each thread with its summary, and a row for each message."""

import sys
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from .. import Conversation
from .._shared.native import digest, json_of
from .._shared.text import encoded
from .._shared.times import from_micros
from ._contract import ANY, FAST_FORWARD, Expected, Rank, Scope, Store, key_of, rank, require_expected
from ._errors import LayoutException, StoreException
from ._rows import HEAD, Change, Rows, assembled, fault_in_head, rows_of
from ._sql_scopes import is_cut, names_below, scope_key
from ._summary import ConversationSummary, summarise
from ._tables import Reader, Transaction

_SUMMARY = "age, digest, message_count, title, preview"


class Database(Reader, Protocol):
    @abstractmethod
    def transaction(self, thread: bytes) -> AbstractContextManager[Transaction]:
        """A transaction, during which nobody else writes the thread of this name."""

    @abstractmethod
    def wipe(self, change: Change | None) -> None:
        """Clear from the database's files what a save has removed, or with None a delete."""

    @abstractmethod
    def close(self) -> None: ...


class _Place(NamedTuple):
    scope: bytes
    key: bytes


class _Thread(NamedTuple):
    number: int
    digest: bytes
    message_count: int


class SQLStore(Store):
    def __init__(self, database: Database) -> None:
        super().__init__()
        self._database = database

    def _place(self, id: str) -> _Place:
        return _Place(scope_key(self._scope), key_of(encoded(id)))

    def _list(self, limit: int | None, after: Rank | None) -> Sequence[ConversationSummary]:
        statement = f"""SELECT id, title, age, preview, message_count FROM aiconv_threads
            WHERE scope = ? {"AND (age, key) > (?, ?)" if after else ""} ORDER BY age, key LIMIT ?"""
        most = sys.maxsize if limit is None else min(limit, sys.maxsize)
        rows = self._database.rows(statement, scope_key(self._scope), *after or (), most)
        return [
            ConversationSummary(
                id.decode("utf-8", "surrogatepass"), _text(title), from_micros(-age), _text(preview), count
            )
            for id, title, age, preview, count in rows
        ]

    def _load(self, id: str) -> Conversation | None:
        statement = """SELECT digest, body FROM aiconv_threads LEFT JOIN aiconv_messages USING (thread)
            WHERE scope = ? AND key = ? ORDER BY position"""
        rows = self._database.rows(statement, *self._place(id))
        return assembled(id, [body for _, body in rows], rows[0][0]) if rows else None

    def _save(self, conversation: Conversation, expected: Expected, updated_at: datetime | None) -> None:
        place, new_digest = self._place(conversation.id), digest(conversation)
        old = expected if isinstance(expected, Conversation) else None
        change = Change(rows_of(old, unless_in=conversation) if old else {}, rows_of(conversation, unless_in=old))
        summary = summarise(conversation, updated_at or datetime.now(UTC))
        with self._database.transaction(b"\0".join(place)) as database:
            thread = _find(database, place)
            if thread and (expected is ANY or expected is FAST_FORWARD):
                change = _checked_change(database, thread, conversation, change.written, expected)
            else:
                require_expected(conversation, expected, thread.digest if thread else None, lambda: None)
            if not thread:
                thread = _insert_summary(database, place, summary, new_digest)
            elif updated_at or thread.digest != new_digest:
                statement = f"UPDATE aiconv_threads SET ({_SUMMARY}) = (?, ?, ?, ?, ?) WHERE thread = ?"
                database.rows(statement, *_columns(summary, new_digest), thread.number)
            rows = [(thread.number, position, body) for position, body in change.written.items()]
            if is_cut(place.scope):
                rows.append((-thread.number, HEAD, json_of(self._scope)))
            database.each(
                """INSERT INTO aiconv_messages VALUES (?, ?, ?)
                ON CONFLICT (thread, position) DO UPDATE SET body = excluded.body""",
                rows,
            )
            if old is None or thread.message_count > summary.message_count:
                statement = "DELETE FROM aiconv_messages WHERE thread = ? AND (position >= ? OR position < ?)"
                database.rows(statement, thread.number, summary.message_count, HEAD)
        if change.removed:
            self._database.wipe(change)

    def _delete(self, id: str) -> bool:
        place = self._place(id)
        with self._database.transaction(b"\0".join(place)) as database:
            if thread := _find(database, place):
                database.rows("DELETE FROM aiconv_messages WHERE thread IN (?, ?)", thread.number, -thread.number)
                database.rows("DELETE FROM aiconv_threads WHERE thread = ?", thread.number)
        # With no thread too: this may be the retry of a delete that was killed just here.
        self._database.wipe(None)
        return thread is not None

    def _scopes(self) -> Iterable[Scope]:
        return [(*self._scope, name) for name in names_below(self._database, self._scope) if isinstance(name, str)]

    def _unlisted(self) -> Iterable[StoreException]:
        return [fault for fault in names_below(self._database, self._scope) if isinstance(fault, StoreException)]

    def _close(self) -> None:
        self._database.close()


def _find(database: Reader, place: _Place) -> _Thread | None:
    rows = database.rows("SELECT thread, digest, message_count FROM aiconv_threads WHERE scope = ? AND key = ?", *place)
    return _Thread(*rows[0]) if rows else None


def _checked_change(database: Reader, thread: _Thread, new: Conversation, rows: Rows, expected: Expected) -> Change:
    """The change from the stored rows themselves, so that ANY repairs damage. An append parses no message."""
    statement = "SELECT position, body FROM aiconv_messages WHERE thread = ? ORDER BY position"
    stored = dict(database.rows(statement, thread.number))
    change, fault = Change.between(stored, rows), fault_in_head(new.id, stored)
    if isinstance(fault, LayoutException):  # damage may be overwritten, and a later release's work may not
        raise fault
    if fault or not change.only_appends or len(stored) - 1 != thread.message_count:
        require_expected(new, expected, thread.digest, lambda: assembled(new.id, [*stored.values()], thread.digest))
    return change


def _columns(summary: ConversationSummary, digest: bytes) -> tuple[object, ...]:
    """The values of `_SUMMARY`."""
    texts = (None if text is None else encoded(text) for text in (summary.title, summary.preview))
    return rank(summary)[0], digest, summary.message_count, *texts


def _insert_summary(database: Transaction, place: _Place, summary: ConversationSummary, digest: bytes) -> _Thread:
    statement = f"INSERT INTO aiconv_threads (scope, key, id, {_SUMMARY}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    database.rows(statement, *place, encoded(summary.id), *_columns(summary, digest))
    thread = _find(database, place)
    assert thread
    return thread


def _text(column: bytes | None) -> str | None:
    return None if column is None else column.decode("utf-8", "replace")
