"""LangChain's messages, to and from a conversation."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import starmap
from typing import Any

from .. import Conversation, ConversationValidationException, formats
from .._shared.extras import needs_extra
from .._shared.losses import OnLoss
from ._messages import record_of

with needs_extra("langchain", "this integration"):
    from langchain_core.messages import BaseMessage, message_to_dict, messages_from_dict
    from pydantic_core import to_jsonable_python

__all__ = ["read", "write"]


def read(messages: Iterable[BaseMessage], *, id: str | None = None, after: Conversation | None = None) -> Conversation:
    """Return messages as a conversation. With `after`, they are added to it: give it only the new ones."""
    return formats.langchain.read(list(starmap(_as_json, enumerate(messages))), id=id, after=after)


def write(conversation: Conversation, *, on_loss: OnLoss | None = None) -> list[BaseMessage]:
    """Return a graph's `messages`. Without `on_loss`, dropping a text, a call, a result or a file raises."""
    messages = record_of(conversation, "langchain", on_loss)["messages"]
    return list(messages_from_dict(list(_with_ids(map(_wrapped, messages)))))


def _as_json(index: int, message: BaseMessage) -> Any:
    """An artifact may be any object. Its dates become text, and its bytes base64."""
    if not isinstance(message, BaseMessage):
        raise TypeError(f"expected a LangChain message, found {type(message).__name__}")
    try:
        return to_jsonable_python(message_to_dict(message), bytes_mode="base64")
    except ValueError as error:
        raise ConversationValidationException.at(f"$[{index}]", str(error), "not_json") from None


def _with_ids(messages: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Another framework's message gets the same id each time. Without one, a checkpointer would repeat it."""
    seen: Counter[str] = Counter()
    for message in messages:
        if "id" not in message["data"]:
            seen[digest := sha256(json.dumps(message).encode()).hexdigest()[:24]] += 1
            message["data"]["id"] = f"{digest}-{seen[digest]}"
        yield message


def _wrapped(message: dict[str, Any]) -> dict[str, Any]:
    """A message that was read from a file is written in that file's spelling, and there are three."""
    if message.get("type") == "constructor":
        kind = message["id"][-1]
        return {
            "type": kind if kind.endswith("Chunk") else kind.removesuffix("Message").lower(),
            "data": message["kwargs"],
        }
    return message if "data" in message else {"type": message["type"], "data": message}
