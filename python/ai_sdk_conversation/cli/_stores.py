"""Stores as the sources and targets of commands.

A snapshot has no place for the time of its last change. So a backup has a second file beside it, `NAME.times`, with a
line of JSON for each thread, and a restore reads that if it is there.
"""

import errno
import json
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import BinaryIO

from .. import Conversation, batch, dumps, stores
from .._atomic import atomic_write
from .._shared.text import quoted
from .._shared.times import instant, own_time
from ..stores._catalog import log
from ..stores._contract import Expected, Store
from ..stores._folder import MARKER
from ..stores._open import is_other_database, is_sqlite, is_url, local_path
from ._terminal import complain

TIMES = ".times"
_NAMED = 5


def is_source(name: str) -> bool:
    """A folder that no store has written to is just files."""
    return is_url(name) or is_sqlite(name) or os.path.isfile(os.path.join(name, MARKER))


def is_target(name: str) -> bool:
    return is_url(name) or is_sqlite(name) or os.path.isdir(name) or name.endswith(("/", os.sep))


def shown(name: str) -> str:
    """Without a URL's password."""
    if not is_url(name) or local_path(name):
        return name
    scheme, _, rest = name.partition("://")
    # After a `?`, an `@` may end a password or be part of one.
    place = re.fullmatch(r"(?:[^?]*@)?([^?@]*)(?:\?[^@]*)?", rest)
    return f"{scheme}://{place[1] if place else '...'}"


@contextmanager
def opened(name: str, scope: Sequence[str] | None, *, must_exist: bool = True) -> Iterator[Store]:
    if must_exist and (path := local_path(name)) is not None and not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    # The commands name the damaged files themselves.
    log.addHandler(silence := logging.NullHandler())
    try:
        if must_exist and is_other_database(name):
            raise ValueError(f"{shown(name)} holds no store")
        with stores.open_store(name) as root:
            store: Store = root
            for level in scope or ():
                store = store.scoped(level)
            yield store
    except stores.StoreException as error:
        raise OSError(str(error)) from error
    finally:
        log.removeHandler(silence)


def mention_other_scopes(store: Store, name: str) -> None:
    others = sorted(scope for scope in store._scopes() if scope != store._scope)
    if others:
        names = [" ".join(f"--scope {quoted(level)}" for level in scope) or "no --scope" for scope in others[:_NAMED]]
        more = f" and {len(others) - _NAMED:,} more" if len(others) > _NAMED else ""
        complain(f"{shown(name)}: other scopes are left out: {', '.join(names)}{more}")


def export(store: Store, file: BinaryIO, times: dict[str, datetime]) -> int:
    """Writes JSON Lines and notes the times. Returns how many threads could not be read, having said which."""
    faults = list(store._unlisted())
    # All at once: paging would miss a thread that moves to the front meanwhile.
    for summary in store.list():
        try:
            if (conversation := store.load(summary.id)) is not None:
                file.write(dumps(conversation) + b"\n")
                times.setdefault(summary.id, summary.updated_at)
        except (stores.DamagedException, stores.LayoutException) as fault:
            faults.append(fault)
    for each in faults:
        complain(str(each))
    return len(faults)


def restore(store: Store, path: str, times: dict[str, datetime], *, overwrite: bool) -> int:
    """Saves the JSON Lines at `path`. Returns how many the store refused, having said why."""
    refused, seen = 0, set()
    for record in batch.scan(path, max_bytes=os.path.getsize(path)):
        conversation = record.conversation
        assert conversation is not None
        # Two records of one id would overwrite each other, which nobody has asked for.
        expected = stores.ANY if overwrite and conversation.id not in seen else None
        advice = "" if conversation.id in seen else "; to replace it, pass --overwrite"
        seen.add(conversation.id)
        try:
            if _put(store, conversation, expected, times.get(conversation.id) or own_time(conversation)):
                continue
            complain(f"the store already has another conversation {quoted(conversation.id)}{advice}")
        except stores.DamagedException as fault:
            complain(f"{fault}{advice}")
        except stores.LayoutException as fault:
            complain(str(fault))
        refused += 1
    return refused


def _put(store: Store, conversation: Conversation, expected: Expected, updated_at: datetime | None) -> bool:
    """Whether the store now holds it. What it held already is no conflict, so a restore can be run again."""
    try:
        store.save(conversation, expected=expected, updated_at=updated_at)
    except stores.ConflictException:
        return (stored := store.load(conversation.id)) is not None and dumps(stored) == dumps(conversation)
    return True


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
