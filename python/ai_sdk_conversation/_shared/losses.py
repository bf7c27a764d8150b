"""What a format cannot hold."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True, slots=True)
class Loss:
    """Something in a conversation that the format being written cannot hold."""

    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


class LossWarning(UserWarning):
    """A lesser Loss, where no `on_loss` takes it."""


OnLoss: TypeAlias = Callable[[Loss], object]


def report_losses(losses: Iterable[tuple[str, str, str]], on_loss: OnLoss | None, *, stacklevel: int = 3) -> None:
    """Passes on what the core found."""
    for path, message, _ in losses:
        if on_loss is None:
            warnings.warn(str(Loss(path, message)), LossWarning, stacklevel=stacklevel)
        else:
            on_loss(Loss(path, message))
