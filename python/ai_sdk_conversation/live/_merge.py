"""Putting a turn's work into a thread that another writer has changed meanwhile.

A worker stalled past its lease while a tool ran. Another closed its reply, and went on with the thread:

    start:   ask(call, approval)
    ours:    ask(claimed call, approval)                    reply(the real result)
    theirs:  ask(claimed call, approval, "outcome unknown") reply()                 question  answer
    merged:  ask(claimed call, approval)                    reply(the real result)  question  answer

What the turn left as it found it is theirs. What it wrote is ours, but never undoes a claim or a decision.
"""

from collections.abc import Iterable

from .. import (
    ApprovalPart,
    Conversation,
    ConversationException,
    ConversationMessage,
    ConversationMessageStatus,
    Part,
    ToolCallPart,
    ToolResultPart,
    history,
)
from .._shared.branches import way_to
from .._shared.calls import CLAIMED, LEASE, Call, OfCall, calls_of, is_final, is_pending, is_synthetic
from .._shared.edits import with_member, without_member
from .._shared.native import changed_messages, place_of


def merged(start: Conversation, ours: Conversation, theirs: Conversation, reply_id: str) -> Conversation:
    """`ours` is `start` with the turn's work. Merging it into the result again changes nothing.

    If another version has taken the reply's place, the work goes to the version that the reply is in.
    """
    way_back = []
    while way := way_to(theirs, reply_id):
        holder, index = way
        number, _ = place_of(theirs, holder.id) or (0, None)
        way_back.append((number, history.branches(holder).current))
        theirs = history.switch(theirs, holder.id, index)
    theirs = _merged_here(start, ours, theirs, reply_id)
    for number, index in reversed(way_back):
        theirs = history.switch(theirs, theirs.messages[number].id, index)
    return theirs


def _merged_here(start: Conversation, ours: Conversation, theirs: Conversation, reply_id: str) -> Conversation:
    for index, _ in changed_messages(start, ours):
        mine = ours.messages[index]
        before, stored = _message(start, mine.id), _message(theirs, mine.id)
        if mine.id == reply_id:
            mine, before = _fitted(mine, ours, theirs), before and _fitted(before, start, theirs)
        if stored is not None:
            theirs = theirs.with_message(_merged_message(before, mine, stored, theirs))
        elif mine.id == reply_id:
            theirs = theirs.append(mine)
    return without_stand_ins(theirs, theirs.message(reply_id).parts if _message(theirs, reply_id) else ())


def without_stand_ins(conversation: Conversation, parts: Iterable[Part]) -> Conversation:
    """Drops each synthetic result of a call that one of these parts really answers."""
    answered = {part.call_id for part in parts if isinstance(part, ToolResultPart) and is_final(part)}
    calls = calls_of(conversation) if answered else {}
    for finals in (calls[id].final_results for id in answered):
        if not all(is_synthetic(each.part) for each in finals):
            for stand_in in (each for each in finals if is_synthetic(each.part)):
                message = conversation.messages[stand_in.message]
                kept = [part for part in message.parts if part.id != stand_in.part.id]
                conversation = conversation.with_message(message.replace(parts=kept))
    return conversation


def _message(conversation: Conversation, id: str) -> ConversationMessage | None:
    try:
        return conversation.message(id)
    except KeyError:
        return None


def _merged_message(
    before: ConversationMessage | None, mine: ConversationMessage, stored: ConversationMessage, thread: Conversation
) -> ConversationMessage:
    found = {part.id: part for part in before.parts} if before else {}
    written = [part for part in mine.parts if found.get(part.id) != part]
    calls = calls_of(thread) if any(map(is_final, written)) else {}
    own_calls = {part.call_id for part in written if isinstance(part, ToolCallPart)}
    # A call that was closed for want of an approval is open again once its writer asks for one.
    stored_ids = {part.id for part in stored.parts}
    asked = {part.call_id for part in written if isinstance(part, ApprovalPart) and part.id not in stored_ids}
    parts = {
        p.id: p for p in stored.parts if not (isinstance(p, ToolResultPart) and is_synthetic(p) and p.call_id in asked)
    }
    for part in written:
        if isinstance(part, ToolResultPart) and is_final(part):
            if (call := calls.get(part.call_id)) and _adds_nothing(part, call):
                continue
            if is_synthetic(part) and not call and part.call_id not in own_calls:  # its call has been removed
                continue
        elif before and isinstance(part, ToolCallPart) and part.id in found:
            # A turn changes an earlier call only by claiming it.
            if part.id in parts:
                parts[part.id] = with_member(parts[part.id], CLAIMED, True)
            continue
        if not _is_further(parts.get(part.id), part):
            parts[part.id] = part
    status = stored.status if before and before.status == mine.status else mine.status
    if status == ConversationMessageStatus.PENDING_APPROVAL and not any(map(is_pending, parts.values())):
        status = ConversationMessageStatus.COMPLETE
    message = stored.replace(status=status, parts=list(parts.values()))
    if before:
        return message
    return without_member(message, LEASE).replace(metadata=_both(stored, mine))


def _adds_nothing(result: ToolResultPart, call: Call) -> bool:
    """Whether it stands in for a result that is there, or repeats one that another worker has written."""
    others = [each.part for each in call.final_results if each.part.id != result.id]
    if is_synthetic(result):
        return bool(call.final_results)
    return any((other.output, other.is_error) == (result.output, result.is_error) for other in others)


def _is_further(theirs: Part | None, ours: Part) -> bool:
    """Whether another worker has claimed this call, or answered this approval, since we wrote it."""
    if isinstance(theirs, ToolCallPart):
        return CLAIMED in theirs.extra and CLAIMED not in ours.extra
    return isinstance(theirs, ApprovalPart) and not is_pending(theirs) and is_pending(ours)


def _both(stored: ConversationMessage, mine: ConversationMessage) -> dict[str, object]:
    """The metadata of both, or ours alone if one tree cannot hold them."""
    try:
        return mine.replace(parts=(), status="complete", metadata=stored.metadata | mine.metadata).metadata
    except ConversationException:
        return mine.metadata


def _fitted(reply: ConversationMessage, ours: Conversation, theirs: Conversation) -> ConversationMessage:
    """The reply with any call that it needs and the thread has lost, and without ids that the thread has taken."""
    others = [message for message in theirs.messages if message.id != reply.id]
    their_parts = [part for message in others for part in message.parts]
    taken = {record.id for record in (*others, *their_parts)}
    their_calls = {part.call_id for part in their_parts if isinstance(part, ToolCallPart)}
    own_calls = {part.call_id for part in reply.parts if isinstance(part, ToolCallPart)}
    needed = dict.fromkeys(part.call_id for part in reply.parts if isinstance(part, OfCall))
    lost = [ours.tool_call(id) for id in needed if id not in own_calls and id not in their_calls]
    suffix = f"-{reply.id[-8:]}"

    def renamed(part: Part) -> Part:
        if isinstance(part, OfCall) and part.call_id in own_calls and part.call_id in their_calls:
            part = with_member(part, "callId", part.call_id + suffix)
        return with_member(part, "id", part.id + suffix) if part.id in taken else part

    return reply.replace(parts=[renamed(part) for part in (*lost, *reply.parts)])
