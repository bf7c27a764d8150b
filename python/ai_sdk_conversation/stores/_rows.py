"""A conversation as rows: its own fields at position -1, and then one for each message."""

import json
from typing import Any, NamedTuple, TypeAlias

from .. import Conversation, ConversationException, loads
from .._shared.calls import UNFINISHED
from .._shared.native import changed_messages, digest, json_of
from .._shared.text import quoted
from ._errors import DamagedException, StoreException, unreadable

HEAD = -1

Rows: TypeAlias = dict[int, bytes]
"""Canonical JSON by position."""


def rows_of(conversation: Conversation, *, unless_in: Conversation | None = None) -> Rows:
    head, messages = json_of(conversation), dict(changed_messages(unless_in, conversation))
    return messages if unless_in is not None and json_of(unless_in) == head else {HEAD: head} | messages


def assembled(id: str, bodies: list[bytes], saved_digest: bytes) -> Conversation:
    """The conversation in these rows, which are in order. Raises DamagedException or LayoutException."""
    where = f"conversation {quoted(id)}"
    if not bodies or not all(isinstance(body, bytes) for body in bodies):
        raise DamagedException(f"{where} is damaged: its rows are missing, or do not hold bytes")
    text = b"".join((bodies[0].removesuffix(b"]}"), b",".join(bodies[1:]), b"]}"))
    try:
        conversation = loads(text, max_bytes=len(text))
    except ConversationException as error:
        raise unreadable(text, error, where) from error
    if digest(conversation) != saved_digest:
        raise DamagedException(f"{where} is damaged: its rows are not those that were saved")
    return conversation


def fault_in_head(id: str, rows: Rows) -> StoreException | None:
    where = f"conversation {quoted(id)}"
    if not isinstance(head := rows.get(HEAD), bytes):
        return DamagedException(f"{where} is damaged: its own fields are missing")
    try:
        loads(head, max_bytes=len(head))
    except ConversationException as error:
        return unreadable(head, error, where)
    return None


class Change(NamedTuple):
    """What a save does to a thread's rows."""

    removed: Rows
    """The rows that it replaces or drops."""
    written: Rows

    @classmethod
    def between(cls, old: Rows, new: Rows) -> "Change":
        return cls(_without(old, new), _without(new, old))

    @property
    def only_appends(self) -> bool:
        return self.removed.keys() <= {HEAD}

    @property
    def erases(self) -> bool:
        """Whether it takes content away, as a redaction, a trim or a rename does.

        The routine of a chat does not count: a reply that grows, a status that moves on, a claim that is added, and
        own fields that change along with a message.
        """
        positions = (self.removed.keys() | self.written.keys()) - {HEAD} or {HEAD}
        return not all(_is_kept(self.removed[at], self.written.get(at)) for at in positions & self.removed.keys())


def _without(rows: Rows, others: Rows) -> Rows:
    return {position: body for position, body in rows.items() if others.get(position) != body}


def _is_kept(old: bytes, new: bytes | None) -> bool:
    if new is None:
        return False
    try:
        before, after = (json.loads(body, parse_int=str, parse_float=str) for body in (old, new))
        if "parts" in before and before["status"] in UNFINISHED:
            return _holds(_texts(after), _texts(before))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):  # the old row is damaged
        return False
    return _holds(after, before)


def _texts(message: Any) -> list[object]:
    return [part["text"] for part in message["parts"] if part.get("text")]


def _holds(new: object, old: object) -> bool:
    """Whether all of one JSON value, but for its statuses, is still in its place in another."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key == "status" or _holds(new.get(key), old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) >= len(old) and all(map(_holds, new, old))
    return not isinstance(old, str) or (isinstance(new, str) and new.startswith(old))
