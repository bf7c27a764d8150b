"""What an app does with a history between loading and saving it: check, recover, trim and fork.

Each function returns a new value. Messages that it has no reason to change keep their exact JSON.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, takewhile

from . import (
    ApprovalStatus,
    Conversation,
    ConversationException,
    ConversationMessage,
    ConversationMessageStatus,
    ConversationRole,
    ToolResultPart,
)
from ._shared.calls import LEASE, SYNTHETIC, UNFINISHED, Call, CallState, calls_of, is_pending
from ._shared.edits import Edit, Remove, Set, edited, without_member
from ._shared.native import Record, Sieve, path_of
from ._shared.runs import cancelled
from ._shared.text import quoted

__all__ = ["Finding", "check", "fork", "recover", "trim"]

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ESCAPED_SURROGATES = Sieve(keys=(), needles=["\\ud"])
_UNKNOWN_OUTCOME = "The outcome of this call is unknown: its process stopped before a result was saved."


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that is valid, but would trouble a model provider."""

    code: str
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


def check(conversation: Conversation) -> list[Finding]:
    """Return the findings, message by message.

    Their codes are `unanswered_call`, `result_before_call`, `duplicate_result`, `unfinished_message` and
    `lone_surrogate`.
    """
    of_calls = defaultdict(list)
    for call in calls_of(conversation).values():
        for number, finding in _check_call(call):
            of_calls[number].append(finding)
    findings = list(_lone_surrogates(conversation, ()))
    for number, message in enumerate(conversation.messages):
        if message.status in UNFINISHED:
            reason = f"the message is still {message.status}"
            findings.append(Finding("unfinished_message", f"$.messages[{number}].status", reason))
        findings += of_calls.get(number, ())
        findings += _lone_surrogates(message, ("messages", number))
    return findings


def _check_call(call: Call) -> Iterator[tuple[int, Finding]]:
    placed, name, finals = call.call, quoted(call.call.part.call_id), call.final_results
    if not finals:
        yield placed.message, Finding("unanswered_call", placed.path, f"call {name} has no final result")
    for result in call.results:
        if result[:2] < placed[:2]:
            reason = f"this result comes before call {name}, which is at {placed.path}"
            yield result.message, Finding("result_before_call", result.path, reason)
    for result in finals[1:]:
        reason = f"call {name} already has a final result, at {finals[0].path}"
        yield result.message, Finding("duplicate_result", result.path, reason)


def _lone_surrogates(record: Record, path: tuple[str | int, ...]) -> Iterator[Finding]:
    broken = (found.path for found in _ESCAPED_SURROGATES.strings(record) if _SURROGATE.search(found.text()))
    # A key and its value have one path.
    for below in dict.fromkeys(broken):
        yield Finding("lone_surrogate", path_of((*path, *below)), "the text holds half of a surrogate pair")


def recover(conversation: Conversation) -> Conversation:
    """Close what a writer that is known to be gone left open. Doing it again changes nothing.

    Pending and streaming messages become interrupted, and their running agent runs cancelled. Their unanswered
    calls, and any claimed call with no result, get an error result whose metadata has `synthetic`. A call that
    awaits approval, or is approved and unclaimed, stays usable. Nothing is retried.
    """
    messages = list(conversation.messages)
    unfinished = {number for number, message in enumerate(messages) if message.status in UNFINISHED}
    abandoned = [call for call in calls_of(conversation).values() if _is_abandoned(call, unfinished)]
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
        closed = messages[number].replace(status=ConversationMessageStatus.INTERRUPTED, parts=parts)
        messages[number] = without_member(closed, LEASE)
    for number, added in results.items():
        messages[number] = messages[number].replace(parts=[*messages[number].parts, *added])
    return conversation.replace(messages=messages)


def _is_abandoned(call: Call, unfinished: set[int]) -> bool:
    if call.state in (CallState.REJECTED, CallState.UNASKED):
        # A question that is still open keeps its call, so that its answer has something to refer to.
        return call.call.message in unfinished and not any(is_pending(each.part) for each in call.approvals)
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


def trim(
    conversation: Conversation, *, budget: float, cost: Callable[[ConversationMessage], float] | None = None
) -> Conversation:
    """Keep the leading system messages, and the newest others that fit in `budget` with them.

    `cost` prices a message, by default at 1. A call is never parted from its approvals and results. Raises a
    ConversationException with the code `over_budget` if the newest such unit does not fit.
    """
    if not budget >= 0:
        raise ValueError("budget must be zero or more")
    messages = conversation.messages
    cuts = _cuts(conversation)

    def price(start: int, end: int) -> float:
        costs = [cost(messages[number]) if cost else 1 for number in range(start, end)]
        if not all(each >= 0 for each in costs):
            raise ValueError("cost must return zero or more")
        return sum(costs)

    leading = sum(1 for _ in takewhile(lambda message: message.role == ConversationRole.SYSTEM, messages))
    head, *ends = (cut for cut in cuts if cut >= leading)
    spent, first = price(0, head), len(messages)
    for start in reversed([head, *ends][:-1]):
        spent += price(start, first)
        if spent > budget:
            break
        first = start
    if spent > budget and first == len(messages):
        needed = "the newest message or unit" if ends else "the conversation's start"
        with_system = " with the leading system messages" if head and ends else ""
        reason = f"{needed} costs {spent}{with_system}, which is over the budget of {budget}"
        raise ConversationException.at("$.messages", reason, "over_budget")
    return conversation if first == head else conversation.replace(messages=[*messages[:head], *messages[first:]])


def _cuts(conversation: Conversation) -> list[int]:
    """The indexes, from 0 to the number of messages, before which no call has something left to come."""
    reaches = list(range(len(conversation.messages)))
    for call in calls_of(conversation).values():
        numbers = [placed.message for placed in (call.call, *call.approvals, *call.results)]
        reaches[min(numbers)] = max(reaches[min(numbers)], *numbers)
    cuts, furthest = [0], 0
    for number, reach in enumerate(reaches):
        furthest = max(furthest, reach)
        if furthest == number:
            cuts.append(number + 1)
    return cuts


def fork(conversation: Conversation, *, at: str, id: str) -> Conversation:
    """Return a conversation with a new `id` and the messages up to and including the one whose id is `at`.

    Its metadata has `forkedFrom`, with `conversationId` and `messageId`. Raises KeyError if no message has that id.
    An approval does not carry over to a call that has no final result in the fork: it is pending again.
    """
    last = conversation.message(at)
    length = next(number for number, message in enumerate(conversation.messages, 1) if message.id == last.id)
    forked = _without_what_is_open(conversation.replace(id=id, messages=conversation.messages[:length]))
    origin = {"conversationId": conversation.id, "messageId": last.id}
    if not forked.metadata:
        return forked.replace(metadata={"forkedFrom": origin})
    return edited(forked, [Set(("metadata", "forkedFrom"), origin)])


def _without_what_is_open(forked: Conversation) -> Conversation:
    """A writer's lease and a yes for one run belong to the original. Nobody is asked again about a claimed call."""
    changes: defaultdict[int, list[Edit]] = defaultdict(list)
    for number, message in enumerate(forked.messages):
        if message.status in UNFINISHED and LEASE in message.extra:
            changes[number].append(Remove((LEASE,)))
    for call in calls_of(forked).values():
        for approval in () if call.state is CallState.ANSWERED else call.approvals:
            if approval.part.status != ApprovalStatus.APPROVED:
                continue
            place, edits = ("parts", approval.position), changes[approval.message]
            edits.append(Remove(place) if call.is_claimed else Set((*place, "status"), "pending"))
    messages = list(forked.messages) if changes else []
    for number, edits in changes.items():
        message = edited(messages[number], edits)
        is_waiting = message.status == ConversationMessageStatus.COMPLETE and any(map(is_pending, message.parts))
        messages[number] = message.replace(status=ConversationMessageStatus.PENDING_APPROVAL) if is_waiting else message
    return forked.replace(messages=messages) if changes else forked
