import errno
import os

from .._shared.addresses import is_sqlite, local_path, scheme_of, shown
from . import _postgres, _sqlite
from ._folder import FolderStore
from ._memory import MemoryStore
from ._postgres import PostgresStore
from ._sqlite import SQLiteStore


def open_store(
    url_or_path: str | os.PathLike[str], *, create: bool = True
) -> MemoryStore | FolderStore | SQLiteStore | PostgresStore:
    """Open a store, creating it if need be.

    `postgresql://...` is PostgreSQL, and `memory://` is memory. `sqlite:///name`, a SQLite file, or a name that ends
    in `.db`, `.sqlite` or `.sqlite3` is SQLite. Any other path is a folder.
    With `create=False`, a missing path raises FileNotFoundError, and a database that holds no store ValueError.
    """
    name = os.fspath(url_or_path)
    scheme, path = scheme_of(name), local_path(name)
    if scheme in ("postgres", "postgresql"):
        if not create and not _postgres.has_store(name):
            raise _no_store(name)
        return PostgresStore(name)
    if scheme == "memory":
        return MemoryStore()
    if path is None:
        raise ValueError(f"no store has the scheme {scheme}://; there are postgresql://, sqlite:// and memory://")
    if not create and not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    if scheme or is_sqlite(path):
        if not create and not _sqlite.has_store(path):
            raise _no_store(name)
        return SQLiteStore(path)
    if not path or os.path.isfile(path):
        raise ValueError(f"{name!r} is neither a SQLite database nor a folder")
    return FolderStore(path)


def _no_store(name: str) -> ValueError:
    return ValueError(f"{shown(name)} holds no store")
