"""What a reply becomes when its responder returns, raises or is stopped. The reply is the last message."""

from contextlib import suppress

from .. import Conversation, ConversationException, ConversationMessage
from .._shared.calls import is_pending
from .._shared.closing import closed
from ._reply import ReplyException

_NEUTRAL = "The reply could not be completed."


def awaits_approval(message: ConversationMessage) -> bool:
    return any(map(is_pending, message.parts))


def finished(draft: Conversation, *, has_claimed: bool) -> Conversation:
    """A call that was claimed and got no result is closed. Other open calls are the app's to answer later."""
    message = draft.messages[-1]
    ended = draft.with_message(message.replace(status="pending_approval" if awaits_approval(message) else "complete"))
    return closed(ended) if has_claimed else ended


def interrupted(draft: Conversation) -> Conversation:
    """The writer is gone, so its open calls and runs are closed as they would be after a crash."""
    return closed(draft)


def failed(draft: Conversation, error: BaseException) -> Conversation:
    conversation = interrupted(draft)
    message = conversation.messages[-1].replace(status="failed")
    # Metadata that is full leaves no room for the error, and the status then says it alone.
    with suppress(ConversationException):
        message = message.replace(metadata={**message.metadata, "error": {"message": _for_the_user(error)}})
    return conversation.with_message(message)


def _for_the_user(error: BaseException) -> str:
    """The text of any other exception may hold a password or another user's data."""
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    with suppress(Exception):
        if isinstance(error, ReplyException) and (text := str(error)):
            return text
    return _NEUTRAL
