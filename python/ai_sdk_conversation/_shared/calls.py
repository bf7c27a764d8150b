"""Tool calls, each with the approvals and results that refer to it."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from .. import (
    ApprovalPart,
    ApprovalStatus,
    Conversation,
    ConversationMessageStatus,
    ConversationPart,
    ToolCallPart,
    ToolResultPart,
)
from .native import fresh_part, places_of_call

UNFINISHED = (ConversationMessageStatus.PENDING, ConversationMessageStatus.STREAMING)
"""The statuses of a message that is still being written."""

CLAIMED = "x-claimed"
"""The extension field of a call that a worker has started."""

INPUT_PENDING = "inputPending"
"""The Dart SDK's extension field of a call whose arguments are incomplete."""

RAW_INPUT = "rawInput"
"""The Dart SDK's extension field with a call's arguments as the model wrote them."""

LEASE = "x-lease"
"""The extension field by which the writer of an unfinished message says that it is alive."""

SYNTHETIC = "synthetic"
"""The metadata key of a result that `history.recover` made up."""

OfCall = ToolCallPart | ToolResultPart | ApprovalPart
"""The parts that have a call id."""

P = TypeVar("P", covariant=True)


class Placed(NamedTuple, Generic[P]):
    message: int
    position: int
    part: P

    @property
    def path(self) -> str:
        return f"$.messages[{self.message}].parts[{self.position}]"


def is_pending(part: ConversationPart) -> bool:
    return isinstance(part, ApprovalPart) and part.status == ApprovalStatus.PENDING


def is_final(part: ConversationPart) -> bool:
    return isinstance(part, ToolResultPart) and not part.preliminary


def is_synthetic(part: ConversationPart) -> bool:
    return isinstance(part, ToolResultPart) and part.metadata.get(SYNTHETIC) is True


def decision_of(statuses: Iterable[str]) -> ApprovalStatus | None:
    """What a call's approvals come to, in whatever order: a no outweighs the rest, and an open question a yes."""
    found = set(statuses)
    by_weight = ApprovalStatus.REJECTED, ApprovalStatus.PENDING, ApprovalStatus.APPROVED
    return next((status for status in by_weight if status in found), None)


class CallState(enum.Enum):
    """How far a call has got. The first that applies counts."""

    ANSWERED = enum.auto()
    """It has a final result."""
    CLAIMED = enum.auto()
    """A worker has started it, so it may have run."""
    REJECTED = enum.auto()
    PENDING = enum.auto()
    APPROVED = enum.auto()
    UNASKED = enum.auto()
    """It has no approval."""


@dataclass(slots=True)
class Call:
    call: Placed[ToolCallPart]
    approvals: list[Placed[ApprovalPart]] = field(default_factory=list)
    results: list[Placed[ToolResultPart]] = field(default_factory=list)

    @property
    def final_results(self) -> list[Placed[ToolResultPart]]:
        return [result for result in self.results if is_final(result.part)]

    @property
    def is_claimed(self) -> bool:
        return CLAIMED in self.call.part.extra

    @property
    def decision(self) -> Placed[ApprovalPart] | None:
        """The approval that counts: the last of those that have the deciding status."""
        status = decision_of(each.part.status for each in self.approvals)
        return next((each for each in reversed(self.approvals) if each.part.status == status), None)

    @property
    def state(self) -> CallState:
        if self.final_results:
            return CallState.ANSWERED
        if self.is_claimed:
            return CallState.CLAIMED
        return CallState[decision.part.status.name] if (decision := self.decision) else CallState.UNASKED


def part_at(conversation: Conversation, message: int, position: int) -> Placed[Any]:
    """It is read afresh, since a tool must not run on a kept view that someone has forced a change into."""
    return Placed(message, position, fresh_part(conversation, message, position))


def call_of(conversation: Conversation, call_id: str) -> Call | None:
    """One call, found by the index in a time that does not grow with the history."""
    places = places_of_call(conversation, call_id) if isinstance(call_id, str) else []
    return _gathered(part_at(conversation, *place) for place in places).get(call_id)


def calls_of(conversation: Conversation) -> dict[str, Call]:
    """By call id, in the order of the calls."""
    return _gathered(
        Placed(number, position, part)
        for number, message in enumerate(conversation.messages)
        for position, part in enumerate(message.parts)
        if isinstance(part, OfCall)
    )


def _gathered(parts: Iterable[Placed[Any]]) -> dict[str, Call]:
    calls, others = {}, []
    for placed in parts:
        if isinstance(placed.part, ToolCallPart):
            calls[placed.part.call_id] = Call(placed)
        else:
            others.append(placed)
    for placed in others:
        call = calls[placed.part.call_id]
        (call.approvals if isinstance(placed.part, ApprovalPart) else call.results).append(placed)
    return calls
