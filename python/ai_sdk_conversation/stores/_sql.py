"""What SQLite and PostgreSQL share: a row for each thread with its summary, and a row for each message."""

import sys
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from .. import Conversation, ConversationMessage
from .._shared.native import Search, digest, json_of
from .._shared.text import encoded
from .._shared.times import to_micros
from . import _sql_reading
from ._contract import (
    ANY,
    FAST_FORWARD,
    Expected,
    Rank,
    Scope,
    Store,
    key_of,
    rank,
    require_deletable,
    require_expected,
)
from ._errors import DamagedException, LayoutException, StoreException
from ._queries import Where
from ._rows import HEAD, Change, Rows, assembled, fault_in_head, rows_of
from ._search import SearchHit
from ._sql_scopes import is_cut, keys_within, names_below, scope_key
from ._summary import ConversationSummary, summarise
from ._tables import Dialect, Place, Reader, Transaction

_SUMMARY = "age, digest, message_count, title, preview"
_REMOVED_AT_ONCE = 50
"""Each takes one of PostgreSQL's locks, of which a transaction can count on 64."""


class Database(Reader, Protocol):
    dialect: Dialect

    @abstractmethod
    def transaction(self, *threads: bytes) -> AbstractContextManager[Transaction]:
        """A transaction, during which nobody else writes the threads of these names."""

    @abstractmethod
    def erase(self) -> None:
        """Leave no trace of any removed row in the database's files, whatever that costs."""

    @abstractmethod
    def wipe(self, change: Change | None) -> None:
        """Clear from the database's files what a save has removed, or with None a delete."""

    @abstractmethod
    def close(self) -> None: ...


class _Thread(NamedTuple):
    number: int
    digest: bytes
    message_count: int


class SQLStore(Store):
    def __init__(self, database: Database) -> None:
        super().__init__()
        self._database = database

    def _place(self, id: str) -> Place:
        return Place(scope_key(self._scope), key_of(encoded(id)))

    def _list(self, limit: int | None, after: Rank | None) -> Sequence[ConversationSummary]:
        database, most = self._database, sys.maxsize if limit is None else limit
        listed = _sql_reading.listed(database, database.dialect, scope_key(self._scope), after, most)
        return [thread.summary for thread in listed]

    def _candidates(self, after: Rank | None, where: Where) -> Iterable[ConversationSummary]:
        database = self._database
        listed = _sql_reading.all_listed(database, database.dialect, scope_key(self._scope), after, where.present[:4])
        return (thread.summary for thread in listed)

    def _messages(self, id: str, last: int, before: str | None) -> Sequence[ConversationMessage]:
        database, place = self._database, self._place(id)
        if before is None:
            found = _sql_reading.newest(database, place, last)
        else:
            found = _sql_reading.before(database, database.dialect, place, last, before)
        # The whole thread settles what its rows leave in doubt, and words what is wrong.
        return super()._messages(id, last, before) if found is None else found

    def _hits(self, search: Search, after: Rank | None) -> Iterator[SearchHit]:
        return _sql_reading.hits(self._database, self._database.dialect, scope_key(self._scope), after, search)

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
        with self._database.transaction(place.name) as database:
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

    def _delete(self, id: str, expected: Expected) -> bool:
        place = self._place(id)
        with self._database.transaction(place.name) as database:
            if thread := _find(database, place):
                require_deletable(id, expected, thread.digest)
                _remove(database, [thread.number])
        # With no thread too: this may be the retry of a delete that was killed just here.
        self._database.wipe(None)
        return thread is not None

    def _remove_all(self, before: datetime | None) -> int:
        """A few threads at a time, so that other writers get their turns."""
        scopes, has_doubt = keys_within(self._database, self._scope)
        least_age, count = -sys.maxsize if before is None else -to_micros(before), 0
        selecting = "SELECT thread, key FROM aiconv_threads WHERE scope = ? AND age > ?"
        for scope in scopes:
            while rows := self._database.rows(f"{selecting} LIMIT {_REMOVED_AT_ONCE}", scope, least_age):
                keys = [key for _, key in rows]
                with self._database.transaction(*(Place(scope, key).name for key in keys)) as database:
                    # One that was saved meanwhile is old no longer.
                    rows = database.rows(
                        f"{selecting} AND key IN ({','.join('?' * len(keys))})", scope, least_age, *keys
                    )
                    _remove(database, [number for number, _ in rows])
                count += len(rows)
        if before is None:
            self._database.erase()
        self._database.wipe(None)
        if has_doubt:
            raise DamagedException(f"{count:,} threads were removed, but not those of the scopes that faults() names")
        return count

    def _scopes(self) -> Iterable[Scope]:
        return [(*self._scope, name) for name in names_below(self._database, self._scope) if isinstance(name, str)]

    def _unlisted(self) -> Iterable[StoreException]:
        return [fault for fault in names_below(self._database, self._scope) if isinstance(fault, StoreException)]

    def _close(self) -> None:
        self._database.close()


def _find(database: Reader, place: Place) -> _Thread | None:
    rows = database.rows("SELECT thread, digest, message_count FROM aiconv_threads WHERE scope = ? AND key = ?", *place)
    return _Thread(*rows[0]) if rows else None


def _remove(database: Transaction, numbers: Sequence[int]) -> None:
    database.each("DELETE FROM aiconv_messages WHERE thread IN (?, ?)", [(number, -number) for number in numbers])
    database.each("DELETE FROM aiconv_threads WHERE thread = ?", [(number,) for number in numbers])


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


def _insert_summary(database: Transaction, place: Place, summary: ConversationSummary, digest: bytes) -> _Thread:
    statement = f"INSERT INTO aiconv_threads (scope, key, id, {_SUMMARY}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    database.rows(statement, *place, encoded(summary.id), *_columns(summary, digest))
    thread = _find(database, place)
    assert thread
    return thread
