"""The contract of a store, and what our four share in keeping it."""

import copy
import enum
import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from heapq import nsmallest
from typing import Final, Protocol, Self, TypeAlias, runtime_checkable

from .. import Conversation, ConversationMessage
from .._shared.native import Search, digest
from .._shared.text import encoded, joined
from .._shared.times import to_micros
from ._errors import StoreException, conflict, would_undo
from ._forward import is_fast_forward
from ._queries import Where, count_of, first, newest, summary_of
from ._search import SearchHit, compiled, hits_by_loading
from ._summary import ConversationSummary


class _Any(enum.Enum):
    """Pickles name this class."""

    ANY = enum.auto()
    FAST_FORWARD = enum.auto()

    def __repr__(self) -> str:
        return self.name


ANY: Final = _Any.ANY
"""As `expected`: save whatever the store holds."""

FAST_FORWARD: Final = _Any.FAST_FORWARD
"""As `expected`, and its default: save unless that would undo a stored message. `is_fast_forward` is the rule."""

Expected: TypeAlias = Conversation | _Any | None
Scope: TypeAlias = tuple[str, ...]
Rank: TypeAlias = tuple[int, bytes]

KEY_BYTES = 1024


@runtime_checkable
class ConversationStore(Protocol):
    """Four methods are the whole contract. `stores.testing.StoreContract` checks an app's own store against it."""

    def list(
        self, *, limit: int | None = None, after: ConversationSummary | None = None
    ) -> Sequence[ConversationSummary]:
        """Return summaries, newest first and ties by id. For the next page, pass the last one as `after`."""

    def load(self, id: str) -> Conversation | None:
        """Return the conversation, or None if there is none. One that is damaged or too new raises."""

    def save(
        self, conversation: Conversation, *, expected: Expected = FAST_FORWARD, updated_at: datetime | None = None
    ) -> None:
        """Create or replace a conversation.

        By default, raise ConflictException unless `is_fast_forward` allows it. With a conversation as `expected`, raise
        unless the store holds exactly that, and with None unless it holds nothing. ANY overwrites.
        """

    def delete(self, id: str) -> bool:
        """Remove a conversation, and return whether there was one."""


@runtime_checkable
class ScopedStore(ConversationStore, Protocol):
    """What the built-in stores add to the four methods."""

    def list(
        self,
        *,
        limit: int | None = None,
        after: ConversationSummary | None = None,
        where: Mapping[str, object] | None = None,
    ) -> Sequence[ConversationSummary]:
        """`where` matches top-level members of the metadata, and None in it an absent one."""

    def messages(self, id: str, *, last: int, before: str | None = None) -> Sequence[ConversationMessage]:
        """Return the newest messages, or those before the one with this id, oldest first."""

    def search(self, text: str, *, limit: int | None = 50, after: SearchHit | None = None) -> Sequence[SearchHit]:
        """Return a hit for each thread that has this text, in any letter case, newest first."""

    def delete(self, id: str, *, expected: Expected = ANY) -> bool:
        """With a conversation as `expected`, raise ConflictException if the store holds another."""

    def clear(self) -> int:
        """Erase the threads of this scope and of all below it, and return how many went."""

    def prune(self, *, before: datetime) -> int:
        """Remove those of them that last changed before this time, and return how many went."""

    def scoped(self, name: str) -> Self:
        """Return a view for one user or tenant."""

    def scopes(self) -> Sequence[str]:
        """Return the sorted names of the scopes just below this one that hold a conversation, at any depth."""

    def faults(self) -> Sequence[StoreException]:
        """Return what is wrong with whatever `list` and `scopes` have to leave out."""


def key_of(name: bytes) -> bytes:
    """A name that is short enough for any index, and still differs from every other."""
    return name if len(name) <= KEY_BYTES else name[:KEY_BYTES] + hashlib.sha256(name).digest()


def rank(summary: ConversationSummary) -> Rank:
    """Ascending, this is the order of a list."""
    return -to_micros(summary.updated_at), key_of(encoded(summary.id))


def page(summaries: Iterable[ConversationSummary], limit: int | None, after: Rank | None) -> list[ConversationSummary]:
    later = (summary for summary in summaries if after is None or rank(summary) > after)
    return sorted(later, key=rank) if limit is None else nsmallest(limit, later, key=rank)


def require_expected(
    new: Conversation, expected: Expected, stored: bytes | None, load: Callable[[], Conversation | None]
) -> None:
    """`stored` is the digest of what the store holds, and `load` reads that within the same atomic step."""
    if expected is FAST_FORWARD:
        if stored is not None and (old := load()) is not None and not is_fast_forward(old, new):
            raise would_undo(new.id)
    elif expected is not ANY and stored != (None if expected is None else digest(expected)):
        raise conflict(new.id)


def require_deletable(id: str, expected: Expected, stored: bytes | None) -> None:
    """`stored` is the digest of the thread that the store holds, or None if that is damaged."""
    if expected is not ANY and not (isinstance(expected, Conversation) and stored == digest(expected)):
        raise conflict(id)


class Store(ABC):
    """Checks the arguments, and keeps the scope. A scoped view is a copy that shares all else."""

    def __init__(self) -> None:
        self._scope: Scope = ()
        self._root = self
        self._is_closed = False

    def list(
        self,
        *,
        limit: int | None = None,
        after: ConversationSummary | None = None,
        where: Mapping[str, object] | None = None,
    ) -> Sequence[ConversationSummary]:
        """Return summaries, newest first and ties by id. For the next page, pass the last one as `after`.

        `where` matches top-level members of the metadata, and None in it an absent one.
        """
        limit = None if limit is None else count_of(limit, "limit")
        if not isinstance(after, ConversationSummary | None):
            raise TypeError(f"after must be the last summary of a page, not {type(after).__name__}")
        self._require_open()
        start = None if after is None else rank(after)
        if wanted := Where.of(where):
            return first(wanted.among(self._candidates(start, wanted)), limit)
        return self._list(limit, start)

    def messages(self, id: str, *, last: int, before: str | None = None) -> Sequence[ConversationMessage]:
        """Return a thread's `last` newest messages, or those before the one with this id, oldest first.

        A thread that is missing has none. Raises KeyError if it has no message `before`.
        """
        self._require_open()
        return self._messages(_as_stored(id), count_of(last, "last"), None if before is None else _as_stored(before))

    def search(self, text: str, *, limit: int | None = 50, after: SearchHit | None = None) -> Sequence[SearchHit]:
        """Return a hit for each thread that has this plain text, in any letter case, newest first.

        For the next page, pass the last one as `after`.
        """
        search, last = compiled(text), summary_of(after)
        self._require_open()
        return first(self._hits(search, rank(last) if last else None) if search else (), limit)

    def load(self, id: str) -> Conversation | None:
        """Return the conversation, or None if there is none. Raises DamagedException or LayoutException."""
        self._require_open()
        return self._load(_as_stored(id))

    def save(
        self, conversation: Conversation, *, expected: Expected = FAST_FORWARD, updated_at: datetime | None = None
    ) -> None:
        """Create or replace a conversation, atomically.

        A save that would change or drop a stored message raises ConflictException. To do that, pass as `expected` the
        conversation that was loaded, or ANY to overwrite; None only creates.
        `updated_at` defaults to now, if the save changes something.
        """
        if not isinstance(conversation, Conversation):
            raise TypeError(f"expected a Conversation, found {type(conversation).__name__}")
        if not isinstance(expected, Expected):
            raise TypeError(f"expected must be a Conversation, None or ANY, not {type(expected).__name__}")
        if not isinstance(updated_at, datetime | None):
            raise TypeError(f"updated_at must be a datetime, not {type(updated_at).__name__}")
        if updated_at is not None and updated_at.utcoffset() is None:
            raise ValueError("updated_at must have a time zone")
        self._require_open()
        self._save(conversation, expected, updated_at and updated_at.astimezone(UTC))

    def delete(self, id: str, *, expected: Expected = ANY) -> bool:
        """Remove a conversation, and return whether there was one.

        With a conversation as `expected`, raise ConflictException if the store holds another.
        """
        if expected is not ANY and not isinstance(expected, Conversation | None):
            raise TypeError(f"expected must be a Conversation, None or ANY, not {type(expected).__name__}")
        self._require_open()
        return self._delete(_as_stored(id), expected)

    def clear(self) -> int:
        """Erase the threads of this scope and of all below it, and return how many went."""
        self._require_open()
        return self._remove_all(None)

    def prune(self, *, before: datetime) -> int:
        """Remove the threads of this scope and of all below it that last changed before this time. Return how many."""
        if not isinstance(before, datetime):
            raise TypeError(f"before must be a datetime, not {type(before).__name__}")
        if before.utcoffset() is None:
            raise ValueError("before must have a time zone")
        self._require_open()
        return self._remove_all(before)

    def scoped(self, name: str) -> Self:
        """Return a view for one user or tenant, which shares no conversation with this one or any other."""
        if not _as_stored(name):
            raise ValueError("a scope's name may not be empty")
        view = copy.copy(self)
        view._scope = (*self._scope, _as_stored(name))
        return view

    def scopes(self) -> Sequence[str]:
        """Return the sorted names of the scopes just below this one that hold a conversation, at any depth."""
        self._require_open()
        depth = len(self._scope)
        return sorted({scope[depth] for scope in self._scopes() if len(scope) > depth and scope[:depth] == self._scope})

    def faults(self) -> Sequence[StoreException]:
        """Return what is wrong with whatever `list` and `scopes` have to leave out."""
        self._require_open()
        return tuple(self._unlisted())

    def close(self) -> None:
        """Release what the store holds open, for its scoped views too. Closing a view does nothing."""
        if self is self._root and not self._is_closed:
            self._is_closed = True
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if self._root._is_closed:
            raise StoreException("the store is closed")

    @abstractmethod
    def _list(self, limit: int | None, after: Rank | None) -> Sequence[ConversationSummary]: ...

    @abstractmethod
    def _load(self, id: str) -> Conversation | None: ...

    @abstractmethod
    def _save(self, conversation: Conversation, expected: Expected, updated_at: datetime | None) -> None: ...

    @abstractmethod
    def _delete(self, id: str, expected: Expected) -> bool: ...

    @abstractmethod
    def _remove_all(self, before: datetime | None) -> int: ...

    def _candidates(self, after: Rank | None, where: Where) -> Iterable[ConversationSummary]:
        """In the order of a list, all that match and perhaps others."""
        return self._list(None, after)

    def _messages(self, id: str, last: int, before: str | None) -> Sequence[ConversationMessage]:
        return newest(self._load(id), last, before)

    def _hits(self, search: Search, after: Rank | None) -> Iterator[SearchHit]:
        return hits_by_loading(self._list(None, after), self._load, search)

    @abstractmethod
    def _scopes(self) -> Iterable[Scope]:
        """A scope at or below each name that `scopes` returns. Those elsewhere in the store are ignored."""

    def _unlisted(self) -> Iterable[StoreException]:
        """What is wrong with the conversations and scopes that `list` and `scopes` leave out."""
        return ()

    def _close(self) -> None:  # noqa: B027
        pass


def _as_stored(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"expected a str, found {type(name).__name__}")
    return joined(name)
