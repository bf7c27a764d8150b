"""The rule of a plain save: like a fast-forward in git, it may add and may not undo."""

from .. import Conversation, ConversationMessage, ToolCallPart, ToolResultPart
from .._shared.calls import CLAIMED, UNFINISHED
from .._shared.native import changed_messages, json_of


def is_fast_forward(stored: Conversation, new: Conversation) -> bool:
    """Return whether a plain `save` of `new` may replace `stored`.

    Every stored message must still be there, byte for byte and in order. An unfinished last message that holds no
    claim may change, as long as it keeps its final results, and so may the conversation's own fields.
    """
    for each in (stored, new):
        if not isinstance(each, Conversation):
            raise TypeError(f"expected a Conversation, found {type(each).__name__}")
    changed = changed_messages(new, stored)
    if not changed:
        return True
    # Before the first change the two are the same. The search for each later message goes on from the last one found.
    old, newer, first = stored.messages, new.messages, changed[0][0]
    candidates = (newer[index] for index in range(first, len(newer)))
    for index in range(first, len(old)):
        before = old[index]
        after = next((each for each in candidates if each.id == before.id), None)
        if after is None:
            return False
        if json_of(after) != json_of(before) and not (index == len(old) - 1 and _may_become(before, after)):
            return False
    return True


def _may_become(before: ConversationMessage, after: ConversationMessage) -> bool:
    is_claimed = any(isinstance(part, ToolCallPart) and CLAIMED in part.extra for part in before.parts)
    return before.status in UNFINISHED and not is_claimed and _final_results(before) <= _final_results(after)


def _final_results(message: ConversationMessage) -> set[bytes]:
    """As JSON, since parts that differ only in how a number is written are equal."""
    return {json_of(part) for part in message.parts if isinstance(part, ToolResultPart) and not part.preliminary}
