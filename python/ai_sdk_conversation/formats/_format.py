"""The `read` and `write` of every format, which are calls into the core."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from .. import Conversation
from .._shared import native
from .._shared.losses import OnLoss
from ._writing import written

Source: TypeAlias = Mapping[str, Any] | Sequence[Any] | str | bytes | bytearray | memoryview | native.Model


def detect(record: Source) -> str:
    """Return the name of a record's format, or "snapshot" for ours.

    A chat of plain texts is "openai". Raises a ConversationException, with the code `wrong_format`, if none fits.
    """
    return native.detect(record)


class Read(Protocol):
    def __call__(self, record: Source, *, id: str | None = None, after: Conversation | None = None) -> Conversation: ...


class Write(Protocol):
    def __call__(self, conversation: Conversation, *, on_loss: OnLoss | None = None) -> dict[str, Any]: ...


@dataclass(frozen=True, slots=True)
class Format:
    name: str

    def read(self, record: Source, *, id: str | None = None, after: Conversation | None = None) -> Conversation:
        """Return a record as a conversation. It is JSON text, or parsed JSON that may hold an SDK's objects.

        Without `id` it has the record's own, or else one that follows from its content. With `after`, the result is
        that conversation with these messages added. Raises a ConversationException with a path in the record.
        """
        return native.imported(record, self.name, id, after)

    def write(self, conversation: Conversation, *, on_loss: OnLoss | None = None) -> dict[str, Any]:
        """Return a conversation as a record of this format.

        Each thing that it cannot hold goes to `on_loss`. Without that, dropping a text, a call, a result or a file
        raises a ConversationException with the code `would_lose`, and a lesser loss is a LossWarning.
        """
        record: dict[str, Any] = written(conversation, self.name, on_loss)
        return record
