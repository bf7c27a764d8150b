"""A conversation's messages in a framework's format, whatever shape of record it was read from."""

from typing import Any

from .. import Conversation
from .._shared.edits import without_member
from .._shared.losses import OnLoss, report_losses
from .._shared.names import GIVE_ON_LOSS
from .._shared.native import exported


def record_of(conversation: Conversation, format: str, on_loss: OnLoss | None) -> dict[str, Any]:
    """What was read from this format is as it was. A major loss raises unless there is an `on_loss`.

    A lesser one, such as a title, is no loss here: the conversation is what the app keeps.
    """
    if not isinstance(conversation, Conversation):
        raise TypeError(f"expected a Conversation, found {type(conversation).__name__}")
    remedy = None if on_loss else GIVE_ON_LOSS

    record, losses = exported(without_member(conversation, f"x-{format}"), format, remedy, None, is_verbatim=True)
    if on_loss:
        report_losses(losses, on_loss, stacklevel=4)
    return dict(record)
