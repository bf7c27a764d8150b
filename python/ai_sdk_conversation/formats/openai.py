"""OpenAI's chat completions, and the hosts that follow it: a request, a reply, or messages alone."""

from typing import Any, Literal

from .. import Conversation
from .._shared.losses import OnLoss
from ._format import Format, Read
from ._writing import written

__all__ = ["read", "write"]

_FORMAT = Format("openai")
read: Read = _FORMAT.read


def write(
    conversation: Conversation,
    *,
    on_loss: OnLoss | None = None,
    reasoning: Literal["reasoning_content", "reasoning"] | None = None,
) -> dict[str, Any]:
    """Return a conversation as `messages`, with whatever stood beside them if it was read from this format.

    `on_loss` is as for any format. `reasoning` names the field of a message in which the host takes reasoning back.
    """
    record: dict[str, Any] = written(conversation, _FORMAT.name, on_loss, reasoning)
    return record
