"""LangChain's messages, to and from a conversation."""

from collections.abc import Iterable
from typing import Any

from .. import Conversation, formats
from .._shared.extras import needs_extra
from .._shared.losses import OnLoss
from ..extensions import to_json_value
from ._messages import record_of

with needs_extra("langchain", "this integration"):
    from langchain_core.messages import BaseMessage, message_to_dict, messages_from_dict

__all__ = ["read", "write"]


def read(messages: Iterable[BaseMessage], *, id: str | None = None, after: Conversation | None = None) -> Conversation:
    """Return messages as a conversation. With `after`, they are added to it: give it only the new ones."""
    return formats.langchain.read(list(map(_as_json, messages)), id=id, after=after)


def write(conversation: Conversation, *, on_loss: OnLoss | None = None) -> list[BaseMessage]:
    """Return a graph's `messages`. Without `on_loss`, dropping a text, a call, a result or a file raises."""
    return messages_from_dict(list(map(_wrapped, record_of(conversation, "langchain", on_loss)["messages"])))


def _as_json(message: BaseMessage) -> Any:
    if not isinstance(message, BaseMessage):
        raise TypeError(f"expected a LangChain message, found {type(message).__name__}")
    return to_json_value(message_to_dict(message))


def _wrapped(message: dict[str, Any]) -> dict[str, Any]:
    """A message that was read from a file is written in that file's spelling, and there are three."""
    if message.get("type") == "constructor":
        kind = message["id"][-1]
        return {
            "type": kind if kind.endswith("Chunk") else kind.removesuffix("Message").lower(),
            "data": message["kwargs"],
        }
    return message if "data" in message else {"type": message["type"], "data": message}
