"""A thread's scope and time, for which a snapshot has no place, as an extension field of a backup's record.

    {"x-aiconv-backup":{"version":1,"scope":["acme"],"updatedAt":"2026-05-18T12:00:00+00:00"},"schemaVersion":1,...}

A thread's own extension fields may leave no room under the limit on a tree, or have this key among them. They then
wait in the stamp as JSON text, under `fields`. Either way `unstamped` gives back the very bytes that were stamped.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from .. import (
    Conversation,
    ConversationSchemaException,
    ConversationValidationException,
    dumps,
    loads,
)
from .edits import with_member, without_member
from .native import json_of, path_of
from .sources import COMPRESSIONS, suffixes
from .times import instant

KEY = "x-aiconv-backup"
VERSION = 1


class Thread(NamedTuple):
    """A conversation, and what a store knows about it."""

    conversation: Conversation
    scope: tuple[str, ...] = ()
    """Relative to the view that is backed up or restored."""
    updated_at: datetime | None = None


def stamped(thread: Thread) -> Conversation:
    """The record for a thread. With no scope and no time it needs no stamp, unless its own field looks like one."""
    conversation, scope, updated_at = thread
    if not (scope or updated_at or KEY in conversation.extra):
        return conversation
    stamp = {"version": VERSION, "scope": scope, "updatedAt": updated_at and updated_at.astimezone(UTC).isoformat()}
    if KEY not in conversation.extra:
        with suppress(ConversationValidationException):
            return with_member(conversation, KEY, stamp)
    # Extension fields come first in canonical JSON, so they are what the longer text has more.
    bare, whole = conversation.replace(extra={}), json_of(conversation)
    fields = whole[: len(whole) - len(json_of(bare))] + b"}"
    return with_member(bare, KEY, stamp | {"fields": fields.decode()})


def unstamped(record: Conversation) -> Thread:
    """A record with no stamp is a thread as it stands. A stamp that cannot be read raises ConversationException."""
    if KEY not in record.extra:
        return Thread(record)
    match stamp := record.extra[KEY]:
        case {"version": int(version)} if version > VERSION:
            reason = f"the backup has version {version}, and this release reads {VERSION}: upgrade the package"
            raise ConversationSchemaException.at(path_of([KEY]), reason, "unsupported_version")
        case {"version": 1, "scope": [*scope]} if all(name and isinstance(name, str) for name in scope):
            with suppress(ValueError, TypeError, OverflowError):
                time = stamp.get("updatedAt")
                conversation = _with_fields(without_member(record, KEY), stamp.get("fields"))
                return Thread(conversation, tuple(scope), None if time is None else instant(time))
    reason = "expected a backup's version, a scope of names that are not empty, and a time with a zone"
    raise ConversationValidationException.at(path_of([KEY]), reason, "wrong_type")


def _with_fields(conversation: Conversation, fields: object) -> Conversation:
    if fields is None:
        return conversation
    if not isinstance(fields, str) or not fields.endswith("}"):
        raise TypeError("expected the text of an object")
    text = b"%s,%s" % (fields[:-1].encode(), dumps(conversation)[1:])
    return loads(text, max_bytes=len(text))


class TimesFiles:
    """The `NAME.times` files in which release 0.1.0 kept a backup's times. They are read when first needed."""

    def __init__(self, backups: Iterable[str]) -> None:
        self.paths = [path for backup in backups if (path := _times_file(backup))]

    def dated(self, thread: Thread) -> Thread:
        """The thread with a time from these files, unless it has one: a file beside a later backup is stale."""
        return thread if thread.updated_at else thread._replace(updated_at=self._times.get(thread.conversation.id))

    @cached_property
    def _times(self) -> dict[str, datetime]:
        times = {}
        # Of two records with one id the first is restored, so the first file has the last word.
        for path in reversed(self.paths):
            try:
                with open(path, "rb") as file:
                    times.update(
                        {each["id"]: instant(each["updatedAt"]) for each in map(json.loads, filter(bytes.strip, file))}
                    )
            except (ValueError, LookupError, TypeError, OverflowError):
                raise ValueError(f"{path} is damaged; remove it to restore without the times") from None
        return times


def _times_file(backup: str) -> str | None:
    """A backup that was compressed or unpacked later has its times under its earlier name."""
    plain = backup[: len(backup) - len(suffixes(backup)[1])]
    names = dict.fromkeys([backup, plain, *(plain + compression for compression in COMPRESSIONS)])
    return next(filter(os.path.exists, (f"{name}.times" for name in names)), None)
