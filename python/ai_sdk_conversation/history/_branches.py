"""Editing and regenerating: versions of a message, of which one at a time is in the conversation."""

import operator
from collections.abc import Sequence
from typing import overload

from .. import ApprovalStatus, Conversation, ConversationMessage, ToolCallPart, ToolResultPart
from .._shared.branches import BRANCHES, Version, Versions
from .._shared.calls import CLAIMED, call_of, is_synthetic
from .._shared.edits import Set, edited, with_member, without_member
from .._shared.native import place_of
from ._fork import without_what_is_open


class Branches(Sequence[Version]):
    """The versions of a message, oldest first. Each is a tuple: that version, and the messages that followed it.

    The current one has only the message itself, since what follows it is in the conversation.
    """

    def __init__(self, message: ConversationMessage) -> None:
        self._message, self._versions = message, Versions.of(message)

    @property
    def current(self) -> int:
        """The index of the message itself."""
        return self._versions.current

    def __len__(self) -> int:
        return len(self._versions.lines)

    @overload
    def __getitem__(self, index: int) -> Version: ...
    @overload
    def __getitem__(self, index: slice) -> list[Version]: ...
    def __getitem__(self, index: int | slice) -> Version | list[Version]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        index = range(len(self))[index]
        first, *rest = (self._message,) if index == self.current else self._versions.messages(index)
        return without_member(first, BRANCHES), *rest

    def __repr__(self) -> str:
        return f"<version {self.current + 1} of {len(self)}>"


def branches(message: ConversationMessage) -> Branches:
    """Return the versions of a message. One that was never edited has one."""
    if not isinstance(message, ConversationMessage):
        raise TypeError(f"expected a ConversationMessage, found {type(message).__name__}")
    return Branches(message)


def branch(conversation: Conversation, at: str, message: ConversationMessage) -> Conversation:
    """Return the conversation with `message` in the place of the one whose id is `at`, and nothing after it.

    What it displaces is kept in it, as another version. Raises KeyError if no message has that id.
    """
    if not isinstance(message, ConversationMessage):
        raise TypeError(f"expected a ConversationMessage, found {type(message).__name__}")
    versions = Versions.of(conversation.message(at))
    new = _moved(conversation, at, versions, len(versions.lines), (message,))
    # The message may be a copy of the one that it displaces, whose approvals are good for one run.
    return without_what_is_open(new, start=len(new.messages) - 1)


def switch(conversation: Conversation, message_id: str, index: int) -> Conversation:
    """Return the conversation with version `index` of this message, and what followed that, in its place.

    Raises KeyError if no message has that id, and IndexError if it has no such version.
    """
    versions = Versions.of(conversation.message(message_id))
    if not -(count := len(versions.lines)) <= operator.index(index) < count:
        raise IndexError(f"the message has no version {index}: it has {count}, counted from 0")
    if (index := index % count) == versions.current:
        return conversation
    return _moved(conversation, message_id, versions, index, versions.messages(index))


def _moved(conversation: Conversation, at: str, versions: Versions, index: int, new: Version) -> Conversation:
    number, _ = place_of(conversation, at) or (0, None)
    kept, displaced = list(conversation.messages[:number]), conversation.messages[number:]
    for call in _run_unclaimed(conversation, displaced, number):
        holder, position = place_of(conversation, call.id) or (0, 0)
        kept[holder] = edited(kept[holder], [Set(("parts", position or 0, CLAIMED), True)])
    first = with_member(new[0], BRANCHES, versions.leaving(displaced, index).field)
    return conversation.replace(messages=[*kept, first, *new[1:]])


def _run_unclaimed(
    conversation: Conversation, displaced: Sequence[ConversationMessage], start: int
) -> list[ToolCallPart]:
    """The calls that stay while their results go. Without a claim, an approval would let each run again."""
    results = (part for message in displaced for part in message.parts if isinstance(part, ToolResultPart))
    calls = filter(None, (call_of(conversation, id) for id in {r.call_id for r in results if not is_synthetic(r)}))
    return [
        call.call.part
        for call in calls
        if call.call.message < start
        and not call.is_claimed
        and (decision := call.decision)
        and decision.part.status != ApprovalStatus.REJECTED
    ]
