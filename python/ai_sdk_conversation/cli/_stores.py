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
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import BinaryIO

from .. import Conversation, batch, dumps, stores
from .._atomic import atomic_write
from .._calls import quoted
from ..stores._contract import Store
from ..stores._folder import MARKER
from ..stores._open import is_sqlite, is_url, local_path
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
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", name) if is_url(name) else name


@contextmanager
def opened(name: str, scope: Sequence[str] | None, *, must_exist: bool = True) -> Iterator[Store]:
    if must_exist and (path := local_path(name)) is not None and not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    # The commands name the damaged files themselves.
    logging.getLogger("ai_sdk_conversation.stores").setLevel(logging.ERROR)
    try:
        with stores.open_store(name) as root:
            store: Store = root
            for level in scope or ():
                store = store.scoped(level)
            yield store
    except stores.StoreException as error:
        raise OSError(str(error)) from error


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
                times[summary.id] = summary.updated_at
        except (stores.DamagedException, stores.LayoutException) as fault:
            faults.append(fault)
    for each in faults:
        complain(str(each))
    return len(faults)


def restore(store: Store, path: str, times: dict[str, datetime], *, overwrite: bool) -> int:
    """Saves the JSON Lines at `path`. Returns how many were refused because the store has another of their id."""
    refused, seen = 0, set()
    for record in batch.scan(path, max_bytes=os.path.getsize(path)):
        conversation = record.conversation
        assert conversation is not None
        # Two records of one id would overwrite each other, which nobody has asked for.
        expected = stores.ANY if overwrite and conversation.id not in seen else None
        seen.add(conversation.id)
        try:
            store.save(
                conversation, expected=expected, updated_at=times.get(conversation.id) or _own_time(conversation)
            )
        except stores.ConflictException:
            if (stored := store.load(conversation.id)) is None or dumps(stored) != dumps(conversation):
                refused += 1
                advice = "" if overwrite else "; to replace it, pass --overwrite"
                complain(f"the store already has another conversation {quoted(conversation.id)}{advice}")
    return refused


def _own_time(conversation: Conversation) -> datetime | None:
    with suppress(TypeError, ValueError, OverflowError):
        if (moment := datetime.fromisoformat(conversation.metadata.get("updatedAt", ""))).tzinfo:
            return moment
    return None


def write_times(backup: str, times: dict[str, datetime]) -> None:
    with atomic_write(backup + TIMES) as file:
        for id, moment in times.items():
            file.write(json.dumps({"id": id, "updatedAt": moment.isoformat()}).encode() + b"\n")


def read_times(backup: str) -> dict[str, datetime]:
    try:
        with open(backup + TIMES, "rb") as file:
            return {each["id"]: datetime.fromisoformat(each["updatedAt"]) for each in map(json.loads, file)}
    except FileNotFoundError:
        return {}
    except (ValueError, LookupError, TypeError):
        raise ValueError(f"{backup}{TIMES} is damaged; remove it to restore without the times") from None
