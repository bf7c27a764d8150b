"""pydantic-ai's messages, to and from a conversation."""

from collections.abc import Iterable

from .. import Conversation, formats
from .._shared.extras import needs_extra
from .._shared.losses import OnLoss
from ._messages import record_of

with needs_extra("pydantic-ai", "this integration"):
    from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelRequest, ModelResponse

__all__ = ["read", "write"]


def read(messages: Iterable[ModelMessage], *, id: str | None = None, after: Conversation | None = None) -> Conversation:
    """Return messages as a conversation. With `after`, they are added to it: give it a run's `new_messages()`."""
    given = list(messages)
    for message in given:
        if not isinstance(message, ModelRequest | ModelResponse):
            raise TypeError(f"expected a ModelRequest or a ModelResponse, found {type(message).__name__}")
    return formats.pydantic_ai.read(ModelMessagesTypeAdapter.dump_python(given, mode="json"), id=id, after=after)


def write(conversation: Conversation, *, on_loss: OnLoss | None = None) -> list[ModelMessage]:
    """Return a run's `message_history`. Without `on_loss`, dropping a text, a call, a result or a file raises."""
    return list(ModelMessagesTypeAdapter.validate_python(record_of(conversation, "pydantic_ai", on_loss)["messages"]))
