"""Closing what a writer that is gone left open."""

from collections import defaultdict
from collections.abc import Container
from itertools import count

from .. import Conversation, ConversationMessageStatus, ToolResultPart
from .calls import LEASE, SYNTHETIC, UNFINISHED, Call, CallState, calls_of, is_pending
from .edits import without_member
from .runs import cancelled

_UNKNOWN_OUTCOME = "The outcome of this call is unknown: its process stopped before a result was saved."


def closed(conversation: Conversation, *, in_any_message: bool = False) -> Conversation:
    """Interrupts unfinished messages, and gives an error result to their open calls and to any claimed one.

    An open call of a finished message is the app's to answer, unless calls are closed `in_any_message`.
    """
    messages = list(conversation.messages)
    unfinished = {number for number, message in enumerate(messages) if message.status in UNFINISHED}
    left = range(len(messages)) if in_any_message else unfinished
    abandoned = [call for call in calls_of(conversation).values() if _is_abandoned(call, left)]
    if not unfinished and not abandoned:
        return conversation
    taken = {record.id for message in messages for record in (message, *message.parts)}
    results = defaultdict(list)
    for call in abandoned:
        # After the last word on the call, so that it follows a preliminary result or a decision.
        last = max(placed.message for placed in (call.call, *call.approvals, *call.results))
        results[last].append(_synthetic_result(call, _unused_id(f"{call.call.part.id}:recovered", taken)))
    for number in unfinished:
        parts = map(cancelled, messages[number].parts)
        ended = messages[number].replace(status=ConversationMessageStatus.INTERRUPTED, parts=parts)
        messages[number] = without_member(ended, LEASE)
    for number, added in results.items():
        messages[number] = messages[number].replace(parts=[*messages[number].parts, *added])
    return conversation.replace(messages=messages)


def _is_abandoned(call: Call, left: Container[int]) -> bool:
    if call.state in (CallState.REJECTED, CallState.UNASKED):
        # A question that is still open keeps its call, so that its answer has something to refer to.
        return call.call.message in left and not any(is_pending(each.part) for each in call.approvals)
    return call.state is CallState.CLAIMED


def _unused_id(wanted: str, taken: set[str]) -> str:
    candidates = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    taken.add(unused := next(candidate for candidate in candidates if candidate not in taken))
    return unused


def _synthetic_result(call: Call, id: str) -> ToolResultPart:
    part = call.call.part
    unknown = ToolResultPart(
        id=id,
        call_id=part.call_id,
        tool_name=part.name,
        output=_UNKNOWN_OUTCOME,
        output_kind="error_text",
        is_error=True,
        metadata={SYNTHETIC: True},
    )
    if call.state is not CallState.REJECTED or not (rejection := call.decision):
        return unknown
    reason = rejection.part.extra.get("reason")
    return unknown.replace(
        output=None,
        output_kind="execution_denied",
        execution_denied_reason=reason if isinstance(reason, str) else "The call was rejected.",
        execution_denied_approval_id=rejection.part.approval_id or rejection.part.id,
    )
