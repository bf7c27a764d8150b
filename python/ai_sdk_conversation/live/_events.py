"""What a subscriber hears."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from .. import Conversation, ConversationMessage


@dataclass(frozen=True, slots=True)
class MessageAdded:
    message: ConversationMessage


@dataclass(frozen=True, slots=True)
class Delta:
    """More text for a part of the reply, which may be new. A subscriber that lags gets several as one."""

    message_id: str
    part_id: str
    kind: Literal["text", "reasoning"]
    text: str


@dataclass(frozen=True, slots=True)
class MessageUpdated:
    """A message has changed in any other way. It is given whole."""

    message: ConversationMessage


@dataclass(frozen=True, slots=True)
class TurnCompleted:
    """The turn has ended, as the message's status says, and the session takes the next."""

    message: ConversationMessage


@dataclass(frozen=True, slots=True)
class SaveFailed:
    """A save raised. A reply goes on, and its save is tried again."""

    error: Exception


@dataclass(frozen=True, slots=True)
class Resync:
    """Events were missed, or the thread was changed elsewhere. Start again from this conversation."""

    conversation: Conversation


Event: TypeAlias = MessageAdded | Delta | MessageUpdated | TurnCompleted | SaveFailed | Resync
