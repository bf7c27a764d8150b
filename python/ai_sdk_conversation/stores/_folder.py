"""The folder store. Readers take no lock, and the writers of a scope take turns."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from .. import Conversation, dumps
from .._atomic import (
    PRIVATE,
    Access,
    atomic_write,
    create,
    make_folder,
    make_subfolder,
    replace,
    where_supported,
)
from .._shared.addresses import MARKER, SCOPES
from .._shared.locking import locked
from .._shared.native import digest
from .._shared.text import quoted
from .._shared.times import to_micros
from ._catalog import Catalog
from ._contract import ANY, Expected, Rank, Scope, Store, page, require_deletable, require_expected
from ._errors import DamagedException, StoreException, os_errors_translated
from ._folder_archives import archives_in
from ._folder_names import HIDDEN, LOCK, safe_name
from ._folder_removal import remove_entries, remove_threads
from ._folder_scopes import LAYOUT, broken_links, read_marker, scopes_below, walk, write_marker
from ._folder_times import Dates
from ._summary import ConversationSummary


class FolderStore(Store):
    """Conversations as ordinary snapshot files in a folder. Threads and processes may share it.

    Snapshots that are copied in show up, whatever their names. Other files are never replaced or removed.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__()
        self._path = Path(path).absolute()
        self._catalog_of = lru_cache(maxsize=256)(Catalog)
        self._tried_upgrades: set[int] = set()  # shared with the scoped views
        with os_errors_translated():
            make_folder(self._path)
            read_marker(self._path)

    def __repr__(self) -> str:
        return f"FolderStore({str(self._path)!r})"

    def _folder_of(self, scope: Scope) -> str:
        return os.path.join(self._path, *(os.path.join(SCOPES, safe_name(name)) for name in scope))

    @property
    def _catalog(self) -> Catalog:
        return self._catalog_of(self._folder_of(self._scope))

    def _list(self, limit: int | None, after: Rank | None) -> Sequence[ConversationSummary]:
        with os_errors_translated():
            entries = {entry.key: entry.summary for entry in reversed(self._catalog.refresh())}
        return page((each for each in entries.values() if isinstance(each, ConversationSummary)), limit, after)

    def _load(self, id: str) -> Conversation | None:
        with os_errors_translated():
            entry, conversation = self._catalog.find(id) or (None, None)
        if entry and isinstance(entry.summary, StoreException):
            raise entry.summary
        return conversation

    def _save(self, conversation: Conversation, expected: Expected, updated_at: datetime | None) -> None:
        id = conversation.id
        with self._writing() as catalog:
            entry, old = catalog.find(id, is_locked=True) or (None, None)
            summary = entry and entry.summary
            # Damage may be overwritten on purpose, and a later release's work may not.
            if isinstance(summary, StoreException) and not (expected is ANY and isinstance(summary, DamagedException)):
                raise summary
            stored, new = old and digest(old), digest(conversation)
            require_expected(conversation, expected, stored, lambda: old)
            if stored == new and not updated_at:
                return
            updated_at = updated_at or datetime.now(UTC)
            before = {stored: summary.updated_at} if stored and isinstance(summary, ConversationSummary) else {}
            dates = Dates(safe_name(id), before | {new: updated_at})
            replaced = entry.name if entry and entry.is_certain else None
            name = replaced or catalog.free_name(id)

            def rename(temporary: str, target: str) -> None:
                catalog.times.write(name, dates)
                with catalog.seal.changing(ends_epoch=name not in (replaced, f"{dates.key}.json")):
                    replace(temporary, target)

            make_subfolder(staging := catalog.path(HIDDEN), is_durable=False)
            access = PRIVATE if replaced else Access.within(catalog.folder)
            with atomic_write(catalog.path(name), mode=access, staging=staging, rename=rename) as file:
                file.write(dumps(conversation))
                file.flush()
                with where_supported(errno.EPERM):
                    os.utime(file.name, ns=(1000 * to_micros(updated_at),) * 2)

    def _exists(self) -> bool:
        with os_errors_translated(), suppress(FileNotFoundError):
            return bool(os.stat(self._catalog.folder))
        return False

    def _delete(self, id: str, expected: Expected) -> bool:
        if not self._exists():
            return False
        with self._writing() as catalog:
            found = catalog.find_all(id, is_locked=True)
            if found:
                require_deletable(id, expected, found[0].conversation and digest(found[0].conversation))
            remove_entries(catalog, entries := [each.entry for each in found], {safe_name(id)})
            # A save that failed, or a file that was removed by hand, has left a time under the name that is free.
            catalog.times.forget(catalog.free_name(id))
            if not all(entry.is_certain for entry in entries) and (left := catalog.find(id)):
                raise DamagedException(
                    f"{catalog.path(left.entry.name)} may hold conversation {quoted(id)}, but does not load and may "
                    "be another program's: it was left for you to remove"
                )
        return bool(entries)

    def _remove_all(self, before: datetime | None) -> int:
        if not self._exists():
            return 0
        count, faults = 0, list[str]()
        with self._writing():
            pass  # this checks the layout, and brings an older one up to date
        for folder in walk(Path(self._catalog.folder)):
            with os_errors_translated(), _turn(catalog := self._catalog_of(str(folder))):
                removed, left = remove_threads(catalog, before)
                count += removed
                faults += (f"{path} does not load, and may be another program's: remove it yourself" for path in left)
                faults += (f"{link} is a broken link, so what is behind it stays" for link in broken_links(folder))
        if faults:
            raise DamagedException(f"{count:,} threads were removed, but {faults[0]}")
        return count

    def _scopes(self) -> Sequence[Scope]:
        """Those just below this one, which is all that `scopes` asks for."""
        with os_errors_translated():
            return [(*self._scope, each) for each in scopes_below(Path(self._catalog.folder)) if isinstance(each, str)]

    def _unlisted(self) -> Sequence[StoreException]:
        with os_errors_translated():
            below = scopes_below(Path(self._catalog.folder))
            return [*self._catalog.faults(), *(each for each in below if isinstance(each, StoreException))]

    def _uncopied(self) -> Sequence[StoreException]:
        """What a copy of this scope lacks, besides its faults. It takes too long to find for every list."""
        with os_errors_translated():
            return list(archives_in(self._catalog.folder))

    @contextmanager
    def _writing(self) -> Iterator[Catalog]:
        with os_errors_translated():
            marker = read_marker(self._path)
            if not marker:
                self._upgrade(())
            elif marker.layout < LAYOUT and marker.layout not in self._tried_upgrades:
                # The older layout still works, so a full disk or a read-only root need not stop a write in a scope.
                with suppress(OSError):
                    self._upgrade(marker.scope)
                self._tried_upgrades.add(marker.layout)
            for depth in range(1, len(self._scope) + 1):
                if not os.path.exists(os.path.join(folder := self._folder_of(self._scope[:depth]), MARKER)):
                    make_subfolder(folder)
                    write_marker(Path(folder), self._scope[:depth])
            with _turn(catalog := self._catalog):
                yield catalog

    def _upgrade(self, scope: Scope) -> None:
        """Date the snapshots of every scope, which until now have had only their files' times."""
        make_folder(self._path)
        for folder in walk(self._path):
            # A scope that is closed to us is dated by its own next write.
            with suppress(PermissionError), _turn(catalog := self._catalog_of(str(folder))):
                catalog.refresh()
        write_marker(self._path, scope)


@contextmanager
def _turn(catalog: Catalog) -> Iterator[None]:
    """Hold a folder's lock, with its hidden files in place."""
    with locked(catalog.path(LOCK)):
        if not os.path.isdir(hidden := catalog.path(HIDDEN)):
            with suppress(OSError):  # a delete must work on a full disk
                make_subfolder(hidden, is_durable=False)
                create(os.path.join(hidden, ".gitignore"), b"/seal\n/*.tmp\n")
        yield
        catalog.date_the_undated()
