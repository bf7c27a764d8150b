from enum import StrEnum


class ConversationRole(StrEnum):
    """Who a message is from."""

    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


class ConversationMessageStatus(StrEnum):
    """How far a message had got when the snapshot was made."""

    PENDING = "pending"
    STREAMING = "streaming"
    COMPLETE = "complete"
    INTERRUPTED = "interrupted"
    FAILED = "failed"
    PENDING_APPROVAL = "pending_approval"


class ApprovalStatus(StrEnum):
    """The answer to a request to run a tool."""

    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
