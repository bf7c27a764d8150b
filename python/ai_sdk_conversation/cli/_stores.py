"""Stores as the sources and targets of commands.

A snapshot has no place for the time of its last change. So a backup has a second file beside it, `NAME.times`, with a
line of JSON for each thread, and a restore reads that if it is there.
"""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from .. import stores
from .._atomic import atomic_write
from .._shared.addresses import shown
from .._shared.text import quoted
from .._shared.times import instant
from ._terminal import complain

TIMES = ".times"
_NAMED = 5


@contextmanager
def opened(name: str, scope: Sequence[str] | None, *, must_exist: bool = True) -> Iterator[stores.ScopedStore]:
    # The commands name the damaged files themselves.
    log = logging.getLogger(stores.__name__)
    log.addHandler(silence := logging.NullHandler())
    try:
        with stores.open_store(name, create=not must_exist) as root:
            store: stores.ScopedStore = root
            for level in scope or ():
                store = store.scoped(level)
            yield store
    except stores.StoreException as error:
        raise OSError(str(error)) from error
    finally:
        log.removeHandler(silence)


def mention_other_scopes(name: str, own: Sequence[str] | None) -> None:
    with opened(name, None) as root:
        others = [scope for scope in _held(root, ()) if scope != tuple(own or ())]
    if others:
        names = [" ".join(f"--scope {quoted(level)}" for level in scope) or "no --scope" for scope in others[:_NAMED]]
        more = f" and {len(others) - _NAMED:,} more" if len(others) > _NAMED else ""
        complain(f"{shown(name)}: other scopes are left out: {', '.join(names)}{more}")


def _held(store: stores.ScopedStore, scope: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if store.list(limit=1) or store.faults():
        yield scope
    for name in store.scopes():
        yield from _held(store.scoped(name), (*scope, name))


def write_times(backup: str, times: dict[str, datetime]) -> None:
    with atomic_write(backup + TIMES) as file:
        for id, moment in times.items():
            file.write(json.dumps({"id": id, "updatedAt": moment.isoformat()}).encode() + b"\n")


def read_times(backup: str) -> dict[str, datetime]:
    try:
        with open(backup + TIMES, "rb") as file:
            return {each["id"]: instant(each["updatedAt"]) for each in map(json.loads, file)}
    except FileNotFoundError:
        return {}
    except (ValueError, LookupError, TypeError, OverflowError):
        raise ValueError(f"{backup}{TIMES} is damaged; remove it to restore without the times") from None
