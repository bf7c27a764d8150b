"""Telling the address of a store from the name of an ordinary file."""

import os
import re
from contextlib import closing
from pathlib import Path

MARKER = ".aiconv-store"
"""The file that makes a folder a store."""

_URL = re.compile(r"([A-Za-z][A-Za-z0-9+_-]+)://(.*)", re.DOTALL)
_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_SMALLEST_DATABASE = 512


def scheme_of(name: str) -> str | None:
    return url[1] if (url := _URL.fullmatch(name)) else None


def local_path(name: str) -> str | None:
    """Where a store is on this machine, if it is."""
    url = _URL.fullmatch(name)
    return name if not url else url[2].removeprefix("/") if url[1] == "sqlite" else None


def is_sqlite(name: str) -> bool:
    return not os.path.isdir(name) if name.lower().endswith(_SQLITE_SUFFIXES) else _is_database(name)


def is_store(name: str) -> bool:
    """Whether to read this as a store. A folder that no store has written to is just files."""
    return bool(scheme_of(name)) or is_sqlite(name) or os.path.isfile(os.path.join(name, MARKER))


def can_be_store(name: str) -> bool:
    """Whether to write this as a store, which any folder can become."""
    return is_store(name) or os.path.isdir(name) or name.endswith(("/", os.sep))


def is_snapshot_name(path: str | os.PathLike[str]) -> bool:
    """Whether a folder store takes a file of this name for a thread."""
    name = os.path.basename(path)
    return name.lower().endswith(".json") and not name.startswith(".")


def shown(name: str) -> str:
    """The address without a URL's password."""
    if local_path(name) is not None:
        return name
    scheme, _, rest = name.partition("://")
    # After a `?`, an `@` may end a password or be part of one.
    place = re.fullmatch(r"(?:[^?]*@)?([^?@]*)(?:\?[^@]*)?", rest)
    return f"{scheme}://{place[1] if place else '...'}"


def _is_database(path: str) -> bool:
    """Only SQLite may look. Closing the file ourselves would drop the locks of this process's connections to it."""
    if not os.path.isfile(path) or os.path.getsize(path) < _SMALLEST_DATABASE:
        return False
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{Path(path).absolute().as_uri()}?immutable=1", uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT
    return True
