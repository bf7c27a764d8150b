"""Telling the address of a store from the name of an ordinary file."""

import os
import re
from contextlib import closing
from pathlib import Path

MARKER = ".aiconv-store"
"""The file that makes a folder a store."""
SCOPES = "scopes"
"""The folder in which a folder store keeps its scopes."""

_MISTYPED_URL = re.compile(r"(postgres|postgresql|sqlite|memory):(?!//)")
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+_-]+)://(.*)", re.DOTALL)
_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_SMALLEST_DATABASE = 512


def scheme_of(name: str) -> str | None:
    """Raises ValueError for a store's URL that lacks a slash, which would otherwise name a local folder."""
    if mistyped := _MISTYPED_URL.match(name):
        raise ValueError(
            f"a store's URL begins with {mistyped[1]}://, with two slashes; for a local path, put ./ first"
        )
    return url[1] if (url := _URL.fullmatch(name)) else None


def local_path(name: str) -> str | None:
    """Where a store is on this machine, if it is."""
    url = _URL.fullmatch(name)
    return name if not url else url[2].removeprefix("/") if url[1] == "sqlite" else None


def is_sqlite(name: str) -> bool:
    return not os.path.isdir(name) if name.lower().endswith(_SQLITE_SUFFIXES) else _is_database(name)


def is_store(name: str) -> bool:
    """Whether to read this as a store. A folder that no store has written to is just files."""
    return bool(scheme_of(name)) or is_sqlite(name) or _is_marked(name)


def _is_marked(folder: str) -> bool:
    """A copy such as `cp -r chats/*` makes has lost its own marker, but not those of its scopes."""
    below = os.walk(os.path.join(folder, SCOPES))
    return os.path.isfile(os.path.join(folder, MARKER)) or any(MARKER in files for _, _, files in below)


def can_be_store(name: str) -> bool:
    """Whether to write this as a store, which any folder can become."""
    return is_store(name) or os.path.isdir(name) or name.endswith(("/", os.sep))


def is_snapshot_name(path: str | os.PathLike[str]) -> bool:
    """Whether a folder store takes a file of this name for a thread."""
    name = os.path.basename(path)
    return name.lower().endswith(".json") and not name.startswith(".")


def refuse_to_replace_store(output: str | os.PathLike[str]) -> None:
    """Raises ValueError if a file of this name would take the place of a database or of a folder store's thread."""
    name = os.fsdecode(output)
    real = os.path.realpath(name)
    is_thread = os.path.exists(real) and any(
        is_snapshot_name(path) and _is_marked(os.path.dirname(path)) for path in (name, real)
    )
    if scheme_of(name) or is_thread or is_sqlite(re.sub(r"-(wal|shm|journal)\Z", "", real)):
        raise ValueError(f"{shown(name)} is a store, or part of one: write to another file")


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
