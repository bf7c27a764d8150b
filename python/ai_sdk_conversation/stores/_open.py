import os
import re

from . import _postgres, _sqlite
from ._folder import FolderStore
from ._memory import MemoryStore
from ._postgres import PostgresStore
from ._sqlite import SQLiteStore

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+_-]+)://(.*)", re.DOTALL)
_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def is_url(name: str) -> bool:
    return bool(_URL.fullmatch(name))


def is_sqlite(name: str) -> bool:
    return not os.path.isdir(name) if name.lower().endswith(_SQLITE_SUFFIXES) else _sqlite.is_database(name)


def local_path(name: str) -> str | None:
    """Where a store is on this machine, if it is."""
    url = _URL.fullmatch(name)
    return name if not url else url[2].removeprefix("/") if url[1] == "sqlite" else None


def is_other_database(name: str) -> bool:
    """Whether this is a database with no store in it, to which `open_store` would add one."""
    if name.startswith(("postgres://", "postgresql://")):
        return not _postgres.has_store(name)
    path = local_path(name)
    return (
        path is not None and os.path.isfile(path) and (is_url(name) or is_sqlite(name)) and not _sqlite.has_store(path)
    )


def open_store(url_or_path: str | os.PathLike[str]) -> MemoryStore | FolderStore | SQLiteStore | PostgresStore:
    """Open a store, creating it if need be.

    `postgresql://...` is PostgreSQL, and `memory://` is memory. `sqlite:///name`, a SQLite file, or a name that ends
    in `.db`, `.sqlite` or `.sqlite3` is SQLite. Any other path is a folder.
    """
    name = os.fspath(url_or_path)
    match (url := _URL.fullmatch(name)) and url[1]:
        case "postgres" | "postgresql":
            return PostgresStore(name)
        case "memory":
            return MemoryStore()
        case "sqlite":
            return SQLiteStore(local_path(name) or "")
        case str(scheme):
            raise ValueError(f"no store has the scheme {scheme}://; there are postgresql://, sqlite:// and memory://")
    if is_sqlite(name):
        return SQLiteStore(name)
    if not name or os.path.isfile(name):
        raise ValueError(f"{name!r} is neither a SQLite database nor a folder")
    return FolderStore(name)
