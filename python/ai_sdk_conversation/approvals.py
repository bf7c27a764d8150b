"""Asking a person before a tool runs, and running it at most once.

The safe order is: load, `decide`, `claim`, save with compare-and-swap, run the tool, record its result.
A fingerprint is no signature: whoever can edit a snapshot can edit its approvals.
"""

from collections.abc import Mapping
from typing import Any

from . import (
    ApprovalPart,
    ApprovalStatus,
    Conversation,
    ConversationException,
    ConversationMessageStatus,
    Part,
    ToolCallPart,
)
from ._shared.calls import CLAIMED, INPUT_PENDING, Call, CallState, Placed, call_of, is_pending, part_at
from ._shared.edits import with_member
from ._shared.fingerprint import fingerprint_of
from ._shared.native import place_of, places_of_approval
from ._shared.stand_ins import BLOB_MARK
from ._shared.text import quoted

__all__ = ["ApprovalException", "claim", "decide", "fingerprint", "pending", "request", "verify"]

_DIGEST = "x-arguments-sha256"


class ApprovalException(ConversationException):
    """A call may not run, or an approval cannot be answered. `code` says why."""


def _refusal(code: str, reason: str, placed: Placed[Part] | None = None) -> ApprovalException:
    return ApprovalException.at(placed.path if placed else "$", reason, code)


def fingerprint(arguments: Mapping[str, Any]) -> str:
    """Return the arguments as the Dart SDK fingerprints them: canonical JSON with sorted keys, and not a hash."""
    return fingerprint_of(ToolCallPart(id="-", call_id="-", name="-", arguments=arguments))[0]


def request(call: ToolCallPart, *, id: str, policy_version: str) -> ApprovalPart:
    """Return a pending approval that is bound to this call's name and arguments, and to the policy that asks."""
    if not isinstance(call, ToolCallPart):
        raise TypeError(f"expected a ToolCallPart, found {type(call).__name__}")
    _require_policy(policy_version)
    arguments, digest = fingerprint_of(call)
    return ApprovalPart(
        id=id,
        call_id=call.call_id,
        status=ApprovalStatus.PENDING,
        approval_id=id,
        tool_name=call.name,
        arguments_fingerprint=arguments,
        policy_version=policy_version,
        extra={_DIGEST: digest} if digest else None,
    )


def _require_policy(policy_version: object) -> None:
    # None would match an approval that names no policy.
    if not isinstance(policy_version, str):
        raise TypeError(f"policy_version must be a str, not {type(policy_version).__name__}")


def pending(conversation: Conversation) -> list[ApprovalPart]:
    """Return the approvals that nobody has answered, oldest first."""
    parts = (part for message in conversation.messages for part in message.parts)
    return [part for part in parts if isinstance(part, ApprovalPart) and is_pending(part)]


def _named(conversation: Conversation, id: str) -> list[Placed[ApprovalPart]]:
    """Approval ids may repeat, so a part id comes first: a repeated answer must not fall to another approval."""
    message, position = place_of(conversation, id) or (0, None)
    if position is not None and isinstance((found := part_at(conversation, message, position)).part, ApprovalPart):
        return [found]
    return [part_at(conversation, *place) for place in places_of_approval(conversation, id)]


def decide(conversation: Conversation, id: str, *, approved: bool, reason: str | None = None) -> Conversation:
    """Answer the pending approval that has this part id, or else this `approval_id`.

    A `reason` is kept in its extension field of that name. A `pending_approval` message becomes `complete` with its
    last answer. Raises ApprovalException if there is no such approval, or it has been answered.
    """
    if not isinstance(approved, bool):
        raise TypeError(f"approved must be True or False, not {type(approved).__name__}")
    if not isinstance(reason, str | None):
        raise TypeError(f"reason must be a str, not {type(reason).__name__}")
    if not (isinstance(id, str) and (named := _named(conversation, id))):
        raise _refusal("unknown_approval", f"no approval has the id {quoted(str(id))}")
    waiting = [each for each in named if is_pending(each.part)]
    if not waiting:
        raise _refusal("already_decided", f"approval {quoted(id)} is already {named[-1].part.status}", named[-1])
    chosen, *others = waiting
    if others:
        raise _refusal("ambiguous_approval", f"several approvals have the id {quoted(id)}: use a part id", others[0])
    answered = chosen.part.replace(status=ApprovalStatus.APPROVED if approved else ApprovalStatus.REJECTED)
    return _with_part(conversation, chosen, with_member(answered, "reason", reason) if reason else answered)


def _with_part(conversation: Conversation, old: Placed[Part], new: Part) -> Conversation:
    message = conversation.messages[old.message]
    parts = [new if position == old.position else part for position, part in enumerate(message.parts)]
    status = message.status
    if status == ConversationMessageStatus.PENDING_APPROVAL and not any(map(is_pending, parts)):
        status = ConversationMessageStatus.COMPLETE
    return conversation.with_message(message.replace(parts=parts, status=status))


def verify(conversation: Conversation, call_id: str, *, policy_version: str) -> ToolCallPart:
    """Return the call if it may run now, and otherwise raise an ApprovalException that says why not.

    It must be approved, unclaimed and without a final result, and its name, arguments and policy version must be
    those that were approved. Run the arguments of the returned part, which is read afresh from the snapshot.
    """
    _verified(conversation, call_id, policy_version)
    return conversation.tool_call(call_id)


def claim(conversation: Conversation, call_id: str, *, policy_version: str) -> Conversation:
    """Verify a call, and return the conversation with it marked as started.

    Save that with compare-and-swap before running the tool. Only one worker's save can succeed.
    """
    call = _verified(conversation, call_id, policy_version).call
    return _with_part(conversation, call, with_member(call.part, CLAIMED, True))


def _verified(conversation: Conversation, call_id: str, policy_version: str) -> Call:
    _require_policy(policy_version)
    name = f"call {quoted(call_id)}"
    if not (call := call_of(conversation, call_id)):
        raise _refusal("unknown_call", f"there is no {name}")
    if call.state is CallState.ANSWERED:
        raise _refusal("already_answered", f"{name} already has a result", call.final_results[0])
    if call.state is CallState.CLAIMED:
        raise _refusal("already_claimed", f"{name} is already claimed, and may have run", call.call)
    if call.call.part.provider_executed:
        raise _refusal("provider_executed", f"{name} is for the provider to run", call.call)
    if call.call.part.extra.get(INPUT_PENDING):
        raise _refusal("incomplete_arguments", f"the arguments of {name} are incomplete", call.call)
    if not (approval := call.decision):
        raise _refusal("not_approved", f"no approval was asked for {name}", call.call)
    if call.state is CallState.REJECTED:
        raise _refusal("rejected", f"{name} was rejected", approval)
    if call.state is CallState.PENDING:
        raise _refusal("pending", f"the approval of {name} is still pending", approval)

    approved = approval.part
    if approved.arguments_fingerprint is None:
        raise _refusal("missing_fingerprint", f"the approval of {name} has no fingerprint of its arguments", approval)
    if approved.tool_name != call.call.part.name:
        raise _refusal("tool_changed", f"the tool name of {name} is not the one that was approved", approval)
    if (approved.arguments_fingerprint, approved.extra.get(_DIGEST)) != fingerprint_of(call.call.part):
        raise _refusal("arguments_changed", f"the arguments of {name} are not those that were approved", approval)
    if BLOB_MARK in call.call.part.extra:
        raise _refusal("arguments_changed", f"{name} has URIs in place of its bytes: inline it first", call.call)
    if approved.policy_version != policy_version:
        reason = f"{name} was not approved under policy version {quoted(policy_version)}"
        raise _refusal("policy_changed", reason, approval)
    return call
