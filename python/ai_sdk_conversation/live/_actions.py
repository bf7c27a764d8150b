"""What the user's actions do to a thread. Each is worked out again if another writer comes first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import (
    ApprovalPart,
    Conversation,
    ConversationMessage,
    ConversationPart,
    ConversationValidationException,
    TextPart,
    approvals,
)
from .._shared.branches import way_to
from .._shared.calls import call_of
from .._shared.edits import Remove, Set, edited
from .._shared.native import changed_messages
from .._shared.text import quoted
from .._shared.titles import title_of
from ..stores import ConflictException
from ._draft import created_now, random_id
from ._endings import awaits_approval
from ._events import Event, MessageAdded, MessageUpdated


@dataclass(frozen=True, slots=True)
class Outcome:
    conversation: Conversation
    event: Event | None
    """None where subscribers have to start again."""
    calls_responder: bool
    decisions: tuple[ApprovalPart, ...] = ()
    reply_extra: Mapping[str, Any] = field(default_factory=dict)
    """The extension fields that the reply is to have."""


def from_the_user(
    text: str, parts: Sequence[ConversationPart], id: str | None, metadata: Mapping[str, Any] | None
) -> ConversationMessage:
    if not (text or parts):
        raise ValueError("a message needs text or a part")
    said = [TextPart(id=random_id("part"), text=text)] if text else []
    id, metadata = random_id("msg") if id is None else id, {**created_now(), **(metadata or {})}
    return ConversationMessage(id=id, role="user", metadata=metadata, parts=[*said, *parts])


def refuse_displaced(thread: Conversation, id: str) -> None:
    """An id that lies in another version was sent before, so this is a late retry."""
    if found := way_to(thread, id):
        reason = f"the id {quoted(id)} is already used in another version of message {quoted(found[0].id)}"
        raise ConversationValidationException.at("$.id", reason, "duplicate_id")


def sent(thread: Conversation, message: ConversationMessage, *, may_be_a_retry: bool) -> Outcome:
    if may_be_a_retry:
        refuse_displaced(thread, message.id)
    conversation = thread.append(message)
    if not thread.messages and (title := title_of(conversation)):
        conversation = conversation.replace(metadata={**created_now(), **conversation.metadata, "title": title})
    return Outcome(conversation, MessageAdded(message), calls_responder=True)


def annotated(thread: Conversation, metadata: Mapping[str, Any]) -> Conversation:
    """None removes a member. The others keep their bytes."""
    if not thread.metadata:
        return thread.replace(metadata={key: value for key, value in metadata.items() if value is not None})
    paths = ((("metadata", key), value) for key, value in metadata.items())
    return edited(thread, [Remove(path) if value is None else Set(path, value) for path, value in paths])


class Decision:
    """An answer to an approval as the user saw it. Raises ApprovalException if `seen` has no such open question."""

    def __init__(self, seen: Conversation, approval_id: str, approved: bool, reason: str | None) -> None:
        still_open = {part.id for part in approvals.pending(approvals.decide(seen, approval_id, approved=approved))}
        self._question: ApprovalPart = next(part for part in approvals.pending(seen) if part.id not in still_open)
        self._approved, self._reason = approved, reason

    def made_in(self, thread: Conversation, *, has_changed_elsewhere: bool) -> Outcome:
        if has_changed_elsewhere and self._question not in approvals.pending(thread):
            raise ConflictException("another writer has answered or changed this approval")
        decided = approvals.decide(thread, self._question.id, approved=self._approved, reason=self._reason)
        ((index, _),) = changed_messages(thread, decided)
        message = decided.messages[index]
        answers = (part for part in message.parts if isinstance(part, ApprovalPart))
        unused = tuple(each for each in answers if (call := call_of(decided, each.call_id)) and not call.final_results)
        return Outcome(decided, MessageUpdated(message), not awaits_approval(message), unused)
