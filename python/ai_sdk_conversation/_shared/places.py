"""The one walk over the places where a snapshot holds text or bytes, which are all JSON strings.

A Sieve says which strings are wanted, so a record with none of them costs one call to the core. With the needle `.org`,
`{"id": "p", "type": "text", "text": "a@example.org", "metadata": {"to": ["c@example.org"]}}` has two places:
`("text",)`, which is prose, and `("metadata", "to", 0)`. Ids, and the other names that bind records, are no places.
"""

import enum
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from .. import (
    ApprovalPart,
    Conversation,
    ConversationException,
    ConversationMessage,
    FilePart,
    ImagePart,
    Part,
    ReasoningFilePart,
    ReasoningPart,
    RedactedReasoningPart,
    SourcePart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
)
from .branches import BRANCHES, lines_in, with_each_displaced
from .calls import RAW_INPUT
from .edits import Edit, Path, Rename, Set
from .native import Found, Sieve, path_of

Owner: TypeAlias = Conversation | ConversationMessage | Part
OwnerT = TypeVar("OwnerT", bound=Owner)


class Role(enum.Enum):
    """What a string is to the record that holds it."""

    FILE_DATA = "the base64 of an image, a file or a reasoning file"
    FILE_URI = "the URI of one of those"
    REDACTED = "the base64 of redacted reasoning"
    PROSE = "the text of a text or reasoning part"
    COPY = "a call's arguments repeated as JSON text, which may have spaces or be cut short"
    OTHER = "any other string, or key"


_FILE: dict[Path, Role | None] = {("data", "base64"): Role.FILE_DATA, ("uri",): Role.FILE_URI, ("mimeType",): None}
_BOUND: dict[Path, Role | None] = dict.fromkeys([("callId",), ("toolName",)])
# None marks a name.
_ROLES: dict[type, dict[Path, Role | None]] = {
    ImagePart: _FILE,
    FilePart: _FILE,
    ReasoningFilePart: _FILE,
    RedactedReasoningPart: {("data", "base64"): Role.REDACTED},
    TextPart: {("text",): Role.PROSE},
    ReasoningPart: {("text",): Role.PROSE, ("signature",): None},
    SourcePart: {("sourceId",): None},
    ToolCallPart: {("callId",): None, ("name",): None, (RAW_INPUT,): Role.COPY},
    ToolResultPart: _BOUND | {("executionDeniedApprovalId",): None},
    ApprovalPart: _BOUND | {("approvalId",): None, ("policyVersion",): None, ("argumentsFingerprint",): Role.COPY},
}


@dataclass(frozen=True, slots=True)
class Place:
    """One string, in the innermost conversation, message or part that holds it."""

    path: Path
    """From that owner."""
    role: Role
    string: Found

    @property
    def key(self) -> str | None:
        """The key whose value it is, if any."""
        return last if isinstance(last := self.path[-1], str) and not self.string.is_key else None

    def beside(self, key: str) -> Path:
        return (*self.path[:-1], key)

    def rewritten(self, text: str) -> Edit:
        return Rename(self.path, text) if self.string.is_key else Set(self.path, text)


def places_in(owner: Owner, sieve: Sieve) -> list[Place]:
    """The owner's own places, without those of its messages, parts or other versions."""
    roles, places = _ROLES.get(type(owner), {}), []
    for string in sieve.strings(owner):
        path = string.path
        if isinstance(owner, ConversationMessage) and (path[0] == "parts" or (path == (BRANCHES,) and lines_in(owner))):
            continue
        role = Role.OTHER if string.is_key else roles.get(path, Role.OTHER)
        if role and path != ("id",) and (path != ("type",) or isinstance(owner, Conversation | ConversationMessage)):
            places.append(Place(path, role, string))
    return places


@dataclass(frozen=True, slots=True)
class Holding:
    """An owner that has places."""

    path: Path
    """From the conversation."""
    owner: Owner
    places: Sequence[Place]


def walk(conversation: Conversation, sieve: Sieve) -> Iterator[Holding]:
    """Each owner that has places. A message comes after its parts, and the conversation last."""
    for number, message in enumerate(conversation.messages):
        yield from _holdings_in(message, ("messages", number), sieve)
    yield from _holding((), conversation, sieve)


def _holdings_in(message: ConversationMessage, path: Path, sieve: Sieve) -> Iterator[Holding]:
    if strings := sieve.strings(message):
        paths, parts = [string.path for string in strings], message.parts
        for position in dict.fromkeys(int(each[1]) for each in paths if each[0] == "parts" and each[1:]):
            yield from _holding((*path, "parts", position), parts[position], sieve)
        if any(each[0] != "parts" for each in paths):
            yield from _holding(path, message, sieve)


def _holding(path: Path, owner: Owner, sieve: Sieve) -> Iterator[Holding]:
    if places := places_in(owner, sieve):
        yield Holding(path, owner, places)


def rewritten(conversation: Conversation, sieve: Sieve, rewrite: Callable[[Any, Sequence[Place]], Any]) -> Conversation:
    """Replaces each owner that has places with what `rewrite` makes of it, in every branch. The rest is shared.

    The path of a ConversationException from `rewrite` is made to begin at the conversation.
    """

    def alone(message: ConversationMessage) -> ConversationMessage:
        changed = {holding.path: rewrite(holding.owner, holding.places) for holding in _holdings_in(message, (), sieve)}
        parts = [changed.get(("parts", position), part) for position, part in enumerate(message.parts)]
        return changed.get((), message).replace(parts=parts) if changed else message

    messages: dict[int, ConversationMessage] = {}
    parts: dict[int, dict[int, Part]] = {}
    head = conversation
    for holding in walk(conversation, sieve):
        try:
            new = rewrite(holding.owner, holding.places)
        except ConversationException as error:
            raise error.at(path_of(holding.path) + error.path[1:], error.reason, error.code) from None
        match holding.path:
            case _ if new is holding.owner:
                pass
            case ("messages", int(number), "parts", int(position)):
                parts.setdefault(number, {})[position] = new
            case ("messages", int(number)):
                messages[number] = new
            case _:
                head = new
    for number, changed in parts.items():
        message = messages.get(number, conversation.messages[number])
        messages[number] = message.replace(parts=_with(message.parts, changed))
    for number, holder in enumerate(conversation.messages):
        if BRANCHES in holder.extra:
            messages[number] = with_each_displaced(messages.get(number, holder), alone)
    return head.replace(messages=_with(conversation.messages, messages)) if messages else head


def _with(items: Sequence[OwnerT], changed: dict[int, OwnerT]) -> list[OwnerT]:
    return [changed.get(index, item) for index, item in enumerate(items)]
