"""Finding the scopes of a SQL store from their keys.

The key of `scoped("acme").scoped("ann")` is its path as JSON, `["acme","ann"]`, so the scopes below "acme" are the keys
that begin with `["acme","`. A path that is too long for a key is cut, and each of its threads keeps the whole in a row
of `aiconv_messages`, under minus the thread's number. Release 0.1.0 wrote no such row.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from .._shared.native import json_of
from .._shared.text import quoted
from ._contract import KEY_BYTES, Scope, key_of
from ._errors import DamagedException
from ._tables import Reader

_STRING = re.compile(rb'"(?:[^"\\]|\\.)*+"')
# The distinct keys in a range. Each is one step in the index, however many threads its scope has.
_KEYS = """WITH RECURSIVE found (scope) AS (
        SELECT (SELECT scope FROM aiconv_threads WHERE scope >= ? ORDER BY scope LIMIT 1)
        UNION ALL
        SELECT (SELECT scope FROM aiconv_threads WHERE scope > found.scope ORDER BY scope LIMIT 1)
        FROM found WHERE scope < ?)
    SELECT scope FROM found WHERE scope < ?"""
_PATHS = """SELECT DISTINCT (SELECT body FROM aiconv_messages WHERE thread = -threads.thread)
    FROM aiconv_threads AS threads WHERE scope = ?"""


def scope_key(scope: Scope) -> bytes:
    return key_of(json_of(scope))


def is_cut(key: bytes) -> bool:
    return len(key) > KEY_BYTES


def _start_of(scope: Scope) -> bytes:
    """How the path of each scope below this one begins."""
    return json_of((*scope, "")).removesuffix(b'"]')


def _keys_below(database: Reader, scope: Scope) -> Iterator[tuple[bytes, bytes]]:
    """Each key that is or may be of a scope below this one, with as much of its path as is known."""
    own, start = scope_key(scope), _start_of(scope)
    low = start[:KEY_BYTES]
    high = low + b"\xff" * 33  # after any text, and any hash
    for (key,) in database.rows(_KEYS, low, high, high):
        if key != own and (path := _path_of(database, key)) is not None and start.startswith(path[: len(start)]):
            yield key, path


def keys_within(database: Reader, scope: Scope) -> tuple[list[bytes], bool]:
    """The keys of a scope and of all below it, and whether there are others that may be."""
    below, start = list(_keys_below(database, scope)), _start_of(scope)
    certain = [key for key, path in below if path.startswith(start)]
    return [scope_key(scope), *certain], len(certain) < len(below)


def names_below(database: Reader, scope: Scope) -> Iterator[str | DamagedException]:
    """For each scope below this one, the next name in its path, or else why that is not known."""
    start = _start_of(scope)
    for _, path in _keys_below(database, scope):
        name = None
        if found := _STRING.match(path, len(start) - 1):
            with suppress(ValueError):
                name = json.loads(found[0])
        yield name or DamagedException(
            f"the store has only the start of the name of scope {quoted(path.decode('utf-8', 'replace'))}: "
            "a save in that scope records the whole"
        )


def _path_of(database: Reader, key: bytes) -> bytes | None:
    """As much as is known. None if the scope has just been emptied."""
    if not is_cut(key):
        return key
    paths = [path for (path,) in database.rows(_PATHS, key)]
    whole = (path for path in paths if isinstance(path, bytes) and key_of(path) == key)
    return next(whole, key[:KEY_BYTES]) if paths else None
