"""Reading less than whole threads from a SQL store: a list, some messages, a search.

Each statement is short and has a bounded result, so none holds up a save or fills the memory.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from .. import ConversationException, ConversationMessage, FrozenDict, loads
from .._shared.native import Match, Search, json_of
from .._shared.times import from_micros
from ._contract import Rank, rank
from ._rows import HEAD
from ._search import SearchHit, hit_in
from ._summary import ConversationSummary
from ._tables import Dialect, Place, Reader

_PAGE = 500
_ROWS = 1000
_SMALL = 32 << 10
"""A larger row is read on its own, so that a batch stays under `_ROWS` times this."""
_OF_THREAD = "FROM aiconv_messages WHERE thread = (SELECT thread FROM aiconv_threads WHERE scope = ? AND key = ?)"


class Listed(NamedTuple):
    number: int
    key: bytes
    summary: ConversationSummary


def listed(
    database: Reader, dialect: Dialect, scope: bytes, after: Rank | None, limit: int, having: Sequence[bytes] = ()
) -> list[Listed]:
    """The threads whose own fields have each of these texts."""
    head = f"(SELECT body FROM aiconv_messages WHERE thread = threads.thread AND position = {HEAD})"
    tests = [*["(age, key) > (?, ?)"] * bool(after), *[dialect.contains.format(head)] * len(having)]
    statement = f"""SELECT thread, key, id, title, age, preview, message_count, {head} FROM aiconv_threads AS threads
        WHERE {" AND ".join(["scope = ?", *tests])} ORDER BY age, key LIMIT ?"""
    return [
        Listed(
            number, key, ConversationSummary(_id(id), _text(title), from_micros(-age), _text(last), count, _own(own))
        )
        for number, key, id, title, age, last, count, own in database.rows(
            statement, scope, *after or (), *having, limit
        )
    ]


def all_listed(
    database: Reader, dialect: Dialect, scope: bytes, after: Rank | None, having: Sequence[bytes] = ()
) -> Iterator[Listed]:
    size = 32
    while page := listed(database, dialect, scope, after, size, having):
        yield from page
        if len(page) < size:
            return
        after, size = rank(page[-1].summary), min(4 * size, _PAGE)


def _id(column: bytes) -> str:
    return column.decode("utf-8", "surrogatepass")


def _text(column: bytes | None) -> str | None:
    return None if column is None else column.decode("utf-8", "replace")


def _own(head: bytes | None) -> FrozenDict:
    """A damaged thread is listed without its metadata."""
    if isinstance(head, bytes) and b'"metadata":' in head:
        with suppress(ConversationException):
            return loads(head, max_bytes=len(head)).metadata
    return FrozenDict()


def newest(database: Reader, place: Place, last: int) -> Sequence[ConversationMessage] | None:
    """None if the rows are not as they should be."""
    statement = """SELECT message_count, body FROM aiconv_threads AS threads LEFT JOIN aiconv_messages AS messages
        ON messages.thread = threads.thread
        AND position >= CASE WHEN message_count > ? THEN message_count - ? ELSE 0 END
        WHERE scope = ? AND key = ? ORDER BY position"""
    rows = database.rows(statement, last, last, *place)
    bodies = [body for _, body in rows if body is not None]
    return _loaded(bodies) if len(bodies) == min(rows[0][0] if rows else 0, last) else None


def before(
    database: Reader, dialect: Dialect, place: Place, last: int, id: str
) -> Sequence[ConversationMessage] | None:
    """None unless the last row that mentions this id, as a message does its own, is that message."""
    mention = b'"id":%s,"role":' % json_of(id)
    finding = f"SELECT position {_OF_THREAD} AND position >= 0 AND {dialect.contains.format('body')}"
    if not (found := database.rows(f"{finding} ORDER BY position DESC LIMIT 1", *place, mention)):
        return None
    end = found[0][0]
    start = max(end - last, 0)
    rows = database.rows(f"SELECT body {_OF_THREAD} AND position BETWEEN ? AND ? ORDER BY position", *place, start, end)
    messages = _loaded([body for (body,) in rows]) if len(rows) == end - start + 1 else None
    return messages[:-1] if messages and messages[-1].id == id else None


def _loaded(bodies: Sequence[bytes]) -> tuple[ConversationMessage, ...] | None:
    with suppress(ConversationException, TypeError):
        return tuple(loads(body, type=ConversationMessage, max_bytes=len(body)) for body in bodies)
    return None


def hits(database: Reader, dialect: Dialect, scope: bytes, after: Rank | None, search: Search) -> Iterator[SearchHit]:
    for batch in _batches(all_listed(database, dialect, scope, after)):
        matches: dict[int, Match] = {}
        keys = {thread.number: thread.key for thread in batch}
        source = dialect.rows_among.format(",".join(map(str, keys)))
        bodies = f"CASE WHEN length(body) <= {_SMALL} THEN body END FROM {source}"
        for start in range(0, max(thread.summary.message_count for thread in batch), _ROWS):
            # Most batches have no match, and are read a fifth faster without their rows' places.
            if not search.among([body for (body,) in database.rows(f"SELECT {bodies}", start, start + _ROWS)]):
                continue
            rows = database.rows(f"SELECT thread, position, {bodies}", start, start + _ROWS)
            for number, position, _ in sorted(rows[index][:3] for index in search.among([row[2] for row in rows])):
                # It is read again by its scope and key, since a deleted thread's number may be another's by now.
                if number not in matches and (
                    match := _match_at(database, Place(scope, keys[number]), position, search)
                ):
                    matches[number] = match
            if len(matches) == len(batch):
                break
        yield from filter(None, (hit_in(thread.summary, search, matches.get(thread.number)) for thread in batch))


def _batches(threads: Iterable[Listed]) -> Iterator[list[Listed]]:
    """Several threads of no more than `_ROWS` messages in all, or one."""
    batch: list[Listed] = []
    count = 0
    for thread in threads:
        if batch and (count + thread.summary.message_count > _ROWS or len(batch) == _PAGE):
            yield batch
            batch, count = [], 0
        batch.append(thread)
        count += thread.summary.message_count
    if batch:
        yield batch


def _match_at(database: Reader, place: Place, position: int, search: Search) -> Match | None:
    rows = database.rows(f"SELECT body {_OF_THREAD} AND position = ?", *place, position)
    return search.in_row(rows[0][0]) if rows and isinstance(rows[0][0], bytes) else None
