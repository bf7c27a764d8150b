"""Saving the threads of a backup, of other snapshots or of another store."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import Any, cast

from .. import ConversationException, dumps
from .._shared.addresses import is_store, shown
from .._shared.sources import Path, Shard, expand, refuse_to_flatten
from .._shared.stamps import Thread, TimesFiles, unstamped
from .._shared.text import quoted
from .._shared.times import own_time
from ._contract import ANY, ConversationStore, Scope, ScopedStore, Store
from ._errors import ConflictException, DamagedException, LayoutException, StoreException
from ._open import open_store
from ._transfer import Account, TransferFault, TransferReport, detached, require_store, threads_of


def restore(
    source: Path | Sequence[Path] | ConversationStore,
    store: ConversationStore,
    *,
    overwrite: bool = False,
    max_bytes: int | None = None,
) -> TransferReport:
    """Save the threads of a backup or of another store, with their times, in this view and the scopes below it.

    `source` may be any files that `batch.scan` reads. A bad record, or one longer than `max_bytes`, raises its
    ConversationException before anything is saved. A thread that the store has in another state is left alone
    unless `overwrite` is set, and IncompleteException is raised once the others are saved.
    From the backup of a view above this one, such as the whole store, only this view's threads are restored.
    """
    require_store(store)
    account = Account()
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike) and is_store(os.fspath(source)):
            source = stack.enter_context(open_store(source, create=False))
        if isinstance(source, str | os.PathLike | Sequence):
            limit = sys.maxsize if max_bytes is None else max_bytes
            files = _rereadable([source] if isinstance(source, str | os.PathLike) else source, limit, stack)
            own = store._scope if isinstance(store, Store) else ()
            # A first pass finds whatever would stop the second halfway.
            for thread in _selected(_read(files, limit), own):
                _view(store, thread.scope)
            threads = _selected(_read(files, limit), own)
        else:
            require_store(source)
            threads = threads_of(source, account.faults)
        _save_all(threads, store, overwrite, account)
    return account.report()


def _rereadable(names: Sequence[Path], max_bytes: int, stack: ExitStack) -> list[Any]:
    """The files of these names. A pipe can be read only once, so a private copy stands in for it."""
    import tempfile

    from .. import batch

    for name in map(os.fsdecode, names):
        if is_store(name):
            raise ValueError(f"{shown(name)} is a store, and a list of sources may name only files")
    refuse_to_flatten(names)
    files: list[Any] = expand(names)
    for index, file in enumerate(files):
        if file.size is None:
            copy = os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="aiconv-")), "copy.jsonl")
            batch.transform(None, file, target=copy, max_bytes=max_bytes)
            files[index] = Shard(file.name, copy, size := os.path.getsize(copy), (0, size))
    return files


def _read(files: list[Any], max_bytes: int) -> Iterator[Thread]:
    from .. import batch

    times = TimesFiles()
    with closing(batch.scan(*files, max_bytes=max_bytes)) as records:
        for record in records:
            if record.conversation is None:
                assert record.error is not None
                record.error.args = (str(record),)
                raise OSError(*record.error.args) if record.error.code == "unreadable" else record.error
            try:
                thread = unstamped(record.conversation)
            except ConversationException as error:
                error.args = (f"{record.source}:{record.line}: {error}",)
                raise
            yield times.dated(thread, record.source)


def _selected(threads: Iterator[Thread], view: Scope) -> Iterator[Thread]:
    """The threads for a view. Raises ValueError if they would mix tenants, or if all are other tenants'."""
    views: set[Scope | None] = set()
    has_others = False
    for each in threads:
        if thread := each.within(view):
            views.add(thread.view)
            if len(views - {None}) > 1:
                raise ValueError("these are backups of different scopes: restore each into its own")
            yield thread
        else:
            has_others = True
    if has_others and not views:
        raise ValueError(f"the backup has no scope {' / '.join(map(quoted, view))}")


def _view(store: ConversationStore, scope: Scope) -> ConversationStore:
    """`scoped` only nests, so no record can reach above or beside the view that is restored."""
    if scope and not hasattr(store, "scoped"):
        raise ValueError(f"the source has the scope {quoted(scope[0])}, and the store has no scoped() to keep it apart")
    for name in scope:
        store = cast(ScopedStore, store).scoped(name)
    return store


def _save_all(threads: Iterator[Thread], store: ConversationStore, overwrite: bool, account: Account) -> None:
    seen: set[tuple[Scope, str]] = set()
    for thread in threads:
        id = thread.conversation.id
        # Two records of one thread would overwrite each other, which nobody has asked for.
        is_repeat = (thread.scope, id) in seen
        seen.add((thread.scope, id))
        try:
            if _put(_view(store, thread.scope), thread, overwrite and not is_repeat):
                account.count(thread)
                continue
            reason = f"the store already has another conversation {quoted(id)}"
            error = StoreException(f"{reason}, from an earlier record") if is_repeat else ConflictException(reason)
        except (DamagedException, LayoutException) as unreadable:
            error = detached(unreadable)
        account.faults.append(TransferFault(thread.scope, id, error))


def _put(view: ConversationStore, thread: Thread, overwrite: bool) -> bool:
    """Whether the view now holds the thread. What it held already is no conflict, so a restore can be run again."""
    conversation = thread.conversation
    try:
        view.save(
            conversation, expected=ANY if overwrite else None, updated_at=thread.updated_at or own_time(conversation)
        )
    except ConflictException:
        return (stored := view.load(conversation.id)) is not None and dumps(stored) == dumps(conversation)
    return True
