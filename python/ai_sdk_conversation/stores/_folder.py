import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from .. import Conversation, dumps
from .._atomic import atomic_write, make_folder, sync_folder
from .._shared.native import digest, json_of
from .._shared.times import to_micros
from ._catalog import Catalog, file_name, is_snapshot, safe_name
from ._contract import ANY, Expected, Rank, Scope, Store, page, require_expected
from ._errors import DamagedException, StoreException, os_errors_translated, require_layout
from ._locking import locked
from ._summary import ConversationSummary

LAYOUT = 1
MARKER = ".aiconv-store"
_LOCK = ".aiconv-lock"
_SCOPES = "scopes"
_MANY_FILES = 500


class _Folder(Catalog):
    """The folder of one scope, which also remembers whether anyone else has touched it since our last write."""

    left_at: int | None = None

    def is_as_left(self, id: str) -> bool:
        """Whether a search for a new id can be spared, which keeps a large import linear.

        A file copied in within one tick of the clock would be missed, so a small folder is always searched.
        """
        if len(self.entries) < _MANY_FILES or self.left_at != self.folder.stat().st_mtime_ns:
            return False
        return id not in self.misnamed


class FolderStore(Store):
    """Conversations as ordinary snapshot files in a folder. Threads and processes may share it.

    A file's modification time is its `updated_at`. Snapshots that are copied in show up, whatever their names.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__()
        self._path = Path(path).absolute()
        self._catalog_of = lru_cache(maxsize=256)(_Folder)
        with os_errors_translated():
            make_folder(self._path)
            _read_marker(self._path)

    def __repr__(self) -> str:
        return f"FolderStore({str(self._path)!r})"

    @property
    def _catalog(self) -> _Folder:
        return self._catalog_of(self._path.joinpath(*(f"{_SCOPES}/{safe_name(name)}" for name in self._scope)))

    @contextmanager
    def _writing(self) -> Iterator[_Folder]:
        catalog = self._catalog
        with os_errors_translated():
            for folder, scope in ((self._path, ()), (catalog.folder, self._scope)):
                if not (folder / MARKER).exists():
                    make_folder(folder)
                    with atomic_write(folder / MARKER) as file:
                        file.write(json_of({"layout": LAYOUT, "scope": scope}))
            with locked(catalog.folder / _LOCK):
                yield catalog

    def _list(self, limit: int | None, after: Rank | None) -> Sequence[ConversationSummary]:
        with os_errors_translated():
            entries = {entry.id: entry.summary for entry in reversed(self._catalog.refresh())}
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
            is_as_left = catalog.is_as_left(id)
            entry, old = catalog.find(id, may_search=not is_as_left) or (None, None)
            fault = entry and entry.summary
            # Damage may be overwritten on purpose, and a later release's work may not.
            if isinstance(fault, StoreException) and not (expected is ANY and isinstance(fault, DamagedException)):
                raise fault
            stored = old and digest(old)
            require_expected(conversation, expected, stored, lambda: old)
            if stored == digest(conversation) and not updated_at:
                return
            path = entry.path if entry else catalog.free_path(id)
            with atomic_write(path) as file:
                file.write(dumps(conversation))
                file.flush()
                os.utime(file.name, ns=(1000 * to_micros(updated_at or datetime.now(UTC)),) * 2)
            # The catalog is whole only if it was just searched, or nobody has been here since it was.
            is_whole = (is_as_left or not entry) and path.name == file_name(id)
            catalog.left_at = catalog.folder.stat().st_mtime_ns if is_whole else None

    def _delete(self, id: str) -> bool:
        if not self._catalog.folder.exists():
            return False
        with self._writing() as catalog:
            paths = [entry.path for entry in catalog.refresh() if entry.holds(id)]
            # The file that counts goes last, so that a crash does not bring an older copy to light.
            for path in reversed(paths):
                path.unlink(missing_ok=True)
            _remove_leftovers(catalog.folder)
            sync_folder(catalog.folder)
        return bool(paths)

    def _scopes(self) -> Iterator[Scope]:
        folders = [self._path]
        with os_errors_translated():
            for folder in folders:
                folders += sorted(path for path in folder.glob(f"{_SCOPES}/*") if path.is_dir())
                if any(map(is_snapshot, folder.iterdir())):
                    yield _read_marker(folder) or folder.relative_to(self._path).parts[1::2]

    def _unlisted(self) -> Iterator[StoreException]:
        with os_errors_translated():
            return (entry.summary for entry in self._catalog.refresh() if isinstance(entry.summary, StoreException))


def _read_marker(folder: Path) -> Scope:
    """Checks the layout, and returns the scope that the folder is for. A folder without a marker is just files."""
    try:
        marker = json.loads((folder / MARKER).read_bytes())
        require_layout(marker["layout"], LAYOUT, str(folder))
        return tuple(marker["scope"])
    except FileNotFoundError:
        return ()
    except (ValueError, LookupError, TypeError) as error:
        raise DamagedException(f"{folder / MARKER} is damaged; remove it, and it is written anew") from error


def _remove_leftovers(folder: Path) -> None:
    """A writer that was killed leaves its unfinished file, which may hold the text that is being deleted."""
    for path in folder.glob(".aiconv-*.tmp"):
        with suppress(OSError):
            if path.stat().st_ctime < time.time() - 60:
                path.unlink()
