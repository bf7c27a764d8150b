"""An `mcp_approval_response` of OpenAI's Responses, which is kept as an opaque part beside the approval it decides."""

from dataclasses import dataclass

from .. import ApprovalPart, Conversation, Part, UnknownPart
from .calls import Placed, call_of


@dataclass(frozen=True, slots=True)
class Answer:
    call_id: str
    is_approved: bool
    reason: str | None


def answer_in(part: Part) -> Answer | None:
    match part:
        case UnknownPart(raw={"raw": {"type": "mcp_approval_response"} as item}):
            call_id, is_approved, reason = map(item.get, ("approval_request_id", "approve", "reason"))
            if isinstance(call_id, str) and isinstance(is_approved, bool):
                return Answer(call_id, is_approved, reason if isinstance(reason, str) else None)
    return None


def approval_of(conversation: Conversation, answer: Answer) -> Placed[ApprovalPart] | None:
    call = call_of(conversation, answer.call_id)
    return call.approvals[0] if call and call.approvals else None
