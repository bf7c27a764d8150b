"""Copying the start of a conversation into a new one."""

from collections import defaultdict

from .. import ApprovalStatus, Conversation, ConversationMessageStatus
from .._shared.branches import BRANCHES, lines_in
from .._shared.calls import LEASE, UNFINISHED, CallState, calls_of, is_pending
from .._shared.edits import Edit, Remove, Set, edited, without_member


def fork(conversation: Conversation, *, at: str, id: str) -> Conversation:
    """Return a conversation with a new `id` and the messages up to and including the one whose id is `at`.

    Its metadata has `forkedFrom`, with `conversationId` and `messageId`. Raises KeyError if no message has that id.
    An approval does not carry over to a call that has no final result in the fork: it is pending again.
    The other versions of its messages stay with the original.
    """
    last = conversation.message(at)
    length = next(number for number, message in enumerate(conversation.messages, 1) if message.id == last.id)
    kept = (without_member(each, BRANCHES) if lines_in(each) else each for each in conversation.messages[:length])
    forked = without_what_is_open(conversation.replace(id=id, messages=kept))
    origin = {"conversationId": conversation.id, "messageId": last.id}
    if not forked.metadata:
        return forked.replace(metadata={"forkedFrom": origin})
    return edited(forked, [Set(("metadata", "forkedFrom"), origin)])


def without_what_is_open(forked: Conversation, start: int = 0) -> Conversation:
    """A writer's lease and a yes for one run belong to the original. Nobody is asked again about a claimed call.

    The messages before `start` are no copies.
    """
    changes: defaultdict[int, list[Edit]] = defaultdict(list)
    for number, message in enumerate(forked.messages[start:], start):
        if message.status in UNFINISHED and LEASE in message.extra:
            changes[number].append(Remove((LEASE,)))
    for call in calls_of(forked).values():
        for approval in () if call.state is CallState.ANSWERED else call.approvals:
            if approval.message < start or approval.part.status != ApprovalStatus.APPROVED:
                continue
            place, edits = ("parts", approval.position), changes[approval.message]
            edits.append(Remove(place) if call.is_claimed else Set((*place, "status"), "pending"))
    messages = list(forked.messages) if changes else []
    for number, edits in changes.items():
        message = edited(messages[number], edits)
        is_waiting = message.status == ConversationMessageStatus.COMPLETE and any(map(is_pending, message.parts))
        messages[number] = message.replace(status=ConversationMessageStatus.PENDING_APPROVAL) if is_waiting else message
    return forked.replace(messages=messages) if changes else forked
