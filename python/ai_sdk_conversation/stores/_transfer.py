"""What backup and restore share: the walk over a store's scopes, and the account of a run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from .. import Conversation
from .._shared.stamps import Thread
from .._shared.text import quoted
from ._async import AsyncStore
from ._contract import ConversationStore, Scope, Store
from ._errors import DamagedException, LayoutException, StoreException
from ._summary import ConversationSummary, summarise

_FRONT = 100


@dataclass(frozen=True, slots=True)
class TransferReport:
    """What a backup or a restore copied."""

    written: int
    """The threads that the target now holds as the source has them."""
    scopes: int
    """How many scopes those are in, counting the view itself."""


@dataclass(frozen=True, slots=True)
class TransferFault:
    """Something that a backup or a restore had to leave out."""

    scope: Scope
    """Relative to the view."""
    id: str | None
    """None if the store cannot tell which thread it is."""
    error: StoreException

    def __str__(self) -> str:
        return f"in scope {_named(self.scope)}: {self.error}" if self.scope else str(self.error)


class IncompleteException(StoreException):
    """A backup or a restore ran to its end, but had to leave something out."""

    def __init__(self, message: str, report: TransferReport, faults: tuple[TransferFault, ...]) -> None:
        super().__init__(message, report, faults)
        self.report = report
        self.faults = faults

    def __str__(self) -> str:
        return str(self.args[0])


class Account:
    """What a run has copied and left out so far."""

    def __init__(self) -> None:
        self.written = 0
        self.faults: list[TransferFault] = []
        self._scopes: set[Scope] = set()

    def count(self, thread: Thread) -> None:
        self.written += 1
        self._scopes.add(thread.scope)

    def report(self) -> TransferReport:
        """Raises IncompleteException if there were faults."""
        report = TransferReport(self.written, len(self._scopes))
        if self.faults:
            message = f"{self.written:,} copied, and {len(self.faults):,} left out, such as: {self.faults[0]}"
            raise IncompleteException(message, report, tuple(self.faults))
        return report


def require_store(store: object) -> None:
    if isinstance(store, AsyncStore):
        raise TypeError("pass the store itself, and not its AsyncStore")
    if not isinstance(store, ConversationStore):
        raise TypeError(f"expected a store, such as open_store returns, found {type(store).__name__}")


def threads_of(store: ConversationStore, faults: list[TransferFault]) -> Iterator[Thread]:
    """Each thread of a view and of the scopes below it, one at a time. What cannot be read is added to `faults`."""
    is_empty = True
    for scope, view in _views(store):
        left_out = *getattr(view, "faults", tuple)(), *getattr(view, "_uncopied", tuple)()
        faults += (TransferFault(scope, None, error) for error in left_out)
        # The list is read all at once: paging would miss a thread that moves to the front meanwhile.
        for summary in view.list():
            is_empty = False
            try:
                conversation = view.load(summary.id)
            except (DamagedException, LayoutException) as error:
                faults.append(TransferFault(scope, summary.id, detached(error)))
                continue
            if conversation is not None:
                yield Thread(conversation, scope, _time_of(conversation, summary, view))
    if is_empty and not faults and isinstance(store, Store) and store._scope:
        raise StoreException(f"the scope {_named(store._scope)} does not exist: it holds no conversation")


def conversations(store: ConversationStore) -> Iterator[Conversation]:
    """Yield each conversation of a view and of the scopes below it. One that is unreadable raises StoreException."""
    require_store(store)
    for _, view in _views(store):
        for fault in getattr(view, "faults", tuple)():
            raise fault
        yield from filter(None, (view.load(summary.id) for summary in view.list()))


def _time_of(conversation: Conversation, listed: ConversationSummary, view: ConversationStore) -> datetime:
    """A thread that has changed since it was listed has a later time, and is near the front of a fresh list."""
    now = summarise(conversation, listed.updated_at)
    # An app's own summaries need not have metadata.
    if (now if listed.metadata else replace(now, metadata=listed.metadata)) == listed:
        return listed.updated_at
    return next((each for each in view.list(limit=_FRONT) if each.id == listed.id), listed).updated_at


def detached(error: StoreException) -> StoreException:
    """The error without its traceback and its causes, whose frames would keep a whole thread in memory."""
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)


def _views(store: ConversationStore) -> list[tuple[Scope, ConversationStore]]:
    """All are found before the first is read, so that a copy into a scope of the same store comes to an end."""
    views: list[tuple[Scope, Any]] = [((), store)]
    for scope, view in views:
        views += [((*scope, name), view.scoped(name)) for name in getattr(view, "scopes", tuple)()]
    return views


def _named(scope: Scope) -> str:
    return " / ".join(map(quoted, scope))
