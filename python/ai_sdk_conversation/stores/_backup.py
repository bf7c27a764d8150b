"""Copying a store's threads to JSON Lines and back."""

import os
from datetime import datetime
from typing import BinaryIO

from .. import Conversation, dumps
from .._shared.text import quoted
from .._shared.times import own_time
from ._contract import ANY, Expected, ScopedStore
from ._errors import ConflictException, DamagedException, LayoutException


def backup(store: ScopedStore, file: BinaryIO, times: dict[str, datetime]) -> list[str]:
    """Write JSON Lines and note the times. Return why each thread that could not be read was not."""
    faults = list(store.faults())
    # The list is read all at once: paging would miss a thread that moves to the front meanwhile.
    for summary in store.list():
        try:
            if (conversation := store.load(summary.id)) is not None:
                file.write(dumps(conversation) + b"\n")
                times.setdefault(summary.id, summary.updated_at)
        except (DamagedException, LayoutException) as fault:
            faults.append(fault)
    return list(map(str, faults))


def restore(path: str, store: ScopedStore, times: dict[str, datetime], *, overwrite: bool) -> list[str]:
    """Save the JSON Lines at `path`. Return why the store refused each one that it did."""
    from .. import batch

    refused, seen = [], set()
    for record in batch.scan(path, max_bytes=os.path.getsize(path)):
        conversation = record.conversation
        assert conversation is not None
        # Two records of one id would overwrite each other, which nobody has asked for.
        expected = ANY if overwrite and conversation.id not in seen else None
        advice = "" if conversation.id in seen else "; to replace it, pass --overwrite"
        seen.add(conversation.id)
        try:
            if not _put(store, conversation, expected, times.get(conversation.id) or own_time(conversation)):
                refused.append(f"the store already has another conversation {quoted(conversation.id)}{advice}")
        except DamagedException as fault:
            refused.append(f"{fault}{advice}")
        except LayoutException as fault:
            refused.append(str(fault))
    return refused


def _put(store: ScopedStore, conversation: Conversation, expected: Expected, updated_at: datetime | None) -> bool:
    """Whether the store now holds it. What it held already is no conflict, so a restore can be run again."""
    try:
        store.save(conversation, expected=expected, updated_at=updated_at)
    except ConflictException:
        return (stored := store.load(conversation.id)) is not None and dumps(stored) == dumps(conversation)
    return True
