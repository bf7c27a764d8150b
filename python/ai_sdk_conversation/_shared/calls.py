"""Tool calls, each with the approvals and results that refer to it."""

from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from .. import ApprovalPart, ApprovalStatus, Conversation, ToolCallPart, ToolResultPart

CLAIMED = "x-claimed"
"""The extension field of a call that a worker has started."""

INPUT_PENDING = "inputPending"
"""The Dart SDK's extension field of a call whose arguments are incomplete."""

RAW_INPUT = "rawInput"
"""The Dart SDK's extension field with a call's arguments as the model wrote them."""

P = TypeVar("P", covariant=True)


class Placed(NamedTuple, Generic[P]):
    message: int
    position: int
    part: P

    @property
    def path(self) -> str:
        return f"$.messages[{self.message}].parts[{self.position}]"


@dataclass(slots=True)
class Call:
    call: Placed[ToolCallPart]
    approvals: list[Placed[ApprovalPart]] = field(default_factory=list)
    results: list[Placed[ToolResultPart]] = field(default_factory=list)

    @property
    def final_results(self) -> list[Placed[ToolResultPart]]:
        return [result for result in self.results if not result.part.preliminary]

    @property
    def is_claimed(self) -> bool:
        return CLAIMED in self.call.part.extra

    def approval(self, status: ApprovalStatus) -> Placed[ApprovalPart] | None:
        return next((each for each in reversed(self.approvals) if each.part.status == status), None)


def calls_of(conversation: Conversation) -> dict[str, Call]:
    """By call id, in the order of the calls."""
    calls: dict[str, Call] = {}
    approvals, results = [], []
    for number, message in enumerate(conversation.messages):
        for position, part in enumerate(message.parts):
            if isinstance(part, ToolCallPart):
                calls[part.call_id] = Call(Placed(number, position, part))
            elif isinstance(part, ToolResultPart):
                results.append(Placed(number, position, part))
            elif isinstance(part, ApprovalPart):
                approvals.append(Placed(number, position, part))
    for approval in approvals:
        calls[approval.part.call_id].approvals.append(approval)
    for result in results:
        calls[result.part.call_id].results.append(result)
    return calls
