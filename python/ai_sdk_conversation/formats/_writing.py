"""The `write` of every format."""

from typing import Any

from .. import Conversation
from .._shared.losses import Loss, LossWarning, OnLoss, report_losses
from .._shared.names import GIVE_ON_LOSS
from .._shared.native import exported

# The pickles of version 1 look for the first two here.
__all__ = ["Loss", "LossWarning", "written"]


def written(conversation: Conversation, format: str, on_loss: OnLoss | None, reasoning: str | None = None) -> Any:
    record, losses = exported(conversation, format, GIVE_ON_LOSS if on_loss is None else None, reasoning)
    report_losses(losses, on_loss, stacklevel=4)
    return record
