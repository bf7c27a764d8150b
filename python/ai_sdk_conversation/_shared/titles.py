"""What a conversation is called."""

import re

from .. import Conversation, TextPart
from .native import next_user_text
from .text import cleaned, start_of

_TITLE_UNITS = 48
_LINE_BREAK = re.compile(r"\r\n|[\r\n\f\x85\u2028\u2029]")


def title_of(conversation: Conversation) -> str | None:
    """The metadata's `title`, or else the start of the first user text."""
    title = conversation.metadata.get("title")
    return cleaned(title) if isinstance(title, str) and title.strip() else opening_of(conversation)


def opening_of(conversation: Conversation) -> str | None:
    """The start of the first user text."""
    index = next_user_text(conversation, 0)
    while index is not None:
        parts = conversation.messages[index].parts
        if text := "\n\n".join(part.text for part in parts if isinstance(part, TextPart) and part.text).strip():
            start, is_cut = start_of(_LINE_BREAK.sub(" ", text[: 4 * _TITLE_UNITS]), _TITLE_UNITS)
            return cleaned(f"{start.rstrip()}..." if is_cut else start)
        index = next_user_text(conversation, index + 1)
    return None
