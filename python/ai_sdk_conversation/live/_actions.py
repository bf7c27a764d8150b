"""What the user's actions do to a thread. Each is worked out again if another writer comes first."""

from dataclasses import dataclass

from .. import ApprovalPart, Conversation, ConversationMessage, approvals
from .._shared.native import changed_messages
from .._shared.titles import title_of
from ..stores import ConflictException
from ._draft import created_now
from ._endings import awaits_approval
from ._events import Event, MessageAdded, MessageUpdated


@dataclass(frozen=True, slots=True)
class Outcome:
    conversation: Conversation
    event: Event
    calls_responder: bool


def sent(thread: Conversation, message: ConversationMessage) -> Outcome:
    conversation = thread.append(message)
    if not thread.messages and (title := title_of(conversation)):
        conversation = conversation.replace(metadata={**created_now(), **conversation.metadata, "title": title})
    return Outcome(conversation, MessageAdded(message), calls_responder=True)


class Decision:
    """An answer to an approval as the user saw it. Raises ApprovalException if `seen` has no such open question."""

    def __init__(self, seen: Conversation, approval_id: str, approved: bool) -> None:
        still_open = {part.id for part in approvals.pending(approvals.decide(seen, approval_id, approved=approved))}
        self._question: ApprovalPart = next(part for part in approvals.pending(seen) if part.id not in still_open)
        self._approved = approved

    def made_in(self, thread: Conversation, *, has_changed_elsewhere: bool) -> Outcome:
        if has_changed_elsewhere and self._question not in approvals.pending(thread):
            raise ConflictException("another writer has answered or changed this approval")
        decided = approvals.decide(thread, self._question.id, approved=self._approved)
        ((index, _),) = changed_messages(thread, decided)
        message = decided.messages[index]
        return Outcome(decided, MessageUpdated(message), calls_responder=not awaits_approval(message))
