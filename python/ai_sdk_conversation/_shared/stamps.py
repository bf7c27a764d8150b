"""A thread's scope and time, for which a snapshot has no place, as an extension field of a backup's record.

    {"x-aiconv-backup":{"version":1,"scope":["acme"],"updatedAt":"2026-05-18T12:00:00+00:00"},"schemaVersion":1,...}

A thread's own extension fields may leave no room under the limit on a tree, or have this key among them. They then
wait in the stamp as JSON text, under `fields`. Either way `unstamped` gives back the very bytes that were stamped.
"""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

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
    view: tuple[str, ...] | None = None
    """The view that was backed up, if that is known. It selects and refuses, and never says where to write."""

    def within(self, view: tuple[str, ...]) -> "Thread | None":
        """From the backup of a view above this one, the thread as this view has it, or None if it is another's."""
        if self.view is None or view[: len(self.view)] != self.view:
            return self
        whole = self.view + self.scope
        return self._replace(scope=whole[len(view) :], view=view) if whole[: len(view)] == view else None


def stamped(thread: Thread) -> Conversation:
    """The record for a thread. With no scope and no time it needs no stamp, unless its own field looks like one."""
    conversation, scope, updated_at, view = thread
    if not (scope or updated_at or view is not None or KEY in conversation.extra):
        return conversation
    stamp = {"version": VERSION, "scope": scope, "updatedAt": updated_at and updated_at.astimezone(UTC).isoformat()}
    if view is not None:
        stamp["view"] = view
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
        case {"version": 1, "scope": scope}:
            with suppress(ValueError, TypeError, OverflowError):
                time, view = stamp.get("updatedAt"), stamp.get("view")
                conversation = _with_fields(without_member(record, KEY), stamp.get("fields"))
                updated_at = None if time is None else instant(time)
                return Thread(conversation, _names(scope), updated_at, None if view is None else _names(view))
    reason = "expected a backup's version, a scope of names that are not empty, and a time with a zone"
    raise ConversationValidationException.at(path_of([KEY]), reason, "wrong_type")


def _names(scope: Any) -> tuple[str, ...]:
    match scope:
        case [*names] if all(name and isinstance(name, str) for name in names):
            return tuple(names)
    raise TypeError("expected names that are not empty")


def _with_fields(conversation: Conversation, fields: object) -> Conversation:
    if fields is None:
        return conversation
    if not isinstance(fields, str) or not fields.endswith("}"):
        raise TypeError("expected the text of an object")
    text = b"%s,%s" % (fields[:-1].encode(), dumps(conversation)[1:])
    return loads(text, max_bytes=len(text))


class TimesFiles:
    """The `NAME.times` files in which release 0.1.0 kept a backup's times. One is held at a time."""

    def __init__(self) -> None:
        self._last: tuple[str | None, dict[str, datetime]] = None, {}

    def dated(self, thread: Thread, backup: str) -> Thread:
        """The thread with the time from beside its backup, unless it has one: a file beside a later backup is stale."""
        if thread.updated_at:
            return thread
        name, times = self._last
        if name != backup:
            times = _read_times(path) if (path := times_file(backup)) else {}
            self._last = backup, times
        return thread._replace(updated_at=times.get(thread.conversation.id))


def _read_times(path: str) -> dict[str, datetime]:
    try:
        with open(path, "rb") as file:
            return {each["id"]: instant(each["updatedAt"]) for each in map(json.loads, filter(bytes.strip, file))}
    except (ValueError, LookupError, TypeError, OverflowError):
        raise ValueError(f"{path} is damaged; remove it to restore without the times") from None


def times_file(backup: str) -> str | None:
    """A backup that was compressed or unpacked later has its times under its earlier name."""
    plain = backup[: len(backup) - len(suffixes(backup)[1])]
    names = dict.fromkeys([backup, plain, *(plain + compression for compression in COMPRESSIONS)])
    return next(filter(os.path.exists, (f"{name}.times" for name in names)), None)
