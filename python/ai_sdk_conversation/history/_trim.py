"""Fitting a history into a budget.

A unit is a message, those that hold its calls' approvals and results, and any between. With S for the system prompt, U
for a user's message and `ar` for a step of a tool loop, a budget of six keeps:

    S U a U ar a U a       S U a                  from the oldest request that fits
    S U a U ar ar ar       S U ar ar              the request, and the newest steps
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

from .. import (
    Conversation,
    ConversationException,
    ConversationMessage,
    ConversationRole,
    Part,
    ReasoningPart,
    RedactedReasoningPart,
    UnknownPart,
)
from .._shared.calls import OfCall
from .._shared.content import object_or_empty
from .._shared.edits import with_member

_TRIMMED = "x-trimmed"
"""The extension field that names the last message whose signed reasoning a cut has made void."""


def trim(
    conversation: Conversation, *, budget: float, cost: Callable[[ConversationMessage], float] | None = None
) -> Conversation:
    """Keep the leading system messages, and the newest others that fit in `budget`, from a user's message on.

    In a tool loop that is too long, that message is kept with the newest steps. `cost` prices a message, by default
    at 1. A call is never parted from its approvals and results. Raises a ConversationException with the code
    `over_budget` if the last request and the newest step do not fit.
    """
    if not budget >= 0:
        raise ValueError("budget must be zero or more")
    messages = conversation.messages

    def price(unit: range) -> float:
        costs = [cost(messages[number]) if cost else 1 for number in unit]
        if not all(each >= 0 for each in costs):
            raise ValueError("cost must return zero or more")
        return sum(costs)

    leading = sum(1 for _ in takewhile(lambda message: message.role == ConversationRole.SYSTEM, messages))
    cuts = [cut for cut in _cuts(messages) if cut >= leading]
    head, units = range(cuts[0]), [range(*ends) for ends in pairwise(cuts)]
    requests = [index for index, unit in enumerate(units) if messages[unit.start].role == ConversationRole.USER]

    # What must stay comes first: the last request, and the newest unit. The others follow from the newest.
    needed = {*requests[-1:], *range(len(units))[-1:]}
    spent = price(head) + sum(price(units[index]) for index in needed)
    if spent > budget:
        raise ConversationException.at("$.messages", _over_budget(head, needed, spent, budget), "over_budget")
    first = len(units)
    while first and (spent := spent + (0 if first - 1 in needed else price(units[first - 1]))) <= budget:
        first -= 1
    if not first:
        return conversation
    first = next((index for index in requests if index >= first), first)
    kept = [messages[number] for index in sorted({*needed, *range(first, len(units))}) for number in units[index]]
    trimmed = conversation.replace(messages=[*messages[: head.stop], *kept])
    is_void = any(_is_signed(part) for message in kept for part in message.parts)
    return with_member(trimmed, _TRIMMED, kept[-1].id) if is_void else trimmed


def _over_budget(head: range, needed: set[int], spent: float, budget: float) -> str:
    what = ("the conversation's start", "the newest message or unit", "the last request, with the newest unit,")
    with_system = " with the leading system messages" if head and needed else ""
    return f"{what[len(needed)]} costs {spent}{with_system}, which is over the budget of {budget}"


def _is_signed(part: Part) -> bool:
    return isinstance(part, RedactedReasoningPart) or (isinstance(part, ReasoningPart) and bool(part.signature))


def _cuts(messages: Sequence[ConversationMessage]) -> Iterator[int]:
    """The indexes, from 0 to the number of messages, before which no call has something left to come."""
    holders = defaultdict(list)
    for number, message in enumerate(messages):
        for call in _calls_in(message.parts):
            holders[call].append(number)
    reaches = list(range(len(messages)))
    for numbers in holders.values():
        reaches[numbers[0]] = max(reaches[numbers[0]], numbers[-1])
    yield (furthest := 0)
    for number, reach in enumerate(reaches):
        if (furthest := max(furthest, reach)) == number:
            yield number + 1


def _calls_in(parts: Iterable[Part]) -> Iterator[tuple[str, str]]:
    """The calls that some parts are of. Those that a provider runs itself are opaque, with their results."""
    for part in parts:
        if isinstance(part, OfCall):
            yield "ours", part.call_id
        elif isinstance(part, UnknownPart) and part.type == "opaque":
            raw = object_or_empty(part.raw.get("raw"))
            is_call = str(raw.get("type")).endswith("_tool_use")
            if isinstance(id := raw.get("id" if is_call else "tool_use_id"), str):
                yield "provider's", id
